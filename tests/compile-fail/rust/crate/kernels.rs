use gpu_device::atomic::Atomic;
use gpu_device::{Disjoint, kernel};

#[derive(Clone, Copy)]
pub struct Point(pub f32, pub f32);

#[kernel]
pub fn copy(_x: &[f32], _y: Disjoint<f32>) {}

#[kernel]
pub fn count(_bins: &[Atomic<u32>]) {}

#[kernel]
pub fn place(_at: Point) {}

#[kernel]
pub unsafe fn raw(_out: *mut f32) {}
