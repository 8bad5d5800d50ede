//! Loads, stores and atomics in each active lane: in global, shared and private memory, and through a buffer's descriptor.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::instruction::{Instruction, Place, is_about_timing};
use super::meanings::Kind;
use super::wave::{Wave, lanes_of};
use super::{PRIVATE_APERTURE, Result, SHARED_APERTURE, memory};

const MODIFIERS: &[&str] =
    &["offset", "offset0", "offset1", "offen", "glc", "slc", "dlc", "sc0", "sc1", "nt"];
const ADDRESS: Kind = Kind::Unsigned(64);

/// What an instruction's name says, in the words of either generation.
struct Name<'a> {
    space: &'a str,
    words: Vec<&'a str>,
}

impl Name<'_> {
    fn has(&self, wanted: &[&str]) -> bool {
        self.words.iter().any(|word| wanted.contains(word))
    }

    fn starts(&self, wanted: &[&str]) -> bool {
        wanted.iter().any(|start| self.words[0].starts_with(start))
    }

    /// The kind of an element that is smaller than a register.
    fn small(&self) -> Option<Kind> {
        self.words.iter().find_map(|word| match *word {
            "u8" | "b8" | "ubyte" | "byte" => Some(Kind::Unsigned(8)),
            "i8" | "sbyte" => Some(Kind::Signed(8)),
            "u16" | "b16" | "ushort" | "short" => Some(Kind::Unsigned(16)),
            "i16" | "sshort" => Some(Kind::Signed(16)),
            _ => None,
        })
    }

    /// For an access of two places, how many elements each of its offsets counts.
    fn stride_of_pair(&self) -> Option<u64> {
        let is_pair = self.has(&["2addr"]) || self.starts(&["read2", "write2"]);
        is_pair.then(|| if self.has(&["stride64", "read2st64", "write2st64"]) { 64 } else { 1 })
    }
}

fn registers(place: Place) -> Result<(usize, usize)> {
    let Place::Vector { first, count, .. } = place else {
        return Err("its data is in no vector register".into());
    };
    Ok((first, count))
}

pub fn execute(instruction: &Instruction, wave: &mut Wave, shared: &mut [u8]) -> Result {
    if is_about_timing(&instruction.name) {
        return Ok(());
    }
    instruction.allow(&[MODIFIERS])?;
    let (space, rest) = instruction.name.split_once('_').ok_or("the instruction is not known")?;
    let name = Name { space, words: rest.split('_').collect() };
    let places = Vec::from_iter(instruction.operands.iter().map(|operand| operand.place));
    let (is_load, is_store) = (name.starts(&["load", "read"]), name.starts(&["store", "write"]));
    let returns = is_load
        || name.has(&["rtn", "bpermute"])
        || (!is_store && (instruction.has("glc") || instruction.has("sc0")));
    // A buffer's data comes first even in a store. Elsewhere it follows the address.
    let (result, address, data) = match (space, returns) {
        ("buffer", _) if is_load || is_store => (places[0], places[1], &places[..1]),
        ("global" | "flat" | "scratch" | "ds", true) => (places[0], places[1], &places[2..]),
        ("global" | "flat" | "scratch" | "ds", false) => (Place::Nothing, places[0], &places[1..]),
        _ => return Err("the instruction is not known".into()),
    };
    let addresses = Vec::from_iter(
        lanes_of(wave.exec())
            .map(|lane| (lane, address_of(instruction, &name, address, wave, lane))),
    );
    if name.has(&["bpermute"]) {
        return permute(wave, &addresses, result, data[0]);
    }

    let parts = if name.stride_of_pair().is_some() { 2 } else { 1 };
    let whole = if is_load { registers(result)?.1 / parts } else { registers(data[0])?.1 };
    let bytes = name.small().map_or(4 * whole, |kind| kind.bits() as usize / 8);
    let offsets = ["offset0", "offset1"].map(|offset| {
        instruction.number(offset).unwrap_or(0) as u64
            * name.stride_of_pair().unwrap_or(0)
            * bytes as u64
    });
    for (lane, address) in addresses {
        let mut found = [0; 32];
        for (part, offset) in offsets.iter().enumerate().take(parts) {
            let Some(address) = address else { continue };
            let given = if is_load {
                [0; 16]
            } else {
                bytes_of(wave, data[part], lane, name.has(&["hi"]))?
            };
            let size = if name.has(&["cmpswap"]) { bytes / 2 } else { bytes };
            let memory = resolve(address + offset, size, shared, &mut wave.private[lane])?;
            // SAFETY: the range has been checked. Only the host may use it meanwhile, for atomics that are aligned.
            unsafe {
                match (is_load, is_store) {
                    (true, _) => memory.copy_to(found[part * bytes..].as_mut_ptr(), bytes),
                    (_, true) => memory.copy_from(given.as_ptr(), bytes),
                    _ => found[..8]
                        .copy_from_slice(&update(&name, memory, size, given)?.to_le_bytes()),
                }
            }
        }
        if returns {
            receive(wave, &name, result, lane, found)?;
        }
    }
    Ok(())
}

