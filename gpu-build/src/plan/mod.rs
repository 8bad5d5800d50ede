//! The plan stage: settings, environment and toolkit become modules, each with its targets.
//!
//! Everything that can be refused without running a compiler is refused here, all at once.

mod flags;
mod ir_options;
mod library;
mod list;
mod signature;
mod sources;
mod target_list;
mod targets;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

pub(crate) use flags::{CompileOptions, DebugInfo, Link};
pub(crate) use library::LibraryPlan;
pub(crate) use signature::Stated;
pub(crate) use sources::{Language, Source};
pub(crate) use target_list::Code;
pub(crate) use targets::{Targets, unmet_wish};

use crate::CustomTarget;
use crate::cache::Key;
use crate::error::{Error, Result, gather};
use crate::formats::symbol::is_identifier;
use crate::jobs::Cost;
use crate::session::{Label, Session};
use crate::settings::{Build, Compiler, Format, Instance, Module, Options, Spills};
use crate::target::{Target, Vendor};
use ir_options::IrOptions;
use library::LibraryRequest;
use targets::BuildTargets;

#[derive(Clone, Debug)]
pub(crate) struct ModulePlan {
    /// The folders and stem, or the parts of the given name, as written.
    pub path: Vec<String>,
    /// `path`, joined with `::`.
    pub name: String,
    /// The first, if it has several.
    pub source: Source,
    /// If its device code is linked: the same plan for each of its sources.
    pub files: Vec<ModulePlan>,
    /// Stands for the source in names with internal linkage, which otherwise depend on the folder
    /// and on chance.
    pub seed: String,
    pub options: CompileOptions,
    pub ir: IrOptions,
    pub formats: BTreeSet<Format>,
    pub section: Option<String>,
    pub spills: Spills,
    pub keep_intermediates: bool,
    pub instances: Vec<Instance>,
    pub signatures: Vec<Stated>,
    pub targets: Targets,
    pub custom_targets: Vec<Arc<dyn CustomTarget>>,
}

impl ModulePlan {
    pub fn label<'a>(&'a self, target: Option<&'a Target>) -> Label<'a> {
        Label { module: &self.name, target }
    }

    /// For a job on the source. A byte of source takes as long as some tens of bytes of PTX.
    pub fn cost(&self) -> Cost {
        Cost(self.source.content.len() as u64 * 64)
    }

    /// A compiler's refusal of this module.
    pub fn failure(&self, target: Option<&Target>, output: String, hint: Option<String>) -> Error {
        let targets = target.iter().map(ToString::to_string).collect();
        Error::Compile { path: self.source.path.clone(), targets, output, hint }
    }

    /// Whether its code for this target is made from LLVM IR.
    pub fn goes_through_llvm(&self, target: &Target) -> bool {
        self.source.language.is_ir() || target.vendor() == Vendor::Amd
    }

    /// This plan for each of these sources, which are compiled apart. Templates are instantiated
    /// in the first.
    fn for_each_of(&self, sources: &[Source]) -> Vec<Self> {
        let files = sources.iter().enumerate().map(|(index, source)| {
            let name = source.path.file_name();
            let namesakes = sources[..index].iter().filter(|other| other.path.file_name() == name);
            let seed =
                seed(&(&self.name, name.map(|name| name.to_string_lossy()), namesakes.count()));
            let instances = if index == 0 { self.instances.clone() } else { Vec::new() };
            let options = CompileOptions {
                compiler: Compiler::Nvcc,
                split: Some(false),
                ..self.options.clone()
            };
            Self { source: source.clone(), seed, instances, options, ..self.clone() }
        });
        files.collect()
    }
}

#[cfg(feature = "__fuzz")]
pub(crate) fn is_target_list(text: &str) -> bool {
    target_list::parse(text).is_ok()
}

fn seed(of: &(impl serde::Serialize + std::fmt::Debug)) -> String {
    format!("{:.8}", Key::new("seed").with(of).digest())
}

/// A module as the script asks for it, before any toolkit is needed.
pub(crate) struct Request {
    pub path: Vec<String>,
    /// Never empty.
    pub sources: Vec<Source>,
    /// Its own settings, with those of the patterns that match it.
    pub module: Module,
    /// The build's options, with the module's on them.
    pub options: Options,
}

pub(crate) struct Requests<'a> {
    /// Sorted by path.
    pub modules: Vec<Request>,
    libraries: Vec<LibraryRequest<'a>>,
}

