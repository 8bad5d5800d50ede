// Copies may mix and pad a tile, so any bits must be an element.
include!("../prelude.rs");
use gpu_device::*;

#[kernel]
fn case(_x: Tiled<bool, 8, 128>) {}
