//! `gpu-build inspect`.

mod compare;
mod listing;
mod occupancy;
mod read;
mod table;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use model::binary::Format;
use model::error::{self, Result};
use model::target::{Arch, Scope, Target};
use model::text::list;

use super::Outcome;
use occupancy::Block;
use read::{Kernel, Module};

/// A message lists so many kernels at most.
const MAX_NAMES: usize = 20;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder of a crate that has been built; a fatbin, cubin, PTX file or .gpubundle; or an executable or
    /// library, which is searched for fatbins and cubins.
    #[arg(default_value = ".")]
    file: PathBuf,
    /// Only this kernel, or the instances of this template. It may start with its module's name and `::`.
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Only this target, such as 90 or gfx942.
    #[arg(short, long)]
    target: Option<String>,
    /// Show the kernel's machine code, with its source lines if it has line info. It needs nvdisasm.
    #[arg(long, group = "mode")]
    sass: bool,
    /// Show the kernel's PTX in the same way.
    #[arg(long, group = "mode")]
    ptx: bool,
    /// Add each kernel's occupancy, for blocks of so many threads.
    #[arg(long, group = "mode", value_name = "THREADS", value_parser = clap::value_parser!(u32).range(1..=1024))]
    block: Option<u32>,
    /// The dynamic shared memory of those blocks.
    #[arg(long, requires = "block", value_name = "BYTES", default_value_t = 0)]
    shared_memory: u32,
    /// Compare with an earlier build, and fail if a kernel uses more registers, spills, shared memory or code.
    #[arg(long, group = "mode", value_name = "FILE")]
    against: Option<PathBuf>,
    /// The growth that is no failure.
    #[arg(long, requires = "against", value_name = "PERCENT", default_value_t = 0)]
    tolerance: u32,
}

pub(super) fn run(arguments: &Arguments) -> Result<Outcome> {
    let modules = arguments.chosen(&arguments.file)?;
    if let Some(earlier) = &arguments.against {
        return compare::run(&arguments.chosen(earlier)?, &modules, arguments.tolerance);
    }
    if arguments.sass || arguments.ptx {
        let format = if arguments.sass { Format::Cubin } else { Format::Ptx };
        return listing::run(&modules, format, &arguments.file);
    }
    let block =
        arguments.block.map(|threads| Block { threads, shared_bytes: arguments.shared_memory });
    Ok(table::run(&modules, block))
}

impl Arguments {
    /// The file's modules, with only the target and the kernels that were asked for.
    fn chosen(&self, file: &Path) -> Result<Vec<Module>> {
        let mut modules = read::read(file)?;
        let refuse = |problem| error::in_source(file, problem);
        if let Some(wanted) = &self.target {
            keep_target(&mut modules, wanted).map_err(refuse)?;
        }
        if let Some(wanted) = &self.kernel {
            keep_kernels(&mut modules, wanted).map_err(refuse)?;
        }
        Ok(modules)
    }
}

/// `90` stands for `90a` too, in a module that has only that.
fn keep_target(modules: &mut Vec<Module>, wanted: &str) -> Result<(), String> {
    let target = Target::named(wanted);
    let plain = |target: &Target| {
        target.nvidia().map(|arch| Target::Nvidia(Arch { scope: Scope::Plain, ..arch }))
    };
    let known = BTreeSet::from_iter(
        modules.iter().flat_map(|one| &one.objects).map(|code| code.object.target.clone()),
    );
    for Module { objects, .. } in modules.iter_mut() {
        let has_it = objects.iter().any(|code| code.object.target == target);
        objects.retain(|code| {
            let own = &code.object.target;
            if has_it { *own == target } else { plain(own).as_ref() == Some(&target) }
        });
    }
    modules.retain(|module| !module.objects.is_empty());
    if modules.is_empty() {
        return Err(format!("it has no code for {wanted}, but only for {}", list(known)));
    }
    Ok(())
}

fn keep_kernels(modules: &mut Vec<Module>, wanted: &str) -> Result<(), String> {
    let known = names(modules);
    let without_spaces = |text: &str| text.replace(' ', "");
    let name = without_spaces(wanted);
    for module in modules.iter_mut() {
        let within = name.strip_prefix(&format!("{}::", module.shown_name()));
        let is_wanted = |kernel: &Kernel| {
            let own = without_spaces(&kernel.name);
            let with_parameters =
                without_spaces(&formats::symbol::signature(&kernel.symbol).unwrap_or_default());
            let template = own.split(['<', '(']).next().unwrap_or_default();
            let spellings = [&own, &with_parameters, &kernel.symbol, template];
            spellings.iter().any(|spelling| **spelling == name || Some(*spelling) == within)
        };
        module.objects.iter_mut().for_each(|code| code.kernels.retain(is_wanted));
        module.objects.retain(|code| !code.kernels.is_empty());
    }
    modules.retain(|module| !module.objects.is_empty());
    if modules.is_empty() {
        return Err(format!("it has no kernel `{wanted}`. It has:{}", lines(&known)));
    }
    Ok(())
}

/// A name for each kernel that `--kernel` takes for that one alone.
fn names(modules: &[Module]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for module in modules {
        let prefix = module.name.as_ref().map_or(String::new(), |name| format!("{name}::"));
        for code in &module.objects {
            for kernel in &code.kernels {
                let is_overload =
                    |other: &Kernel| other.name == kernel.name && other.symbol != kernel.symbol;
                let with_parameters = formats::symbol::signature(&kernel.symbol)
                    .filter(|_| code.kernels.iter().any(is_overload));
                names.insert(prefix.clone() + with_parameters.as_ref().unwrap_or(&kernel.name));
            }
        }
    }
    names
}

fn lines(names: &BTreeSet<String>) -> String {
    let shown: String =
        names.iter().take(MAX_NAMES).map(|name| format!("\n  {}", name.escape_debug())).collect();
    if names.len() > MAX_NAMES {
        format!("{shown}\n  … and {} more", names.len() - MAX_NAMES)
    } else {
        shown
    }
}
