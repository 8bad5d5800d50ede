//! Keeps the optimiser from duplicating barriers.

use super::target_module::TargetModule;
use super::value::Value;

/// Marks all functions `convergent`. LLVM removes the mark where it is not needed. Without the
/// mark, the optimiser may copy a call into both arms of a branch, and threads then wait at
/// different barriers. Only clang marks the functions that contain a barrier.
pub(super) fn mark_convergent(module: &TargetModule) {
    for function in Value::functions_of(module) {
        // A function that is defined only later may be a barrier too.
        if !function.name().starts_with("llvm.") {
            function.add_attribute(module.context, "convergent");
        }
    }
    for call in Value::instructions_of(module) {
        let Some(callee) = call.callee() else { continue };
        if callee.has_side_effects() || !(callee.is_function() || callee.is_inline_asm()) {
            call.add_attribute(module.context, "convergent");
        }
    }
}
