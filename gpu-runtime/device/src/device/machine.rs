//! The GPU's own operations.

use std::fmt::{self, Write};
use std::sync::atomic::Ordering;

pub use super::tensor::*;
use crate::atomic::{Kind, Level, Operation};
use crate::entry::{Description, Entry, Label, Passing};
use crate::owner::Unit;
use crate::thread::Dim;
use crate::warp::Source;

/// gpu-build refuses a number that it does not know. Raise it with any change to these functions.
const PROTOCOL: u32 = 4;

// SAFETY: gpu-build defines these with the same types. Those that are safe take any arguments.
unsafe extern "Rust" {
    safe fn __gpu_register(entry: Entry, protocol: u32);
    safe fn __gpu_describe_kernel(path: &str, docs: &str, file: &str, line: u32, is_safe: bool);
    safe fn __gpu_describe_type(index: u32, name: &str, ty: &str);
    safe fn __gpu_describe_value(index: u32, name: &str, ty: &str, low: u64, high: u64);
    safe fn __gpu_describe_block(x: usize, y: usize, z: usize);
    safe fn __gpu_describe_max_threads(threads: usize);
    #[link_name = "__gpu_describe_min_blocks"]
    pub safe fn describe_min_blocks(blocks: usize);
    #[link_name = "__gpu_describe_local_arrays"]
    pub safe fn describe_local_arrays();
    safe fn __gpu_describe_cover(index: u32, unit: u32, rows: usize, columns: usize);
    safe fn __gpu_describe_parameter(
        index: u32,
        name: &str,
        spelling: &str,
        passing: u32,
        element: &str,
        size: usize,
        align: usize,
    );
    safe fn __gpu_shared_memory(bytes: usize, align: usize) -> *mut u8;
    safe fn __gpu_dynamic_shared_memory(align: usize) -> *mut u8;
    safe fn __gpu_dynamic_shared_bytes() -> u32;

    safe fn __gpu_thread_idx(axis: u32) -> u32;
    safe fn __gpu_block_idx(axis: u32) -> u32;
    safe fn __gpu_block_dim(axis: u32) -> u32;
    safe fn __gpu_grid_dim(axis: u32) -> u32;
    safe fn __gpu_is_nvidia() -> u32;
    safe fn __gpu_arch() -> u32;

    /// Whether every active lane of the wavefront was at its previous barrier too.
    safe fn __gpu_keeps_step() -> u32;
    /// Every thread reaches it before the kernel's own code.
    #[link_name = "__gpu_first_barrier"]
    pub safe fn first_barrier();
    safe fn __gpu_needs_first_values(memory: *mut u8) -> u32;
    safe fn __gpu_overwrites(memory: *mut u8, is_whole: u32);
    /// Asks to unroll the loop that counts this number up.
    #[link_name = "__gpu_unroll"]
    pub safe fn unroll(round: usize);
    /// Gives the same number. Nothing that is computed from it is moved out of its branch, where it would cost registers.
    #[link_name = "__gpu_opaque"]
    pub safe fn opaque(number: usize) -> usize;
    safe fn __gpu_barrier();
    safe fn __gpu_checked_barrier() -> u32;
    safe fn __gpu_shuffle(source: u32, value: u32, operand: u32) -> u32;
    safe fn __gpu_ballot(condition: u32) -> u32;
    /// Each copies 4, 8 or 16 bytes, which are aligned on the buffer's side.
    #[link_name = "__gpu_load_word"]
    pub fn load_word(buffer: *const u8, value: *mut u8, bytes: usize);
    #[link_name = "__gpu_store_word"]
    pub fn store_word(value: *const u8, buffer: *mut u8, bytes: usize);
    /// The text ends in a NUL, which the length counts.
    fn __gpu_print(text: *const u8, len: usize);

    #[link_name = "__gpu_fast_exp2"]
    pub safe fn fast_exp2(x: f32) -> f32;
    #[link_name = "__gpu_fast_tanh"]
    pub safe fn fast_tanh(x: f32) -> f32;
    safe fn rsqrtf(x: f32) -> f32;
    safe fn rsqrt(x: f64) -> f64;
}

