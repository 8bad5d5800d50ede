//! Gives each kernel its name, and decides which kernels get a launcher.

use std::collections::HashMap;

use formats::symbol;
use model::error::{self, Error, Result};
use model::interface::Kernel;
use model::plan::{Instance, ModulePlan};
use model::target::Target;

use crate::View;

/// A plain kernel's launcher has the kernel's name. Templates and overloads get a launcher only
/// from `instantiate`.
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
    let mut is_instance = vec![false; kernels.len()];
    for (index, instance) in plan.instances.iter().enumerate() {
        let symbol = instance_symbol(instance, index, views)?;
        let found = kernels.iter().position(|kernel| Some(&kernel.signature.symbol) == symbol);
        let Some(found) = found else {
            let source = plan.source().path.display();
            let problem = format!("it is not a `__global__` function defined in {source}");
            return Err(refuse(instance, problem));
        };
        let kernel = &mut kernels[found];
        if is_instance[found] {
            let problem = format!("it is the same kernel as `{}`. Remove one of them", kernel.name);
            return Err(refuse(instance, problem));
        }
        is_instance[found] = true;
        kernel.name = instance.rust_name.clone();
        kernel.launcher = Some(vec![instance.rust_name.clone()]);
    }
    Ok(())
}

/// The symbol that the `instantiate` with this index has on every target that has it at all.
fn instance_symbol<'a>(
    instance: &Instance,
    index: usize,
    views: &'a [(Target, View)],
) -> Result<Option<&'a String>> {
    let mut found = None;
    for (_, view) in views {
        let Some(Some(symbol)) = view.instances.get(index) else { continue };
        if found.is_some_and(|earlier| earlier != symbol) {
            let problem =
                "it names a different kernel on different targets. Make a module for each";
            return Err(refuse(instance, problem.into()));
        }
        found = Some(symbol);
    }
    Ok(found)
}

fn refuse(instance: &Instance, problem: String) -> Error {
    let setting = format!("instantiate({:?}, {:?})", instance.expression, instance.rust_name);
    error::setting(setting, problem)
}
