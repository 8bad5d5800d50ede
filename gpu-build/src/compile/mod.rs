//! The compile stage: a module and a target become PTX and machine code.

pub(crate) mod diagnostics;
mod nvcc;
mod ptxas;
mod unit;

use std::collections::BTreeMap;

pub(crate) use unit::{INSTANCE_PREFIX, PROBE_FILE, Purpose, Unit, kernel_pointer};

use crate::cache::{Blob, Entry, Inputs, Key};
use crate::error::{Error, Result};
use crate::formats::ptx;
use crate::interface::SpillBytes;
use crate::plan::{Code, ModulePlan};
use crate::session::Session;
use crate::settings::Format;
use crate::target::{Arch, Target};

/// One target's code.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub target: Target,
    pub code: Code,
    /// Without a final NUL.
    pub ptx: Blob,
    /// False where the PTX is a source written for a lower target, which has an item of its own.
    pub owns_ptx: bool,
    pub cubin: Option<Blob>,
    /// What the code generators were given, for the record.
    pub ptx_options: Vec<String>,
    pub cubin_options: Vec<String>,
    /// By symbol.
    pub spills: BTreeMap<String, SpillBytes>,
    pub warnings: Vec<String>,
}

/// What turns CUDA C++ into PTX, for one module.
pub(crate) struct Frontend<'a> {
    nvcc: nvcc::Nvcc<'a>,
}

impl<'a> Frontend<'a> {
    pub fn new(plan: &'a ModulePlan, session: &'a Session) -> Result<Self> {
        Ok(Self { nvcc: nvcc::Nvcc::new(plan, session)? })
    }

    /// Everything but the headers that its output for this target depends on.
    pub fn key(&self, stage: &str, arch: Arch) -> Key {
        Key::new(stage).with(&self.nvcc.identity).with(&arch)
    }

    /// The PTX with the compiler's warnings, and the files read.
    pub fn run(&self, unit: &Unit) -> Result<(Entry<Vec<String>>, Inputs)> {
        self.nvcc.run(unit)
    }
}

/// Compiles CUDA C++ for each of the module's targets.
pub(crate) fn cuda(
    plan: &ModulePlan,
    frontend: &Frontend,
    session: &Session,
) -> Result<Vec<Compiled>> {
    for_each_target(plan, session, |arch, code| {
        let unit = Unit { plan, arch, purpose: Purpose::Build };
        let key = frontend.key("ptx", arch).with(&unit.head()).with(&unit.tail());
        let (ptx, inputs) = session.cache.tracked(key, || frontend.run(&unit))?;
        session.watch(&inputs);
        let mut compiled = from_ptx(plan, arch, code, ptx.blob, session)?;
        compiled.ptx_options = plan.options.summary();
        compiled.warnings.splice(..0, ptx.facts);
        Ok(compiled)
    })
}

/// Assembles a PTX source for each of the module's targets. The text itself is embedded once,
/// under the target that it names.
pub(crate) fn ptx(plan: &ModulePlan, session: &Session) -> Result<Vec<Compiled>> {
    let unreadable = |problem| Error::in_source(&plan.source.path, problem);
    let text = Blob::from(ptx::clean(&plan.source.content).map_err(unreadable)?);
    let own = Target::Nvidia(ptx::header(&text).map_err(unreadable)?.target);
    let mut all = for_each_target(plan, session, |arch, code| {
        from_ptx(plan, arch, code, text.clone(), session)
    })?;
    if all.is_empty() {
        return Ok(all);
    }
    let code = if all.iter().any(|unit| unit.code.has_ptx()) { Code::Both } else { Code::Real };
    if !all.iter().any(|unit| unit.target == own) {
        all.insert(0, Compiled::new(own.clone(), code, text));
    }
    for unit in &mut all {
        (unit.owns_ptx, unit.code) = (unit.target == own, code);
    }
    all.retain(|unit| unit.owns_ptx || unit.cubin.is_some());
    Ok(all)
}

impl Compiled {
    fn new(target: Target, code: Code, ptx: Blob) -> Self {
        let (ptx_options, cubin_options, spills, warnings) = Default::default();
        Self {
            target,
            code,
            ptx,
            owns_ptx: true,
            cubin: None,
            ptx_options,
            cubin_options,
            spills,
            warnings,
        }
    }
}

fn from_ptx(
    plan: &ModulePlan,
    arch: Arch,
    code: Code,
    ptx: Blob,
    session: &Session,
) -> Result<Compiled> {
    let wants_cubin = code.has_cubin()
        && (plan.formats.contains(&Format::Fatbin) || plan.formats.contains(&Format::Cubin));
    let output = if wants_cubin { ptxas::Output::Cubin } else { ptxas::Output::CheckOnly };
    let assembled = ptxas::assemble(plan, arch, &ptx, output, session)?;
    Ok(Compiled {
        cubin: wants_cubin.then_some(assembled.blob),
        cubin_options: ptxas::options(plan),
        spills: assembled.facts.spills,
        warnings: assembled.facts.warnings,
        ..Compiled::new(Target::Nvidia(arch), code, ptx)
    })
}

/// A failure is one error: the lowest failing target's messages, and all the targets that failed.
fn for_each_target(
    plan: &ModulePlan,
    session: &Session,
    compile: impl Fn(Arch, Code) -> Result<Compiled> + Sync,
) -> Result<Vec<Compiled>> {
    let targets: Vec<_> = plan
        .targets
        .built
        .iter()
        .filter_map(|(target, code)| Some((target.nvidia()?, *code)))
        .collect();
    let results = session.jobs.map(&targets, |&(arch, code)| compile(arch, code));
    let (mut done, mut failure) = (Vec::new(), None);
    for result in results {
        match (result, &mut failure) {
            (Ok(compiled), _) => done.push(compiled),
            (Err(Error::Compile { targets: more, .. }), Some(Error::Compile { targets, .. })) => {
                targets.extend(more)
            }
            (Err(error), _) => _ = failure.get_or_insert(error),
        }
    }
    if let Some(Error::Compile { hint: hint @ None, output, .. }) = &mut failure {
        let working: Vec<_> = done.iter().filter_map(|compiled| compiled.target.nvidia()).collect();
        *hint = diagnostics::target_hint(plan, output, &working);
    }
    failure.map_or(Ok(done), Err)
}