#[inline(always)]
pub fn register(entry: Entry) {
    __gpu_register(entry, PROTOCOL);
}

#[inline(always)]
pub fn describe_kernel(kernel: Description) {
    __gpu_describe_kernel(kernel.path, kernel.docs, kernel.file, kernel.line, kernel.is_safe);
}

#[inline(always)]
pub fn describe_generic(index: u32, name: &str, ty: &str, value: Option<i128>) {
    match value {
        None => __gpu_describe_type(index, name, ty),
        Some(value) => __gpu_describe_value(index, name, ty, value as u64, (value >> 64) as u64),
    }
}

#[inline(always)]
pub fn describe_block(x: usize, y: usize, z: usize) {
    __gpu_describe_block(x, y, z);
}

#[inline(always)]
pub fn describe_max_threads(threads: usize) {
    __gpu_describe_max_threads(threads);
}

#[inline(always)]
pub fn describe_parameter(
    index: u32,
    (name, spelling): Label,
    passing: Passing,
    element: &str,
    size: usize,
    align: usize,
) {
    __gpu_describe_parameter(index, name, spelling, passing as u32, element, size, align);
}

#[inline(always)]
pub fn describe_cover(index: u32, unit: Unit, rows: usize, columns: usize) {
    __gpu_describe_cover(index, unit as u32, rows, columns);
}

/// Whether a thread could read this shared memory before it is overwritten.
#[inline]
pub fn needs_first_values(memory: *mut u8) -> bool {
    __gpu_needs_first_values(memory) != 0
}

/// Says whether the next `publish` sets all of this thread's elements in this shared memory.
#[inline]
pub fn overwrites(memory: *mut u8, is_whole: bool) {
    __gpu_overwrites(memory, is_whole.into());
}

#[inline(always)]
pub fn shared_memory(_parameter: u32, bytes: usize, align: usize) -> *mut u8 {
    __gpu_shared_memory(bytes, align)
}

#[inline(always)]
pub fn dynamic_shared_memory(_parameter: u32, align: usize) -> (*mut u8, usize) {
    (__gpu_dynamic_shared_memory(align), __gpu_dynamic_shared_bytes() as usize)
}

#[inline]
pub fn thread_idx() -> Dim {
    Dim::from_fn(__gpu_thread_idx)
}

#[inline]
pub fn block_idx() -> Dim {
    Dim::from_fn(__gpu_block_idx)
}

#[inline]
pub fn block_dim() -> Dim {
    Dim::from_fn(__gpu_block_dim)
}

#[inline]
pub fn grid_dim() -> Dim {
    Dim::from_fn(__gpu_grid_dim)
}

#[inline]
pub fn nvidia_arch() -> Option<u32> {
    if __gpu_is_nvidia() != 0 { Some(__gpu_arch()) } else { None }
}

/// AMD's barriers count wavefronts, whose branches run in turn. So lanes at different barriers cannot meet.
#[inline]
#[track_caller]
fn keep_step() {
    assert!(
        __gpu_is_nvidia() != 0 || __gpu_keeps_step() != 0,
        "this thread's wavefront passed a barrier without it. On AMD's GPUs, its threads must wait at the same call"
    );
}

#[inline]
#[track_caller]
pub fn barrier() {
    keep_step();
    __gpu_barrier();
}

/// Whether no thread arrived by [`barrier`].
#[inline]
#[track_caller]
pub fn checked_barrier() -> bool {
    keep_step();
    __gpu_checked_barrier() != 0
}

#[inline]
pub fn shuffle(source: Source, value: u32, operand: u32) -> u32 {
    __gpu_shuffle(source as u32, value, operand)
}

#[inline]
pub fn ballot(condition: bool) -> u32 {
    __gpu_ballot(condition.into())
}

#[inline]
pub fn rsqrt_f32(x: f32) -> f32 {
    rsqrtf(x)
}

#[inline]
pub fn rsqrt_f64(x: f64) -> f64 {
    rsqrt(x)
}

