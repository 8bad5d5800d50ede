//! Plans a static library of host code: its files, each with the library's options and targets.

use super::sources::{self, Source};
use super::targets::BuildTargets;
use super::{Code, DebugInfo, Language, Link, ModulePlan, Request};
use crate::error::{Error, Result, gather};
use crate::session::Session;
use crate::settings::{Build, CudaRuntime, Library, Module, Options};

pub(crate) struct LibraryPlan {
    /// As the linker knows it.
    pub name: String,
    pub runtime: CudaRuntime,
    /// Never empty.
    pub files: Vec<ModulePlan>,
}

/// A library's sources, before any toolkit is needed.
pub(crate) struct LibraryRequest<'a> {
    library: &'a Library,
    pub(super) sources: Vec<Source>,
}

pub(super) fn requests<'a>(build: &'a Build, session: &Session) -> Result<Vec<LibraryRequest<'a>>> {
    gather(build.libraries.iter().enumerate().map(|(index, library)| {
        let name = &library.name;
        let fail = |problem| Err(Error::setting(format!("library({name:?})"), problem));
        if !crate::session::is_plain_name(name) {
            return fail("use only letters, digits, `_` and `-`, without `lib` and `.a`");
        }
        if build.libraries[..index].iter().any(|other| other.name == *name) {
            return fail("another library has this name");
        }
        let sources = sources::of_library(library, build, session)?;
        if sources.is_empty() {
            return fail("it has no source. Call `file` or `dir` in its closure");
        }
        if let Some(other) = sources.iter().find(|source| !source.language.has_host_code()) {
            let problem = "a library's source must end in .cu, .cpp, .cc, .cxx or .c";
            return Err(Error::in_source(&other.path, problem));
        }
        Ok(LibraryRequest { library, sources })
    }))
}

pub(super) fn plan(
    base: &Options,
    LibraryRequest { library, sources }: &LibraryRequest,
    targets: &BuildTargets,
    session: &Session,
) -> Result<LibraryPlan> {
    let module = Module {
        min_arch: library.min_arch.clone(),
        options: library.options.clone(),
        ..Module::new(format!("lib{}", library.name))
    };
    let mut options = base.under(&module.options);
    // These are about embedded images.
    (options.select, options.formats, options.lto) = (None, None, None);
    options.custom_targets.clear();

    // Every file is planned as CUDA, whose targets nvcc is given even for plain C++.
    let first = Source { language: Language::Cuda, ..sources[0].clone() };
    let request =
        Request { path: vec![module.name.clone()], sources: vec![first], module, options };
    let mut whole = super::module::unlinked(&request, Some(targets), session)?;
    let built = &mut whole.targets.built;
    built.retain(|target, _| target.nvidia().is_some());
    if built.is_empty() {
        // Its functions must exist to be linked, whichever GPUs this build is for.
        let lowest = whole.targets.declared.iter().find(|target| target.nvidia().is_some());
        let problem = "host code is built for NVIDIA targets, and the list has none";
        let lowest = lowest
            .ok_or_else(|| Error::setting(format!("library({:?})", library.name), problem))?;
        built.insert(lowest.clone(), Code::Both);
    }
    if whole.options.link != Link::None {
        built.values_mut().for_each(|code| *code = Code::Real);
    }
    // nvcc cannot optimise debug code at link time.
    if whole.options.debug == DebugInfo::Full {
        whole.options.link = whole.options.link.min(Link::Separate);
    }
    let mut files = whole.for_each_of(sources);
    if whole.options.is_all_cuda {
        files.iter_mut().for_each(|file| file.source.language = Language::Cuda);
    }
    Ok(LibraryPlan { name: library.name.clone(), runtime: library.runtime, files })
}
