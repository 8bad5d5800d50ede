//! Loading code objects, and looking their symbols up. Nothing here is ever freed.

use std::ffi::{CStr, c_char};

use super::{Handle, Out, put};
use crate::machine::code::{self, Symbol};
use crate::machine::memory;

type Executable = Vec<Symbol>;

export! {
    fn hsa_code_object_reader_create_from_memory(bytes: *const u8, len: usize, reader: *mut *mut Vec<u8>) {
        *reader = Box::into_raw(Box::new(std::slice::from_raw_parts(bytes, len).to_vec()))
    }

    fn hsa_executable_create_alt(_profile: u32, _rounding: u32, _options: Out, executable: *mut *mut Executable) {
        *executable = Box::into_raw(Box::default())
    }

    fn hsa_executable_load_agent_code_object(executable: &mut Executable, _agent: Handle, reader: *const Vec<u8>) {
        *executable = code::load(&*reader).unwrap_or_else(|problem| crate::fail(problem))
    }

    fn hsa_executable_get_symbol_by_name(executable: *const Executable, name: *const c_char, _agent: Out, symbol: *mut *const Symbol) -> u32 {
        const INVALID_SYMBOL_NAME: u32 = 0x1013;
        let found = (*executable).iter().find(|one| one.name.as_bytes() == CStr::from_ptr(name).to_bytes());
        found.map_or(INVALID_SYMBOL_NAME, |found| {
            *symbol = found;
            0
        })
    }

    fn hsa_executable_symbol_get_info(symbol: &Symbol, question: u32, out: Out) {
        const KIND: u32 = 0x00;
        const VARIABLE_SIZE: u32 = 0x09;
        const HAS_DYNAMIC_STACK: u32 = 0x0f;
        const VARIABLE_ADDRESS: u32 = 0x15;
        const KERNEL_DESCRIPTOR: u32 = 0x16;
        match question {
            KIND => put(out, u32::from(symbol.name.ends_with(".kd"))),
            VARIABLE_SIZE => put(out, symbol.size as u32),
            // It is bit 11 of the descriptor's properties.
            HAS_DYNAMIC_STACK => put(out, *memory::pointer(symbol.address + 56).cast::<u16>() >> 11 & 1 == 1),
            VARIABLE_ADDRESS | KERNEL_DESCRIPTOR => put(out, symbol.address),
            _ => crate::fail(format_args!("a symbol was asked for its {question:#x}")),
        }
    }

    fn hsa_code_object_reader_destroy() {}
    fn hsa_executable_destroy() {}
    fn hsa_executable_freeze() {}
    fn hsa_executable_iterate_symbols() {}
}
