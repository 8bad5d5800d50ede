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
