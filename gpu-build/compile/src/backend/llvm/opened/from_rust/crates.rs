//! Links the bitcode of crates, taking from each only what is used.
//!
//! rustc's link-time optimisation would work, but it reads the whole standard library, which takes
//! longer than the rest of a rebuild. Here only `core` is linked. Symbols from `alloc` and `std`
//! stay undefined on purpose: they allocate or call the operating system.

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::null_mut;

use formats::{archive, rust_names};
use inkwell::context::Context;
use inkwell::llvm_sys::{LLVMLinkage, bit_reader, core, object};
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;

use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::super::{ir, parse, sandbox, version_checks};
use crate::backend::llvm::rust::Crates;

/// The sections in which ELF and Mach-O objects carry their bitcode.
const BITCODE_SECTIONS: [&CStr; 2] = [c".llvmbc", c"__bitcode"];
/// The magic numbers of plain bitcode and of Apple's bitcode wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

pub(super) fn link(module: &TargetModule, crates: &Crates) -> Result<(), String> {
    let link_file = |path: &Path, only: Option<&[String]>| {
        let in_file = |problem: String| format!("{}: {problem}", path.display());
        let units = read(module.context, path).map_err(in_file)?;
        // The units of one crate may need each other in any order, so several are linked whole.
        let is_lazy = units.len() == 1;
        for unit in units {
            prepare(&unit, is_lazy, only);
            if !crates.files.iter().any(|file| file == path) {
                keep_small(module.context, &unit);
            }
            module.link(unit).map_err(in_file)?;
        }
        Ok::<_, String>(())
    };
    crates.files.iter().chain([&crates.core]).try_for_each(|path| link_file(path, None))?;

    // rustc does not instantiate a generic function of `core` again if another of the standard
    // library's crates has that instance.
    loop {
        let missing = instances_of_core(module);
        let Some(provider) =
            crates.standard.iter().find(|path| !missing.is_empty() && defines_any(path, &missing))
        else {
            return Ok(());
        };
        link_file(provider, Some(&missing))?;
        link_file(&crates.core, None)?;
        if instances_of_core(module) == missing {
            return Ok(());
        }
    }
}

/// Lists the undefined Rust functions that neither allocate nor call the system.
fn instances_of_core(module: &Module) -> Vec<String> {
    let is_of_core = |symbol: &String| {
        let name = rust_names::demangle(symbol);
        let name = name.trim_start_matches(['<', '&']);
        let needs_host = ["alloc::", "std::", "std_detect::", "__rustc::"];
        rust_names::is_mangled(symbol) && !needs_host.iter().any(|start| name.starts_with(start))
    };
    ir::needs(module).into_iter().map(ir::name).filter(is_of_core).collect()
}

/// Whether the rlib's symbol table, its first member, has any of the symbols.
fn defines_any(rlib: &Path, symbols: &[String]) -> bool {
    let bytes = std::fs::read(rlib).unwrap_or_default();
    let table = archive::members(&bytes).ok().and_then(|members| members.first().copied());
    let table = String::from_utf8_lossy(table.unwrap_or_default());
    symbols.iter().any(|symbol| table.contains(symbol))
}

/// Sets the linkage of a unit's symbols for linking. With `only`, it exports just those names.
fn prepare(unit: &Module, is_lazy: bool, only: Option<&[String]>) {
    unit.set_inline_assembly("");
    for symbol in Value::symbols_of(unit) {
        if symbol.linkage() == Some(LLVMLinkage::LLVMAppendingLinkage) {
            // These lists keep `#[used]` statics and constructors alive, which no GPU runs.
            // SAFETY: it is a variable, and nothing refers to such a list.
            unsafe { core::LLVMDeleteGlobal(symbol.raw()) };
            continue;
        }
        if symbol.linkage() != Some(LLVMLinkage::LLVMExternalLinkage) || symbol.is_declaration() {
            continue;
        }
        let name = symbol.name();
        if only.is_some_and(|wanted| !wanted.contains(&name)) {
            symbol.make_internal();
        } else if is_lazy && rust_names::is_mangled(&name) {
            // The linker reads a definition with this linkage only if something uses it.
            symbol.set_linkage(LLVMLinkage::LLVMLinkOnceODRLinkage);
        }
    }
}

