//! Reads a cubin's target, and each kernel's parameters and resources.
//!
//! A cubin is ELF. Its `.nv.info` sections hold records of a format byte, an attribute byte, and
//! 16 bits that are the value itself or, in format 4, the length of the value that follows.

use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use elf::endian::LittleEndian;
use elf::section::SectionHeader;
use elf::symbol::Symbol;
use elf::{ElfBytes, ParseError};
use model::interface::{Bounds, Usage};
use model::target::{Arch, Capability, Scope};

use crate::integer;

/// The attribute bytes of the records that are read here.
mod attribute {
    pub const MAX_THREADS: u8 = 0x05;
    pub const REQUIRED_BLOCK: u8 = 0x10;
    pub const MIN_STACK: u8 = 0x12;
    pub const PARAMETER: u8 = 0x17;
    pub const REGISTERS: u8 = 0x2f;
    pub const REQUIRED_CLUSTER: u8 = 0x3d;
    /// This replaces `PARAMETER` once the parameters take more than 4 KB.
    pub const LARGE_PARAMETER: u8 = 0x45;
    /// This record has no value.
    pub const BLOCKS_ARE_CLUSTERS: u8 = 0x5b;
    /// This record is in the section `.nv.compat`.
    pub const IS_EXACT: u8 = 0x09;
}

const RECORD_HEAD_BYTES: usize = 4;
/// The format of a record whose value follows its head.
const FORMAT_WITH_LENGTH: u8 = 4;
/// The offset of the machine's number in the ELF header.
const E_MACHINE: usize = 18;
/// The bit of a symbol's `st_other` that marks a kernel.
const IS_KERNEL: u8 = 0x10;

/// This ABI version moved the target within the header's flags. It came with CUDA 12.8 for
/// Blackwell, and with 13.0 for every target.
const NEW_ABI: u8 = 8;
const OLD_FLAG_EXACT: u32 = 0x800;
const NEW_FLAG_EXACT: u32 = 0x8;

/// From Hopper on, a kernel's shared memory starts with a kilobyte that the driver keeps.
const HOPPER: u32 = 90;
const RESERVED_SHARED_BYTES: u32 = 1024;
/// The stack size of a recursive kernel, whose depth is not known.
const UNKNOWN_STACK: u32 = u32::MAX;

#[derive(Debug)]
pub struct Cubin {
    /// A family target reads as the plain one, which runs on the same GPUs.
    pub target: Arch,
    pub kernels: Vec<Kernel>,
}

#[derive(Debug)]
pub struct Kernel {
    pub symbol: String,
    /// Its place in the table of symbols, by which nvdisasm knows it.
    pub symbol_index: usize,
    pub code_bytes: u32,
    pub parameter_sizes: Vec<u64>,
    pub usage: Usage,
    pub bounds: Bounds,
}

pub fn parse(bytes: &[u8]) -> Result<Cubin, String> {
    match read(bytes) {
        Ok(Some(cubin)) => Ok(cubin),
        Ok(None) => Err("it is ELF, but not a cubin".into()),
        Err(error) => Err(format!("it is not a whole cubin ({error})")),
    }
}

/// Where the content of a section is in the file.
pub fn section_range(bytes: &[u8], name: &str) -> Option<Range<usize>> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes).ok()?;
    let header = file.section_header_by_name(name).ok()??;
    let start = header.sh_offset as usize;
    let end = header.sh_offset.checked_add(header.sh_size)? as usize;
    bytes.get(start..end)?;
    Some(start..end)
}

/// Whether it has code that is not inside a kernel's section, or cannot be read.
pub fn has_functions(bytes: &[u8]) -> bool {
    let (Ok(Some(file)), Ok(cubin)) = (File::open(bytes), parse(bytes)) else { return true };
    file.sections.keys().filter(|name| name.starts_with(".text.")).count() != cubin.kernels.len()
}

/// Reads the length of the cubin that the bytes start with, if they start with one.
pub fn length(bytes: &[u8]) -> Option<usize> {
    if integer::<2>(bytes, E_MACHINE)? != u64::from(elf::abi::EM_CUDA) {
        return None;
    }
    crate::elf_length(bytes)
}

/// Returns `None` for ELF that is not a cubin.
fn read(bytes: &[u8]) -> Result<Option<Cubin>, ParseError> {
    let Some(file) = File::open(bytes)? else { return Ok(None) };
    let target = file.target()?;
    let info = file.section(".nv.info")?;
    let Some((symbols, strings)) = file.elf.symbol_table()? else { return Ok(None) };
    let needs = needs_by_symbol(info, symbols.len());
    let mut kernels = Vec::new();
    for (index, (symbol, needs)) in symbols.iter().zip(needs).enumerate() {
        if is_defined_kernel(&symbol) {
            let name = strings.get(symbol.st_name as usize)?;
            kernels.push(file.kernel(name, index, needs, target)?);
        }
    }
    Ok(Some(Cubin { target, kernels }))
}

fn is_defined_kernel(symbol: &Symbol) -> bool {
    symbol.st_symtype() == elf::abi::STT_FUNC
        && symbol.st_other & IS_KERNEL != 0
        && !symbol.is_undefined()
}

/// A cubin with its sections indexed by name, since each kernel has several of its own.
struct File<'a> {
    elf: ElfBytes<'a, LittleEndian>,
    sections: HashMap<&'a str, SectionHeader>,
}

impl<'a> File<'a> {
    fn open(bytes: &'a [u8]) -> Result<Option<Self>, ParseError> {
        let elf = ElfBytes::<LittleEndian>::minimal_parse(bytes)?;
        let (Some(headers), Some(names)) = elf.section_headers_with_strtab()? else {
            return Ok(None);
        };
        if elf.ehdr.e_machine != elf::abi::EM_CUDA {
            return Ok(None);
        }
        let mut sections = HashMap::new();
        for header in headers.iter() {
            sections.insert(names.get(header.sh_name as usize)?, header);
        }
        Ok(Some(Self { elf, sections }))
    }

