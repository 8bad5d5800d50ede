//! Plans a static library of host code.

use std::path::Path;

use glob::Pattern;
use model::error::{self, Result, gather};
use model::language::{FlagStyle, Reach, Vendors};
use model::library::label;
use model::options::{CompileOptions, DebugInfo, Link, Linkage};
use model::paths;
use model::plan::{Dialect, LibraryPlan, LibrarySource, Source};
use model::target::{Code, Target, Targets};
use model::text::is_plain_name;

use super::build_targets::{BuildTargets, Demands};
use super::sources::Sources;
use super::{Context, link_flags, options};
use crate::settings::{CudaRuntime, Layered, Library, LibraryFiles, Module, Options, Select};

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
    /// The library's own, with the folders and the linking that any of its files adds. An error here
    /// counts only if the library is compiled, and not if a bundle has it.
    pub options: Result<CompileOptions>,
    /// One for each source.
    files: Vec<OfFile>,
}

/// One source's settings, with what `files` gives it.
struct OfFile {
    /// These two replace the library's.
    archs: Option<String>,
    min_arch: Option<String>,
    options: CompileOptions,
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
            library: Some(library.only.clone()),
        };
        let (options, files) = match resolve(&settings, &library.only.links, sources.context) {
            Ok((options, files)) => (Ok(options), files),
            Err(error) => (Err(error), Vec::new()),
        };
        Ok(LibraryRequest { name: name.clone(), settings, options, files })
    }))
}

/// Gives [`LibraryRequest::options`], and the settings of each source.
fn resolve(
    settings: &Layered,
    links: &[String],
    context: Context,
) -> Result<(CompileOptions, Vec<OfFile>)> {
    let mut all = options::resolve(&settings.options, FlagStyle::Nvcc, context)?;
    let own = all.clone();
    for name in links {
        let fail = |problem| error::setting(format!("link({name:?})"), problem);
        link_flags::add_library(&mut all.host_link, name).map_err(fail)?;
    }
    let globs =
        gather(settings.file_settings().iter().map(|files| glob(files, settings, context)))?;
    let mut each = Vec::new();
    for source in &settings.sources {
        let calls = globs.iter().zip(settings.file_settings());
        let matching = Vec::from_iter(calls.filter(|(glob, _)| matches(glob, &source.path)));
        let mut one = OfFile { archs: None, min_arch: None, options: own.clone() };
        let mut given = settings.options.clone();
        for (_, files) in &matching {
            given = given.under(&files.options);
            one.archs = files.options.archs.clone().or(one.archs);
            one.min_arch = files.min_arch.clone().or(one.min_arch);
        }
        if !matching.is_empty() {
            one.options = options::resolve(&given, FlagStyle::Nvcc, context)?;
            add_file_options(&one.options, &mut all);
        }
        each.push(one);
    }
    Ok((all, each))
}

fn glob(files: &LibraryFiles, settings: &Layered, context: Context) -> Result<Pattern> {
    let fail = |problem: &str| error::setting(format!("files({:?})", files.glob), problem);
    let glob = Pattern::new(&files.glob).map_err(|cause| fail(&cause.to_string()))?;
    if !settings.sources.iter().any(|source| matches(&glob, &source.path)) {
        context.env.warn(&fail("it matches none of its library's files").to_string());
    }
    Ok(glob)
}

/// Whether the glob matches the last parts of the path.
fn matches(glob: &Pattern, path: &Path) -> bool {
    path.ancestors()
        .filter_map(|folder| path.strip_prefix(folder).ok())
        .any(|end| glob.matches_path(end))
}

/// Adds what the library as a whole must know of one file's options.
fn add_file_options(file: &CompileOptions, all: &mut CompileOptions) {
    fn add_new<T: Clone + PartialEq>(from: &[T], to: &mut Vec<T>) {
        let new = Vec::from_iter(from.iter().filter(|item| !to.contains(item)).cloned());
        to.extend(new);
    }
    add_new(&file.includes, &mut all.includes);
    add_new(&file.system_includes, &mut all.system_includes);
    add_new(&file.checkouts, &mut all.checkouts);
    add_new(&file.options_files, &mut all.options_files);
    add_new(&file.host_link.libraries, &mut all.host_link.libraries);
    add_new(&file.host_link.folders, &mut all.host_link.folders);
    add_new(&file.host_link.refusals, &mut all.host_link.refusals);
    all.host_link.runtime = all.host_link.runtime.or(file.host_link.runtime);
    all.link = all.link.max(file.link);
}

