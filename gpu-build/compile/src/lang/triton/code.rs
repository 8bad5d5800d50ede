//! One target's object, with all of a module's kernels.

use std::sync::Mutex;

use formats::ptx::join;
use jzon::JsonValue;
use model::digest::Blob;
use model::error::{Result, gather};
use model::interface::Bounds;
use model::options::DebugInfo;
use model::target::{Arch, Code, Target};
use reflect::Facts;
use services::lock;

use super::kernels::Kernel;
use super::script::{Answer, Script};
use crate::backend::lld;
use crate::backend::product::Product;
use crate::backend::ptxas::{self, Assembly, Origin};
use crate::unit::Unit;

/// Starting Python and Triton takes as long as a small kernel does. The number is fixed, so that the cache's
/// keys do not depend on the machine.
const KERNELS_PER_PROCESS: usize = 4;

/// What each kernel needs of a launch on each target, which only Triton's metadata says.
#[derive(Default)]
pub(super) struct Demands(Mutex<Vec<(Target, String, Bounds)>>);

impl Demands {
    fn add(&self, target: &Target, kernel: &Kernel, json: &JsonValue) {
        let bytes = |name: &str| json[name].as_u32().filter(|bytes| *bytes > 0);
        let bounds = Bounds {
            block: json["threads"].as_u32().map(|threads| [threads, 1, 1]),
            dynamic_shared_bytes: bytes("shared"),
            scratch_bytes: bytes("scratch"),
            ..Bounds::default()
        };
        lock(&self.0).push((target.clone(), kernel.signature.symbol.clone(), bounds));
    }

    pub fn add_to(&self, all: &mut [(Target, Facts)]) {
        for (target, symbol, bounds) in lock(&self.0).drain(..) {
            let facts = all.iter_mut().find(|(own, _)| *own == target);
            if let Some(kernel) = facts.and_then(|(_, facts)| facts.get_mut(&symbol)) {
                kernel.resources.bounds = bounds;
            }
        }
    }
}

pub(super) fn compile(
    script: &Script,
    kernels: &[&Kernel],
    target: &Target,
    code: Code,
    translated: &Answer,
    demands: &Demands,
) -> Result<Product> {
    let digests = &translated.json["digests"][target.to_string()];
    let digests = Vec::from_iter(digests.members().map(JsonValue::to_string));
    let batches = kernels.chunks(KERNELS_PER_PROCESS).zip(digests.chunks(KERNELS_PER_PROCESS));
    let batches = Vec::from_iter(batches);
    let answers = gather(script.services.runner.jobs.map(&batches, &|(batch, digests)| {
        let instances = batch.iter().map(|kernel| kernel.request.clone()).collect();
        script.compile(target, instances, digests, &translated.inputs)
    }))?;

    let mut parts = Vec::new();
    let mut ptxas_options = Vec::new();
    for ((batch, _), (instances, code)) in batches.iter().zip(answers) {
        let mut rest = &*code;
        for (kernel, json) in batch.iter().zip(instances.members()) {
            let bytes = rest.split_off(..json["bytes"].as_usize().unwrap_or(0));
            parts.push(Blob::from(bytes.unwrap_or_default().to_vec()));
            ptxas_options = json["ptxas_options"].members().map(JsonValue::to_string).collect();
            demands.add(target, kernel, json);
        }
    }
    match target.nvidia() {
        Some(arch) => assemble(script, &parts, arch, code, ptxas_options),
        None => lld::link(Unit::of_module(script.plan), target, code, &parts, script.services),
    }
}

/// `options` are those that Triton would have given ptxas. Among them is the one for line information.
fn assemble(
    script: &Script,
    parts: &[Blob],
    arch: Arch,
    code: Code,
    mut options: Vec<String>,
) -> Result<Product> {
    let Script { plan, services, .. } = *script;
    let unit = Unit::of_module(plan);
    let keeps_lines = plan.options.debug != DebugInfo::None;
    let shown = |path: &str| match keeps_lines {
        true => path.to_owned(),
        false => path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned(),
    };
    let texts: Option<Vec<_>> = parts.iter().map(|part| str::from_utf8(part).ok()).collect();
    let Some(ptx) = texts.and_then(|texts| join::with_line_info(&texts, &shown)) else {
        return Err(unit.refusal(Some(Target::Nvidia(arch)), "Triton's output is not PTX".into()));
    };
    let suppression = "-suppress-debug-info".to_owned();
    if !keeps_lines && !options.contains(&suppression) {
        options.push(suppression);
    }
    let options = ptxas::options(&plan.options, &options);
    let ptx = Blob::from(ptx.into_bytes());
    Assembly { unit, arch, ptx: &ptx, origin: Origin::Generated, options: &options }
        .product(plan, code, services)
}
