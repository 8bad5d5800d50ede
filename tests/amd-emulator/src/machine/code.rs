//! Places a code object in memory, and has LLVM's disassembler say what its instructions are.

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::Mutex;

use elf::endian::LittleEndian;
use elf::{ElfBytes, abi};

use super::instruction::Instruction;
use super::{Result, memory};

/// Each code object that has not been disassembled, with the addresses at which it starts and ends.
static LOADED: Mutex<Vec<(u64, u64, Vec<u8>)>> = Mutex::new(Vec::new());

pub struct Symbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
}

pub fn load(bytes: &[u8]) -> std::result::Result<Vec<Symbol>, Box<dyn Error>> {
    const ABSOLUTE: u32 = 3;
    const RELATIVE: u32 = 13;
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes)?;
    let segments = Vec::from_iter(
        file.segments().into_iter().flatten().filter(|one| one.p_type == abi::PT_LOAD),
    );
    let size =
        segments.iter().map(|one| one.p_vaddr + one.p_memsz).max().ok_or("it has no segment")?;
    let base = memory::allocate(size as usize, 0);
    // SAFETY: the memory is new, and has this size.
    let image = unsafe { std::slice::from_raw_parts_mut(memory::pointer(base), size as usize) };
    for segment in &segments {
        image[segment.p_vaddr as usize..][..segment.p_filesz as usize]
            .copy_from_slice(file.segment_data(segment)?);
    }

    let (symbols, names) = file.dynamic_symbol_table()?.ok_or("it has no symbols")?;
    for section in
        file.section_headers().into_iter().flatten().filter(|one| one.sh_type == abi::SHT_RELA)
    {
        for relocation in file.section_data_as_relas(&section)? {
            let start = match relocation.r_type {
                ABSOLUTE => symbols.get(relocation.r_sym as usize)?.st_value,
                RELATIVE => 0,
                other => return Err(format!("it has a relocation of the type {other}").into()),
            };
            let address = (base + start).wrapping_add_signed(relocation.r_addend);
            image[relocation.r_offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
    }
    LOADED.lock().unwrap().push((base, base + size, bytes.to_vec()));
    let defined = symbols.iter().filter(|symbol| !symbol.is_undefined());
    let describe = |one: elf::symbol::Symbol| {
        Ok(Symbol {
            name: names.get(one.st_name as usize)?.to_owned(),
            address: base + one.st_value,
            size: one.st_size,
        })
    };
    defined.map(describe).collect()
}

/// One line of the listing.
pub(super) struct Line {
    pub text: String,
    pub function: Rc<str>,
    pub bytes: u64,
    /// It is empty until the line is first run.
    pub parts: Vec<Instruction>,
}

#[derive(Default)]
pub(super) struct Decoder {
    lines: HashMap<u64, Line>,
}

impl Decoder {
    pub fn at(&mut self, address: u64) -> Result<&Line> {
        if !self.lines.contains_key(&address) {
            self.disassemble(address)
                .map_err(|problem| format!("the code at {address:#x}: {problem}"))?;
        }
        let line = self.lines.get_mut(&address).ok_or("a jump into an instruction")?;
        if line.parts.is_empty() {
            let parts: Result<_> = line.text.split(" :: ").map(Instruction::parse).collect();
            line.parts = parts.map_err(|problem| format!("at `{}`: {problem}", line.text))?;
        }
        Ok(line)
    }

    /// An instruction's line is a tab, its text, and then `// address: words`.
    fn disassemble(&mut self, address: u64) -> std::result::Result<(), Box<dyn Error>> {
        let mut loaded = LOADED.lock().unwrap();
        let index = loaded.iter().position(|(start, end, _)| (*start..*end).contains(&address));
        let (base, _, bytes) = loaded.swap_remove(index.ok_or("there is none")?);
        drop(loaded);

        let mut command =
            Command::new(std::env::var("AMD_EMULATOR_OBJDUMP").unwrap_or("llvm-objdump-22".into()));
        command.args(["--disassemble", "-"]).env_remove("LD_PRELOAD").env_remove("LD_LIBRARY_PATH");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        child.stdin.take().ok_or("no pipe")?.write_all(&bytes)?;
        let mut function = Rc::<str>::from("");
        for line in String::from_utf8(child.wait_with_output()?.stdout)?.lines() {
            if let Some((_, name)) = line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
                function = name.into();
            }
            let Some((text, comment)) = line.split_once("// ") else { continue };
            let (offset, words) = comment.split_once(": ").ok_or("a line has no address")?;
            let bytes = 4 * words
                .split(' ')
                .take_while(|word| word.len() == 8 && !word.starts_with('<'))
                .count() as u64;
            let line = Line {
                text: text.trim().to_owned(),
                function: function.clone(),
                bytes,
                parts: Vec::new(),
            };
            self.lines.insert(base + u64::from_str_radix(offset, 16)?, line);
        }
        Ok(())
    }
}
