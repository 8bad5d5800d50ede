//! One handle for any IR value, with the operations needed to rewrite a module.
//!
//! inkwell has a type for each kind of value, and panics on unknown kinds. These methods check the
//! kind first, and return `None` or do nothing for the wrong kind.

use std::ffi::CString;
use std::marker::PhantomData;
use std::ptr::null_mut;

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::{
    LLVMAttributeFunctionIndex as FUNCTION, LLVMFastMathFlags, LLVMLinkage, LLVMOpcode,
    LLVMTypeKind, core, debuginfo, target,
};
use inkwell::module::Module;
use inkwell::targets::TargetData;
use inkwell::values::AsValueRef;

use super::ir;

/// A handle to a value. Do not use it after the value is erased or a pass has run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Value<'m>(LLVMValueRef, PhantomData<&'m ()>);

type KindCheck = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;

macro_rules! kind_checks {
    ($($name:ident = $check:ident,)*) => {$(
        pub fn $name(self) -> bool {
            self.is_a(core::$check)
        }
    )*};
}

/// Queries.
impl<'m> Value<'m> {
    /// # Safety
    /// `raw` is a live value.
    pub unsafe fn new(raw: LLVMValueRef) -> Self {
        Self(raw, PhantomData)
    }

    pub fn raw(self) -> LLVMValueRef {
        self.0
    }

    fn of(value: impl AsValueRef) -> Self {
        Self(value.as_value_ref(), PhantomData)
    }

    /// Wraps a result from LLVM, which is null or a live value.
    fn non_null(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub fn functions_of(module: &'m Module) -> Vec<Self> {
        module.get_functions().map(Self::of).collect()
    }

    /// Lists the functions and variables.
    pub fn symbols_of(module: &'m Module) -> Vec<Self> {
        ir::symbols(module).into_iter().map(Self::of).collect()
    }

    pub fn instructions_of(module: &'m Module) -> Vec<Self> {
        Self::functions_of(module).into_iter().flat_map(Self::instructions).collect()
    }

    pub fn function(module: &'m Module, name: &str) -> Option<Self> {
        module.get_function(name).map(Self::of)
    }

    /// Lists the calls of the function with this name.
    pub fn calls_of(module: &'m Module, name: &str) -> Vec<Self> {
        Self::function(module, name).map_or(Vec::new(), Self::calls)
    }

    fn is_a(self, check: KindCheck) -> bool {
        // SAFETY: these functions take any value.
        !unsafe { check(self.0) }.is_null()
    }

    kind_checks! {
        is_alloca = LLVMIsAAllocaInst,
        is_argument = LLVMIsAArgument,
        is_constant = LLVMIsAConstant,
        is_function = LLVMIsAFunction,
        is_inline_asm = LLVMIsAInlineAsm,
        is_instruction = LLVMIsAInstruction,
        is_symbol = LLVMIsAGlobalValue,
        is_variable = LLVMIsAGlobalVariable,
    }

    pub fn is_call(self) -> bool {
        self.is_a(core::LLVMIsACallInst) || self.is_a(core::LLVMIsAInvokeInst)
    }

    /// Returns the opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        // SAFETY: each call is made for its kind of value.
        unsafe {
            if self.is_instruction() {
                Some(core::LLVMGetInstructionOpcode(self.0))
            } else {
                self.is_a(core::LLVMIsAConstantExpr).then(|| core::LLVMGetConstOpcode(self.0))
            }
        }
    }

    pub fn name(self) -> String {
        let mut len = 0;
        // SAFETY: LLVM gives so many bytes, which last until the value is renamed.
        let bytes = unsafe {
            let start = core::LLVMGetValueName2(self.0, &mut len);
            if len == 0 { &[] } else { std::slice::from_raw_parts(start.cast(), len) }
        };
        String::from_utf8_lossy(bytes).into_owned()
    }