pub(crate) fn requests<'a>(build: &'a Build, session: &Session) -> Result<Requests<'a>> {
    let libraries = library::requests(build, session)?;
    let found =
        sources::collect(build, libraries.iter().flat_map(|library| &library.sources), session)?;
    if found.is_empty() && libraries.is_empty() && build.embeds.is_empty() && !build.embed_libdevice
    {
        return Err(Error::NoSources { dir: None });
    }
    let patterns = gather(build.patterns.iter().map(|settings| {
        let fail =
            |problem: String| Error::setting(format!("modules({:?})", settings.name), problem);
        let pattern =
            glob::Pattern::new(&settings.name).map_err(|error| fail(error.to_string()))?;
        if !settings.inputs.is_empty() {
            return Err(fail(
                "it gives options to modules that exist, and cannot add a source".into(),
            ));
        }
        if !found.iter().any(|found| pattern.matches(&found.path.join("::"))) {
            session.warn(fail("it matches no module".into()).to_string());
        }
        Ok((pattern, settings))
    }))?;
    let modules = found.into_iter().map(|found| {
        let name = found.path.join("::");
        let matching = patterns
            .iter()
            .filter(|(pattern, _)| pattern.matches(&name))
            .map(|(_, settings)| *settings);
        let module = matching.chain(found.module).fold(Module::new(name.clone()), Module::under);
        let options = build.options.under(&module.options);
        Request { path: found.path, sources: found.sources, module, options }
    });
    let mut modules: Vec<_> = modules.collect();
    modules.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Requests { modules, libraries })
}

/// The plans of the modules, and the build's own target list.
pub(crate) fn modules(
    build: &Build,
    requests: &Requests,
    session: &Session,
) -> Result<(Vec<ModulePlan>, Option<BuildTargets>)> {
    let needs_targets =
        requests.modules.iter().any(|request| request.sources[0].language.has_targets());
    let targets = needs_targets.then(|| BuildTargets::resolve(build, session)).transpose()?;
    let plans =
        requests.modules.iter().map(|request| plan_module(request, targets.as_ref(), session));
    Ok((gather(plans)?, targets))
}

/// `c_header` is the header of `c_symbols`, which they may include.
pub(crate) fn libraries(
    build: &Build,
    requests: &Requests,
    c_header: Option<&Path>,
    session: &Session,
) -> Result<Vec<LibraryPlan>> {
    // docs.rs links nothing.
    if requests.libraries.is_empty() || session.env.var("DOCS_RS").is_some() {
        return Ok(Vec::new());
    }
    let targets = BuildTargets::resolve(build, session)?;
    let mut options = build.options.clone();
    options.includes.extend(c_header.and_then(Path::parent).map(Path::to_owned));
    gather(
        requests
            .libraries
            .iter()
            .map(|request| library::plan(&options, request, &targets, session)),
    )
}

fn plan_module(
    Request { path, sources, module, options }: &Request,
    build_targets: Option<&BuildTargets>,
    session: &Session,
) -> Result<ModulePlan> {
    let source = &sources[0];
    check_applies(module, options, source)?;
    let ir = IrOptions::resolve(options, module, &session.env)?;
    let targets = match build_targets.filter(|_| source.language.has_targets()) {
        Some(build_targets) => {
            let vendors = vendors(source, module, &ir)?;
            build_targets.for_module(
                module,
                source,
                &vendors,
                &options.select.clone().unwrap_or_default(),
                session,
            )?
        }
        None => Targets::default(),
    };
    if targets.declared.iter().any(|target| target.vendor() == Vendor::Amd)
        || source.language.is_ir()
    {
        crate::llvm::get()?;
    }
    let mut plan = ModulePlan {
        name: path.join("::"),
        path: path.clone(),
        source: source.clone(),
        files: Vec::new(),
        seed: seed(&path.join("::")),
        options: CompileOptions::resolve(options, session)?,
        formats: formats(options, source, &targets)?,
        spills: options.spills.unwrap_or_default(),
        keep_intermediates: options.keep_intermediates.unwrap_or(false),
        instances: module.instances.clone(),
        signatures: gather(
            module.signatures.iter().map(|(kernel, list)| signature::parse(kernel, list)),
        )?,
        section: options.section.clone(),
        custom_targets: options.custom_targets.clone(),
        ir,
        targets,
    };
    if sources.len() > 1 || (options.relocatable == Some(true) && source.language == Language::Cuda)
    {
        check_linkable(&plan, sources)?;
        // nvcc cannot optimise debug code at link time.
        let is_optimised = options.lto == Some(true) && plan.options.debug != DebugInfo::Full;
        plan.options.link = if is_optimised { Link::Optimised } else { Link::Separate };
        plan.files = plan.for_each_of(sources);
    }
    Ok(plan)
}

fn check_linkable(plan: &ModulePlan, sources: &[Source]) -> Result<()> {
    let problem = if let Some(other) =
        sources.iter().find(|source| source.language != Language::Cuda)
    {
        format!(
            "only CUDA sources can be linked, and {} is not one. Give it a module of its own",
            other.path.display()
        )
    } else if plan.targets.declared.iter().any(|target| target.vendor() == Vendor::Amd) {
        "device linking is for NVIDIA targets. For AMD, `#include` the sources from one file".into()
    } else if plan.options.compiler == Compiler::Nvrtc {
        "device linking needs nvcc. Remove `compiler(Compiler::Nvrtc)`".into()
    } else {
        return Ok(());
    };
    Err(Error::setting(format!("module({:?})", plan.name), problem))
}

