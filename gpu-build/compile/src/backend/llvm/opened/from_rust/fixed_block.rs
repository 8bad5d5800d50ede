//! Tells the optimiser a kernel's fixed block size, which removes the bounds checks of its tiles.
//!
//! LLVM does this itself for AMD. For NVIDIA it knows only the block's total number of threads.

use super::super::insert::{Helpers, Inserter};
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::entries;
use crate::backend::llvm::rust::Kernel;

const REGISTERS: &str = "llvm.nvvm.read.ptx.sreg.";

pub(super) fn apply(module: &TargetModule, kernels: &[Kernel]) -> Result<(), String> {
    let inserter = Inserter::new(module);
    let mut helpers = Helpers::default();
    for (function, kernel) in entries::launched(module, kernels).into_iter().zip(kernels) {
        let Some([x, y, z]) = kernel.block else { continue };
        for call in function.instructions() {
            let name = call.callee().map(Value::name).unwrap_or_default();
            let register = name.strip_prefix(REGISTERS).and_then(|rest| rest.split_once('.'));
            let (register, size) = match register {
                Some((register, "x")) => (register, x),
                Some((register, "y")) => (register, y),
                Some((register, "z")) => (register, z),
                _ => continue,
            };
            let body = match register {
                "ntid" => format!("ret i32 {size}"),
                "tid" => format!(
                    "%position = call range(i32 0, {size}) i32 @{name}()\nret i32 %position"
                ),
                _ => continue,
            };
            let helper =
                helpers.define("in_block", "i32", format!("() alwaysinline {{\n{body}\n}}"));
            inserter.replace_with_call(call, &helper, &[]);
        }
    }
    if helpers.text.is_empty() { Ok(()) } else { module.link_text_as_library(&helpers.text) }
}
