//! Gives each kernel its name, and decides which kernels get a launcher.

use std::collections::HashMap;

use formats::symbol;
use model::error::{self, Result};
use model::interface::Kernel;
use model::plan::ModulePlan;
use model::target::Target;

use crate::View;

/// A plain kernel's launcher has the kernel's name. A template's instance or an overload gets one of
/// its own only from `instantiate`, and otherwise from `launchers`.
pub(super) fn name_kernels(
    kernels: &mut [Kernel],
    plan: &ModulePlan,
    views: &[(Target, View)],
) -> Result<()> {
    let mut namesakes = HashMap::<String, usize>::new();
    for kernel in kernels.iter() {
        *namesakes.entry(kernel.name.clone()).or_default() += 1;
    }
    for kernel in kernels.iter_mut() {
        if namesakes[&kernel.name] > 1 {
            // The parameter types tell overloads apart.
            if let Some(signature) = symbol::signature(&kernel.signature.symbol) {
                kernel.name = signature;
            }
        } else if !kernel.name.contains('<') {
            kernel.launcher = Some(symbol::segments(&kernel.name));
        }
    }
    name_instances(kernels, plan, views)
}

fn name_instances(
    kernels: &mut [Kernel],
    plan: &ModulePlan,
    views: &[(Target, View)],
) -> Result<()> {
    let by_symbol: HashMap<_, _> =
        kernels.iter().map(|kernel| kernel.signature.symbol.clone()).zip(0usize..).collect();
    let mut is_named = vec![false; kernels.len()];
    for (index, instance) in plan.instances.iter().enumerate() {
        let mut symbols = views.iter().filter_map(|(_, view)| view.instances.get(index)?.as_ref());
        let first = symbols.next();
        let Some(&found) = first.and_then(|symbol| by_symbol.get(symbol)) else {
            let source = plan.source().path.display();
            let problem = format!("it is not a `__global__` function defined in {source}");
            return Err(error::setting(instance.setting(), problem));
        };
        let Some(name) = &instance.rust_name else { continue };
        if symbols.any(|other| Some(other) != first) {
            let problem =
                "it names a different kernel on different targets. Make a module for each";
            return Err(error::setting(instance.setting(), problem));
        }
        let kernel = &mut kernels[found];
        if is_named[found] {
            let problem = format!("it is the same kernel as `{}`. Remove one of them", kernel.name);
            return Err(error::setting(instance.setting(), problem));
        }
        is_named[found] = true;
        kernel.name = name.clone();
        kernel.launcher = Some(vec![name.clone()]);
    }
    Ok(())
}
