//! Common kernels in their fast forms, with no `unsafe`. Each takes buffers of any size and alignment.
#![forbid(unsafe_code)]

pub mod anywhere;
pub mod flat;
pub mod rows;
pub mod tiles;

use gpu_device::bf16;

/// A type of number that is stored as it is, and computed with as `f32`.
pub trait Real: Copy + Default {
    fn to_f32(self) -> f32;
    fn from_f32(value: f32) -> Self;
}

impl Real for f32 {
    fn to_f32(self) -> f32 {
        self
    }

    fn from_f32(value: f32) -> Self {
        value
    }
}

impl Real for bf16 {
    fn to_f32(self) -> f32 {
        self.to_f32()
    }

    fn from_f32(value: f32) -> Self {
        Self::from_f32(value)
    }
}

/// The `N` values from index `first` on, with `padding` for those past the end.
fn load<T: Real, const N: usize>(x: &[T], first: usize, padding: f32) -> [f32; N] {
    gpu_device::vector::load_or(x, first, T::from_f32(padding)).map(T::to_f32)
}