    /// Formats the value as IR.
    pub fn text(self) -> String {
        // SAFETY: any value can be printed.
        unsafe { ir::take_message(core::LLVMPrintValueToString(self.0)) }
    }

    pub fn ty(self) -> LLVMTypeRef {
        // SAFETY: any value has a type.
        unsafe { core::LLVMTypeOf(self.0) }
    }

    /// Formats the value's type as IR.
    pub fn type_text(self) -> String {
        // SAFETY: any type can be printed.
        unsafe { ir::take_message(core::LLVMPrintTypeToString(self.ty())) }
    }

    /// Returns the address space of a pointer.
    pub fn address_space(self) -> Option<u32> {
        // SAFETY: the second call is made for a pointer.
        unsafe {
            let is_pointer = core::LLVMGetTypeKind(self.ty()) == LLVMTypeKind::LLVMPointerTypeKind;
            is_pointer.then(|| core::LLVMGetPointerAddressSpace(self.ty()))
        }
    }

    pub fn operands(self) -> Vec<Self> {
        if !self.is_a(core::LLVMIsAUser) {
            return Vec::new();
        }
        // SAFETY: it is a user, with so many operands.
        unsafe {
            let indices = 0..core::LLVMGetNumOperands(self.0) as u32;
            indices
                .filter_map(|index| Self::non_null(core::LLVMGetOperand(self.0, index)))
                .collect()
        }
    }

    /// Lists the instructions, constants and variables that have this value as an operand.
    pub fn users(self) -> Vec<Self> {
        let mut users = Vec::new();
        // SAFETY: each use is one of this value's, and the list does not change meanwhile.
        unsafe {
            let mut next = core::LLVMGetFirstUse(self.0);
            while !next.is_null() {
                users.extend(Self::non_null(core::LLVMGetUser(next)));
                next = core::LLVMGetNextUse(next);
            }
        }
        users
    }

    /// Lists the calls of this function.
    pub fn calls(self) -> Vec<Self> {
        let mut users = self.users();
        users.retain(|user| user.callee() == Some(self));
        users
    }

    pub fn callee(self) -> Option<Self> {
        // SAFETY: it is a call.
        Self::non_null(self.is_call().then(|| unsafe { core::LLVMGetCalledValue(self.0) })?)
    }

    /// Returns the function type that a call uses.
    pub fn called_type(self) -> Option<LLVMTypeRef> {
        // SAFETY: it is a call.
        self.is_call().then(|| unsafe { core::LLVMGetCalledFunctionType(self.0) })
    }

    /// Returns the size of an alloca's type.
    pub fn allocated_bytes(self, layout: &TargetData) -> Option<u64> {
        // SAFETY: it is an alloca, whose type has a size.
        self.is_alloca().then(|| unsafe {
            target::LLVMABISizeOfType(layout.as_mut_ptr(), core::LLVMGetAllocatedType(self.0))
        })
    }

    /// Returns the function that contains an instruction or an argument.
    pub fn parent(self) -> Option<Self> {
        // SAFETY: each call is made for its kind of value.
        Self::non_null(unsafe {
            if self.is_instruction() {
                core::LLVMGetBasicBlockParent(core::LLVMGetInstructionParent(self.0))
            } else if self.is_argument() {
                core::LLVMGetParamParent(self.0)
            } else {
                null_mut()
            }
        })
    }

    /// Lists a function's instructions, in order.
    pub fn instructions(self) -> Vec<Self> {
        let mut instructions = Vec::new();
        if !self.is_function() {
            return instructions;
        }
        // SAFETY: it is a function, and each step is from a block or an instruction of it.
        unsafe {
            let mut block = core::LLVMGetFirstBasicBlock(self.0);
            while !block.is_null() {
                let mut next = core::LLVMGetFirstInstruction(block);
                while let Some(instruction) = Self::non_null(next) {
                    instructions.push(instruction);
                    next = core::LLVMGetNextInstruction(next);
                }
                block = core::LLVMGetNextBasicBlock(block);
            }
        }
        instructions
    }

