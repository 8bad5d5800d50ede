//! What `#[kernel]` expands to: an entry function that makes the kernel's arguments and calls it.
//!
//! On a GPU the entry also describes the kernel, by calls that gpu-build reads and then removes. On
//! the host it is never called, and is there so that rustc checks the parameters' types.
#![allow(missing_docs, reason = "only the macros use it")]

use std::any::type_name;
use std::cell::Cell;

use crate::machine;
use crate::parameter::{Element, Parameter};
use crate::ring::{self, Control, Gate, MOST_STAGES};
use crate::shared::DYNAMIC;

/// Its argument has the address of each value that the launch passed.
pub type Entry = unsafe fn(*const *const u8);

/// Keeps its items only in the code for a GPU.
#[doc(hidden)]
#[macro_export]
#[cfg(gpu_device)]
macro_rules! __on_gpu {
    ({ $($on_gpu:tt)* } else { $($on_cpu:tt)* }) => { $($on_gpu)* };
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(gpu_device))]
macro_rules! __on_gpu {
    ({ $($on_gpu:tt)* } else { $($on_cpu:tt)* }) => { $($on_cpu)* };
}

/// A function's address, in an exported `static` by which gpu-build finds the function.
#[repr(transparent)]
pub struct Address(pub *const ());

// SAFETY: nothing reads it while a program runs.
unsafe impl Sync for Address {}

/// Ties the calling function to its entry.
///
/// # Safety
/// The entry describes that function truly, and calls it with what its frame gives.
#[inline(always)]
pub unsafe fn register(entry: Entry) {
    machine::register(entry);
}

pub struct Description {
    /// From the crate's name on.
    pub path: &'static str,
    pub docs: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub is_safe: bool,
}

/// How a parameter's values are passed. gpu-build knows these numbers.
#[derive(Clone, Copy)]
pub enum Passing {
    Value = 0,
    ConstPointer = 1,
    MutPointer = 2,
    /// An address and a length.
    Slice = 3,
    MutSlice = 4,
    /// An address, the rows and the columns.
    Matrix = 5,
    /// An address, the rows, the columns and the pitch.
    Pitched = 6,
    /// An address, a length, and the address of a count.
    Counted = 7,
}

/// A parameter's name, and its type as the source writes it.
pub type Label = (&'static str, &'static str);

/// One thread's way through the values of a launch. What it gives cannot outlive it, so a kernel
/// cannot keep a buffer for a later launch.
pub struct Frame {
    next: Cell<*const *const u8>,
    has_shared_memory: Cell<bool>,
    /// The control block of the rings so far, with their bytes and their stages.
    rings: Cell<(*mut Control, usize, usize)>,
}

#[expect(clippy::missing_safety_doc, reason = "only the entry calls these, once each and in order")]
impl Frame {
    #[inline(always)]
    pub unsafe fn new(values: *const *const u8, kernel: Description) -> Self {
        machine::describe_kernel(kernel);
        Self {
            next: Cell::new(values),
            has_shared_memory: Cell::new(false),
            rings: Cell::new((std::ptr::null_mut(), 0, 0)),
        }
    }

    #[inline(always)]
    pub fn type_argument<T: ?Sized>(&self, index: u32, name: &'static str) {
        machine::describe_generic(index, name, type_name::<T>(), None);
    }

    #[inline(always)]
    pub fn value_argument<T>(&self, index: u32, name: &'static str, value: i128) {
        machine::describe_generic(index, name, type_name::<T>(), Some(value));
    }

    #[inline(always)]
    pub fn block(&self, x: usize, y: usize, z: usize) {
        machine::describe_block(x, y, z);
    }

    #[inline(always)]
    pub fn max_threads(&self, threads: usize) {
        machine::describe_max_threads(threads);
    }

    #[inline(always)]
    pub fn min_blocks(&self, blocks: usize) {
        machine::describe_min_blocks(blocks);
    }

    #[inline(always)]
    pub fn local_arrays(&self) {
        machine::describe_local_arrays();
    }

    #[inline(always)]
    pub(crate) fn describe<Element>(&self, index: u32, label: Label, passing: Passing) {
        let size = const { size_of::<Element>() };
        let align = const { align_of::<Element>() };
        machine::describe_parameter(index, label, passing, type_name::<Element>(), size, align);
    }

