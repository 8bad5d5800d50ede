//! Replaces the placeholder calls that depend on the calling kernel, which is known after inlining.

use super::super::insert::Inserter;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::call_graph::Paths;
use super::entries::launched;
use super::names::{CHECKED_BARRIER, KERNEL_NAME, REPORT, REPORT_SITE};
use crate::backend::llvm::rust::Kernel;

/// gpu-device's two barriers. The vendors' libraries have each as `.voting` and as `.alone`.
const BARRIERS: [&str; 2] = ["__gpu_barrier", CHECKED_BARRIER];
/// These functions are defined late, because the optimiser would evaluate them for the wrong target.
const ARCH: &str = "__gpu_arch";
const FAST_TANH: &str = "__gpu_fast_tanh";
/// The check before each barrier on AMD's GPUs. A kernel that reaches one calls its `.begin` first.
const KEEPS_STEP: &str = "__gpu_keeps_step";

/// Keeps the optimiser from merging the checks of two branches.
pub(super) fn protect(module: &TargetModule) {
    Value::function(module, KEEPS_STEP)
        .inspect(|check| check.add_attribute(module.context, "nomerge"));
}

pub(super) fn fill(module: &TargetModule, kernels: &[Kernel]) {
    let inserter = Inserter::new(module);
    let calls_of = |name: &str| Value::calls_of(module, name);
    let launched = launched(module, kernels);

    name_kernels(&inserter, &calls_of(KERNEL_NAME), &launched, kernels);
    gather_constants(&inserter, &calls_of(REPORT));
    let reporters = [REPORT, REPORT_SITE].map(|name| Value::function(module, name));
    reporters.into_iter().flatten().for_each(Value::make_internal);
    choose_barriers(&inserter, BARRIERS.map(calls_of), &launched);
    let to_checks = Paths::to(calls_of(KEEPS_STEP).iter().filter_map(|call| call.parent()));
    for kernel in launched.iter().filter(|kernel| to_checks.exists_from(**kernel)) {
        inserter.call_before(kernel.instructions()[0], &format!("{KEEPS_STEP}.begin"), &[]);
    }
    for name in [ARCH, FAST_TANH, KEEPS_STEP] {
        for call in calls_of(name) {
            let [arguments @ .., _callee] = &call.operands()[..] else { continue };
            inserter.replace_with_call(call, &format!("{name}.late"), arguments);
        }
    }
}

/// Finds the paths to the calls that were not inlined into a kernel.
fn paths_to_outlined_calls<'m>(calls: &[Value<'m>], launched: &[Value<'m>]) -> Paths<'m> {
    let callers = calls.iter().filter_map(|call| call.parent());
    Paths::to(callers.filter(|function| !launched.contains(function)))
}

/// Replaces the calls that ask for the kernel's name. A function that was not inlined reads the
/// name from shared memory, where its kernel stores it.
fn name_kernels<'m>(
    inserter: &Inserter<'m, '_>,
    calls: &[Value<'m>],
    launched: &[Value<'m>],
    kernels: &[Kernel],
) {
    let outlined = paths_to_outlined_calls(calls, launched);
    let mut names = Vec::new();
    for (function, kernel) in launched.iter().zip(kernels) {
        let name = inserter.string(&kernel.name());
        if outlined.exists_from(*function) {
            let start = function.instructions()[0];
            inserter.call_before(start, &format!("{KERNEL_NAME}.store"), &[name]);
        }
        names.push(name);
    }
    for call in calls {
        match launched.iter().position(|function| Some(*function) == call.parent()) {
            Some(index) => {
                call.replace_uses(names[index]);
                call.erase();
            }
            None => inserter.replace_with_call(*call, &format!("{KERNEL_NAME}.load"), &[]),
        }
    }
}

fn gather_constants<'m>(inserter: &Inserter<'m, '_>, reports: &[Value<'m>]) {
    for call in reports {
        if let [site @ .., first, second, _callee] = &call.operands()[..]
            && let Some(site) = inserter.constant_struct(site)
        {
            inserter.replace_with_call(*call, REPORT_SITE, &[site, *first, *second]);
        }
    }
}

/// Chooses each barrier's form. Threads vote on which kind of barrier they reached, unless the
/// kernel has only one kind.
fn choose_barriers<'m>(
    inserter: &Inserter<'m, '_>,
    calls: [Vec<Value<'m>>; 2],
    launched: &[Value<'m>],
) {
    let outlined = paths_to_outlined_calls(&calls.concat(), launched);
    let holders =
        calls.each_ref().map(|calls| Vec::from_iter(calls.iter().filter_map(|call| call.parent())));
    let votes = |function: Value<'m>| {
        outlined.exists_from(function) || holders.iter().all(|holders| holders.contains(&function))
    };
    for (name, calls) in BARRIERS.into_iter().zip(&calls) {
        for call in calls {
            let form = if call.parent().is_none_or(votes) { "voting" } else { "alone" };
            inserter.replace_with_call(*call, &format!("{name}.{form}"), &[]);
        }
    }
}
