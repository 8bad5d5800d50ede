//! Reads the cubins and PTX out of a fatbin.
//!
//! A 16-byte header (magic, version, header size, body size) is followed by entries, each with a
//! header of its own and a payload that may be compressed.

use std::io::Read;

use model::target::{Arch, Capability, Scope};

use crate::integer;

const MAGIC: u64 = 0xba55_ed50;

/// The offsets of the fields in the fatbin's header.
mod file_field {
    pub const MAGIC: usize = 0;
    pub const HEADER_SIZE: usize = 6;
    pub const BODY_SIZE: usize = 8;
}

/// The offsets of the fields in an entry's header.
mod entry_field {
    pub const KIND: usize = 0;
    pub const HEADER_SIZE: usize = 4;
    pub const PAYLOAD_SIZE: usize = 8;
    pub const PACKED_SIZE: usize = 16;
    pub const CAPABILITY: usize = 28;
    pub const NAME_OFFSET: usize = 32;
    pub const NAME_LENGTH: usize = 36;
    pub const FLAGS: usize = 40;
    pub const UNPACKED_SIZE: usize = 56;
}

const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_EXACT: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// The limit for all of a fatbin's objects together. It is far above any real fatbin, and keeps a
/// damaged one from exhausting memory.
const MAX_UNPACKED_BYTES: u64 = 1 << 31;
/// LZ4 data cannot expand by more than this factor, so no buffer is made for a larger claim.
const MAX_LZ4_RATIO: u64 = 255;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Ptx,
    Cubin,
}

#[derive(Debug)]
pub struct Entry {
    pub kind: Kind,
    pub target: Arch,
    /// The identifier that its maker gave it. gpu-build gives the module's name.
    pub name: String,
    pub bytes: Vec<u8>,
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Entry>, String> {
    const DAMAGED: &str =
        "the fatbin is cut short or damaged, or unpacks to more than 2 GiB. Make it again";
    if !has_magic(bytes) {
        return Err("it is not a fatbin: it lacks the magic number".into());
    }
    entries(bytes).ok_or(DAMAGED.into())
}

/// Reads the length of the fatbin that the bytes start with, if they start with one.
pub fn length(bytes: &[u8]) -> Option<usize> {
    if !has_magic(bytes) {
        return None;
    }
    let header_size = integer::<2>(bytes, file_field::HEADER_SIZE)?;
    let body_size = integer::<8>(bytes, file_field::BODY_SIZE)?;
    body_size.checked_add(header_size)?.try_into().ok()
}

fn has_magic(bytes: &[u8]) -> bool {
    integer::<4>(bytes, file_field::MAGIC) == Some(MAGIC)
}

fn entries(bytes: &[u8]) -> Option<Vec<Entry>> {
    let header_size = integer::<2>(bytes, file_field::HEADER_SIZE)? as usize;
    let mut body = bytes.get(header_size..length(bytes)?)?;
    let mut entries = Vec::new();
    let mut room = MAX_UNPACKED_BYTES;
    while !body.is_empty() {
        let header_size = integer::<4>(body, entry_field::HEADER_SIZE)? as usize;
        let (header, rest) = body.split_at_checked(header_size)?;
        let payload_size = integer::<8>(header, entry_field::PAYLOAD_SIZE)?.try_into().ok()?;
        let unpacked_size = integer::<8>(header, entry_field::UNPACKED_SIZE)?;
        let flags = integer::<8>(header, entry_field::FLAGS)?;
        let (payload, rest) = rest.split_at_checked(payload_size)?;
        body = rest;

        let kind = match integer::<2>(header, entry_field::KIND)? {
            KIND_PTX => Kind::Ptx,
            KIND_CUBIN => Kind::Cubin,
            // Other kinds are input for a link step, which the driver does not load.
            _ => continue,
        };
        let compression = flags & (FLAG_LZ4 | FLAG_ZSTD);
        let bytes = if compression == 0 {
            payload.to_vec()
        } else {
            room = room.checked_sub(unpacked_size)?;
            // Padding follows the compressed data.
            let packed = payload.get(..integer::<4>(header, entry_field::PACKED_SIZE)? as usize)?;
            unpack(packed, compression, unpacked_size)?
        };
        let capability = Capability(integer::<4>(header, entry_field::CAPABILITY)? as u32);
        let target = Arch { capability, scope: scope(flags) };
        entries.push(Entry { kind, target, name: name(header).unwrap_or_default(), bytes });
    }
    Some(entries)
}

fn name(header: &[u8]) -> Option<String> {
    let offset = integer::<4>(header, entry_field::NAME_OFFSET)? as usize;
    let length = integer::<4>(header, entry_field::NAME_LENGTH)? as usize;
    Some(String::from_utf8_lossy(header.get(offset..)?.get(..length)?).into_owned())
}

fn scope(flags: u64) -> Scope {
    if flags & FLAG_EXACT != 0 {
        Scope::Exact
    } else if flags & FLAG_FAMILY != 0 {
        Scope::Family
    } else {
        Scope::Plain
    }
}

/// Returns `None` unless the data unpacks to exactly `size` bytes.
fn unpack(packed: &[u8], compression: u64, size: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    if compression == FLAG_LZ4 && size <= MAX_LZ4_RATIO * packed.len() as u64 {
        bytes.resize(size as usize, 0);
        let written = lz4_flex::block::decompress_into(packed, &mut bytes).ok()?;
        bytes.truncate(written);
    } else {
        let decoder = ruzstd::decoding::StreamingDecoder::new(packed).ok()?;
        decoder.take(size).read_to_end(&mut bytes).ok()?;
    }
    (bytes.len() as u64 == size).then_some(bytes)
}
