//! Generic kernels.

use std::ops::{Add, Neg};

use gpu_device::{Disjoint, Shared, kernel, publish, thread};

/// Rotates each block's share by one, adds `by`, and negates if asked.
#[kernel(block = TILE)]
pub fn shift<T, const TILE: usize, const NEGATE: bool>(
    x: &[T],
    mut y: Disjoint<T>,
    by: T,
    mut tile: Shared<T, TILE>,
) where
    T: Copy + Default + Send + Add<Output = T> + Neg<Output = T>,
{
    publish(tile.write(x[thread::index()]));
    let value = tile.get((thread::index_in_block() + 1) % TILE) + by;
    if let Some((_, y)) = y.mine() {
        *y = if NEGATE { -value } else { value };
    }
}

pub trait Operation {
    fn apply(x: i32) -> i32;
}

/// It is not `Copy`, and only chooses an instance.
pub struct Square;

impl Operation for Square {
    fn apply(x: i32) -> i32 {
        x * x
    }
}

pub(crate) mod hidden {
    pub enum Negate {}

    impl super::Operation for Negate {
        fn apply(x: i32) -> i32 {
            -x
        }
    }
}

#[kernel]
pub fn map<O: Operation, const OFFSET: i32>(mut values: Disjoint<i32>) {
    values.all_mine().for_each(|(_, x)| *x = O::apply(*x) + OFFSET);
}

macro_rules! fills {
    ($($name:ident: $ty:ty),*) => {$(
        #[kernel]
        pub fn $name(value: $ty, mut out: Disjoint<$ty>) {
            out.all_mine().for_each(|(_, out)| *out = value);
        }
    )*};
}

fills!(fill_u8: u8, fill_f64: f64);
