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
    let is_overloaded = find_overloads(kernels);
    for (index, kernel) in kernels.iter_mut().enumerate() {
        if is_overloaded[index] {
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

/// For each kernel, whether another has the same name.
fn find_overloads(kernels: &[Kernel]) -> Vec<bool> {
    let mut is_overloaded = vec![false; kernels.len()];
    let mut last_with_name = HashMap::<&str, usize>::new();
    for (index, kernel) in kernels.iter().enumerate() {
        if let Some(other) = last_with_name.insert(&kernel.name, index) {
            is_overloaded[index] = true;
            is_overloaded[other] = true;
        }
    }
    is_overloaded
}

fn name_instances(
    kernels: &mut [Kernel],
    plan: &ModulePlan,
    views: &[(Target, View)],
) -> Result<()> {
    let mut by_symbol = HashMap::new();
    for (index, kernel) in kernels.iter().enumerate() {
        by_symbol.insert(kernel.signature.symbol.clone(), index);
    }
    let mut is_named = vec![false; kernels.len()];
    for (index, instance) in plan.instances.iter().enumerate() {
        let symbols = instance_symbols(index, views);
        let Some(&found) = symbols.first().and_then(|symbol| by_symbol.get(*symbol)) else {
            let source = plan.source().path.display();
            let problem = format!("it is not a `__global__` function defined in {source}");
            return Err(error::setting(instance.setting(), problem));
        };
        let Some(name) = &instance.rust_name else { continue };
        if symbols.len() > 1 {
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

/// The different symbols that the instance with this index has on the targets.
fn instance_symbols(index: usize, views: &[(Target, View)]) -> Vec<&String> {
    let mut symbols = Vec::new();
    for (_, view) in views {
        if let Some(Some(symbol)) = view.instances.get(index)
            && !symbols.contains(&symbol)
        {
            symbols.push(symbol);
        }
    }
    symbols
}
