//! The interface of a compiler of CUDA C++, which is nvcc on one of its two routes, or NVRTC.

use std::sync::Arc;

use formats::cpp::places::Places;
use model::digest::{Blob, Digest};
use model::error::{self, Result};
use model::options::{CompileOptions, DebugInfo};
use model::target::Arch;
use reflect::View;
use services::cache::{Entry, Reading};
use services::jobs::Stage;

use super::messages::Diagnostics;
use super::ptxas::{Assembly, Log, Wanted};

/// A view for each group of targets.
pub(crate) type GroupViews = Vec<(Vec<Arch>, View)>;

/// What nvcc makes in place of PTX.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Phase {
    OptixIr,
    /// The machine code of the Tile kernels.
    TileCubin,
}

/// A compiler with one source of a module.
pub(crate) trait CudaCompiler: Sync {
    /// A digest of all that its output depends on, but for the target and the headers.
    fn identity(&self) -> Digest;

    /// Lists the files that are read for a target. If that takes a run, the report calls it `stage`.
    fn reading(&self, arch: Arch, stage: Stage) -> Result<Reading>;

    /// Gives the text that it parses for a target.
    fn text(&self, arch: Arch) -> Result<Arc<str>>;

    /// Compiles to PTX, or for link-time optimisation to a fatbin of IR.
    fn build(&self, arch: Arch) -> Result<Entry<Diagnostics>>;

    /// Compiles to something other than PTX. Planning asks only nvcc's plain route for that.
    fn build_other(&self, arch: Arch, _phase: Phase) -> Result<Entry<Diagnostics>> {
        Err(error::setting(format!("sm_{arch}"), "this compiler makes only PTX"))
    }

    /// Gives all the options with which its PTX is assembled.
    fn ptxas_options(&self, arch: Arch) -> Result<Vec<String>>;

    fn assemble(&self, assembly: &Assembly, wanted: Wanted) -> Result<Entry<Log>>;

    /// Compiles to PTX with debug info, after appending this C++. The places map that to the source.
    fn debug(&self, arch: Arch, probe: &str) -> Result<(Blob, Places)>;

    /// Groups the targets that are known to declare the same kernels. The order stays.
    fn groups(&self, archs: &[Arch]) -> Vec<Vec<Arch>> {
        archs.iter().map(|arch| vec![*arch]).collect()
    }

    /// Describes each group without a compile for debug info, if it can. A group that is not built is
    /// left out if the preprocessor refuses it.
    fn quick_views(&self, _groups: &[Vec<Arch>]) -> Result<Option<GroupViews>> {
        Ok(None)
    }
}

/// The options for the real code, which the compile for types leaves out. nvcc and NVRTC spell them alike.
pub(crate) fn code_options(options: &CompileOptions) -> Vec<String> {
    let mut arguments = match options.debug {
        DebugInfo::None if options.fast_compile => vec!["--Ofast-compile=max".into()],
        DebugInfo::None => Vec::new(),
        DebugInfo::Lines => vec!["-lineinfo".into()],
        DebugInfo::Full => vec!["-G".into()],
    };
    arguments.extend_from_slice(&options.optimiser_flags);
    arguments
}
