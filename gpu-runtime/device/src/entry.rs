//! What `#[kernel]` expands to: an entry function that makes the kernel's arguments and calls it.
//!
//! On a GPU the entry also describes the kernel, by calls that gpu-build reads and then removes. On
//! the host it is never called, and is there so that rustc checks the parameters' types.
#![allow(missing_docs, reason = "only the macros use it")]

use std::any::type_name;
use std::cell::Cell;
use std::sync::atomic as std_atomic;

use crate::atomic::{Atomic, GridScope, Word};
use crate::shared::{self, DYNAMIC, Shared, SharedAtomics};
use crate::{Disjoint, Disjoint2, machine, thread};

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
}

/// A parameter's name, and its type as the source writes it.
pub type Label = (&'static str, &'static str);

/// The barrier that has to come between filling shared memory and the kernel's own code.
#[derive(Clone, Copy, PartialEq)]
enum FirstBarrier {
    None,
    Plain,
    Checked,
}

/// One thread's way through the values of a launch. What it gives cannot outlive it, so a kernel
/// cannot keep a buffer for a later launch.
pub struct Frame {
    next: Cell<*const *const u8>,
    first_barrier: Cell<FirstBarrier>,
}

#[expect(clippy::missing_safety_doc, reason = "only the entry calls these, once each and in order")]
impl Frame {
    #[inline(always)]
    pub unsafe fn new(values: *const *const u8, kernel: Description) -> Self {
        machine::describe_kernel(kernel);
        Self { next: Cell::new(values), first_barrier: Cell::new(FirstBarrier::None) }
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
    fn describe<Element>(&self, index: u32, label: Label, passing: Passing) {
        let size = const { size_of::<Element>() };
        let align = const { align_of::<Element>() };
        machine::describe_parameter(index, label, passing, type_name::<Element>(), size, align);
    }

    #[inline(always)]
    unsafe fn take<T>(&self) -> T {
        let next = self.next.get();
        // SAFETY: gpu-build passes the values that were described, in that order.
        unsafe {
            self.next.set(next.add(1));
            next.read().cast::<T>().read()
        }
    }

    #[inline(always)]
    pub unsafe fn parameter<'a, P: Parameter<'a>>(&'a self, index: u32, label: Label) -> P {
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
    fn shared<T, const N: usize>(&self, index: u32) -> (*mut T, usize) {
        const { assert!(size_of::<T>() > 0, "shared memory needs a type that has a size") };
        let align = const { align_of::<T>() };
        if const { N == DYNAMIC } {
            let (start, bytes) = machine::dynamic_shared_memory(index, align);
            return (start.cast(), bytes / size_of::<T>());
        }
        let bytes = const { size_of::<T>().saturating_mul(N) };
        (machine::shared_memory(index, bytes, align).cast(), N)
    }

    /// Comes after the last parameter.
    #[inline(always)]
    #[track_caller]
    pub fn start(&self) {
        match self.first_barrier.get() {
            FirstBarrier::None => {}
            FirstBarrier::Plain => thread::barrier(),
            FirstBarrier::Checked => shared::agree(),
        }
    }
}

/// A parameter that is not written as a slice or a raw pointer.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "it can take `Copy` values, slices, `Disjoint`, `Disjoint2`, `Shared` and `SharedAtomics`",
    note = "the elements of those are `Copy`, and `Default` and `Send` too in `Shared`"
)]
pub trait Parameter<'a>: sealed::Sealed {
    /// # Safety
    /// As for the methods of [`Frame`].
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self;
}

mod sealed {
    use super::{Disjoint, Disjoint2, Shared, SharedAtomics, Word};

    pub trait Sealed: Sized {}

    #[diagnostic::do_not_recommend]
    impl<T: Copy> Sealed for T {}
    impl<T, Owner> Sealed for Disjoint<'_, T, Owner> {}
    impl<T, Owner> Sealed for Disjoint2<'_, T, Owner> {}
    impl<T, const N: usize> Sealed for Shared<'_, T, N> {}
    impl<T: Word, const N: usize> Sealed for SharedAtomics<'_, T, N> {}
}

#[diagnostic::do_not_recommend]
impl<T: Copy> Parameter<'_> for T {
    #[inline(always)]
    unsafe fn take(frame: &Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::Value);
        // SAFETY: it has just been described.
        unsafe { frame.take() }
    }
}

impl<'a, T: Copy, Owner> Parameter<'a> for Disjoint<'a, T, Owner> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::MutSlice);
        // SAFETY: the launcher borrows the buffer exclusively, and each thread comes here once.
        unsafe { Self::new(frame.take(), frame.take()) }
    }
}

impl<'a, T: Copy, Owner> Parameter<'a> for Disjoint2<'a, T, Owner> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::Matrix);
        // SAFETY: as for `Disjoint`.
        unsafe { Self::new(frame.take(), frame.take(), frame.take()) }
    }
}

impl<'a, T: Copy + Default + Send, const N: usize> Parameter<'a> for Shared<'a, T, N> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, _: Label) -> Self {
        let (start, len) = frame.shared::<T, N>(index);
        frame.first_barrier.set(FirstBarrier::Checked);
        // SAFETY: the memory is this parameter's alone, and `start` has the barrier.
        unsafe { Self::new(start, len) }
    }
}

impl<'a, T: Word, const N: usize> Parameter<'a> for SharedAtomics<'a, T, N> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, _: Label) -> Self {
        let (start, len) = frame.shared::<T, N>(index);
        if frame.first_barrier.get() == FirstBarrier::None {
            frame.first_barrier.set(FirstBarrier::Plain);
        }
        // SAFETY: as for `Shared`.
        unsafe { Self::new(start, len) }
    }
}

/// What a slice can hold. `Kind` only keeps the implementations apart.
///
/// # Safety
/// It has the layout of `OnHost`, and threads can change it only if it is passed as a `MutSlice`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a slice of `{Self}`",
    note = "its elements must be `Copy`, or atomics that all blocks can use"
)]
pub unsafe trait Element<Kind> {
    type OnHost;
    const PASSING: Passing;
}

pub enum Plain {}
pub enum Atomics {}

// SAFETY: a `Copy` type has no interior mutability.
#[diagnostic::do_not_recommend]
unsafe impl<T: Copy> Element<Plain> for T {
    type OnHost = T;
    const PASSING: Passing = Passing::Slice;
}

// SAFETY: it is transparent over its number.
unsafe impl<T: Word, S: GridScope> Element<Atomics> for Atomic<T, S> {
    type OnHost = T;
    const PASSING: Passing = Passing::MutSlice;
}

macro_rules! standard_atomics {
    ($($atomic:ident: $number:ty),*) => {$(
        // SAFETY: with 64-bit pointers it has the layout of its number.
        unsafe impl Element<Atomics> for std_atomic::$atomic {
            type OnHost = $number;
            const PASSING: Passing = Passing::MutSlice;
        }
    )*};
}

standard_atomics!(AtomicU32: u32, AtomicI32: i32, AtomicU64: u64, AtomicI64: i64);
standard_atomics!(AtomicUsize: usize, AtomicIsize: isize);
