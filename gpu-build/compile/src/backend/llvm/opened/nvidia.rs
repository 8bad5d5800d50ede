//! What only NVIDIA's targets need. Most of it makes `fast_math` and `ftz` reach libdevice, which
//! asks about them through `__nvvm_reflect`.

use std::ffi::CStr;
use std::ptr::null_mut;

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::{LLVMTypeKind, core};
use inkwell::module::Module;
use inkwell::targets::FileType;
use inkwell::values::{AsValueRef, MetadataValue};
use model::options::Ir;

use super::{generate, ir};
use crate::backend::llvm::Request;

/// What the driver or LLVM itself supplies.
pub(super) const PROVIDED: &[&str] =
    &["vprintf", "malloc", "free", "__assertfail", "__nvvm_reflect", "__nvvm_reflect_ocl"];

/// The functions that nvcc's `--use_fast_math` also replaces.
const HAVE_FAST_FORMS: [&str; 10] =
    ["sinf", "cosf", "tanf", "sincosf", "expf", "exp10f", "logf", "log2f", "log10f", "powf"];

pub(super) fn use_fast_functions(module: &Module) {
    for name in HAVE_FAST_FORMS {
        let Some(exact) = module.get_function(&format!("__nv_{name}")) else { continue };
        // A function with a body is the user's own, and not libdevice's.
        if exact.count_basic_blocks() > 0 {
            continue;
        }
        let fast_name = format!("__nv_fast_{name}");
        let fast = match module.get_function(&fast_name) {
            Some(declared) => declared,
            None => module.add_function(&fast_name, exact.get_type(), None),
        };
        exact.replace_all_uses_with(fast);
    }
}

/// LLVM answers 0 to the questions about precision, which would make every `sqrtf` approximate.
pub(super) fn answer_precision_questions(module: &Module, request: &Request) {
    let Some(reflect) = module.get_function("__nvvm_reflect") else { return };
    for call in ir::instructions(module) {
        // SAFETY: it is a live instruction, which is used as a call only once it is known to be
        // one with an argument and an integer result, and is erased after its last use.
        unsafe {
            let asks = !core::LLVMIsACallInst(call).is_null()
                && core::LLVMGetCalledValue(call) == reflect.as_value_ref()
                && core::LLVMGetNumArgOperands(call) == 1
                && core::LLVMGetTypeKind(core::LLVMTypeOf(call))
                    == LLVMTypeKind::LLVMIntegerTypeKind;
            if !asks {
                continue;
            }
            let question = string(core::LLVMGetOperand(call, 0));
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

/// The text behind a pointer to a constant string, through any casts.
///
/// # Safety
/// `pointer` is a live value.
unsafe fn string(mut pointer: LLVMValueRef) -> Option<String> {
    // SAFETY: each step takes an operand that exists, and only a constant string is read.
    unsafe {
        for _ in 0..8 {
            if !core::LLVMIsAConstantDataArray(pointer).is_null()
                && core::LLVMIsConstantString(pointer) != 0
            {
                let mut len = 0;
                let start = core::LLVMGetAsString(pointer, &mut len);
                let bytes = std::slice::from_raw_parts(start.cast(), len);
                let text = CStr::from_bytes_until_nul(bytes).ok()?;
                return Some(text.to_string_lossy().into_owned());
            }
            if core::LLVMIsAUser(pointer).is_null() || core::LLVMGetNumOperands(pointer) == 0 {
                break;
            }
            pointer = core::LLVMGetOperand(pointer, 0);
        }
    }
    None
}

/// ptxas will not optimise PTX that has debug sections, and the C API cannot change their kind.
pub(super) fn with_line_directives_only<'c>(
    context: &'c Context,
    module: &Module,
) -> Result<Module<'c>, String> {
    let mut text = module.print_to_string().to_string_lossy().into_owned();
    for kind in ["FullDebug", "LineTablesOnly"] {
        text = text.replace(&format!("emissionKind: {kind}"), "emissionKind: DebugDirectivesOnly");
    }
    ir::parse(context, &Ir { name: "the IR".into(), bytes: text.into_bytes().into() })
}

/// The PTX of a module with nothing in it, for a chip that every PTX version since 6.3 has.
pub(super) fn empty_ptx(context: &Context, features: &str) -> Result<Vec<u8>, String> {
    let machine = ir::machine("nvptx64-nvidia-cuda", "sm_75", features, OptimizationLevel::None)?;
    let module = context.create_module("empty");
    ir::retarget(&module, &machine);
    generate::emit(&machine, &module, FileType::Assembly)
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