    /// Returns the value of a constant integer of up to 64 bits.
    pub fn integer(self) -> Option<u64> {
        // SAFETY: it is such a constant.
        unsafe {
            let fits = self.is_a(core::LLVMIsAConstantInt)
                && core::LLVMGetIntTypeWidth(self.ty()) <= u64::BITS;
            fits.then(|| core::LLVMConstIntGetZExtValue(self.0))
        }
    }

    /// Returns the bytes of a variable that holds a constant string.
    pub fn string(self) -> Option<Vec<u8>> {
        self.is_variable().then(|| self.operands())?.first()?.string_bytes()
    }

    /// Returns the bytes of a constant string.
    pub fn string_bytes(self) -> Option<Vec<u8>> {
        // SAFETY: it is checked to be a string, whose bytes last as long as the context.
        unsafe {
            if !self.is_a(core::LLVMIsAConstantDataArray) || core::LLVMIsConstantString(self.0) == 0
            {
                return None;
            }
            let mut len = 0;
            let start = core::LLVMGetAsString(self.0, &mut len);
            Some(std::slice::from_raw_parts(start.cast(), len).to_vec())
        }
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: it is a symbol.
        self.is_symbol() && unsafe { core::LLVMIsDeclaration(self.0) } != 0
    }

    pub fn is_thread_local(self) -> bool {
        // SAFETY: it is a variable.
        self.is_variable() && unsafe { core::LLVMIsThreadLocal(self.0) } != 0
    }

    pub fn linkage(self) -> Option<LLVMLinkage> {
        // SAFETY: it is a symbol.
        self.is_symbol().then(|| unsafe { core::LLVMGetLinkage(self.0) })
    }

    /// Returns the type of a function, or of a variable's content.
    pub fn content_type(self) -> Option<LLVMTypeRef> {
        // SAFETY: it is a symbol.
        self.is_symbol().then(|| unsafe { core::LLVMGlobalGetValueType(self.0) })
    }

    pub fn calling_convention(self) -> Option<u32> {
        // SAFETY: it is a function.
        self.is_function().then(|| unsafe { core::LLVMGetFunctionCallConv(self.0) })
    }

    pub fn has_side_effects(self) -> bool {
        // SAFETY: it is inline assembly.
        self.is_inline_asm() && unsafe { core::LLVMGetInlineAsmHasSideEffects(self.0) } != 0
    }

    /// Whether it is inline assembly without an instruction.
    pub fn is_empty_asm(self) -> bool {
        let mut len = 1;
        if self.is_inline_asm() {
            // SAFETY: it is inline assembly.
            unsafe { core::LLVMGetInlineAsmAsmString(self.0, &mut len) };
        }
        len == 0
    }

    /// Whether a function has this attribute, such as `noreturn`.
    pub fn has_attribute(self, name: &str) -> bool {
        // SAFETY: it is a function.
        self.is_function()
            && !unsafe { core::LLVMGetEnumAttributeAtIndex(self.0, FUNCTION, attribute_kind(name)) }
                .is_null()
    }
}

