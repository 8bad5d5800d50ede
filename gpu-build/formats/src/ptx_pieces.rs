//! Cuts PTX into pieces that can be assembled apart.

use model::digest::Digest;

use crate::ptx_items::{Items, Kind};

/// At most `count` pieces. A kernel's piece comes from its name, so an edit leaves the others as they were.
///
/// `None` if kernels share anything but dynamic shared memory, or if a linker would drop one as unused.
pub fn cut(ptx: &[u8], count: usize) -> Option<Vec<Vec<u8>>> {
    let items = Items::read(ptx)?;
    let mut head = items.header.to_owned();
    let mut pieces = vec![String::new(); count];
    for item in &items.all {
        match item.kind {
            Kind::DynamicShared => head += &format!("\n{}", item.text),
            Kind::Kernel if item.has_body() && item.text.starts_with(".visible ") => {
                let piece = &mut pieces[Digest::of(item.name.as_bytes()).0 as usize % count];
                *piece += "\n";
                *piece += &item.without_position();
            }
            _ => return None,
        }
    }
    pieces.retain(|piece| !piece.is_empty());
    Some(pieces.into_iter().map(|piece| format!("{head}{piece}\n").into_bytes()).collect())
}
