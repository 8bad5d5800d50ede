//! Fits the kernels that use rings or warpgroups to one kind of tensor cores, before anything is optimised.

use super::super::insert::Inserter;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::names::entry_name;
use super::products;
use crate::backend::llvm::rust::{Kernel, TensorCores};

const IS_HOPPER: &str = "__gpu_is_hopper";

/// Returns the kernels that are left. Their entries are numbered anew.
pub(super) fn apply(
    module: &TargetModule,
    kernels: &[Kernel],
    cores: TensorCores,
) -> Result<Vec<Kernel>, String> {
    let mut kept = Vec::new();
    for (index, kernel) in kernels.iter().enumerate() {
        let Some(entry) = Value::function(module, &entry_name(index)) else { continue };
        if kernel.runs_with(cores) {
            entry.set_name(&entry_name(kept.len()));
            kept.push(kernel.clone());
        } else {
            entry.set_name("");
            entry.make_internal();
        }
    }
    let questions = Value::calls_of(module, IS_HOPPER);
    if !questions.is_empty() || kept.len() < kernels.len() {
        let inserter = Inserter::new(module);
        questions.into_iter().for_each(|call| {
            inserter.replace_with_integer(call, (cores == TensorCores::Hopper).into())
        });
        module.run_passes("function(sccp,simplifycfg),globaldce")?;
    }
    products::define(module, cores)?;
    Ok(kept)
}
