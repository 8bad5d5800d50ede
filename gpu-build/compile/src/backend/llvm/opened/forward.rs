//! LLVM's C functions, each defined here as a call into the library that was opened.
//!
//! inkwell and llvm-sys only declare them, so the linker binds their calls to these definitions.
//! The list has the functions that this crate can reach. If new code needs another, the linker
//! reports it as undefined. Add it only if the oldest supported LLVM has it.
#![expect(deprecated, reason = "inkwell, and the oldest supported LLVM, need two such functions")]

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};
use std::sync::OnceLock;

use llvm_sys::analysis::LLVMVerifierFailureAction;
use llvm_sys::error::LLVMErrorRef;
use llvm_sys::error_handling::LLVMFatalErrorHandler;
use llvm_sys::execution_engine::LLVMExecutionEngineRef;
use llvm_sys::object::{LLVMBinaryRef, LLVMSectionIteratorRef};
use llvm_sys::prelude::*;
use llvm_sys::target::LLVMTargetDataRef;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::LLVMPassBuilderOptionsRef;
use llvm_sys::*;
use services::env::Env;

use super::library;

macro_rules! forward {
    ($($module:path { $($name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)* })*) => {
        /// The functions that a library must have.
        pub(super) const NAMES: &[&str] = &[$($(stringify!($name),)*)*];

        $($(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $ty),*) $(-> $result)? {
                use $module as declarations;
                type Function = unsafe extern "C" fn($($ty),*) $(-> $result)?;
                // This does not compile unless the type is the one that llvm-sys declares.
                let _: Function = declarations::$name;
                static REAL: OnceLock<Function> = OnceLock::new();
                // SAFETY: the type is the function's, the library stays open, and the caller has
                // made the promises that the real function needs.
                unsafe { REAL.get_or_init(|| find(stringify!($name)))($($argument),*) }
            }
        )*)*
    };
}

/// Looks up the real function, and opens the library first if necessary.
///
/// # Panics
/// If the library or the function is missing. A build checks both first, so only other code in the
/// program can cause this, and a C function cannot return the error to it.
///
/// # Safety
/// `F` is the function's type.
unsafe fn find<F: Copy>(name: &str) -> F {
    let library = library::current().unwrap_or_else(|| {
        let opened = Env::new().and_then(|env| library::choose(&env, NAMES));
        opened.unwrap_or_else(|error| panic!("{error}"))
    });
    // SAFETY: the caller's promise, and the current library is never closed.
    let function = unsafe { library.function(name) };
    function.unwrap_or_else(|| panic!("{} has no function `{name}`", library.identity))
}

