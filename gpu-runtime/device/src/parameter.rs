//! The types that a kernel can take, and how each is made from the values of a launch.
#![allow(missing_docs, reason = "only the macros use it")]

use std::sync::atomic as std_atomic;

use crate::atomic::{Atomic, GridScope, Word};
use crate::entry::{Frame, Label, Passing};
use crate::owner::{BufferOwner, MatrixOwner, SharedOwner, unit_in_matrix};
use crate::ring::{Bits, Ring, Source, Stage};
use crate::warp::Number;
use crate::{
    Append, BlockWide, Disjoint, Disjoint2, Layout, Matrix, Scatter, Shared, Shared2,
    SharedAtomics, Tiled, machine,
};

/// A parameter that is not written as a slice or a raw pointer.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "it can take `Copy` values, slices, `Matrix`, `Tiled`, `Disjoint`, `Disjoint2`, `Scatter`, `Append` and shared memory",
    note = "the elements of those are `Copy`: also `Default` and `Send` in `Shared`, and numbers in `Scatter` and `Append`"
)]
pub trait Parameter<'a>: sealed::Sealed {
    /// It fails to evaluate if the type's numbers are wrong.
    const CHECK: () = ();

    /// # Safety
    /// As for the methods of [`Frame`].
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self;
}

/// A parameter for which the host passes nothing.
pub trait InSharedMemory<'a>: Parameter<'a> {}

mod sealed {
    pub trait Sealed: Sized {}
}

#[diagnostic::do_not_recommend]
impl<T: Copy> sealed::Sealed for T {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Parameter<'_> for T {
    #[inline(always)]
    unsafe fn take(frame: &Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::Value);
        // SAFETY: it has just been described.
        unsafe { frame.take() }
    }
}

impl<T, Owner> sealed::Sealed for Disjoint<'_, T, Owner> {}
impl<'a, T: Copy, Owner: BufferOwner> Parameter<'a> for Disjoint<'a, T, Owner> {
    const CHECK: () = _ = Owner::PART;

    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::MutSlice);
        machine::describe_cover(
            index,
            Owner::UNIT,
            const { Owner::PART.0 },
            const { Owner::PART.1 },
        );
        // SAFETY: the launcher borrows the buffer exclusively, and each thread comes here once.
        unsafe { Self::new(frame.take(), frame.take()) }
    }
}

impl<T, Owner> sealed::Sealed for Disjoint2<'_, T, Owner> {}
impl<'a, T: Copy, Owner: MatrixOwner> Parameter<'a> for Disjoint2<'a, T, Owner> {
    const CHECK: () = _ = Owner::PART;

    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::Matrix);
        machine::describe_cover(
            index,
            const { unit_in_matrix::<Owner>() },
            const { Owner::PART.0 },
            const { Owner::PART.1 },
        );
        if let Some(count) = const { Owner::WARPGROUPS } {
            machine::describe_warpgroups(count);
        }
        // SAFETY: as for `Disjoint`.
        unsafe { Self::new(frame.take(), frame.take(), frame.take()) }
    }
}

impl<T> sealed::Sealed for Matrix<'_, T> {}
impl<'a, T: Copy> Parameter<'a> for Matrix<'a, T> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::Pitched);
        // SAFETY: the launcher borrows the buffer, and passes only rows that fit in it.
        unsafe { Self::new(frame.take(), frame.take(), frame.take(), frame.take()) }
    }
}

impl<T, const R: usize, const C: usize> sealed::Sealed for Tiled<'_, T, R, C> {}
impl<'a, T: Bits, const R: usize, const C: usize> Parameter<'a> for Tiled<'a, T, R, C> {
    const CHECK: () = _ = Source::<T, R, C>::BYTES;

    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        // SAFETY: the caller's promise is the same.
        let matrix = unsafe { Matrix::take(frame, index, label) };
        machine::describe_tile(index, R, const { Source::<T, R, C>::PANELS });
        // SAFETY: the launcher checks the alignment and the sides, and passes the maps after the matrix.
        unsafe { Self::new(matrix, [frame.take_address(), frame.take_address()]) }
    }
}

