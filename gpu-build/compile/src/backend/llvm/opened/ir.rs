//! Small queries and operations on IR modules.

use std::collections::HashSet;
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use inkwell::OptimizationLevel;
use inkwell::llvm_sys::{comdat, core};
use inkwell::module::{Linkage, Module};
use inkwell::targets::{self, CodeModel, RelocMode, TargetMachine, TargetTriple};
use inkwell::values::{AsValueRef, BasicValue, FunctionValue, GlobalValue};
use model::target::Vendor;

/// The address space of shared memory, for both vendors.
pub(super) const SHARED_MEMORY: u16 = 3;

// The calling conventions of kernels.
pub(super) const PTX_KERNEL: u32 = 71;
const SPIR_KERNEL: u32 = 76;
pub(super) const AMDGPU_KERNEL: u32 = 91;

pub(super) fn is_kernel(function: &FunctionValue) -> bool {
    [PTX_KERNEL, SPIR_KERNEL, AMDGPU_KERNEL].contains(&function.get_call_conventions())
        && function.count_basic_blocks() > 0
}

pub(super) fn name(value: GlobalValue) -> String {
    value.get_name().to_string_lossy().into_owned()
}

/// Lists the functions and variables.
pub(super) fn symbols<'c>(module: &Module<'c>) -> Vec<GlobalValue<'c>> {
    module.get_functions().map(FunctionValue::as_global_value).chain(module.get_globals()).collect()
}

/// Lists the symbols that the module uses but does not define, except intrinsics.
pub(super) fn needs<'c>(module: &Module<'c>) -> Vec<GlobalValue<'c>> {
    let is_needed = |value: &GlobalValue| {
        value.is_declaration()
            && value.as_pointer_value().get_first_use().is_some()
            && !name(*value).starts_with("llvm.")
    };
    symbols(module).into_iter().filter(is_needed).collect()
}

pub(super) fn vendor(module: &Module) -> Result<Option<Vendor>, String> {
    let triple = module.get_triple().as_str().to_string_lossy().into_owned();
    if triple.is_empty() {
        return Ok(None);
    }
    match Vendor::of_triple(&triple) {
        Some(vendor) => Ok(Some(vendor)),
        None => Err(format!(
            "its triple is `{triple}`, which is not a GPU's. \
             Generate it for nvptx64-nvidia-cuda or amdgcn-amd-amdhsa"
        )),
    }
}

pub(super) fn machine(
    triple: &str,
    chip: &str,
    features: &str,
    level: OptimizationLevel,
) -> Result<TargetMachine, String> {
    let triple = TargetTriple::create(triple);
    let backend = targets::Target::from_triple(&triple).map_err(|error| error.to_string())?;
    let (reloc, model) = (RelocMode::PIC, CodeModel::Default);
    let machine = backend.create_target_machine(&triple, chip, features, level, reloc, model);
    machine.ok_or_else(|| format!("LLVM cannot generate code for {chip}"))
}

pub(super) fn verify(module: &Module) -> Result<(), String> {
    module.verify().map_err(|error| format!("the IR is invalid: {}", error.to_string_lossy()))
}

pub(super) fn bitcode(module: &Module) -> Vec<u8> {
    module.write_bitcode_to_memory().as_slice().to_vec()
}

pub(super) fn text(module: &Module) -> String {
    module.print_to_string().to_string_lossy().into_owned()
}

/// Makes every definition internal except those in `own`, so that the optimiser can drop it.
pub(super) fn make_internal_except(module: &Module, own: &HashSet<String>) {
    for value in symbols(module) {
        if !value.is_declaration()
            && value.get_linkage() != Linkage::Appending
            && !own.contains(&name(value))
        {
            value.set_linkage(Linkage::Internal);
            // SAFETY: the value is a global object, and null removes it from its group.
            unsafe { comdat::LLVMSetComdat(value.as_value_ref(), null_mut()) };
        }
    }
}

/// # Safety
/// LLVM allocated the string for the caller.
pub(super) unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        core::LLVMDisposeMessage(message);
        text
    }
}
