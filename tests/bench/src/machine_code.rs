//! The instructions in a cubin, for comparing with nvcc's. The tests use this file too.

use std::collections::BTreeMap;

/// The bytes of each kernel and function, by symbol.
pub fn by_symbol(cubin: &[u8]) -> Result<BTreeMap<String, Vec<u8>>, Box<dyn std::error::Error>> {
    let file = elf::ElfBytes::<elf::endian::LittleEndian>::minimal_parse(cubin)?;
    let (Some(sections), Some(names)) = file.section_headers_with_strtab()? else {
        return Err("not a cubin".into());
    };
    let mut code = BTreeMap::new();
    for section in sections {
        if let Some(symbol) = names.get(section.sh_name as usize)?.strip_prefix(".text.") {
            let (bytes, _compression) = file.section_data(&section)?;
            code.insert(symbol.to_owned(), bytes.to_vec());
        }
    }
    Ok(code)
}

/// Constant bank 4 is a table of the addresses of strings, tables and the driver's functions, in the
/// order of their declarations. This clears the slot number in each `LDC` and `ULDC` from it. A
/// function's slot is first put in a register, so its `MOV` is cleared too.
pub fn without_table_slots(code: &[u8]) -> Vec<u128> {
    const MOV_IMMEDIATE: u128 = 0x802;
    const ULDC: u128 = 0xab9;
    const LDC: u128 = 0xb82;
    let opcode = |instruction: u128| instruction & 0xfff;
    let mut instructions: Vec<_> =
        code.as_chunks().0.iter().map(|bytes| u128::from_le_bytes(*bytes)).collect();
    for index in 0..instructions.len() {
        let load = instructions[index];
        let bank = (load >> 54) & 0x1f;
        if !matches!(opcode(load), ULDC | LDC) || bank != 4 {
            continue;
        }
        instructions[index] &= !(0xffff << 38);
        if opcode(load) != LDC {
            continue;
        }
        let register = (load >> 24) & 0xff;
        let sets_it = |earlier: &&mut u128| {
            opcode(**earlier) == MOV_IMMEDIATE && (**earlier >> 16) & 0xff == register
        };
        if let Some(mov) = instructions[..index].iter_mut().rfind(sets_it) {
            *mov &= !(0xffff << 32);
        }
    }
    instructions
}
