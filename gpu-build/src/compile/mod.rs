//! The compile stage: a module and a target become objects.
//!
//! CUDA C++ goes through a [`Frontend`] to PTX. IR, MLIR and HIP are lowered to LLVM IR, and go
//! through `codegen` to PTX or to an AMD code object. All PTX then goes through `ptxas`.

mod codegen;
mod cuda;
pub(crate) mod custom;
pub(crate) mod diagnostics;
mod hip;
mod libnvvm;
pub(crate) mod library;
mod link;
mod lower;
mod mlir;
mod nvptxcompiler;
mod ptx_version;
mod ptxas;
pub(crate) mod reading;
mod unit;

use std::collections::BTreeMap;

pub(crate) use cuda::{Frontend, Notes, with_frontend};
pub(crate) use lower::{Lowered, MlirKernel};
pub(crate) use ptxas::is_verbose;
pub(crate) use unit::{PROBE_FILE, instance_pointers, kernel_pointer};

use crate::cache::Blob;
use crate::error::{Error, Result};
use crate::formats::ptx;
use crate::interface::SpillBytes;
use crate::plan::{Code, DebugInfo, ModulePlan};
use crate::session::Session;
use crate::settings::Format;
use crate::target::{Arch, Target};
use crate::toolkit::{Tool, Toolkit};

/// One target's code.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub target: Target,
    pub code: Code,
    pub bitcode: Option<Blob>,
    /// Without a final NUL.
    pub ptx: Option<Blob>,
    /// False where the PTX is a source written for a lower target, which has an item of its own,
    /// or is only what was linked.
    pub owns_ptx: bool,
    pub cubin: Option<Blob>,
    pub hsaco: Option<Blob>,
    /// What the code generator and the assembler were given, for the record.
    pub options: Vec<String>,
    pub cubin_options: Vec<String>,
    /// By symbol.
    pub spills: BTreeMap<String, SpillBytes>,
    /// By file extension.
    pub intermediates: Vec<(String, Vec<u8>)>,
    pub said: diagnostics::Said,
}

impl Compiled {
    fn new(target: Target, code: Code) -> Self {
        Self {
            target,
            code,
            bitcode: None,
            ptx: None,
            owns_ptx: true,
            cubin: None,
            hsaco: None,
            options: Vec::new(),
            cubin_options: Vec::new(),
            spills: BTreeMap::new(),
            intermediates: Vec::new(),
            said: diagnostics::Said::default(),
        }
    }

    /// Its objects, the most finished first.
    pub fn objects(&self) -> impl Iterator<Item = (Format, &Blob)> {
        let ptx = self.ptx.as_ref().filter(|_| self.owns_ptx);
        let all = [
            (Format::Cubin, self.cubin.as_ref()),
            (Format::Hsaco, self.hsaco.as_ref()),
            (Format::Ptx, ptx),
            (Format::Bitcode, self.bitcode.as_ref()),
        ];
        all.into_iter().filter_map(|(format, bytes)| Some((format, bytes?)))
    }
}

fn nvidia_targets(plan: &ModulePlan) -> Vec<(Arch, Code)> {
    plan.targets.built.iter().filter_map(|(target, code)| Some((target.nvidia()?, *code))).collect()
}

/// Compiles CUDA C++ for each of the module's NVIDIA targets.
pub(crate) fn cuda(
    plan: &ModulePlan,
    frontend: &Frontend,
    session: &Session,
) -> Result<Vec<Compiled>> {
    for_each(plan, &nvidia_targets(plan), session, |&(arch, code)| {
        let ptx = frontend.build(arch)?;
        let implied = frontend.ptxas_options(arch)?;
        let mut compiled = from_ptx_with(plan, arch, code, ptx.blob, implied, session)?;
        compiled.options = plan.options.summary();
        compiled.said = ptx.facts.said.and(compiled.said);
        Ok(compiled)
    })
}

/// Compiles and links a module's files, with a frontend for each, for each of its targets.
pub(crate) fn linked(
    plan: &ModulePlan,
    frontends: &[Frontend],
    session: &Session,
) -> Result<Vec<Compiled>> {
    session.note(&plan.name, "nvcc, since the device code is linked".into());
    for_each(plan, &nvidia_targets(plan), session, |&target| {
        link::link(plan, frontends, target, session)
    })
}

/// Assembles a PTX source for each of the module's targets. The text itself is embedded once,
/// under the target that it names.
pub(crate) fn ptx(plan: &ModulePlan, session: &Session) -> Result<Vec<Compiled>> {
    let unreadable = |problem| Error::in_source(&plan.source.path, problem);
    let text = Blob::from(ptx::clean(&plan.source.content).map_err(unreadable)?);
    let own = Target::Nvidia(ptx::header(&text).map_err(unreadable)?.target);
    let mut all = for_each(plan, &nvidia_targets(plan), session, |&(arch, code)| {
        from_ptx(plan, arch, code, text.clone(), session)
    })?;
    if all.is_empty() {
        return Ok(all);
    }
    let code = if all.iter().any(|unit| unit.code.has_ptx()) { Code::Both } else { Code::Real };
    if !all.iter().any(|unit| unit.target == own) {
        let cubin_options = all[0].cubin_options.clone();
        all.insert(
            0,
            Compiled { ptx: Some(text), cubin_options, ..Compiled::new(own.clone(), code) },
        );
    }
    for unit in &mut all {
        (unit.owns_ptx, unit.code) = (unit.target == own, code);
    }
    all.retain(|unit| unit.owns_ptx || unit.cubin.is_some());
    Ok(all)
}