/// Optimises precompiled standard library code for size. It is mostly formatting: inlined and
/// unrolled, it would take ptxas a minute and use every register of a kernel that might panic.
fn keep_small(context: &Context, unit: &Module) {
    for function in Value::functions_of(unit) {
        if !function.is_declaration() && !function.has_attribute("alwaysinline") {
            for name in ["minsize", "optsize", "noinline"] {
                function.add_attribute(context, name);
            }
        }
    }
}

/// Opens the modules in a bitcode file or an rlib. Function bodies are read lazily.
fn read<'c>(context: &'c Context, path: &Path) -> Result<Vec<Module<'c>>, String> {
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let members = if is_bitcode(&bytes) { vec![&bytes[..]] } else { archive::members(&bytes)? };
    let mut units = Vec::new();
    for member in members {
        let bitcode = if is_bitcode(member) { Some(member.to_vec()) } else { embedded(member) };
        if let Some(bitcode) = bitcode {
            let input = parse::named("rustc's output", bitcode);
            version_checks::check_bitcode(&input)?;
            units.push(open_lazily(context, &input.bytes)?);
        }
    }
    if units.is_empty() {
        return Err("it holds no bitcode. Use a Rust whose standard library allows LTO".into());
    }
    Ok(units)
}

fn is_bitcode(bytes: &[u8]) -> bool {
    BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic))
}

fn open_lazily<'c>(context: &'c Context, bitcode: &[u8]) -> Result<Module<'c>, String> {
    let buffer = ManuallyDrop::new(MemoryBuffer::create_from_memory_range_copy(bitcode, "crate"));
    let mut module = null_mut();
    // SAFETY: the module takes over the buffer, which is not dropped here. It is set on success.
    unsafe {
        let buffer = buffer.as_mut_ptr();
        if bit_reader::LLVMGetBitcodeModuleInContext2(context.raw(), buffer, &mut module) != 0 {
            sandbox::check()?;
            return Err("its bitcode cannot be read".into());
        }
        Ok(Module::new(module))
    }
}

/// Extracts the bitcode from an archive member, if it is an object that has any.
fn embedded(member: &[u8]) -> Option<Vec<u8>> {
    /// Of ELF, Mach-O, and COFF for x86-64 and for Arm.
    const MAGIC: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\x64\x86", b"\x64\xaa"];
    if !MAGIC.iter().any(|magic| member.starts_with(magic)) {
        return None;
    }
    let buffer = MemoryBuffer::create_from_memory_range_copy(member, "object");
    let mut message = null_mut();
    let mut found = None;
    // SAFETY: the buffer outlives the binary, and that the iterator, whose section's bytes are copied.
    unsafe {
        let binary = object::LLVMCreateBinary(buffer.as_mut_ptr(), null_mut(), &mut message);
        if binary.is_null() {
            core::LLVMDisposeMessage(message);
            return None;
        }
        let sections = object::LLVMObjectFileCopySectionIterator(binary);
        while !sections.is_null()
            && object::LLVMObjectFileIsSectionIteratorAtEnd(binary, sections) == 0
        {
            let name = object::LLVMGetSectionName(sections);
            if !name.is_null() && BITCODE_SECTIONS.contains(&CStr::from_ptr(name)) {
                let start = object::LLVMGetSectionContents(sections).cast();
                let len = object::LLVMGetSectionSize(sections) as usize;
                found = Some(std::slice::from_raw_parts(start, len).to_vec());
            }
            object::LLVMMoveToNextSection(sections);
        }
        if !sections.is_null() {
            object::LLVMDisposeSectionIterator(sections);
        }
        object::LLVMDisposeBinary(binary);
    }
    found.filter(|bytes| is_bitcode(bytes))
}