/// gpu-build knows these numbers.
#[inline]
fn number_of(order: Ordering) -> u32 {
    match order {
        Ordering::Relaxed => 0,
        Ordering::Acquire => 1,
        Ordering::Release => 2,
        Ordering::AcqRel => 3,
        _ => 4,
    }
}

/// Gives the bits that it found.
///
/// # Safety
/// The pointer is to a number of this kind, which is only accessed atomically.
#[inline]
pub unsafe fn atomic(
    operation: Operation,
    kind: Kind,
    pointer: *mut u8,
    operand: u64,
    level: Level,
    order: Ordering,
) -> u64 {
    /// gpu-build defines a function for the LLVM operation and type that the name has.
    macro_rules! call {
        ($name:literal, $ty:literal, $expected:expr) => {{
            unsafe extern "Rust" {
                #[link_name = concat!("__gpu_atomic.", $name, ".", $ty)]
                fn call(
                    pointer: *mut u8,
                    operand: u64,
                    expected: u64,
                    level: u32,
                    order: u32,
                ) -> u64;
            }
            // SAFETY: the caller's promise.
            unsafe { call(pointer, operand, $expected, level as u32, number_of(order)) }
        }};
    }
    macro_rules! on_bits {
        ($name:literal, $expected:expr) => {
            match kind {
                Kind::Integer32 | Kind::Float32 => call!($name, "i32", $expected),
                Kind::Integer64 | Kind::Float64 => call!($name, "i64", $expected),
            }
        };
    }
    match (operation, kind) {
        (Operation::Add, Kind::Float32) => call!("fadd", "i32", 0),
        (Operation::Add, Kind::Float64) => call!("fadd", "i64", 0),
        (Operation::Add, _) => on_bits!("add", 0),
        (Operation::Load, _) => on_bits!("load", 0),
        (Operation::Store, _) => on_bits!("store", 0),
        (Operation::Swap, _) => on_bits!("xchg", 0),
        (Operation::Exchange(expected), _) => on_bits!("cmpxchg", expected),
        (Operation::Subtract, _) => on_bits!("sub", 0),
        (Operation::And, _) => on_bits!("and", 0),
        (Operation::Or, _) => on_bits!("or", 0),
        (Operation::Xor, _) => on_bits!("xor", 0),
        (Operation::SignedMin, _) => on_bits!("min", 0),
        (Operation::SignedMax, _) => on_bits!("max", 0),
        (Operation::UnsignedMin, _) => on_bits!("umin", 0),
        (Operation::UnsignedMax, _) => on_bits!("umax", 0),
    }
}

#[inline]
pub fn fence(level: Level, order: Ordering) {
    // SAFETY: it has the type of the other atomic operations, and reads only the last two arguments.
    unsafe extern "Rust" {
        #[link_name = "__gpu_atomic.fence.i32"]
        safe fn call(pointer: *mut u8, operand: u64, expected: u64, level: u32, order: u32) -> u64;
    }
    call(std::ptr::null_mut(), 0, 0, level as u32, number_of(order));
}

#[inline(never)]
pub fn print(text: fmt::Arguments) {
    let mut line = Line { bytes: [0; 256], len: 0 };
    // Only a user's own `Display` can fail, and what it wrote until then is still printed.
    let _ = line.write_fmt(text);
    line.flush();
}

/// Text that has yet to be printed, with room for a NUL after it.
struct Line {
    bytes: [u8; 256],
    len: u8,
}

impl Line {
    fn flush(&mut self) {
        let len = usize::from(self.len);
        self.bytes[len] = 0;
        // SAFETY: the text ends in a NUL.
        unsafe { __gpu_print(self.bytes.as_ptr(), len + 1) };
        self.len = 0;
    }
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A NUL would end the text early.
        for byte in text.bytes().filter(|byte| *byte != 0) {
            if self.len == u8::MAX {
                self.flush();
            }
            self.bytes[usize::from(self.len)] = byte;
            self.len += 1;
        }
        Ok(())
    }
}