/// The flat address. `None` is past the end of a buffer, where loads give zero and stores do nothing.
fn address_of(
    instruction: &Instruction,
    name: &Name,
    address: Place,
    wave: &Wave,
    lane: usize,
) -> Option<u64> {
    let last = wave.read(instruction.operands.last()?.place, ADDRESS, lane);
    let own = wave
        .read(address, ADDRESS, lane)
        .wrapping_add_signed(instruction.number("offset").unwrap_or(0));
    let within = |aperture: u32, offset: u64| u64::from(aperture) << 32 | offset & 0xffff_ffff;
    match (name.space, instruction.operands.get(2).map(|operand| operand.place)) {
        ("ds", _) => Some(within(SHARED_APERTURE, own)),
        ("scratch", _) => Some(within(PRIVATE_APERTURE, own.wrapping_add(last))),
        ("global", _) => Some(own.wrapping_add(last)),
        ("buffer", Some(Place::Scalar { first, .. })) => {
            let [low, high, size] = [0, 1, 2].map(|index| u64::from(wave.scalars[first + index]));
            (own < size).then(|| (low | (high & 0xffff) << 32) + own + last)
        }
        _ => Some(own),
    }
}

fn resolve(address: u64, bytes: usize, shared: &mut [u8], private: &mut [u8]) -> Result<*mut u8> {
    let (kind, memory) = match (address >> 32) as u32 {
        SHARED_APERTURE => ("shared", shared),
        PRIVATE_APERTURE => ("private", private),
        _ => return memory::checked(address, bytes),
    };
    let (offset, size) = (address as u32 as usize, memory.len());
    let range = memory.get_mut(offset..offset + bytes);
    range
        .map(<[u8]>::as_mut_ptr)
        .ok_or_else(|| format!("{bytes} bytes at {offset} are past the {size} of {kind} memory"))
}

fn bytes_of(wave: &Wave, place: Place, lane: usize, is_high_half: bool) -> Result<[u8; 16]> {
    let (first, count) = registers(place)?;
    let all = (0..count).rfold(0u128, |higher, index| {
        higher << 32 | u128::from(wave.register(first + index, lane))
    });
    Ok((all >> if is_high_half { 16 } else { 0 }).to_le_bytes())
}

fn receive(wave: &mut Wave, name: &Name, place: Place, lane: usize, found: [u8; 32]) -> Result {
    let (first, count) = registers(place)?;
    for (index, word) in found.as_chunks().0.iter().enumerate().take(count) {
        let word = u32::from_le_bytes(*word);
        let word = name.small().map_or(word, |kind| kind.integer(word.into()) as u32);
        let register = wave.register_mut(first + index, lane);
        *register = match (name.has(&["d16"]), name.has(&["hi"])) {
            (false, _) => word,
            (true, false) => *register & 0xffff_0000 | word & 0xffff,
            (true, true) => *register & 0xffff | word << 16,
        };
    }
    Ok(())
}

/// Each lane reads the register of the lane that its address names, or zero if that one is not active.
fn permute(
    wave: &mut Wave,
    addresses: &[(usize, Option<u64>)],
    result: Place,
    data: Place,
) -> Result {
    // On gfx11, each half of a wide wavefront keeps to itself.
    let span = if crate::is_gfx9() { 64 } else { 32 };
    let values = Vec::from_iter(addresses.iter().map(|&(lane, address)| {
        let from = lane / span * span + (address.unwrap_or(0) / 4) as usize % span;
        (lane, if wave.exec() >> from & 1 == 1 { wave.read(data, ADDRESS, from) } else { 0 })
    }));
    values.into_iter().try_for_each(|(lane, bits)| wave.write(result, lane, bits))
}

/// Applies an atomic operation, and gives the old value.
///
/// # Safety
/// There are so many bytes at the pointer.
unsafe fn update(name: &Name, memory: *mut u8, bytes: usize, given: [u8; 16]) -> Result<u64> {
    let (unsigned, signed) = (Kind::Unsigned(8 * bytes as u32), Kind::Signed(8 * bytes as u32));
    let [operand, expected] = [0, 8 * bytes]
        .map(|shift| unsigned.integer((u128::from_le_bytes(given) >> shift) as u64) as u64);
    let operation = name.words[usize::from(name.words[0] == "atomic")];
    let order =
        if operation.starts_with("sm") || name.has(&["i32", "i64"]) { signed } else { unsigned };
    let change = |old: u64| {
        Some(match operation {
            "add" if name.has(&["f32"]) => {
                (f32::from_bits(old as u32) + f32::from_bits(operand as u32)).to_bits().into()
            }
            _ if name.has(&["f32", "f64"]) => return None,
            "add" => old.wrapping_add(operand),
            "sub" => old.wrapping_sub(operand),
            "and" => old & operand,
            "or" => old | operand,
            "xor" => old ^ operand,
            "min" | "smin" | "umin" => {
                std::cmp::min_by_key(old, operand, |bits| order.integer(*bits))
            }
            "max" | "smax" | "umax" => {
                std::cmp::max_by_key(old, operand, |bits| order.integer(*bits))
            }
            "swap" => operand,
            "cmpswap" if old == expected => operand,
            "cmpswap" => old,
            _ => return None,
        })
    };
    if !memory.addr().is_multiple_of(bytes) {
        return Err("an atomic is not aligned".into());
    }
    // SAFETY: the caller's promise, and it is aligned.
    let old = unsafe {
        match bytes {
            4 => AtomicU32::from_ptr(memory.cast())
                .fetch_update(SeqCst, SeqCst, |old| Some(change(old.into())? as u32))
                .map(u64::from)
                .ok(),
            _ => AtomicU64::from_ptr(memory.cast()).fetch_update(SeqCst, SeqCst, change).ok(),
        }
    };
    old.ok_or_else(|| "the instruction is not known".into())
}
