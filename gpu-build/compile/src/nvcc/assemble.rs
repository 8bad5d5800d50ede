//! Turns the PTX that cicc wrote into a cubin, as nvcc would.

use model::error::Result;
use model::target::Arch;
use services::cache::Entry;

use super::driver::Nvcc;
use super::shortcuts::steps::Steps;
use super::shortcuts::{Shortcut, Shortcuts, pieces};
use crate::backend::ptxas::{self, Assembly, Log, Wanted};

/// Gives the script's own options for ptxas, and those that nvcc would add.
pub(super) fn options(nvcc: &Nvcc, arch: Arch) -> Result<Vec<String>> {
    let steps = Steps::new(nvcc, arch, &nvcc.build_options())?;
    Ok(ptxas::options(nvcc.unit.options, &steps.ptxas_options))
}

pub(super) fn run(
    nvcc: &Nvcc,
    shortcuts: &Shortcuts,
    assembly: &Assembly,
    wanted: Wanted,
) -> Result<Entry<Log>> {
    let services = nvcc.services;
    if wanted != Wanted::Cubin || !shortcuts.allows(Shortcut::Pieces) {
        return assembly.run(wanted, services);
    }
    if let Some(obstacle) = pieces::obstacle(assembly) {
        shortcuts.note(Shortcut::Pieces, Some(obstacle));
        return assembly.run(wanted, services);
    }
    services.cache.pure(services.cache.with_own_code(assembly.key(wanted, services)?), || {
        let linked = pieces::assemble(assembly, services)?;
        shortcuts
            .attempt(Shortcut::Pieces, || linked)
            .map_or_else(|| assembly.run(wanted, services), Ok)
    })
}