/// Whose GPUs a source can be compiled for. CUDA is compiled as HIP only if the module says so.
fn vendors(source: &Source, module: &Module, ir: &IrOptions) -> Result<Vec<Vendor>> {
    let only = match source.language {
        Language::Cuda if module.options.archs.is_some() => None,
        Language::Hip => Some(Vendor::Amd),
        Language::Mlir => None,
        Language::LlvmIr if ir.triple.is_some() => ir.triple.as_ref().map(|(vendor, _)| *vendor),
        Language::LlvmIr => {
            let input = crate::llvm::Input {
                name: source.path.display().to_string(),
                bytes: source.content.clone(),
            };
            let unreadable = |output| Error::Compile {
                path: source.path.clone(),
                targets: Vec::new(),
                output,
                hint: None,
            };
            crate::llvm::get()?.vendor(&input).map_err(unreadable)?
        }
        _ => Some(Vendor::Nvidia),
    };
    Ok(only.map_or(vec![Vendor::Nvidia, Vendor::Amd], |vendor| vec![vendor]))
}

/// Those asked for that the source can have, and a default for each vendor that then has none.
fn formats(options: &Options, source: &Source, targets: &Targets) -> Result<BTreeSet<Format>> {
    if options.formats.as_ref().is_some_and(Vec::is_empty) {
        return Err(Error::setting("formats([])", "name at least one format"));
    }
    let has = |vendor| targets.declared.iter().any(|target| target.vendor() == vendor);
    let (nvidia, amd) = (has(Vendor::Nvidia) || source.language.is_ready_made(), has(Vendor::Amd));
    let nvidia_bitcode = source.language.is_ir() && options.libnvvm != Some(true);
    let mut formats: BTreeSet<_> = options.formats.iter().flatten().copied().collect();
    formats.retain(|format| match format {
        Format::Bitcode => amd || (nvidia && nvidia_bitcode),
        Format::Hsaco => amd,
        _ => nvidia,
    });
    if nvidia
        && !formats.iter().any(|format| {
            *format < Format::Bitcode || (*format == Format::Bitcode && nvidia_bitcode)
        })
    {
        formats.insert(Format::Fatbin);
    }
    if amd && !formats.contains(&Format::Bitcode) {
        formats.insert(Format::Hsaco);
    }
    Ok(formats)
}

/// Refuses the settings that are malformed, or mean nothing for this source.
fn check_applies(module: &Module, options: &Options, source: &Source) -> Result<()> {
    let (language, file) = (source.language, source.path.display());
    let is_cpp = matches!(language, Language::Cuda | Language::Hip);
    let mut problems = Vec::new();
    for Instance { expression, rust_name } in &module.instances {
        let problem = if !is_cpp {
            format!("{file} is not C++, so it has no templates")
        } else if expression.trim().is_empty() || expression.contains([';', '\n', '\r']) {
            "the expression must name one kernel, on one line, such as `gemm<128>`".into()
        } else if !is_identifier(rust_name) {
            "the Rust name must be an identifier".into()
        } else {
            continue;
        };
        problems
            .push(Error::setting(format!("instantiate({expression:?}, {rust_name:?})"), problem));
    }
    if let Some((kernel, _)) = module.signatures.first().filter(|_| is_cpp) {
        problems.push(Error::setting(
            format!("signature({kernel:?}, …)"),
            format!("{file} is C++, whose types come from the compiler"),
        ));
    }
    if let Some(name) = module.gpu_module.as_ref().filter(|_| language != Language::Mlir) {
        problems
            .push(Error::setting(format!("gpu_module({name:?})"), format!("{file} is not MLIR")));
    }
    let is_plain = |name: &str| {
        !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.,$-".contains(&b))
    };
    if let Some(name) = options.section.as_ref().filter(|name| !is_plain(name)) {
        problems.push(Error::setting(
            format!("section({name:?})"),
            "use letters, digits and `_.,$-`, as in `.nv_fatbin`",
        ));
    }
    let mut names = BTreeSet::new();
    for name in options
        .custom_targets
        .iter()
        .map(|target| target.name())
        .filter(|name| !is_identifier(name) || !names.insert(*name))
    {
        problems.push(Error::setting(
            format!("the custom target {name:?}"),
            "its name must be an identifier that no other target of the module has",
        ));
    }
    if language == Language::Other && options.custom_targets.is_empty() {
        let known = Language::scanned_extensions();
        problems.push(Error::in_source(
            &source.path,
            format!("a source's name must end in {known} or .cuh. Use `embed` for other files"),
        ));
    }
    gather(problems.into_iter().map(Err::<(), _>)).map(drop)
}
