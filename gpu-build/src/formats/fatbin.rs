//! Reads the cubins and PTX out of a fatbin.
//!
//! A 16-byte header (magic, version, header size, body size) is followed by entries, each with a
//! header of its own and a payload that may be compressed.

use std::io::Read;

use super::integer;
use crate::target::{Arch, Capability, Scope};

const MAGIC: u64 = 0xba55_ed50;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const EXACT: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;
/// For all its objects together: far above any real fatbin, and too little to exhaust memory.
const MAX_UNPACKED_BYTES: u64 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Ptx,
    Cubin,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub target: Arch,
    /// The identifier that its maker gave it: here, the module's name.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub name: String,
    pub bytes: Vec<u8>,
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Entry>, String> {
    if integer::<4>(bytes, 0) != Some(MAGIC) {
        return Err("it is not a fatbin: it lacks the magic number".into());
    }
    entries(bytes).ok_or(
        "the fatbin is cut short or damaged, or unpacks to more than 2 GiB. Make it again".into(),
    )
}

/// How long the fatbin at the start says it is, if one is there.
pub(crate) fn length(bytes: &[u8]) -> Option<usize> {
    (integer::<4>(bytes, 0)? == MAGIC).then_some(())?;
    integer::<8>(bytes, 8)?.checked_add(integer::<2>(bytes, 6)?)?.try_into().ok()
}

fn entries(bytes: &[u8]) -> Option<Vec<Entry>> {
    let mut body = bytes
        .get(integer::<2>(bytes, 6)? as usize..)?
        .get(..integer::<8>(bytes, 8)?.try_into().ok()?)?;
    let (mut entries, mut room) = (Vec::new(), MAX_UNPACKED_BYTES);
    while !body.is_empty() {
        let (header, rest) = body.split_at_checked(integer::<4>(body, 4)? as usize)?;
        let (payload, rest) = rest.split_at_checked(integer::<8>(header, 8)?.try_into().ok()?)?;
        let (flags, packed_len, len) =
            (integer::<8>(header, 40)?, integer::<4>(header, 16)?, integer::<8>(header, 56)?);
        body = rest;
        let kind = match integer::<2>(header, 0)? {
            1 => Kind::Ptx,
            2 => Kind::Cubin,
            // Input for a link step, which the driver does not load.
            _ => continue,
        };
        let scope = match flags {
            _ if flags & EXACT != 0 => Scope::Exact,
            _ if flags & FAMILY != 0 => Scope::Family,
            _ => Scope::Plain,
        };
        let target = Arch { capability: Capability(integer::<4>(header, 28)? as u32), scope };
        let bytes = match flags & (LZ4 | ZSTD) {
            0 => payload.to_vec(),
            method => {
                room = room.checked_sub(len)?;
                unpack(method, payload.get(..packed_len as usize)?, len)?
            }
        };
        let (start, length) =
            (integer::<4>(header, 32)? as usize, integer::<4>(header, 36)? as usize);
        let name = header.get(start..).and_then(|rest| rest.get(..length)).unwrap_or_default();
        entries.push(Entry {
            kind,
            target,
            name: String::from_utf8_lossy(name).into_owned(),
            bytes,
        });
    }
    Some(entries)
}

fn unpack(method: u64, packed: &[u8], len: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    // LZ4 cannot expand by more than 255 times.
    if method == LZ4 && len <= 255 * packed.len() as u64 {
        bytes.resize(len as usize, 0);
        let written = lz4_flex::block::decompress_into(packed, &mut bytes).ok()?;
        bytes.truncate(written);
    } else {
        ruzstd::decoding::StreamingDecoder::new(packed)
            .ok()?
            .take(len)
            .read_to_end(&mut bytes)
            .ok()?;
    }
    (bytes.len() as u64 == len).then_some(bytes)
}
