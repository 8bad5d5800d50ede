//! Kernels that use rings and tensor cores, with what they should give. The CPU's tests and the GPU's share both.
#![forbid(unsafe_code)]

pub mod copies;
pub mod misuse;
pub mod products;

/// A matrix for a test. Its padding holds a value that would spoil any result.
pub struct Padded<T> {
    pub values: Vec<T>,
    pub columns: usize,
    pub pitch: usize,
}

impl<T: Copy> Padded<T> {
    /// Its buffer ends with its last element, so that a sanitizer sees a read past that.
    pub fn new(
        (rows, columns): (usize, usize),
        padding: T,
        value_at: impl Fn(usize, usize) -> T,
    ) -> Self {
        let pitch = (columns + 1).next_multiple_of(16 / size_of::<T>());
        let len = if rows == 0 { 0 } else { (rows - 1) * pitch + columns };
        let element = |index| {
            if index % pitch < columns { value_at(index / pitch, index % pitch) } else { padding }
        };
        Self { values: (0..len).map(element).collect(), columns, pitch }
    }
}

/// -1, 0 or 1, so that every sum in these tests is exact in every type.
pub fn small(seed: usize, row: usize, column: usize) -> f32 {
    let mixed = ((seed * 7919 + row) * 104_729 + column) as u32;
    ((mixed.wrapping_mul(0x9e37_79b9) >> 8).wrapping_mul(0x2c1b_3c6d) >> 16) as f32 % 3.0 - 1.0
}
