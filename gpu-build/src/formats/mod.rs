//! Readers of the file formats that compilers write. Each takes bytes, gives plain data or the
//! reason why it cannot, and never panics.

pub(crate) mod compact;
pub(crate) mod cubin;
pub(crate) mod depfile;
pub(crate) mod dwarf;
pub(crate) mod fatbin;
#[cfg(llvm_linked)]
pub(crate) mod hsaco;
pub(crate) mod ir_metadata;
pub(crate) mod mlir;
pub(crate) mod preprocessed;
pub(crate) mod ptx;
pub(crate) mod ptx_join;
mod ptx_lexer;
pub(crate) mod symbol;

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
