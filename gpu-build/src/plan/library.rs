//! Plans a static library of host code.

use model::error::{self, Result, gather};
use model::language::{FlagStyle, Reach, Vendors};
use model::library::label;
use model::options::{CompileOptions, DebugInfo, Link};
use model::paths;
use model::plan::{Dialect, LibraryPlan, Linkage, Source};
use model::target::{Code, Target, Targets};
use model::text::is_plain_name;

use super::build_targets::{BuildTargets, Demands};
use super::options;
use super::sources::Sources;
use crate::settings::{CudaRuntime, Layered, Library, LibraryOnly, Module, Options, Select};

const DIALECTS: [(&str, Dialect); 5] = [
    ("cu", Dialect::Cuda),
    ("cpp", Dialect::Cpp),
    ("cc", Dialect::Cpp),
    ("cxx", Dialect::Cpp),
    ("c", Dialect::C),
];

/// A library as the script asks for it, before any toolkit is needed.
pub(crate) struct LibraryRequest {
    pub name: String,
    pub settings: Layered,
    /// An error here counts only if the library is compiled, and not if a bundle has it.
    pub options: Result<CompileOptions>,
}

pub(crate) struct PlannedLibrary {
    pub plan: LibraryPlan,
    /// What it was planned from, for the recipe of a bundle.
    pub settings: Layered,
}

/// `base` are the build's options.
pub(super) fn requests(
    libraries: &[Library],
    base: &Options,
    sources: &Sources,
) -> Result<Vec<LibraryRequest>> {
    gather(libraries.iter().enumerate().map(|(index, library)| {
        let name = &library.name;
        let fail = |problem| Err(error::setting(format!("library({name:?})"), problem));
        if !is_plain_name(name) {
            return fail("use only letters, digits, `_` and `-`, without `lib` and `.a`");
        }
        if libraries[..index].iter().any(|other| other.name == *name) {
            return fail("another library has this name");
        }
        let found = sources.of_library(library, &DIALECTS.map(|(extension, _)| extension))?;
        if found.is_empty() {
            return fail("it has no source. Call `file` or `dir` in its closure");
        }
        gather(found.iter().map(dialect))?;
        let mut own = Module::new(name.clone());
        own.min_arch = library.min_arch.clone();
        own.options = library.options.clone();
        let settings = Layered {
            path: vec![label(name)],
            sources: found,
            options: base.under(&own.options),
            own,
            library: Some(library.only),
        };
        let options = options::resolve(&settings.options, FlagStyle::Nvcc, sources.context);
        Ok(LibraryRequest { name: name.clone(), settings, options })
    }))
}

fn dialect(source: &Source) -> Result<Dialect> {
    let extension = paths::extension(&source.path);
    let found = DIALECTS.iter().find(|(known, _)| *known == extension);
    let problem = "a library's source must end in .cu, .cpp, .cc, .cxx or .c";
    found.map(|(_, dialect)| *dialect).ok_or_else(|| error::in_source(&source.path, problem))
}

pub(super) fn plan(request: LibraryRequest, build: &BuildTargets) -> Result<PlannedLibrary> {
    let LibraryRequest { name, settings, options } = request;
    let LibraryOnly { runtime, is_optional } = settings.library.unwrap_or_default();
    let mut options = options?;
    let demands = Demands {
        source: &settings.sources[0].path,
        reach: Reach::all_of(Vendors::NvidiaUnlessNamed),
        archs: settings.own.options.archs.as_deref(),
        min_arch: settings.own.min_arch.as_deref(),
        select: &Select::All,
    };
    // Whether it is there must not depend on this machine's GPUs.
    let is_left_out = is_optional && !build.unnarrowed().has_nvidia_target_for(&demands)?;
    let mut targets =
        if is_left_out { Targets::default() } else { nvidia_targets(&name, &demands, build)? };
    options::drop_missing_fast_compile(&mut options, &targets, build.machine)?;

    // Linked device code is machine code alone.
    if options.link != Link::None {
        targets.built.values_mut().for_each(|code| *code = Code::Real);
    }
    // nvcc cannot optimise debug code at link time.
    if options.debug == DebugInfo::Full {
        options.link = options.link.min(Link::Separate);
    }
    let sources = gather(settings.sources.iter().map(|source| {
        Ok((source.clone(), if options.is_all_cuda { Dialect::Cuda } else { dialect(source)? }))
    }))?;
    let runtime = match runtime {
        CudaRuntime::Static => Some(Linkage::Static),
        CudaRuntime::Shared => Some(Linkage::Shared),
        CudaRuntime::None => None,
    };
    Ok(PlannedLibrary { plan: LibraryPlan { name, sources, options, targets, runtime }, settings })
}

/// At least one is built, since the library's functions must link whichever GPUs the build is for.
fn nvidia_targets(name: &str, demands: &Demands, build: &BuildTargets) -> Result<Targets> {
    let mut targets = build.meet(demands)?;
    targets.built.retain(|target, _| target.nvidia().is_some());
    if targets.built.is_empty() {
        let Some(&lowest) = targets.declared_for_nvidia().first() else {
            let problem = "host code is built for NVIDIA targets, and the list has none";
            return Err(error::setting(format!("library({name:?})"), problem));
        };
        targets.built.insert(Target::Nvidia(lowest), Code::Both);
    }
    Ok(targets)
}
