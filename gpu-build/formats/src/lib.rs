//! Readers of the file formats that compilers write. Each takes bytes, gives plain data or the
//! reason why it cannot, and never panics.
#![allow(missing_docs, reason = "it has no users outside gpu-build")]

pub mod appended;
#[cfg(feature = "llvm")]
pub mod archive;
pub mod braces;
mod codeview;
mod coff;
pub mod command_line;
pub mod contract;
pub mod cpp;
pub mod cubin;
pub mod dep_info;
pub mod dry_run;
pub mod dwarf;
pub mod fatbin;
pub mod host_object;
#[cfg(feature = "llvm")]
pub mod hsaco;
pub mod instance;
#[cfg(feature = "llvm")]
pub mod ir_metadata;
#[cfg(feature = "llvm")]
pub mod ir_producer;
pub mod mangle;
#[cfg(feature = "llvm")]
pub mod mlir;
pub mod preprocessor;
pub mod ptx;
#[cfg(feature = "llvm")]
pub mod rust_layout;
#[cfg(feature = "llvm")]
pub mod rust_names;
pub mod scalar;
pub mod search;
pub mod symbol;

const ELF_64_MAGIC: &[u8] = b"\x7fELF\x02";
const ELF_HEADER_BYTES: usize = 64;

/// Decodes a source file so that its lines are those that a compiler counts: each ends in a line
/// feed, however the file was saved.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

pub fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// `str::replace`, for a compiler's output that need not be UTF-8.
pub fn replace(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(bytes.len());
    let mut done = 0;
    for at in search::positions(bytes, from) {
        replaced.extend_from_slice(&bytes[done..at]);
        replaced.extend_from_slice(to.as_bytes());
        done = at + from.len();
    }
    replaced.extend_from_slice(&bytes[done..]);
    replaced
}

/// Whether what a tool wrote ends before its own structure does.
pub fn is_cut_short(bytes: &[u8]) -> bool {
    match fatbin::length(bytes).or_else(|| elf_length(bytes)) {
        Some(length) => length > bytes.len(),
        None if bytes.starts_with(b"//") => !ptx::is_whole(bytes),
        // Output of an unknown kind is suspect only if it may have been cut inside its header.
        None => bytes.len() < ELF_HEADER_BYTES,
    }
}

/// The length of the 64-bit ELF file that the bytes start with. Compilers put its two tables of
/// headers last, so the file ends where the later one does.
fn elf_length(bytes: &[u8]) -> Option<usize> {
    // These are the offsets of the ELF header's fields, under their standard names.
    const E_PHOFF: usize = 32;
    const E_SHOFF: usize = 40;
    const E_PHENTSIZE: usize = 54;
    const E_PHNUM: usize = 56;
    const E_SHENTSIZE: usize = 58;
    const E_SHNUM: usize = 60;

    if !bytes.starts_with(ELF_64_MAGIC) {
        return None;
    }
    let program_table_size = integer::<2>(bytes, E_PHENTSIZE)? * integer::<2>(bytes, E_PHNUM)?;
    let section_table_size = integer::<2>(bytes, E_SHENTSIZE)? * integer::<2>(bytes, E_SHNUM)?;
    let program_table_end = integer::<8>(bytes, E_PHOFF)?.checked_add(program_table_size)?;
    let section_table_end = integer::<8>(bytes, E_SHOFF)?.checked_add(section_table_size)?;
    program_table_end.max(section_table_end).try_into().ok()
}

/// The little-endian integer of `N` bytes at an offset.
fn integer<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let field = bytes.get(offset..)?.get(..N)?;
    let mut padded = [0; 8];
    padded[..N].copy_from_slice(field);
    Some(u64::from_le_bytes(padded))
}

/// Decodes a file name that a compiler quoted. It has C's escapes, with three octal digits for
/// each byte past ASCII.
fn unescape(mut text: &[u8]) -> String {
    let mut bytes = Vec::new();
    loop {
        text = match text {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                bytes.push((a & 3) << 6 | (b & 7) << 3 | c & 7);
                rest
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
    }
}
