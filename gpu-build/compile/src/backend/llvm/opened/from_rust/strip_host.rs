//! Removes the host-specific parts of the host's IR.

use inkwell::llvm_sys::LLVMOpcode;

use super::super::insert::Inserter;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::names::HOST_ASSEMBLY;

const HOST_ATTRIBUTES: [&str; 7] = [
    "target-cpu",
    "target-features",
    "tune-cpu",
    "probe-stack",
    "frame-pointer",
    "uwtable",
    "nonlazybind",
];

pub(super) fn apply(module: &TargetModule) -> Result<(), String> {
    // `core` is compiled to unwind, and a kernel never does.
    module.run_passes("function(lower-invoke,unreachableblockelim)")?;
    for function in Value::functions_of(module) {
        HOST_ATTRIBUTES.iter().for_each(|name| function.remove_attribute(name));
        function.remove_personality();
        function.use_c_convention();
        function.add_attribute(module.context, "nounwind");
    }
    let inserter = Inserter::new(module);
    for (index, instruction) in Value::instructions_of(module).into_iter().enumerate() {
        instruction.use_c_convention();
        if let Some(callee) = instruction.callee().filter(|callee| callee.is_inline_asm()) {
            // `black_box` is empty assembly and only a hint.
            if callee.is_empty_asm() && instruction.users().is_empty() {
                instruction.erase();
            } else {
                inserter.replace_with_call(instruction, &format!("{HOST_ASSEMBLY}{index}"), &[]);
            }
        } else if let Some(name) = wide_conversion(instruction) {
            inserter.replace_with_call(instruction, &name, &instruction.operands()[..1]);
        }
    }
    // `spin_loop` is only a hint.
    for hint in ["llvm.x86.sse2.pause", "llvm.aarch64.isb"] {
        Value::calls_of(module, hint).into_iter().for_each(Value::erase);
    }
    Ok(())
}

/// Names gpu-device's function for a conversion between a float and a 128-bit integer. LLVM would
/// call a library that GPUs lack.
fn wide_conversion(instruction: Value) -> Option<String> {
    let is_signed = match instruction.opcode()? {
        LLVMOpcode::LLVMSIToFP | LLVMOpcode::LLVMFPToSI => true,
        LLVMOpcode::LLVMUIToFP | LLVMOpcode::LLVMFPToUI => false,
        LLVMOpcode::LLVMCall => match instruction.callee()?.name() {
            name if name.starts_with("llvm.fptosi.sat.") => true,
            name if name.starts_with("llvm.fptoui.sat.") => false,
            _ => return None,
        },
        _ => return None,
    };
    let integer = if is_signed { "i128" } else { "u128" };
    let (from, to) = match (&*instruction.operands()[0].type_text(), &*instruction.type_text()) {
        ("i128", "float") => (integer, "f32"),
        ("i128", "double") => (integer, "f64"),
        ("float", "i128") => ("f32", integer),
        ("double", "i128") => ("f64", integer),
        _ => return None,
    };
    Some(format!("__gpu_replace.{from}_to_{to}"))
}
