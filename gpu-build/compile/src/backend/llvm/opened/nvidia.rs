//! Steps for NVIDIA's targets only. Most pass `fast_math` and `ftz` to libdevice, which reads them
//! through `__nvvm_reflect`.

use std::ffi::CStr;
use std::iter::successors;
use std::ptr::null_mut;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::{LLVMTypeKind, core};
use inkwell::module::Module;
use inkwell::targets::FileType;
use inkwell::values::{AsValueRef, MetadataValue};

use super::target_module::TargetModule;
use super::value::Value;
use super::{ir, parse};
use crate::backend::llvm::interface::Request;

/// The functions that the driver or LLVM itself supplies.
pub(super) const PROVIDED: &[&str] =
    &["vprintf", "malloc", "free", "__assertfail", "__nvvm_reflect", "__nvvm_reflect_ocl"];

/// The functions that nvcc's `--use_fast_math` also replaces.
const HAVE_FAST_VERSIONS: [&str; 10] =
    ["sinf", "cosf", "tanf", "sincosf", "expf", "exp10f", "logf", "log2f", "log10f", "powf"];

pub(super) fn use_fast_functions(module: &Module) {
    for name in HAVE_FAST_VERSIONS {
        let Some(exact) = module.get_function(&format!("__nv_{name}")) else { continue };
        // A function with a body is the user's own, and not libdevice's.
        if exact.count_basic_blocks() > 0 {
            continue;
        }
        let fast_name = format!("__nv_fast_{name}");
        let declare = || module.add_function(&fast_name, exact.get_type(), None);
        exact.replace_all_uses_with(module.get_function(&fast_name).unwrap_or_else(declare));
    }
}

/// Replaces libdevice's precision queries with constants. LLVM would answer 0, which makes every
/// `sqrtf` approximate.
pub(super) fn resolve_nvvm_reflect(module: &Module, request: &Request) {
    let Some(reflect) = module.get_function("__nvvm_reflect") else { return };
    for instruction in Value::instructions_of(module) {
        let call = instruction.raw();
        // SAFETY: it is a live instruction, which is used as a call only once it is known to be
        // one with an argument and an integer result, and is erased after its last use.
        unsafe {
            let asks = !core::LLVMIsACallInst(call).is_null()
                && core::LLVMGetCalledValue(call) == reflect.as_value_ref()
                && core::LLVMGetNumArgOperands(call) == 1
                && core::LLVMGetTypeKind(instruction.ty()) == LLVMTypeKind::LLVMIntegerTypeKind;
            let question = asks.then(|| string(instruction.operands()[0])).flatten();
            let answer = match question.as_deref() {
                Some("__CUDA_PREC_SQRT" | "__CUDA_PREC_DIV") => !request.fast,
                Some("__CUDA_FTZ") if request.ftz => true,
                _ => continue,
            };
            let constant = core::LLVMConstInt(core::LLVMTypeOf(call), answer.into(), 0);
            core::LLVMReplaceAllUsesWith(call, constant);
            core::LLVMInstructionEraseFromParent(call);
        }
    }
}

/// Reads the C string that a constant points to, through any casts.
fn string(pointer: Value) -> Option<String> {
    let operands = successors(Some(pointer), |value| value.operands().first().copied());
    let bytes = operands.take(8).find_map(Value::string_bytes)?;
    Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into_owned())
}

/// Reduces debug info to line directives, since ptxas does not optimise PTX with debug sections.
/// The C API cannot change the emission kind, so this edits the text.
pub(super) fn with_line_directives_only<'c>(
    module: &TargetModule<'c>,
) -> Result<Module<'c>, String> {
    let mut text = ir::text(module);
    for kind in ["FullDebug", "LineTablesOnly"] {
        text = text.replace(&format!("emissionKind: {kind}"), "emissionKind: DebugDirectivesOnly");
    }
    parse::parse(module.context, &parse::named("the IR", text))
}

/// Compiles an empty module, for a chip that every PTX version since 6.3 supports.
pub(super) fn empty_ptx(context: &Context, features: &str) -> Result<Vec<u8>, String> {
    let machine = ir::machine("nvptx64-nvidia-cuda", "sm_75", features, OptimizationLevel::None)?;
    TargetModule::new(context, context.create_module("empty"), &machine).emit(FileType::Assembly)
}

/// Gives the kernels' calling convention to the functions that `!nvvm.annotations` calls kernels.
/// From release 21 LLVM does this itself, while it reads the IR.
pub(super) fn mark_annotated_kernels(module: &Module) {
    for annotation in module.get_global_metadata("nvvm.annotations") {
        let node = annotation.as_value_ref();
        // SAFETY: it is a live node, and the buffer has room for its operands. Any of them may be
        // null, which the `IsA` functions take, and each is used only as what it is known to be.
        unsafe {
            let mut operands = vec![null_mut(); core::LLVMGetMDNodeNumOperands(node) as usize];
            core::LLVMGetMDNodeOperands(node, operands.as_mut_ptr());
            let [function, properties @ ..] = &operands[..] else { continue };
            let is_kernel = properties.chunks_exact(2).any(|property| {
                !core::LLVMIsAMDString(property[0]).is_null()
                    && MetadataValue::new(property[0]).get_string_value() == Some(b"kernel")
                    && !core::LLVMIsAConstantInt(property[1]).is_null()
                    && core::LLVMIsNull(property[1]) == 0
            });
            if is_kernel && !core::LLVMIsAFunction(*function).is_null() {
                core::LLVMSetFunctionCallConv(*function, ir::PTX_KERNEL);
            }
        }
    }
}
