//! Reads the names of the source files from the header of `.debug_line`.

use std::collections::BTreeMap;
use std::path::Path;

use super::values::Reader;

/// By the numbers that entries use. `None` unless the section is DWARF 2 to 4.
pub fn file_names(section: &[u8]) -> Option<BTreeMap<u64, String>> {
    let mut header = Reader(section);
    let _unit_length = header.fixed(4)?;
    let version = header.fixed(2)?;
    let _header_length = header.fixed(4)?;
    // These bytes and the opcodes' lengths describe the line program, which is not read.
    match version {
        2 | 3 => header.bytes(4)?,
        4 => header.bytes(5)?,
        _ => return None,
    };
    let opcode_count = header.fixed(1)?.checked_sub(1)?;
    header.bytes(opcode_count as usize)?;

    // Folder 0 is the one that the compiler ran in.
    let mut folders = vec![String::new()];
    folders.extend(std::iter::from_fn(|| next_name(&mut header)));
    let mut files = BTreeMap::new();
    while let Some(name) = next_name(&mut header) {
        let folder = folders.get(header.unsigned()? as usize)?;
        let _time = header.unsigned()?;
        let _length = header.unsigned()?;
        let path = Path::new(folder).join(name).to_string_lossy().into_owned();
        files.insert(files.len() as u64 + 1, path);
    }
    Some(files)
}

/// An empty name ends a list.
fn next_name(header: &mut Reader) -> Option<String> {
    let name = header.text().filter(|name| !name.is_empty())?;
    Some(String::from_utf8_lossy(name).into_owned())
}
