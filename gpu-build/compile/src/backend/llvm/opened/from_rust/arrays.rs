//! Keeps small arrays in registers, and reports those that stay in local memory.
//!
//! Registers cannot be indexed. So each loop whose counter indexes a small array is unrolled, unless some other index of
//! that array depends on data. The loops that gpu-device's `unrolled` asks for are unrolled too.

use formats::rust_names;
use inkwell::llvm_sys::LLVMOpcode::{
    LLVMBr, LLVMGetElementPtr, LLVMLoad, LLVMPHI, LLVMSelect, LLVMSwitch,
};

use super::super::flow::{UnrollHint, reachable};
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::call_graph::Paths;
use super::entries::launched;
use crate::backend::llvm::rust::Kernel;

/// gpu-device calls it with the counter of a loop that is to be unrolled.
const UNROLL: &str = "__gpu_unroll";
/// A thread has 255 registers of 4 bytes.
const MOST_BYTES: u64 = 1024;
/// Unrolling one loop can show the length of another.
const MOST_ROUNDS: usize = 3;
const PASSES: &str = "always-inline,function(instcombine<no-verify-fixpoint>,correlated-propagation,simplifycfg,\
    loop-mssa(licm,loop-rotate),loop(indvars,loop-unroll-full),sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";
/// An array's name is its source line between two of these. The optimiser keeps that, and adds suffixes.
const QUOTE: char = '\u{1}';

/// Names each array of the user's after its line. Call it while the module has debug info.
pub(super) fn name_by_line(module: &TargetModule) {
    let layout = module.machine.get_target_data();
    for function in Value::functions_of(module).into_iter().filter(|one| !one.is_declaration()) {
        let name = rust_names::demangle(&function.name());
        if ["core::", "gpu_device::", "half::"]
            .iter()
            .any(|library| name.trim_start_matches(['<', '&']).starts_with(library))
        {
            continue;
        }
        for array in function.instructions().into_iter().take_while(|one| one.is_alloca()) {
            let lines = (array.allocated_bytes(&layout) >= Some(4))
                .then(|| array.users())
                .into_iter()
                .flatten();
            // The standard library's macros have lines of their own.
            let first = lines
                .filter_map(Value::source_line)
                .filter(|(file, _)| !file.starts_with("/rustc/"))
                .min();
            first.inspect(|(file, line)| array.set_name(&format!("{QUOTE}{file}:{line}{QUOTE}")));
        }
    }
}

pub(super) fn unroll_loops(module: &TargetModule) -> Result<(), String> {
    let (hint, layout) = (UnrollHint::new(module.context), module.machine.get_target_data());
    let mut earlier = None;
    for _ in 0..MOST_ROUNDS {
        let arrays = arrays_of(module)
            .into_iter()
            .filter(|array| array.allocated_bytes(&layout) <= Some(MOST_BYTES));
        let asked =
            Value::calls_of(module, UNROLL).into_iter().map(|call| call.operands()[..1].to_vec());
        let phis =
            Vec::from_iter(arrays.map(indices_of).chain(asked).filter_map(counters_in).flatten());
        // The first round also applies the fixed block sizes.
        if earlier.replace(phis.len()).is_some_and(|count| phis.is_empty() || count == phis.len()) {
            break;
        }
        phis.into_iter()
            .flat_map(Value::incoming_branches)
            .for_each(|branch| hint.set(branch, true));
        module.run_passes(PASSES)?;
        // A later pass would unroll the loops that are left in part.
        let branches = Value::instructions_of(module)
            .into_iter()
            .filter(|one| matches!(one.opcode(), Some(LLVMBr | LLVMSwitch)));
        branches.for_each(|branch| hint.set(branch, false));
    }
    Value::calls_of(module, UNROLL).into_iter().for_each(Value::erase);
    Ok(())
}

/// Gives a warning for each array that is still indexed.
pub(super) fn report(module: &TargetModule, kernels: &[Kernel]) -> Result<Vec<String>, String> {
    if warnings(module, kernels).is_empty() {
        return Ok(Vec::new());
    }
    // Each target's own optimisation may still remove them.
    let optimised = TargetModule { inner: module.inner.clone(), ..*module };
    optimised.run_passes("default<O3>")?;
    Ok(warnings(&optimised, kernels))
}

/// The names hold paths, which must not reach the images.
pub(super) fn forget_lines(module: &TargetModule) {
    Value::instructions_of(module)
        .into_iter()
        .filter(|one| one.name().starts_with(QUOTE))
        .for_each(|one| one.set_name(""));
}

fn warnings(module: &TargetModule, kernels: &[Kernel]) -> Vec<String> {
    let (layout, launched) = (module.machine.get_target_data(), launched(module, kernels));
    let mut warnings = Vec::new();
    for array in arrays_of(module).into_iter().filter(|array| !indices_of(*array).is_empty()) {
        let (name, paths) = (array.name(), Paths::to(array.parent()));
        let mut users =
            launched.iter().zip(kernels).filter(|(function, _)| paths.exists_from(**function));
        let Some((function, kernel)) = users.find(|(_, kernel)| !kernel.allows_local_arrays) else {
            continue;
        };
        // An array with no line is the standard library's, and matters only where it was inlined.
        let in_kernel = kernel.location.as_ref().filter(|_| array.parent() == Some(*function));
        let Some(place) =
            name.split(QUOTE).nth(1).map(str::to_owned).or(in_kernel.map(ToString::to_string))
        else {
            continue;
        };
        warnings.push(format!(
            "{place}: an array of {} bytes in the kernel `{}` is in local memory, which is slow. Index it only by constants, or by \
             the counters of loops of a fixed length. To accept it, write `#[kernel(local_arrays)]`",
            array.allocated_bytes(&layout).unwrap_or_default(),
            kernel.name()
        ));
    }
    warnings
}

fn arrays_of<'m>(module: &'m TargetModule) -> Vec<Value<'m>> {
    Value::instructions_of(module).into_iter().filter(|one| one.is_alloca()).collect()
}

/// Lists the variable offsets into an array, and the pointers into it that a phi or a select chooses.
fn indices_of(array: Value) -> Vec<Value> {
    let pointers = reachable([array], |pointer| {
        pointer.users().into_iter().filter(|user| user.bases().contains(&pointer)).collect()
    });
    let indices = pointers.into_iter().flat_map(|pointer| match pointer.opcode() {
        Some(LLVMGetElementPtr) => pointer.operands().split_off(1),
        Some(LLVMPHI | LLVMSelect) => vec![pointer],
        _ => Vec::new(),
    });
    indices.filter(|index| !index.is_constant()).collect()
}

/// Lists the phis that these values are computed from. Returns `None` if they also depend on data.
fn counters_in(values: Vec<Value>) -> Option<Vec<Value>> {
    // The counter of an array's iterator is in the array's own memory at first.
    let is_from_stack =
        |load: Value| reachable(load.operands(), Value::bases).iter().any(|base| base.is_alloca());
    let is_arithmetic =
        |call: Value| call.callee_name().starts_with("llvm.") && call.operands().len() > 1;
    let mut sources = reachable(values, |value| {
        if value.is_instruction() && !value.is(LLVMLoad) { value.operands() } else { Vec::new() }
    });
    let is_data = |value: &Value| {
        value.is_argument()
            || value.is_call() && !is_arithmetic(*value)
            || value.is(LLVMLoad) && !is_from_stack(*value)
    };
    if sources.iter().any(is_data) {
        return None;
    }
    sources.retain(|value| value.is(LLVMPHI));
    Some(sources)
}