impl<S, const N: usize> sealed::Sealed for Ring<'_, S, N> {}
impl<'a, S: Stage, const N: usize> InSharedMemory<'a> for Ring<'a, S, N> {}
impl<'a, S: Stage, const N: usize> Parameter<'a> for Ring<'a, S, N> {
    const CHECK: () = _ = Self::BYTES;

    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, _: Label) -> Self {
        let (control, gates, stages) = frame.ring(index, const { Self::BYTES }, N);
        // SAFETY: the memory is this parameter's alone, `Frame::start` has the barrier, and the entry ends with `Frame::finish`.
        unsafe { Self::new(control, gates, stages) }
    }
}

impl<T> sealed::Sealed for Scatter<'_, T> {}
impl<'a, T: Number> Parameter<'a> for Scatter<'a, T> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::MutSlice);
        // SAFETY: the launcher borrows the buffer exclusively.
        unsafe { Self::new(frame.take(), frame.take()) }
    }
}

impl<T> sealed::Sealed for Append<'_, T> {}
impl<'a, T: Number> Parameter<'a> for Append<'a, T> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, label: Label) -> Self {
        frame.describe::<T>(index, label, Passing::Counted);
        // SAFETY: the launcher borrows both buffers exclusively, and the second has one element.
        unsafe {
            Self::new(
                Scatter::new(frame.take(), frame.take()),
                frame.take(),
                frame.parameter(index, label),
            )
        }
    }
}

impl<T, const N: usize, Owner> sealed::Sealed for Shared<'_, T, N, Owner> {}
impl<'a, T: Copy + Default + Send, const N: usize, Owner: SharedOwner> InSharedMemory<'a>
    for Shared<'a, T, N, Owner>
{
}
impl<'a, T: Copy + Default + Send, const N: usize, Owner: SharedOwner> Parameter<'a>
    for Shared<'a, T, N, Owner>
{
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, _: Label) -> Self {
        let (start, len) = frame.shared::<T, N>(index);
        // SAFETY: the memory is this parameter's alone, and `Frame::start` has the barrier.
        unsafe { Self::new(start, len) }
    }
}

impl<T, const R: usize, const C: usize, L> sealed::Sealed for Shared2<'_, T, R, C, L> {}
impl<'a, T: Copy + Default + Send, const R: usize, const C: usize, L: Layout> InSharedMemory<'a>
    for Shared2<'a, T, R, C, L>
{
}
impl<'a, T: Copy + Default + Send, const R: usize, const C: usize, L: Layout> Parameter<'a>
    for Shared2<'a, T, R, C, L>
{
    const CHECK: () = _ = Self::ROOM;

    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, _: Label) -> Self {
        // SAFETY: as for `Shared`.
        unsafe { Self::new(frame.fixed_shared(index, const { Self::ROOM * size_of::<T>() })) }
    }
}

impl<T: Word, const N: usize> sealed::Sealed for SharedAtomics<'_, T, N> {}
impl<'a, T: Word, const N: usize> InSharedMemory<'a> for SharedAtomics<'a, T, N> {}
impl<'a, T: Word, const N: usize> Parameter<'a> for SharedAtomics<'a, T, N> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, _: Label) -> Self {
        let (start, len) = frame.shared::<T, N>(index);
        // SAFETY: as for `Shared`.
        unsafe { Self::new(start, len) }
    }
}

impl<T> sealed::Sealed for BlockWide<'_, T> {}
impl<'a, T: Number> InSharedMemory<'a> for BlockWide<'a, T> {}
impl<'a, T: Number> Parameter<'a> for BlockWide<'a, T> {
    #[inline(always)]
    unsafe fn take(frame: &'a Frame, index: u32, _: Label) -> Self {
        // SAFETY: as for `Shared`.
        unsafe { Self::new(frame.fixed_shared(index, const { Self::ROOM * size_of::<u32>() })) }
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
