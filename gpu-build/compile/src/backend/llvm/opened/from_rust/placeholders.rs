//! Fills in what depends on the kernel that code runs in, which is known once it has been inlined.

use super::super::insert::Inserter;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::entries::launched;
use super::graph::Ways;
use super::names::{REPORT, REPORT_SITE};
use crate::backend::llvm::rust::Kernel;

const KERNEL_NAME: &str = "__gpu_kernel_name";
/// gpu-device's two barriers. The vendors' libraries have each as `.voting` and as `.alone`.
const BARRIERS: [&str; 2] = ["__gpu_barrier", "__gpu_checked_barrier"];
/// It is defined only now, because the optimiser would have answered it for the wrong target.
const ARCH: &str = "__gpu_arch";

pub(super) fn fill(module: &TargetModule, kernels: &[Kernel]) {
    let inserter = Inserter::new(module);
    let calls_of = |name: &str| Value::calls_of(module, name);
    let launched = launched(module, kernels);

    name_kernels(&inserter, &calls_of(KERNEL_NAME), &launched, kernels);
    gather_constants(&inserter, &calls_of(REPORT));
    [REPORT, REPORT_SITE]
        .into_iter()
        .filter_map(|name| Value::function(module, name))
        .for_each(Value::make_internal);
    choose_barriers(&inserter, BARRIERS.map(calls_of), &launched);
    for call in calls_of(ARCH) {
        inserter.replace_with_call(call, &format!("{ARCH}.late"), &[]);
    }
}

/// What leads to those of the calls that are in a function which was not inlined.
fn ways_to_stray<'m>(calls: &[Value<'m>], launched: &[Value<'m>]) -> Ways<'m> {
    Ways::to(
        calls
            .iter()
            .filter_map(|call| call.parent())
            .filter(|function| !launched.contains(function)),
    )
}

/// A function that several kernels may call finds the name in shared memory, where each puts its own.
fn name_kernels<'m>(
    inserter: &Inserter<'m, '_>,
    calls: &[Value<'m>],
    launched: &[Value<'m>],
    kernels: &[Kernel],
) {
    let stray = ways_to_stray(calls, launched);
    let mut names = Vec::new();
    for (function, kernel) in launched.iter().zip(kernels) {
        let name = inserter.string(&kernel.name());
        if stray.start_at(*function) {
            inserter.call_before(
                function.instructions()[0],
                &format!("{KERNEL_NAME}.store"),
                &[name],
            );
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

/// The threads vote on which barrier they came by. A kernel that has only one of the two need not ask.
fn choose_barriers<'m>(
    inserter: &Inserter<'m, '_>,
    calls: [Vec<Value<'m>>; 2],
    launched: &[Value<'m>],
) {
    let stray = ways_to_stray(&calls.concat(), launched);
    let holders =
        calls.each_ref().map(|calls| Vec::from_iter(calls.iter().filter_map(|call| call.parent())));
    let votes = |function: Value<'m>| {
        stray.start_at(function) || holders.iter().all(|holders| holders.contains(&function))
    };
    for (name, calls) in BARRIERS.into_iter().zip(&calls) {
        for call in calls {
            let form = if call.parent().is_none_or(votes) { "voting" } else { "alone" };
            inserter.replace_with_call(*call, &format!("{name}.{form}"), &[]);
        }
    }
}