fn dialect(source: &Source) -> Result<Dialect> {
    let extension = paths::extension(&source.path);
    let found = DIALECTS.iter().find(|(known, _)| *known == extension);
    let problem = "a library's source must end in .cu, .cpp, .cc, .cxx or .c";
    found.map(|(_, dialect)| *dialect).ok_or_else(|| error::in_source(&source.path, problem))
}

pub(super) fn plan(request: LibraryRequest, build: &BuildTargets) -> Result<PlannedLibrary> {
    let LibraryRequest { name, settings, options, files } = request;
    let only = settings.library.clone().unwrap_or_default();
    let mut options = options?;
    let refusals = options.host_link.refusals.iter();
    error::none_of(refusals.map(|(flag, problem)| error::setting(flag, *problem)).collect())?;
    if files.iter().any(|file| file.options.has_optix_ir) {
        let problem = "OptiX-IR has no host code. Make a module of the OptiX programs";
        return Err(error::setting(format!("library({name:?})"), problem));
    }
    let demands = Demands {
        source: &settings.sources[0].path,
        reach: Reach::all_of(Vendors::NvidiaUnlessNamed),
        archs: settings.own.options.archs.as_deref(),
        min_arch: settings.own.min_arch.as_deref(),
        select: &Select::All,
    };
    // Whether it is there must not depend on this machine's GPUs.
    let is_left_out = only.is_optional && !build.unnarrowed().has_nvidia_target_for(&demands)?;
    let is_linked = options.link != Link::None;
    let targets_for = |demands: &Demands| match is_left_out {
        true => Ok(Targets::default()),
        false => nvidia_targets(&name, demands, is_linked, build),
    };

    let mut all_targets = Targets::default();
    let mut sources = Vec::new();
    for (source, file) in settings.sources.iter().zip(files) {
        if is_linked && (file.archs.is_some() || file.min_arch.is_some()) {
            let problem = "`files` gives it targets of its own, and relocatable code is linked for \
                           one list of targets. Move the file to a library of its own";
            return Err(error::in_source(&source.path, problem));
        }
        let targets = targets_for(&Demands {
            archs: file.archs.as_deref().or(demands.archs),
            min_arch: file.min_arch.as_deref().or(demands.min_arch),
            ..demands
        })?;
        all_targets.built.extend(targets.built.clone());
        all_targets.declared.extend(targets.declared.clone());
        let mut options = file.options;
        fit_to_toolkit(&mut options, &targets, build)?;
        let dialect = if options.is_all_cuda { Dialect::Cuda } else { dialect(source)? };
        sources.push(LibrarySource { source: source.clone(), dialect, options, targets });
    }
    fit_to_toolkit(&mut options, &all_targets, build)?;
    let runtime = options.host_link.runtime.unwrap_or(match only.runtime {
        CudaRuntime::Static => Some(Linkage::Static),
        CudaRuntime::Shared => Some(Linkage::Shared),
        CudaRuntime::None => None,
    });
    let plan = LibraryPlan { name, sources, options, targets: all_targets, runtime };
    Ok(PlannedLibrary { plan, settings })
}

/// Turns off what nvcc cannot do.
fn fit_to_toolkit(
    options: &mut CompileOptions,
    targets: &Targets,
    build: &BuildTargets,
) -> Result<()> {
    // nvcc cannot optimise debug code at link time.
    if options.debug == DebugInfo::Full {
        options.link = options.link.min(Link::Separate);
    }
    options::drop_missing_fast_compile(options, targets, build.machine)
}

/// At least one is built, since the library's functions must link whichever GPUs the build is for.
fn nvidia_targets(
    name: &str,
    demands: &Demands,
    is_linked: bool,
    build: &BuildTargets,
) -> Result<Targets> {
    let mut targets = build.meet(demands)?;
    targets.built.retain(|target, _| target.nvidia().is_some());
    if targets.built.is_empty() {
        let Some(&lowest) = targets.declared_for_nvidia().first() else {
            let problem = "host code is built for NVIDIA targets, and the list has none";
            return Err(error::setting(format!("library({name:?})"), problem));
        };
        targets.built.insert(Target::Nvidia(lowest), Code::Both);
    }
    // Linked device code is machine code alone.
    if is_linked {
        targets.built.values_mut().for_each(|code| *code = Code::Real);
    }
    Ok(targets)
}
