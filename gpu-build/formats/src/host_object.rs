//! Reads the functions and the debug info of a host compiler's object file: ELF with DWARF, or COFF with CodeView.

use std::collections::BTreeMap;

use elf::abi::{SHF_GROUP, SHT_RELA, STB_LOCAL, STT_FUNC};
use elf::endian::LittleEndian;
use elf::{ElfBytes, ParseError};

use crate::dwarf::{self, Graph};
use crate::{codeview, coff};

pub struct HostObject {
    /// The symbols of the functions that other files can link to, and that are not inline.
    pub functions: Vec<String>,
    pub graph: Graph,
    /// By the numbers that the graph uses.
    pub files: BTreeMap<u64, String>,
}

type File<'a> = ElfBytes<'a, LittleEndian>;

/// DWARF must be of version 4, and not compressed. Only CodeView needs `text`, the preprocessed source.
pub fn parse(bytes: &[u8], text: &[u8]) -> Result<HostObject, String> {
    if let Some(object) = coff::parse(bytes) {
        let read = codeview::parse(&object, &String::from_utf8_lossy(text));
        return read.ok_or("its CodeView is damaged, or is in a file of its own".into());
    }
    let unreadable =
        |error: ParseError| format!("it is neither COFF nor little-endian ELF ({error})");
    let file = File::minimal_parse(bytes).map_err(unreadable)?;
    let section = |name| section(&file, name).map_err(unreadable);
    let mut info = section(".debug_info")?.to_vec();
    relocate(&file, &mut info).map_err(unreadable)?;
    Ok(HostObject {
        functions: functions(&file).map_err(unreadable)?,
        graph: dwarf::parse_whole(section(".debug_abbrev")?, &info, section(".debug_str")?)?,
        files: dwarf::file_names(section(".debug_line")?).unwrap_or_default(),
    })
}

/// Lists the symbols that [`HostObject::functions`] would. `None` if the object cannot be read.
pub fn defined_functions(bytes: &[u8]) -> Option<Vec<String>> {
    if let Some(object) = coff::parse(bytes) {
        let mut names = Vec::from_iter(object.functions.into_values());
        names.sort();
        return Some(names);
    }
    File::minimal_parse(bytes).and_then(|file| functions(&file)).ok()
}

/// Whether the object may define a function for C.
pub fn may_have_c_functions(bytes: &[u8]) -> bool {
    defined_functions(bytes).is_none_or(|names| names.iter().any(|name| is_for_c(name)))
}

/// Whether the object has only gcc's or clang's code for link-time optimisation.
pub fn lacks_machine_code(bytes: &[u8]) -> bool {
    let has_mark = |file: File| {
        let (symbols, strings) = file.symbol_table().ok()??;
        Some(symbols.iter().any(|one| {
            strings.get(one.st_name as usize).is_ok_and(|name| name == "__gnu_lto_slim")
        }))
    };
    bytes.starts_with(b"BC\xc0\xde")
        || File::minimal_parse(bytes).ok().and_then(has_mark) == Some(true)
}

/// Whether a program could call the function with this symbol through a declaration in C.
pub fn is_for_c(symbol: &str) -> bool {
    !symbol.starts_with("_Z") && !symbol.starts_with('?') && symbol != "main"
}

/// A section that is absent is empty.
fn section<'a>(file: &File<'a>, name: &str) -> Result<&'a [u8], ParseError> {
    match file.section_header_by_name(name)? {
        Some(header) => Ok(file.section_data(&header)?.0),
        None => Ok(&[]),
    }
}

/// Fills in the offsets of strings, which an object file leaves to the linker. Addresses get only
/// their low half, and are never read.
fn relocate(file: &File, info: &mut [u8]) -> Result<(), ParseError> {
    let header = file.section_header_by_name(".rela.debug_info")?;
    let Some(header) = header.filter(|header| header.sh_type == SHT_RELA) else { return Ok(()) };
    let Some((symbols, _)) = file.symbol_table()? else { return Ok(()) };
    for relocation in file.section_data_as_relas(&header)? {
        let symbol = symbols.get(relocation.r_sym as usize)?;
        let value = symbol.st_value.wrapping_add_signed(relocation.r_addend) as u32;
        let rest = info.get_mut(relocation.r_offset as usize..);
        if let Some(field) = rest.and_then(|rest| rest.first_chunk_mut()) {
            *field = value.to_le_bytes();
        }
    }
    Ok(())
}

fn functions(file: &File) -> Result<Vec<String>, ParseError> {
    let mut names = Vec::new();
    let Some((symbols, strings)) = file.symbol_table()? else { return Ok(names) };
    let Some(sections) = file.section_headers() else { return Ok(names) };
    for symbol in symbols {
        if symbol.st_symtype() != STT_FUNC || symbol.st_bind() == STB_LOCAL || symbol.is_undefined()
        {
            continue;
        }
        // An inline function is in a group, and an optimised compile may not have it at all.
        let section = sections.get(symbol.st_shndx.into());
        if section.is_ok_and(|section| section.sh_flags & u64::from(SHF_GROUP) == 0) {
            names.push(strings.get(symbol.st_name as usize)?.to_owned());
        }
    }
    Ok(names)
}