/// The IR for each declared target that goes through LLVM, and the code for those that are built.
/// A target that this build leaves out need not compile, nor have its tools installed.
pub(crate) fn through_llvm(
    plan: &ModulePlan,
    session: &Session,
) -> Result<(Vec<Lowered>, Vec<Compiled>)> {
    let targets: Vec<_> =
        plan.targets.declared.iter().filter(|target| plan.goes_through_llvm(target)).collect();
    let lowered = session.jobs.map(&targets, |target| match lower::lower(plan, target, session) {
        Err(_) if !plan.targets.built.contains_key(target) => Ok(None),
        result => result.map(Some),
    });
    let lowered: Vec<_> =
        first_failure(lowered).map_err(|(error, _)| error)?.into_iter().flatten().collect();
    let built: Vec<_> = lowered
        .iter()
        .filter_map(|ir| Some((ir, *plan.targets.built.get(&ir.program.target)?)))
        .collect();
    let compiled =
        for_each(plan, &built, session, |&(ir, code)| codegen::generate(plan, ir, code, session))?;
    Ok((lowered, compiled))
}

/// Assembles PTX that nvcc did not make.
fn from_ptx(
    plan: &ModulePlan,
    arch: Arch,
    code: Code,
    ptx: Blob,
    session: &Session,
) -> Result<Compiled> {
    from_ptx_with(plan, arch, code, ptx, ptxas::implied_options(plan), session)
}

fn from_ptx_with(
    plan: &ModulePlan,
    arch: Arch,
    code: Code,
    ptx: Blob,
    implied_options: Vec<String>,
    session: &Session,
) -> Result<Compiled> {
    let wants_cubin = code.has_cubin()
        && (plan.formats.contains(&Format::Fatbin) || plan.formats.contains(&Format::Cubin));
    let output = if wants_cubin { ptxas::Output::Cubin } else { ptxas::Output::CheckOnly };
    let options = ptxas::options(plan, implied_options);
    let assembled = ptxas::assemble(plan, arch, &ptx, &options, output, session)?;
    Ok(Compiled {
        ptx: Some(ptx),
        cubin: wants_cubin.then_some(assembled.blob),
        cubin_options: options,
        spills: assembled.facts.spills,
        said: assembled.facts.said,
        ..Compiled::new(Target::Nvidia(arch), code)
    })
}

/// With one dash, which the tool and the library both take.
pub(crate) fn fatbinary_options(plan: &ModulePlan, toolkit: &Toolkit) -> Vec<String> {
    let own: Vec<_> = plan
        .options
        .fatbinary
        .iter()
        .map(|option| option.replacen("--", "-", usize::from(option.starts_with("--"))))
        .collect();
    let has = |prefix: &str| own.iter().any(|option| option.starts_with(prefix));
    let mut options = vec!["-64".to_owned()];
    options.extend((!has("-compress=") && !has("-compress-all")).then(|| "-compress-all".into()));
    // The default mode changes between releases; this one needs no driver newer than 12.4's.
    let has_modes = toolkit.takes(Tool::Fatbinary, "--compress-mode");
    options.extend((has_modes && !has("-compress-mode")).then(|| "-compress-mode=size".into()));
    options.extend((plan.options.debug == DebugInfo::Full).then(|| "-g".into()));
    [options, own].concat()
}

/// Compiles for several targets at once. If only some fail, the error says how to build the rest.
fn for_each<T: Sync>(
    plan: &ModulePlan,
    jobs: &[T],
    session: &Session,
    compile: impl Fn(&T) -> Result<Compiled> + Sync,
) -> Result<Vec<Compiled>> {
    first_failure(session.jobs.map(jobs, compile)).map_err(|(error, done)| {
        let working: Vec<_> = done.iter().filter_map(|compiled| compiled.target.nvidia()).collect();
        let call = |setter: &str| {
            format!(".module({:?}, |m| m.file({:?}).{setter})", plan.name, plan.source.path)
        };
        error.with_hint(&|output| diagnostics::target_hint(plan, output, &working, call))
    })
}

/// One error for all targets, with the first one's messages, and the results of those that worked.
fn first_failure<T>(results: Vec<Result<T>>) -> Result<Vec<T>, (Error, Vec<T>)> {
    let (mut done, mut failure) = (Vec::new(), None);
    for result in results {
        match (result, &mut failure) {
            (Ok(value), _) => done.push(value),
            (Err(Error::Compile { targets: more, .. }), Some(Error::Compile { targets, .. })) => {
                targets.extend(more)
            }
            (Err(error), _) => _ = failure.get_or_insert(error),
        }
    }
    match failure {
        Some(error) => Err((error, done)),
        None => Ok(done),
    }
}