/// Changes. Each does nothing to the wrong kind of value.
impl<'m> Value<'m> {
    pub fn set_name(self, name: &str) {
        // SAFETY: LLVM copies the bytes.
        unsafe { core::LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) };
    }

    pub fn set_linkage(self, linkage: LLVMLinkage) {
        if self.is_symbol() {
            // SAFETY: it is a symbol.
            unsafe { core::LLVMSetLinkage(self.0, linkage) };
        }
    }

    pub fn make_internal(self) {
        self.set_linkage(LLVMLinkage::LLVMInternalLinkage);
    }

    /// Adds an attribute to a function or a call.
    pub fn add_attribute(self, context: &Context, name: &str) {
        // SAFETY: the attribute is of the value's context, and each call is for its kind of value.
        unsafe {
            let attribute = core::LLVMCreateEnumAttribute(context.raw(), attribute_kind(name), 0);
            if self.is_function() {
                core::LLVMAddAttributeAtIndex(self.0, FUNCTION, attribute);
            } else if self.is_call() {
                core::LLVMAddCallSiteAttribute(self.0, FUNCTION, attribute);
            }
        }
    }

    /// Removes an enum or string attribute from a function.
    pub fn remove_attribute(self, name: &str) {
        if !self.is_function() {
            return;
        }
        let (start, len) = (name.as_ptr().cast(), name.len() as u32);
        // SAFETY: it is a function.
        unsafe {
            match attribute_kind(name) {
                0 => core::LLVMRemoveStringAttributeAtIndex(self.0, FUNCTION, start, len),
                kind => core::LLVMRemoveEnumAttributeAtIndex(self.0, FUNCTION, kind),
            }
        }
    }

    /// Removes an enum attribute from a call.
    pub fn remove_call_attribute(self, name: &str) {
        if self.is_call() {
            // SAFETY: it is a call.
            unsafe {
                core::LLVMRemoveCallSiteEnumAttribute(self.0, FUNCTION, attribute_kind(name))
            };
        }
    }

    /// Sets the C calling convention on a function or a call.
    pub fn use_c_convention(self) {
        // SAFETY: each call is made for its kind of value.
        unsafe {
            if self.is_function() {
                core::LLVMSetFunctionCallConv(self.0, 0);
            } else if self.is_call() {
                core::LLVMSetInstructionCallConv(self.0, 0);
            }
        }
    }

    /// Removes the personality of a function that no longer catches anything.
    pub fn remove_personality(self) {
        if self.is_function() {
            // SAFETY: it is a function, and null is none.
            unsafe { core::LLVMSetPersonalityFn(self.0, null_mut()) };
        }
    }

    /// Moves the debug info of `other` to this function.
    pub fn take_debug_info(self, other: Self) {
        if self.is_function() && other.is_function() {
            // SAFETY: both are functions, and null is none.
            unsafe {
                debuginfo::LLVMSetSubprogram(self.0, debuginfo::LLVMGetSubprogram(other.0));
                debuginfo::LLVMSetSubprogram(other.0, null_mut());
            }
        }
    }

    pub fn add_fast_math_flags(self, flags: LLVMFastMathFlags) {
        // SAFETY: flags are set only where LLVM says that they can be.
        unsafe {
            if self.is_instruction() && core::LLVMCanValueUseFastMathFlags(self.0) != 0 {
                core::LLVMSetFastMathFlags(self.0, core::LLVMGetFastMathFlags(self.0) | flags);
            }
        }
    }

    /// Replaces every use of this value, if `with` has the same type.
    pub fn replace_uses(self, with: Self) {
        if self.ty() == with.ty() {
            // SAFETY: the types are the same.
            unsafe { core::LLVMReplaceAllUsesWith(self.0, with.0) };
        }
    }

    /// Erases an instruction, if nothing uses it.
    pub fn erase(self) {
        if self.is_instruction() && self.users().is_empty() {
            // SAFETY: nothing refers to it.
            unsafe { core::LLVMInstructionEraseFromParent(self.0) };
        }
    }

    /// Returns the function with this name, and declares it first if necessary.
    pub fn declare(module: &'m Module, name: &str, ty: LLVMTypeRef) -> Self {
        Self::function(module, name).unwrap_or_else(|| {
            let name = CString::new(name).unwrap_or_default();
            // SAFETY: the type is a function's, from this module's context.
            unsafe { Self::new(core::LLVMAddFunction(module.as_mut_ptr(), name.as_ptr(), ty)) }
        })
    }
}

/// Returns the ID of an enum attribute, or zero for any other name.
fn attribute_kind(name: &str) -> u32 {
    // SAFETY: LLVM reads so many bytes.
    unsafe { core::LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}