    #[inline(always)]
    pub(crate) unsafe fn take<T>(&self) -> T {
        // SAFETY: the caller's promise is the same.
        unsafe { self.take_address().cast::<T>().read() }
    }

    #[inline(always)]
    pub(crate) unsafe fn take_address(&self) -> *const u8 {
        let next = self.next.get();
        // SAFETY: gpu-build passes the values that were described, in that order.
        unsafe {
            self.next.set(next.add(1));
            next.read()
        }
    }

    #[inline(always)]
    pub unsafe fn parameter<'a, P: Parameter<'a>>(&'a self, index: u32, label: Label) -> P {
        // rustc reports the caller of the function in which a constant fails. Here that is the user's kernel.
        const { P::CHECK };
        // SAFETY: the caller's promise is the same.
        unsafe { P::take(self, index, label) }
    }

    #[inline(always)]
    pub unsafe fn slice<T: Element<Kind>, Kind>(&self, index: u32, label: Label) -> &[T] {
        self.describe::<T::OnHost>(index, label, T::PASSING);
        // SAFETY: the launcher borrows the buffer, and passes an aligned address even if it is empty.
        unsafe { std::slice::from_raw_parts(self.take(), self.take()) }
    }

    #[inline(always)]
    pub unsafe fn const_pointer<T>(&self, index: u32, label: Label) -> *const T {
        self.describe::<T>(index, label, Passing::ConstPointer);
        // SAFETY: it has just been described.
        unsafe { self.take() }
    }

    #[inline(always)]
    pub unsafe fn mut_pointer<T>(&self, index: u32, label: Label) -> *mut T {
        self.describe::<T>(index, label, Passing::MutPointer);
        // SAFETY: it has just been described.
        unsafe { self.take() }
    }

    /// Memory of the block's own, and how many elements it has room for.
    #[inline(always)]
    pub(crate) fn shared<T, const N: usize>(&self, index: u32) -> (*mut T, usize) {
        const { assert!(size_of::<T>() > 0, "shared memory needs a type that has a size") };
        if const { N != DYNAMIC } {
            return (self.fixed_shared(index, const { size_of::<T>().saturating_mul(N) }), N);
        }
        self.has_shared_memory.set(true);
        let (start, bytes) = machine::dynamic_shared_memory(index, const { align_of::<T>() });
        (start.cast(), bytes / size_of::<T>())
    }

    #[inline(always)]
    pub(crate) fn fixed_shared<T>(&self, index: u32, bytes: usize) -> *mut T {
        self.has_shared_memory.set(true);
        machine::shared_memory(index, bytes, const { align_of::<T>() }).cast()
    }

    /// The control block of all rings, and the gates and the stages of a new one.
    #[inline(always)]
    pub(crate) fn ring(
        &self,
        index: u32,
        bytes: usize,
        stages: usize,
    ) -> (*mut Control, *mut Gate, *mut u8) {
        machine::describe_ring(bytes, stages);
        let (_, earlier_bytes, earlier_stages) = self.rings.get();
        assert!(
            earlier_stages + stages <= MOST_STAGES,
            "a kernel's rings have at most 32 stages together"
        );
        let control = machine::ring_memory(u32::MAX, 0, size_of::<Control>()).cast::<Control>();
        self.has_shared_memory.set(true);
        self.rings.set((control, earlier_bytes + bytes, earlier_stages + stages));
        // SAFETY: the control block has so many gates.
        let gates = unsafe { (&raw mut (*control).gates).cast::<Gate>().add(earlier_stages) };
        (control, gates, machine::ring_memory(index, size_of::<Control>() + earlier_bytes, bytes))
    }

    /// Comes after the last parameter. The barrier separates filling shared memory from the kernel's own code.
    #[inline(always)]
    pub fn start(&self) {
        if self.has_shared_memory.get() {
            machine::first_barrier();
        }
    }

    /// Comes after the kernel, which cannot skip it as it could a ring's `drop`.
    #[inline(always)]
    pub fn finish(&self) {
        if let (control, _, stages @ 1..) = self.rings.get() {
            // SAFETY: `ring` has counted the gates of the rings that were made.
            unsafe { ring::finish(control, stages) };
        }
    }
}
