//! Inserts instructions into a module. Most are calls of helpers that are written as IR text, which
//! is easier to read than builder code.

use std::ffi::CString;

use inkwell::llvm_sys::prelude::{LLVMBuilderRef, LLVMContextRef, LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMLinkage, LLVMOpcode, core};
use inkwell::module::Module;

use super::ir;
use super::target_module::TargetModule;
use super::value::Value;

const GENERIC: u32 = 0;

pub(super) struct Inserter<'m, 'c> {
    context: LLVMContextRef,
    module: &'m Module<'c>,
    builder: LLVMBuilderRef,
}

impl<'m, 'c> Inserter<'m, 'c> {
    pub fn new(module: &'m TargetModule<'c>) -> Self {
        let context = module.context.raw();
        // SAFETY: the context outlives the builder.
        let builder = unsafe { core::LLVMCreateBuilderInContext(context) };
        Self { context, module, builder }
    }

    fn go_before(&self, instruction: Value) {
        assert!(instruction.is_instruction(), "only an instruction has a place in a function");
        // SAFETY: it is an instruction.
        unsafe { core::LLVMPositionBuilderBefore(self.builder, instruction.raw()) };
    }

    fn call(&self, name: &str, result: LLVMTypeRef, arguments: &[Value]) -> Value<'m> {
        let mut types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.raw()).collect();
        let count = arguments.len() as u32;
        // SAFETY: the call's type is made from its arguments, and the builder has a place.
        unsafe {
            let ty = core::LLVMFunctionType(result, types.as_mut_ptr(), count, 0);
            let function = Value::declare(self.module, name, ty).raw();
            let arguments = arguments.as_mut_ptr();
            let no_name = c"".as_ptr();
            Value::new(core::LLVMBuildCall2(self.builder, ty, function, arguments, count, no_name))
        }
    }

    /// Calls a function that returns nothing, before the instruction.
    pub fn call_before(&self, instruction: Value, name: &str, arguments: &[Value]) {
        self.go_before(instruction);
        // SAFETY: the context is alive.
        self.call(name, unsafe { core::LLVMVoidTypeInContext(self.context) }, arguments);
    }

    /// Calls a function without arguments, after an instruction that does not end its block.
    pub fn call_after(&self, instruction: Value, name: &str) {
        assert!(instruction.is_instruction(), "only an instruction has a place in a function");
        // SAFETY: it is an instruction, and one follows it.
        let next = unsafe { Value::new(core::LLVMGetNextInstruction(instruction.raw())) };
        self.call_before(next, name, &[]);
    }

    /// Creates an `i64` constant.
    pub fn integer(&self, value: u64) -> Value<'m> {
        // SAFETY: the context is alive.
        unsafe {
            Value::new(core::LLVMConstInt(core::LLVMInt64TypeInContext(self.context), value, 0))
        }
    }

    /// Replaces an instruction that gives an integer with this constant.
    pub fn replace_with_integer(&self, instruction: Value<'m>, value: u64) {
        // SAFETY: its type is an integer's.
        instruction
            .replace_uses(unsafe { Value::new(core::LLVMConstInt(instruction.ty(), value, 0)) });
        instruction.erase();
    }

    /// Replaces the instruction with a call that has its type.
    pub fn replace_with_call(&self, instruction: Value<'m>, name: &str, arguments: &[Value]) {
        self.go_before(instruction);
        instruction.replace_uses(self.call(name, instruction.ty(), arguments));
        instruction.erase();
    }

    /// Moves an alloca to the address space that the module's data layout has for the stack.
    pub fn move_to_stack_space(&self, alloca: Value<'m>) {
        if !alloca.is_alloca() {
            return;
        }
        self.go_before(alloca);
        let count = alloca.operands()[0].raw();
        let no_name = c"".as_ptr();
        // SAFETY: it is an alloca, whose one operand is its count, and the cast is between pointers.
        let generic = unsafe {
            let ty = core::LLVMGetAllocatedType(alloca.raw());
            let moved = core::LLVMBuildArrayAlloca(self.builder, ty, count, no_name);
            core::LLVMSetAlignment(moved, core::LLVMGetAlignment(alloca.raw()));
            let cast = LLVMOpcode::LLVMAddrSpaceCast;
            Value::new(core::LLVMBuildCast(self.builder, cast, moved, alloca.ty(), no_name))
        };
        alloca.replace_uses(generic);
        alloca.erase();
    }

    /// Creates a constant C string, and returns its address.
    pub fn string(&self, text: &str) -> Value<'m> {
        let (start, len) = (text.as_ptr().cast(), text.len());
        // SAFETY: LLVM copies so many bytes, and gives a constant.
        unsafe { self.constant(core::LLVMConstStringInContext2(self.context, start, len, 0)) }
    }

    /// Creates a constant struct, and returns its address. Returns `None` if a field is not
    /// constant.
    pub fn constant_struct(&self, fields: &[Value]) -> Option<Value<'m>> {
        let mut raw: Vec<_> = fields.iter().map(|field| field.raw()).collect();
        // SAFETY: they are checked to be constants.
        fields.iter().all(|field| field.is_constant()).then(|| unsafe {
            let count = raw.len() as u32;
            self.constant(core::LLVMConstStructInContext(self.context, raw.as_mut_ptr(), count, 0))
        })
    }

    /// # Safety
    /// The content is a constant.
    unsafe fn constant(&self, content: LLVMValueRef) -> Value<'m> {
        // SAFETY: the variable has the type of its content.
        unsafe {
            let ty = core::LLVMTypeOf(content);
            let module = self.module.as_mut_ptr();
            let variable = core::LLVMAddGlobalInAddressSpace(module, ty, c"name".as_ptr(), GENERIC);
            core::LLVMSetInitializer(variable, content);
            core::LLVMSetGlobalConstant(variable, 1);
            core::LLVMSetLinkage(variable, LLVMLinkage::LLVMPrivateLinkage);
            Value::new(variable)
        }
    }

    /// Creates shared memory, and returns its generic address. Without `bytes`, the launch sets the
    /// size.
    pub fn shared_memory(&self, name: &str, bytes: Option<u64>, align: u32) -> Value<'m> {
        let name = CString::new(name).unwrap_or_default();
        let context = self.context;
        // SAFETY: the variable has the type of its content, and the cast is between pointers.
        unsafe {
            let ty = core::LLVMArrayType2(core::LLVMInt8TypeInContext(context), bytes.unwrap_or(0));
            let module = self.module.as_mut_ptr();
            let space = ir::SHARED_MEMORY.into();
            let variable = core::LLVMAddGlobalInAddressSpace(module, ty, name.as_ptr(), space);
            core::LLVMSetAlignment(variable, align);
            if bytes.is_some() {
                core::LLVMSetInitializer(variable, core::LLVMGetUndef(ty));
                core::LLVMSetLinkage(variable, LLVMLinkage::LLVMInternalLinkage);
            }
            let generic = core::LLVMPointerTypeInContext(context, GENERIC);
            Value::new(core::LLVMConstAddrSpaceCast(variable, generic))
        }
    }
}

impl Drop for Inserter<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: `new` made it, and nothing else has it.
        unsafe { core::LLVMDisposeBuilder(self.builder) };
    }
}

/// Helper functions as IR text, without duplicates.
#[derive(Default)]
pub(super) struct Helpers {
    bodies: Vec<String>,
    pub text: String,
}

impl Helpers {
    /// Adds a helper, and returns its name. `body` has its parameters and blocks.
    pub fn define(&mut self, prefix: &str, result: &str, body: String) -> String {
        let known = self.bodies.iter().position(|other| *other == body);
        let name = format!("__gpu_{prefix}.{}", known.unwrap_or(self.bodies.len()));
        if known.is_none() {
            self.text += &format!("define {result} @{name}{body}\n");
            self.bodies.push(body);
        }
        name
    }
}