forward! {
    llvm_sys::analysis {
        LLVMVerifyModule(a: LLVMModuleRef, b: LLVMVerifierFailureAction, c: *mut *mut c_char) -> LLVMBool;
    }
    llvm_sys::bit_reader {
        LLVMGetBitcodeModuleInContext2(a: LLVMContextRef, b: LLVMMemoryBufferRef, c: *mut LLVMModuleRef) -> LLVMBool;
    }
    llvm_sys::bit_writer {
        LLVMWriteBitcodeToMemoryBuffer(a: LLVMModuleRef) -> LLVMMemoryBufferRef;
    }
    llvm_sys::comdat {
        LLVMSetComdat(a: LLVMValueRef, b: LLVMComdatRef);
    }
    llvm_sys::core {
        LLVMAddAttributeAtIndex(a: LLVMValueRef, b: LLVMAttributeIndex, c: LLVMAttributeRef);
        LLVMAddCallSiteAttribute(a: LLVMValueRef, b: LLVMAttributeIndex, c: LLVMAttributeRef);
        LLVMAddFunction(a: LLVMModuleRef, b: *const c_char, c: LLVMTypeRef) -> LLVMValueRef;
        LLVMAddGlobalInAddressSpace(a: LLVMModuleRef, b: LLVMTypeRef, c: *const c_char, d: c_uint) -> LLVMValueRef;
        LLVMAddModuleFlag(a: LLVMModuleRef, b: LLVMModuleFlagBehavior, c: *const c_char, d: usize, e: LLVMMetadataRef);
        LLVMArrayType2(a: LLVMTypeRef, b: u64) -> LLVMTypeRef;
        LLVMBuildArrayAlloca(a: LLVMBuilderRef, b: LLVMTypeRef, c: LLVMValueRef, d: *const c_char) -> LLVMValueRef;
        LLVMBuildCall2(a: LLVMBuilderRef, b: LLVMTypeRef, c: LLVMValueRef, d: *mut LLVMValueRef, e: c_uint, f: *const c_char) -> LLVMValueRef;
        LLVMBuildCast(a: LLVMBuilderRef, b: LLVMOpcode, c: LLVMValueRef, d: LLVMTypeRef, e: *const c_char) -> LLVMValueRef;
        LLVMCanValueUseFastMathFlags(a: LLVMValueRef) -> LLVMBool;
        LLVMCloneModule(a: LLVMModuleRef) -> LLVMModuleRef;
        LLVMConstAddrSpaceCast(a: LLVMValueRef, b: LLVMTypeRef) -> LLVMValueRef;
        LLVMConstInt(a: LLVMTypeRef, b: c_ulonglong, c: LLVMBool) -> LLVMValueRef;
        LLVMConstIntGetZExtValue(a: LLVMValueRef) -> c_ulonglong;
        LLVMConstStringInContext2(a: LLVMContextRef, b: *const c_char, c: usize, d: LLVMBool) -> LLVMValueRef;
        LLVMConstStructInContext(a: LLVMContextRef, b: *mut LLVMValueRef, c: c_uint, d: LLVMBool) -> LLVMValueRef;
        LLVMContextCreate() -> LLVMContextRef;
        LLVMContextDispose(a: LLVMContextRef);
        LLVMContextSetDiagnosticHandler(a: LLVMContextRef, b: LLVMDiagnosticHandler, c: *mut c_void);
        LLVMCountBasicBlocks(a: LLVMValueRef) -> c_uint;
        LLVMCountStructElementTypes(a: LLVMTypeRef) -> c_uint;
        LLVMCreateBuilderInContext(a: LLVMContextRef) -> LLVMBuilderRef;
        LLVMCreateEnumAttribute(a: LLVMContextRef, b: c_uint, c: u64) -> LLVMAttributeRef;
        LLVMCreateMemoryBufferWithMemoryRangeCopy(a: *const c_char, b: usize, c: *const c_char) -> LLVMMemoryBufferRef;
        LLVMCreateMessage(a: *const c_char) -> *mut c_char;
        LLVMCreateStringAttribute(a: LLVMContextRef, b: *const c_char, c: c_uint, d: *const c_char, e: c_uint) -> LLVMAttributeRef;
        LLVMDeleteGlobal(a: LLVMValueRef);
        LLVMDisposeBuilder(a: LLVMBuilderRef);
        LLVMDisposeMemoryBuffer(a: LLVMMemoryBufferRef);
        LLVMDisposeMessage(a: *mut c_char);
        LLVMDisposeModule(a: LLVMModuleRef);
        LLVMFunctionType(a: LLVMTypeRef, b: *mut LLVMTypeRef, c: c_uint, d: LLVMBool) -> LLVMTypeRef;
        LLVMGetAlignment(a: LLVMValueRef) -> c_uint;
        LLVMGetAllocatedType(a: LLVMValueRef) -> LLVMTypeRef;
        LLVMGetArrayLength(a: LLVMTypeRef) -> c_uint;
        LLVMGetAsString(a: LLVMValueRef, b: *mut usize) -> *const c_char;
        LLVMGetAttributeCountAtIndex(a: LLVMValueRef, b: LLVMAttributeIndex) -> c_uint;
        LLVMGetAttributesAtIndex(a: LLVMValueRef, b: LLVMAttributeIndex, c: *mut LLVMAttributeRef);
        LLVMGetBasicBlockParent(a: LLVMBasicBlockRef) -> LLVMValueRef;
        LLVMGetBasicBlockTerminator(a: LLVMBasicBlockRef) -> LLVMValueRef;
        LLVMGetBufferSize(a: LLVMMemoryBufferRef) -> usize;
        LLVMGetBufferStart(a: LLVMMemoryBufferRef) -> *const c_char;
        LLVMGetCallSiteEnumAttribute(a: LLVMValueRef, b: LLVMAttributeIndex, c: c_uint) -> LLVMAttributeRef;
        LLVMGetCalledFunctionType(a: LLVMValueRef) -> LLVMTypeRef;
        LLVMGetCalledValue(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetConstOpcode(a: LLVMValueRef) -> LLVMOpcode;
        LLVMGetDataLayoutStr(a: LLVMModuleRef) -> *const c_char;
        LLVMGetDebugLocDirectory(a: LLVMValueRef, b: *mut c_uint) -> *const c_char;
        LLVMGetDebugLocFilename(a: LLVMValueRef, b: *mut c_uint) -> *const c_char;
        LLVMGetDebugLocLine(a: LLVMValueRef) -> c_uint;
        LLVMGetDiagInfoDescription(a: LLVMDiagnosticInfoRef) -> *mut c_char;
        LLVMGetDiagInfoSeverity(a: LLVMDiagnosticInfoRef) -> LLVMDiagnosticSeverity;
        LLVMGetElementType(a: LLVMTypeRef) -> LLVMTypeRef;
        LLVMGetEnumAttributeAtIndex(a: LLVMValueRef, b: LLVMAttributeIndex, c: c_uint) -> LLVMAttributeRef;
        LLVMGetEnumAttributeKindForName(a: *const c_char, b: usize) -> c_uint;
        LLVMGetEnumAttributeValue(a: LLVMAttributeRef) -> u64;
        LLVMGetFastMathFlags(a: LLVMValueRef) -> LLVMFastMathFlags;
        LLVMGetFirstBasicBlock(a: LLVMValueRef) -> LLVMBasicBlockRef;
        LLVMGetFirstFunction(a: LLVMModuleRef) -> LLVMValueRef;
        LLVMGetFirstGlobal(a: LLVMModuleRef) -> LLVMValueRef;
        LLVMGetFirstInstruction(a: LLVMBasicBlockRef) -> LLVMValueRef;
        LLVMGetFirstParam(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetFirstUse(a: LLVMValueRef) -> LLVMUseRef;
        LLVMGetFunctionCallConv(a: LLVMValueRef) -> c_uint;
        LLVMGetIncomingBlock(a: LLVMValueRef, b: c_uint) -> LLVMBasicBlockRef;
        LLVMGetInitializer(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetInlineAsmAsmString(a: LLVMValueRef, b: *mut usize) -> *const c_char;
        LLVMGetInlineAsmHasSideEffects(a: LLVMValueRef) -> LLVMBool;
        LLVMGetInstructionOpcode(a: LLVMValueRef) -> LLVMOpcode;
        LLVMGetInstructionParent(a: LLVMValueRef) -> LLVMBasicBlockRef;
        LLVMGetIntTypeWidth(a: LLVMTypeRef) -> c_uint;
        LLVMGetIntrinsicID(a: LLVMValueRef) -> c_uint;
        LLVMGetLinkage(a: LLVMValueRef) -> LLVMLinkage;
        LLVMGetMDKindIDInContext(a: LLVMContextRef, b: *const c_char, c: c_uint) -> c_uint;
        LLVMGetMDNodeNumOperands(a: LLVMValueRef) -> c_uint;
        LLVMGetMDNodeOperands(a: LLVMValueRef, b: *mut LLVMValueRef);
        LLVMGetMDString(a: LLVMValueRef, b: *mut c_uint) -> *const c_char;
        LLVMGetModuleContext(a: LLVMModuleRef) -> LLVMContextRef;
        LLVMGetModuleFlag(a: LLVMModuleRef, b: *const c_char, c: usize) -> LLVMMetadataRef;
        LLVMGetNamedFunction(a: LLVMModuleRef, b: *const c_char) -> LLVMValueRef;
        LLVMGetNamedGlobal(a: LLVMModuleRef, b: *const c_char) -> LLVMValueRef;
        LLVMGetNamedMetadataNumOperands(a: LLVMModuleRef, b: *const c_char) -> c_uint;
        LLVMGetNamedMetadataOperands(a: LLVMModuleRef, b: *const c_char, c: *mut LLVMValueRef);
        LLVMGetNextBasicBlock(a: LLVMBasicBlockRef) -> LLVMBasicBlockRef;
        LLVMGetNextFunction(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetNextGlobal(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetNextInstruction(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetNextParam(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetNextUse(a: LLVMUseRef) -> LLVMUseRef;
        LLVMGetNumArgOperands(a: LLVMValueRef) -> c_uint;
        LLVMGetNumOperands(a: LLVMValueRef) -> c_int;
        LLVMGetNumSuccessors(a: LLVMValueRef) -> c_uint;
        LLVMGetOperand(a: LLVMValueRef, b: c_uint) -> LLVMValueRef;
        LLVMGetParamParent(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetPointerAddressSpace(a: LLVMTypeRef) -> c_uint;
        LLVMGetPreviousInstruction(a: LLVMValueRef) -> LLVMValueRef;
        LLVMGetStringAttributeAtIndex(a: LLVMValueRef, b: LLVMAttributeIndex, c: *const c_char, d: c_uint) -> LLVMAttributeRef;
        LLVMGetStringAttributeValue(a: LLVMAttributeRef, b: *mut c_uint) -> *const c_char;
        LLVMGetStructElementTypes(a: LLVMTypeRef, b: *mut LLVMTypeRef);
        LLVMGetStructName(a: LLVMTypeRef) -> *const c_char;
        LLVMGetSuccessor(a: LLVMValueRef, b: c_uint) -> LLVMBasicBlockRef;
        LLVMGetTarget(a: LLVMModuleRef) -> *const c_char;
        LLVMGetTypeAttributeValue(a: LLVMAttributeRef) -> LLVMTypeRef;
        LLVMGetTypeKind(a: LLVMTypeRef) -> LLVMTypeKind;
        LLVMGetUndef(a: LLVMTypeRef) -> LLVMValueRef;
        LLVMGetUser(a: LLVMUseRef) -> LLVMValueRef;
        LLVMGetValueName2(a: LLVMValueRef, b: *mut usize) -> *const c_char;
        LLVMGetVectorSize(a: LLVMTypeRef) -> c_uint;
        LLVMGlobalGetValueType(a: LLVMValueRef) -> LLVMTypeRef;
        LLVMInstructionEraseFromParent(a: LLVMValueRef);
        LLVMInt32TypeInContext(a: LLVMContextRef) -> LLVMTypeRef;
        LLVMInt64TypeInContext(a: LLVMContextRef) -> LLVMTypeRef;
        LLVMInt8TypeInContext(a: LLVMContextRef) -> LLVMTypeRef;
        LLVMIsAAllocaInst(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAArgument(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsACallInst(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAConstant(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAConstantDataArray(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAConstantExpr(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAConstantInt(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAFunction(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAGlobalValue(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAGlobalVariable(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAInlineAsm(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAInstruction(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAInvokeInst(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAMDNode(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAMDString(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsAUser(a: LLVMValueRef) -> LLVMValueRef;
        LLVMIsConstantString(a: LLVMValueRef) -> LLVMBool;
        LLVMIsDeclaration(a: LLVMValueRef) -> LLVMBool;
        LLVMIsEnumAttribute(a: LLVMAttributeRef) -> LLVMBool;
        LLVMIsExternallyInitialized(a: LLVMValueRef) -> LLVMBool;
        LLVMIsGlobalConstant(a: LLVMValueRef) -> LLVMBool;
        LLVMIsNull(a: LLVMValueRef) -> LLVMBool;
        LLVMIsStringAttribute(a: LLVMAttributeRef) -> LLVMBool;
        LLVMIsThreadLocal(a: LLVMValueRef) -> LLVMBool;
        LLVMIsTypeAttribute(a: LLVMAttributeRef) -> LLVMBool;
        LLVMMDNodeInContext2(a: LLVMContextRef, b: *mut LLVMMetadataRef, c: usize) -> LLVMMetadataRef;
        LLVMMDStringInContext2(a: LLVMContextRef, b: *const c_char, c: usize) -> LLVMMetadataRef;
        LLVMMetadataAsValue(a: LLVMContextRef, b: LLVMMetadataRef) -> LLVMValueRef;
        LLVMModuleCreateWithNameInContext(a: *const c_char, b: LLVMContextRef) -> LLVMModuleRef;
        LLVMPointerTypeInContext(a: LLVMContextRef, b: c_uint) -> LLVMTypeRef;
        LLVMPositionBuilderBefore(a: LLVMBuilderRef, b: LLVMValueRef);
        LLVMPrintModuleToString(a: LLVMModuleRef) -> *mut c_char;
        LLVMPrintTypeToString(a: LLVMTypeRef) -> *mut c_char;
        LLVMPrintValueToString(a: LLVMValueRef) -> *mut c_char;
        LLVMRemoveCallSiteEnumAttribute(a: LLVMValueRef, b: LLVMAttributeIndex, c: c_uint);
        LLVMRemoveEnumAttributeAtIndex(a: LLVMValueRef, b: LLVMAttributeIndex, c: c_uint);
        LLVMRemoveStringAttributeAtIndex(a: LLVMValueRef, b: LLVMAttributeIndex, c: *const c_char, d: c_uint);
        LLVMReplaceAllUsesWith(a: LLVMValueRef, b: LLVMValueRef);
        LLVMSetAlignment(a: LLVMValueRef, b: c_uint);
        LLVMSetDataLayout(a: LLVMModuleRef, b: *const c_char);
        LLVMSetExternallyInitialized(a: LLVMValueRef, b: LLVMBool);
        LLVMSetFastMathFlags(a: LLVMValueRef, b: LLVMFastMathFlags);
        LLVMSetFunctionCallConv(a: LLVMValueRef, b: c_uint);
        LLVMSetGlobalConstant(a: LLVMValueRef, b: LLVMBool);
        LLVMSetInitializer(a: LLVMValueRef, b: LLVMValueRef);
        LLVMSetInstructionCallConv(a: LLVMValueRef, b: c_uint);
        LLVMSetLinkage(a: LLVMValueRef, b: LLVMLinkage);
        LLVMSetMetadata(a: LLVMValueRef, b: c_uint, c: LLVMValueRef);
        LLVMSetModuleInlineAsm2(a: LLVMModuleRef, b: *const c_char, c: usize);
        LLVMSetPersonalityFn(a: LLVMValueRef, b: LLVMValueRef);
        LLVMSetTarget(a: LLVMModuleRef, b: *const c_char);
        LLVMSetValueName2(a: LLVMValueRef, b: *const c_char, c: usize);
        LLVMTypeOf(a: LLVMValueRef) -> LLVMTypeRef;
        LLVMValueAsMetadata(a: LLVMValueRef) -> LLVMMetadataRef;
        LLVMVoidTypeInContext(a: LLVMContextRef) -> LLVMTypeRef;
    }
    llvm_sys::debuginfo {
        LLVMGetSubprogram(a: LLVMValueRef) -> LLVMMetadataRef;
        LLVMMetadataReplaceAllUsesWith(a: LLVMMetadataRef, b: LLVMMetadataRef);
        LLVMSetSubprogram(a: LLVMValueRef, b: LLVMMetadataRef);
        LLVMStripModuleDebugInfo(a: LLVMModuleRef) -> LLVMBool;
        LLVMTemporaryMDNode(a: LLVMContextRef, b: *mut LLVMMetadataRef, c: usize) -> LLVMMetadataRef;
    }
    llvm_sys::error {
        LLVMGetErrorMessage(a: LLVMErrorRef) -> *mut c_char;
    }
    llvm_sys::error_handling {
        LLVMInstallFatalErrorHandler(a: LLVMFatalErrorHandler);
    }
    llvm_sys::execution_engine {
        LLVMDisposeExecutionEngine(a: LLVMExecutionEngineRef);
    }
    llvm_sys::ir_reader {
        LLVMParseIRInContext(a: LLVMContextRef, b: LLVMMemoryBufferRef, c: *mut LLVMModuleRef, d: *mut *mut c_char) -> LLVMBool;
    }
    llvm_sys::linker {
        LLVMLinkModules2(a: LLVMModuleRef, b: LLVMModuleRef) -> LLVMBool;
    }
    llvm_sys::object {
        LLVMCreateBinary(a: LLVMMemoryBufferRef, b: LLVMContextRef, c: *mut *mut c_char) -> LLVMBinaryRef;
        LLVMDisposeBinary(a: LLVMBinaryRef);
        LLVMDisposeSectionIterator(a: LLVMSectionIteratorRef);
        LLVMGetSectionContents(a: LLVMSectionIteratorRef) -> *const c_char;
        LLVMGetSectionName(a: LLVMSectionIteratorRef) -> *const c_char;
        LLVMGetSectionSize(a: LLVMSectionIteratorRef) -> u64;
        LLVMMoveToNextSection(a: LLVMSectionIteratorRef);
        LLVMObjectFileCopySectionIterator(a: LLVMBinaryRef) -> LLVMSectionIteratorRef;
        LLVMObjectFileIsSectionIteratorAtEnd(a: LLVMBinaryRef, b: LLVMSectionIteratorRef) -> LLVMBool;
    }
    llvm_sys::target {
        LLVMABIAlignmentOfType(a: LLVMTargetDataRef, b: LLVMTypeRef) -> c_uint;
        LLVMABISizeOfType(a: LLVMTargetDataRef, b: LLVMTypeRef) -> c_ulonglong;
        LLVMCopyStringRepOfTargetData(a: LLVMTargetDataRef) -> *mut c_char;
        LLVMDisposeTargetData(a: LLVMTargetDataRef);
        LLVMInitializeAMDGPUAsmParser();
        LLVMInitializeAMDGPUAsmPrinter();
        LLVMInitializeAMDGPUTarget();
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTargetMC();
        LLVMOffsetOfElement(a: LLVMTargetDataRef, b: LLVMTypeRef, c: c_uint) -> c_ulonglong;
    }
    llvm_sys::target_machine {
        LLVMCreateTargetDataLayout(a: LLVMTargetMachineRef) -> LLVMTargetDataRef;
        LLVMCreateTargetMachine(a: LLVMTargetRef, b: *const c_char, c: *const c_char, d: *const c_char, e: LLVMCodeGenOptLevel, f: LLVMRelocMode, g: LLVMCodeModel) -> LLVMTargetMachineRef;
        LLVMDisposeTargetMachine(a: LLVMTargetMachineRef);
        LLVMGetTargetFromTriple(a: *const c_char, b: *mut LLVMTargetRef, c: *mut *mut c_char) -> LLVMBool;
        LLVMGetTargetMachineTriple(a: LLVMTargetMachineRef) -> *mut c_char;
        LLVMTargetMachineEmitToMemoryBuffer(a: LLVMTargetMachineRef, b: LLVMModuleRef, c: LLVMCodeGenFileType, d: *mut *mut c_char, e: *mut LLVMMemoryBufferRef) -> LLVMBool;
    }
    llvm_sys::transforms::pass_builder {
        LLVMCreatePassBuilderOptions() -> LLVMPassBuilderOptionsRef;
        LLVMDisposePassBuilderOptions(a: LLVMPassBuilderOptionsRef);
        LLVMPassBuilderOptionsSetInlinerThreshold(a: LLVMPassBuilderOptionsRef, b: c_int);
        LLVMRunPasses(a: LLVMModuleRef, b: *const c_char, c: LLVMTargetMachineRef, d: LLVMPassBuilderOptionsRef) -> LLVMErrorRef;
    }
}