    /// A missing section reads as an empty one.
    fn section(&self, name: &str) -> Result<&'a [u8], ParseError> {
        let Some(header) = self.sections.get(name) else { return Ok(&[]) };
        Ok(self.elf.section_data(header)?.0)
    }

    fn target(&self) -> Result<Arch, ParseError> {
        let flags = self.elf.ehdr.e_flags;
        let (number, is_exact) = if self.elf.ehdr.abiversion < NEW_ABI {
            (flags & 0xff, flags & OLD_FLAG_EXACT != 0)
        } else {
            let has_exact_record = records(self.section(".nv.compat")?)
                .any(|record| matches!(record, (attribute::IS_EXACT, [1, ..])));
            (flags >> 8 & 0xff, flags & NEW_FLAG_EXACT != 0 || has_exact_record)
        };
        let scope = if is_exact { Scope::Exact } else { Scope::Plain };
        Ok(Arch { capability: Capability(number), scope })
    }

    fn kernel(
        &self,
        symbol: &str,
        symbol_index: usize,
        needs: Needs,
        target: Arch,
    ) -> Result<Kernel, ParseError> {
        let info = self.section(&format!(".nv.info.{symbol}"))?;
        let (parameter_offsets, parameter_sizes) = parameters(info);
        let usage = Usage {
            registers: needs.registers,
            shared_bytes: self.shared_bytes(symbol, target),
            local_bytes: if needs.stack_bytes == UNKNOWN_STACK { 0 } else { needs.stack_bytes },
            parameter_offsets,
        };
        let code = self.sections.get(format!(".text.{symbol}").as_str());
        let code_bytes = code.map_or(0, |header| header.sh_size as u32);
        let (symbol, bounds) = (symbol.to_owned(), bounds(info));
        Ok(Kernel { symbol, symbol_index, code_bytes, parameter_sizes, usage, bounds })
    }

    fn shared_bytes(&self, symbol: &str, target: Arch) -> u32 {
        let name = format!(".nv.shared.{symbol}");
        let Some(header) = self.sections.get(name.as_str()) else { return 0 };
        let reserved = if target.capability.0 >= HOPPER { RESERVED_SHARED_BYTES } else { 0 };
        (header.sh_size as u32).saturating_sub(reserved)
    }
}

/// Reads the attribute and the value of each record in a section, up to the first that is cut
/// short.
fn records(mut section: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let head = section.split_off(..RECORD_HEAD_BYTES)?;
        let value = match head[0] {
            FORMAT_WITH_LENGTH => section.split_off(..integer::<2>(head, 2)? as usize)?,
            _ => &head[2..],
        };
        Some((head[1], value))
    })
}

/// The first three 32-bit words of a record's value.
fn three_words(value: &[u8]) -> Option<[u32; 3]> {
    Some([word(value, 0)?, word(value, 1)?, word(value, 2)?])
}

fn word(value: &[u8], index: usize) -> Option<u32> {
    Some(integer::<4>(value, 4 * index)? as u32)
}

/// What each thread of a function needs.
#[derive(Clone, Copy, Default)]
struct Needs {
    registers: u32,
    stack_bytes: u32,
}

/// Reads the file's own `.nv.info`, where a record holds the index of a symbol and then a number.
fn needs_by_symbol(info: &[u8], symbol_count: usize) -> Vec<Needs> {
    let mut all = vec![Needs::default(); symbol_count];
    for (attribute, value) in records(info) {
        let (Some(index), Some(number)) = (word(value, 0), word(value, 1)) else { continue };
        let Some(needs) = all.get_mut(index as usize) else { continue };
        match attribute {
            attribute::REGISTERS => needs.registers = number,
            attribute::MIN_STACK => needs.stack_bytes = number,
            _ => {}
        }
    }
    all
}

/// Reads the parameters' offsets and sizes from a kernel's own section, in the order of
/// declaration.
fn parameters(info: &[u8]) -> (Vec<u32>, Vec<u64>) {
    // A heap sorts with far less code to compile than `slice::sort` does.
    let mut parameters = BinaryHeap::new();
    for (attribute, value) in records(info) {
        let Some([_, place, size_and_flags]) = three_words(value) else { continue };
        let size = match attribute {
            attribute::PARAMETER => size_and_flags >> 18,
            attribute::LARGE_PARAMETER => size_and_flags & 0xffff,
            _ => continue,
        };
        let (position, offset) = (place & 0xffff, place >> 16);
        parameters.push((position, offset, u64::from(size)));
    }
    parameters.into_sorted_vec().into_iter().map(|(_, offset, size)| (offset, size)).unzip()
}

/// The bounds that a kernel's own section declares.
fn bounds(info: &[u8]) -> Bounds {
    let mut bounds = Bounds::default();
    for (attribute, value) in records(info) {
        bounds.grid_counts_clusters |= attribute == attribute::BLOCKS_ARE_CLUSTERS;
        let Some([x, y, z]) = three_words(value) else { continue };
        let sizes @ [x, y, z] = [x.max(1), y.max(1), z.max(1)];
        match attribute {
            attribute::MAX_THREADS => {
                bounds.max_threads = Some(x.saturating_mul(y).saturating_mul(z))
            }
            attribute::REQUIRED_BLOCK => bounds.block = Some(sizes),
            attribute::REQUIRED_CLUSTER => bounds.cluster = Some(sizes),
            _ => {}
        }
    }
    bounds
}
