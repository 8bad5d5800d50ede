//! Parses IR from text or bitcode.

use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use inkwell::context::Context;
use inkwell::llvm_sys::ir_reader;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use model::options::Ir;

use super::{ir, sandbox, version_checks};

pub(super) fn named(name: &str, bytes: impl Into<Vec<u8>>) -> Ir {
    Ir { name: name.into(), bytes: bytes.into().into() }
}

/// Parses text or bitcode. Text is converted to bitcode first, because LLVM fully upgrades older IR
/// only from bitcode. In text, LLVM 23 ignores the old denormal attributes, which changes results.
pub(super) fn parse<'c>(context: &'c Context, input: &Ir) -> Result<Module<'c>, String> {
    version_checks::check_bitcode(input)?;
    if input.bytes.starts_with(b"BC") {
        return parse_directly(context, input);
    }
    // Use another context, since parsing the structs twice in one would rename them.
    let scratch = sandbox::new_context();
    let module = parse_directly(&scratch, input)?;
    // Invalid IR cannot be written as bitcode. The caller reports the error.
    if module.verify().is_err() {
        return parse_directly(context, input);
    }
    parse_directly(context, &named(&input.name, ir::bitcode(&module)))
}

fn parse_directly<'c>(context: &'c Context, input: &Ir) -> Result<Module<'c>, String> {
    let bytes = formats::without_byte_order_mark(&input.bytes);
    let buffer = ManuallyDrop::new(MemoryBuffer::create_from_memory_range_copy(bytes, &input.name));
    let mut module = null_mut();
    let mut message = null_mut();
    // inkwell's own method calls a function that LLVM has only since release 22.
    #[expect(deprecated, reason = "its successor is that function")]
    // SAFETY: LLVM frees the buffer, which is not dropped here. It sets the module if it succeeds
    // and the message if it fails, and either is then ours to free.
    unsafe {
        let buffer = buffer.as_mut_ptr();
        if ir_reader::LLVMParseIRInContext(context.raw(), buffer, &mut module, &mut message) == 0 {
            return Ok(Module::new(module));
        }
        Err(version_checks::explain(&ir::take_message(message), std::slice::from_ref(input)))
    }
}
