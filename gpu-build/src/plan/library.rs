//! Plans a static library of host code.

use std::path::Path;

use model::error::{self, Result, gather};
use model::language::{FlagStyle, Reach, Vendors};
use model::options::{CompileOptions, DebugInfo, Link};
use model::paths;
use model::plan::{Dialect, LibraryPlan, Linkage, Source};
use model::target::{Code, Target};
use model::text::is_plain_name;

use super::build_targets::{BuildTargets, Demands};
use super::sources::Sources;
use super::{Goal, options};
use crate::settings::{CudaRuntime, Library, Options, Select};

const DIALECTS: [(&str, Dialect); 5] = [
    ("cu", Dialect::Cuda),
    ("cpp", Dialect::Cpp),
    ("cc", Dialect::Cpp),
    ("cxx", Dialect::Cpp),
    ("c", Dialect::C),
];

/// A library as the script asks for it, before any toolkit is needed.
pub(super) struct LibraryRequest {
    name: String,
    sources: Vec<(Source, Dialect)>,
    /// An error here counts only if the library is compiled, which on docs.rs it is not.
    options: Result<CompileOptions>,
    archs: Option<String>,
    min_arch: Option<String>,
    runtime: Option<Linkage>,
}

/// `base` are the build's options.
pub(super) fn requests(
    libraries: &[Library],
    base: &Options,
    goal: Goal,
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
        Ok(LibraryRequest {
            name: name.clone(),
            sources: gather(found.into_iter().map(with_dialect))?,
            options: options::resolve(
                &base.under(&library.options),
                FlagStyle::Nvcc,
                goal,
                sources.env,
            ),
            archs: library.options.archs.clone(),
            min_arch: library.min_arch.clone(),
            runtime: match library.runtime {
                CudaRuntime::Static => Some(Linkage::Static),
                CudaRuntime::Shared => Some(Linkage::Shared),
                CudaRuntime::None => None,
            },
        })
    }))
}

fn with_dialect(source: Source) -> Result<(Source, Dialect)> {
    let extension = paths::extension(&source.path);
    match DIALECTS.iter().find(|(known, _)| *known == extension) {
        Some((_, dialect)) => Ok((source, *dialect)),
        None => {
            let problem = "a library's source must end in .cu, .cpp, .cc, .cxx or .c";
            Err(error::in_source(&source.path, problem))
        }
    }
}

/// The sources of all of them.
pub(super) fn paths(libraries: &[LibraryRequest]) -> Vec<&Path> {
    let mut paths = Vec::new();
    for library in libraries {
        paths.extend(library.sources.iter().map(|(source, _)| &*source.path));
    }
    paths
}

pub(super) fn plan(request: LibraryRequest, build: &BuildTargets) -> Result<LibraryPlan> {
    let LibraryRequest { name, mut sources, options, archs, min_arch, runtime } = request;
    let mut options = options?;
    let mut targets = build.meet(&Demands {
        source: &sources[0].0.path,
        reach: Reach::all_of(Vendors::NvidiaUnlessNamed),
        archs: archs.as_deref(),
        min_arch: min_arch.as_deref(),
        select: &Select::All,
    })?;
    options::drop_missing_fast_compile(&mut options, &targets, build.machine)?;

    targets.built.retain(|target, _| target.nvidia().is_some());
    if targets.built.is_empty() {
        // Its functions must exist to be linked, whichever GPUs this build is for.
        let Some(&lowest) = targets.declared_for_nvidia().first() else {
            let problem = "host code is built for NVIDIA targets, and the list has none";
            return Err(error::setting(format!("library({name:?})"), problem));
        };
        targets.built.insert(Target::Nvidia(lowest), Code::Both);
    }
    // Linked device code is machine code alone.
    if options.link != Link::None {
        targets.built.values_mut().for_each(|code| *code = Code::Real);
    }
    // nvcc cannot optimise debug code at link time.
    if options.debug == DebugInfo::Full {
        options.link = options.link.min(Link::Separate);
    }
    if options.is_all_cuda {
        sources.iter_mut().for_each(|(_, dialect)| *dialect = Dialect::Cuda);
    }
    Ok(LibraryPlan { name, sources, options, targets, runtime })
}
