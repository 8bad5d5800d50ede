//! Reads a cubin's target, and each kernel's parameters and resources.
//!
//! A cubin is ELF. Its `.nv.info` sections hold records of a format byte, an attribute byte, and
//! 16 bits that are the value itself or, in format 4, the length of the value that follows.

use std::collections::HashMap;

use elf::ElfBytes;
use elf::endian::LittleEndian;

use super::integer;
use crate::interface::{Bounds, Usage};
use crate::target::{Arch, Capability, Scope};

const MAX_THREADS: u8 = 0x05;
const REQUIRED_BLOCK: u8 = 0x10;
const MIN_STACK: u8 = 0x12;
const PARAMETER: u8 = 0x17;
const REGISTERS: u8 = 0x2f;
const REQUIRED_CLUSTER: u8 = 0x3d;
/// Used once the parameters take more than 4 KB.
const LARGE_PARAMETER: u8 = 0x45;
/// It has no value.
const BLOCKS_ARE_CLUSTERS: u8 = 0x5b;
/// In `.nv.compat`.
const IS_EXACT: u8 = 0x09;
/// In a symbol's `st_other`.
const IS_KERNEL: u8 = 0x10;

#[derive(Debug)]
pub(crate) struct Cubin {
    /// A family target reads as the plain one, which runs on the same GPUs.
    pub target: Arch,
    pub kernels: Vec<Kernel>,
}

#[derive(Debug)]
pub(crate) struct Kernel {
    pub symbol: String,
    pub parameter_sizes: Vec<u64>,
    pub usage: Usage,
    pub bounds: Bounds,
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (head, rest) = bytes.split_at_checked(4)?;
        let length = if head[0] == 4 { integer::<2>(head, 2)? as usize } else { 0 };
        let (value, rest) = rest.split_at_checked(length)?;
        bytes = rest;
        Some((head[1], if head[0] == 4 { value } else { &head[2..] }))
    })
}

pub(crate) fn section_range(bytes: &[u8], name: &str) -> Option<std::ops::Range<usize>> {
    let header = ElfBytes::<LittleEndian>::minimal_parse(bytes)
        .ok()?
        .section_header_by_name(name)
        .ok()??;
    let range = header.sh_offset as usize..header.sh_offset.checked_add(header.sh_size)? as usize;
    bytes.get(range.clone()).map(|_| range)
}

/// How long the cubin at the start says it is, if one is there.
#[cfg(feature = "cli")]
pub(crate) fn length(bytes: &[u8]) -> Option<usize> {
    super::elf_length(bytes).filter(|_| integer::<2>(bytes, 18) == Some(elf::abi::EM_CUDA.into()))
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Cubin, String> {
    read(bytes)
        .map_err(|error| format!("it is not a whole cubin ({error})"))?
        .ok_or("it is ELF, but not a cubin".into())
}

fn read(bytes: &[u8]) -> Result<Option<Cubin>, elf::ParseError> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(bytes)?;
    let ((Some(headers), Some(names)), elf::abi::EM_CUDA) =
        (file.section_headers_with_strtab()?, file.ehdr.e_machine)
    else {
        return Ok(None);
    };
    let sections = headers.iter().map(|header| Ok((names.get(header.sh_name as usize)?, header)));
    let sections = sections.collect::<Result<HashMap<_, _>, elf::ParseError>>()?;
    let data = |name: &str| {
        sections
            .get(name)
            .map_or(Ok(&[][..]), |header| Ok::<_, elf::ParseError>(file.section_data(header)?.0))
    };

    // ABI version 8 came with CUDA 12.8 for Blackwell, and with 13.0 for all.
    let flags = file.ehdr.e_flags;
    let (number, is_exact) = if file.ehdr.abiversion < 8 {
        (flags & 0xff, flags & 0x800 != 0)
    } else {
        let declared = records(data(".nv.compat")?)
            .any(|(attribute, value)| attribute == IS_EXACT && value.first() == Some(&1));
        (flags >> 8 & 0xff, declared || flags & 0x8 != 0)
    };
    let target = Arch {
        capability: Capability(number),
        scope: if is_exact { Scope::Exact } else { Scope::Plain },
    };

    let by_symbol: HashMap<_, _> = records(data(".nv.info")?)
        .filter_map(|(attribute, value)| {
            Some(((attribute, integer::<4>(value, 0)? as usize), integer::<4>(value, 4)? as u32))
        })
        .collect();
    let mut kernels = Vec::new();
    let Some((symbols, strings)) = file.symbol_table()? else { return Ok(None) };
    for (index, symbol) in symbols.iter().enumerate() {
        if symbol.st_symtype() != elf::abi::STT_FUNC
            || symbol.st_other & IS_KERNEL == 0
            || symbol.is_undefined()
        {
            continue;
        }
        let symbol = strings.get(symbol.st_name as usize)?.to_owned();
        let (mut parameters, bounds) = kernel_records(data(&format!(".nv.info.{symbol}"))?);
        parameters.sort();
        // From Hopper on, the section starts with the kilobyte that the driver keeps for itself.
        let shared = sections
            .get(format!(".nv.shared.{symbol}").as_str())
            .map_or(0, |header| header.sh_size as u32);
        let usage = Usage {
            registers: by_symbol.get(&(REGISTERS, index)).copied().unwrap_or(0),
            shared_bytes: shared.saturating_sub(if number >= 90 { 1024 } else { 0 }),
            // All ones means recursion, whose depth is not known.
            local_bytes: by_symbol
                .get(&(MIN_STACK, index))
                .copied()
                .filter(|bytes| *bytes != u32::MAX)
                .unwrap_or(0),
            parameter_offsets: parameters.iter().map(|(_, offset, _)| *offset as u32).collect(),
        };
        let parameter_sizes = parameters.iter().map(|(_, _, size)| *size).collect();
        kernels.push(Kernel { symbol, parameter_sizes, usage, bounds });
    }
    Ok(Some(Cubin { target, kernels }))
}

/// Each parameter's position in the list, offset and size, and the declared bounds.
fn kernel_records(section: &[u8]) -> (Vec<(u64, u64, u64)>, Bounds) {
    let mut parameters = Vec::new();
    let mut bounds = Bounds::default();
    for (attribute, value) in records(section) {
        bounds.grid_counts_clusters |= attribute == BLOCKS_ARE_CLUSTERS;
        let [Some(x), Some(y), Some(z)] = [0, 4, 8].map(|offset| integer::<4>(value, offset))
        else {
            continue;
        };
        let sizes = Some([x, y, z].map(|size| (size as u32).max(1)));
        match attribute {
            PARAMETER => parameters.push((y & 0xffff, y >> 16, z >> 18)),
            LARGE_PARAMETER => parameters.push((y & 0xffff, y >> 16, z & 0xffff)),
            MAX_THREADS => {
                bounds.max_threads =
                    sizes.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul))
            }
            REQUIRED_BLOCK => bounds.block = sizes,
            REQUIRED_CLUSTER => bounds.cluster = sizes,
            _ => {}
        }
    }
    (parameters, bounds)
}
