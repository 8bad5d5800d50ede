//! The plan of one module.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::ir_options::IrOptions;
use super::targets::BuildTargets;
use super::{
    CompileOptions, DebugInfo, Language, Link, Request, Source, Stated, Targets, check, signature,
};
use crate::CustomTarget;
use crate::cache::Key;
use crate::error::{Error, Result, gather};
use crate::jobs::Cost;
use crate::session::{Label, Session};
use crate::settings::{Compiler, Format, Instance, Module, Options, Spills};
use crate::target::{Target, Vendor};
use crate::toolkit::Tool;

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
    pub(super) fn for_each_of(&self, sources: &[Source]) -> Vec<Self> {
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

fn seed(of: &(impl serde::Serialize + std::fmt::Debug)) -> String {
    format!("{:.8}", Key::new("seed").with(of).digest())
}

pub(super) fn plan(
    request: &Request,
    build_targets: Option<&BuildTargets>,
    session: &Session,
) -> Result<ModulePlan> {
    let mut plan = unlinked(request, build_targets, session)?;
    let is_relocatable = plan.options.link != Link::None && plan.source.language == Language::Cuda;
    if request.sources.len() == 1 && !is_relocatable {
        plan.options.link = Link::None;
        return Ok(plan);
    }
    check::linkable(&plan, &request.sources)?;
    let wants_lto = request.options.lto == Some(true) || plan.options.link == Link::Optimised;
    // nvcc cannot optimise debug code at link time.
    let is_optimised = wants_lto && plan.options.debug != DebugInfo::Full;
    plan.options.link = if is_optimised { Link::Optimised } else { Link::Separate };
    plan.files = plan.for_each_of(&request.sources);
    Ok(plan)
}

/// The plan of the first source, as if it had no others.
pub(super) fn unlinked(
    Request { path, sources, module, options }: &Request,
    build_targets: Option<&BuildTargets>,
    session: &Session,
) -> Result<ModulePlan> {
    let source = &sources[0];
    check::applies(module, options, source)?;
    let ir = IrOptions::resolve(options, module, &session.env)?;
    let targets = match build_targets.filter(|_| source.language.has_targets()) {
        Some(build_targets) => {
            let vendors = vendors(source, module, &ir, session)?;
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
        crate::llvm::get(&session.env)?;
    }
    let mut resolved = CompileOptions::resolve(options, source.language, session)?;
    if resolved.fast_compile && targets.built.keys().any(|target| target.nvidia().is_some()) {
        let toolkit = session.toolkit()?;
        if !toolkit.takes(Tool::Nvcc, "--Ofast-compile") {
            session.warn(format!(
                "CUDA {} has no fast compile, so `fast_compile` does nothing",
                toolkit.release
            ));
            resolved.fast_compile = false;
        }
    }
    Ok(ModulePlan {
        name: path.join("::"),
        path: path.clone(),
        source: source.clone(),
        files: Vec::new(),
        seed: seed(&path.join("::")),
        keep_intermediates: resolved.intermediates.are_kept,
        options: resolved,
        formats: formats(options, source, &targets)?,
        spills: options.spills.unwrap_or_default(),
        instances: module.instances.clone(),
        signatures: gather(
            module.signatures.iter().map(|(kernel, list)| signature::parse(kernel, list)),
        )?,
        section: options.section.clone(),
        custom_targets: options.custom_targets.clone(),
        ir,
        targets,
    })
}

/// Whose GPUs a source can be compiled for. CUDA is compiled as HIP only if the module says so.
fn vendors(
    source: &Source,
    module: &Module,
    ir: &IrOptions,
    session: &Session,
) -> Result<Vec<Vendor>> {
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
            crate::llvm::get(&session.env)?.vendor(&input).map_err(unreadable)?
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
