//! Readers of the file formats that compilers write. Each takes bytes, gives plain data or the
//! reason why it cannot, and never panics.

pub(crate) mod command_line;
pub(crate) mod compact;
pub(crate) mod cubin;
pub(crate) mod declarations;
pub(crate) mod dry_run;
pub(crate) mod dwarf;
pub(crate) mod fatbin;
#[cfg(with_llvm)]
pub(crate) mod hsaco;
pub(crate) mod ir_metadata;
#[cfg(with_llvm)]
pub(crate) mod ir_producer;
pub(crate) mod mlir;
pub(crate) mod preprocessed;
pub(crate) mod preprocessor;
pub(crate) mod ptx;
pub(crate) mod ptx_join;
mod ptx_lexer;
pub(crate) mod ptx_prune;
pub(crate) mod symbol;

/// As a compiler counts its lines: each ends in a line feed, however it was saved.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

/// `str::replace`, for a compiler's output that need not be UTF-8.
pub(crate) fn replace(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    // This check is compiled into the standard library, and so is fast in an unoptimised script.
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.replace(from, to).into_bytes();
    }
    let mut replaced = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        replaced.extend_from_slice(chunk.valid().replace(from, to).as_bytes());
        replaced.extend_from_slice(chunk.invalid());
    }
    replaced
}

/// Whether what a tool wrote ends before its own structure does.
pub(crate) fn is_cut_short(bytes: &[u8]) -> bool {
    match fatbin::length(bytes).or_else(|| elf_length(bytes)) {
        Some(length) => length > bytes.len(),
        None if bytes.starts_with(b"//") => !ptx::is_whole(bytes),
        // Too short for a header.
        None => bytes.len() < 64,
    }
}

/// Of the 64-bit ELF file at the start, whose two tables of headers come last.
fn elf_length(bytes: &[u8]) -> Option<usize> {
    bytes.strip_prefix(b"\x7fELF\x02")?;
    let end = |offset, entry_size, count| {
        integer::<8>(bytes, offset)?
            .checked_add(integer::<2>(bytes, entry_size)? * integer::<2>(bytes, count)?)
    };
    end(32, 54, 56)?.max(end(40, 58, 60)?).try_into().ok()
}

/// The little-endian integer of `N` bytes at an offset.
fn integer<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let field: &[u8; N] = bytes.get(offset..)?.first_chunk()?;
    Some(field.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

/// File names have C's escapes, with octal for each byte past ASCII.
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
