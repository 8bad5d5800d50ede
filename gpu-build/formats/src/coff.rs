//! Reads the sections and the functions of a COFF object file, which MSVC writes.

use std::collections::HashMap;

use crate::integer;

const MACHINES: [u64; 2] = [0x8664, 0xaa64];
/// How a file starts that `/bigobj` has given room for more sections.
const BIG_SIGNATURE: &[u8] = b"\0\0\xff\xff";
const SECTION_BYTES: usize = 40;
const RELOCATION_BYTES: usize = 10;

const TYPE_FUNCTION: u64 = 0x20;
const CLASS_EXTERNAL: u8 = 2;
const CLASS_STATIC: u8 = 3;
/// A section that several files may have, of which the linker keeps any one. Inline functions are in those.
const SELECT_ANY: u8 = 2;

pub struct Object<'a> {
    pub sections: Vec<Section<'a>>,
    /// The symbols of the functions that other files can link to and that are not inline, by their indices.
    pub functions: HashMap<u64, String>,
}

pub struct Section<'a> {
    /// Its first eight bytes, padded with NULs.
    pub name: &'a [u8],
    pub bytes: &'a [u8],
    relocations: &'a [u8],
}

impl Section<'_> {
    /// The index of the symbol that the linker writes at each offset.
    pub fn symbols_by_offset(&self) -> HashMap<usize, u64> {
        let read = |entry: &[u8]| Some((number::<4>(entry, 0)?, integer::<4>(entry, 4)?));
        self.relocations.chunks_exact(RELOCATION_BYTES).filter_map(read).collect()
    }
}

fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<usize> {
    integer::<N>(bytes, offset)?.try_into().ok()
}

fn table(bytes: &[u8], start: usize, count: usize, entry_bytes: usize) -> Option<&[u8]> {
    bytes.get(start..)?.get(..count.checked_mul(entry_bytes)?)
}

/// `None` if it is no such file, or is cut short.
pub fn parse(bytes: &[u8]) -> Option<Object<'_>> {
    let is_big = bytes.starts_with(BIG_SIGNATURE);
    let (machine, section_count, symbols_at, header_bytes, symbol_bytes) = match is_big {
        true => (integer::<2>(bytes, 6)?, number::<4>(bytes, 44)?, 48, 56, 20),
        false => (integer::<2>(bytes, 0)?, number::<2>(bytes, 2)?, 8, 20, 18),
    };
    if !MACHINES.contains(&machine) {
        return None;
    }
    let headers = table(bytes, header_bytes, section_count, SECTION_BYTES)?;
    let sections = headers.chunks_exact(SECTION_BYTES).map(|header| section(bytes, header));
    let start = number::<4>(bytes, symbols_at)?;
    let symbols = table(bytes, start, number::<4>(bytes, symbols_at + 4)?, symbol_bytes)?;
    let strings = &bytes[start + symbols.len()..];
    Some(Object {
        sections: sections.collect::<Option<_>>()?,
        functions: functions(&Vec::from_iter(symbols.chunks_exact(symbol_bytes)), strings)?,
    })
}

fn section<'a>(file: &'a [u8], header: &'a [u8]) -> Option<Section<'a>> {
    const HAS_MANY_RELOCATIONS: u64 = 0x0100_0000;
    let (start, relocations_at) = (number::<4>(header, 20)?, number::<4>(header, 24)?);
    // A section of zeros has a size, and no place in the file.
    let size = if start == 0 { 0 } else { number::<4>(header, 16)? };
    let count = match integer::<4>(header, 36)? & HAS_MANY_RELOCATIONS {
        0 => number::<2>(header, 32)?,
        _ => number::<4>(file, relocations_at)?,
    };
    Some(Section {
        name: &header[..8],
        bytes: table(file, start, size, 1)?,
        relocations: table(file, relocations_at, count, RELOCATION_BYTES)?,
    })
}

fn functions(symbols: &[&[u8]], strings: &[u8]) -> Option<HashMap<u64, String>> {
    let mut functions = HashMap::new();
    // How the linker chooses among the copies of each section, by the section's number.
    let mut selections = HashMap::new();
    let mut index = 0;
    while let Some(symbol) = symbols.get(index) {
        // The section's number has two bytes, or four. The other fields come before and after it.
        let [section @ .., type_0, type_1, class, extra_entries] = &symbol[12..] else {
            return None;
        };
        let is_function = u64::from(u16::from_le_bytes([*type_0, *type_1])) == TYPE_FUNCTION;
        if *class == CLASS_STATIC && !is_function && *extra_entries > 0 {
            selections.entry(section).or_insert(symbols.get(index + 1)?[14]);
        }
        let is_defined = section.iter().any(|byte| *byte != 0);
        let is_inline = selections.get(section) == Some(&SELECT_ANY);
        if *class == CLASS_EXTERNAL && is_function && is_defined && !is_inline {
            let name = match symbol {
                [0, 0, 0, 0, ..] => strings.get(number::<4>(symbol, 4)?..)?,
                _ => &symbol[..8],
            };
            let name = name.split(|byte| *byte == 0).next()?;
            functions.insert(index as u64, String::from_utf8_lossy(name).into_owned());
        }
        index += 1 + usize::from(*extra_entries);
    }
    Some(functions)
}
