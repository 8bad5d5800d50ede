//! What `launch!` expands to: each argument is held once, and every thread makes its parameter from that.

use std::marker::PhantomData;

use super::{Launch, run};
use crate::atomic::Word;
use crate::entry::{Atomics, Element, Frame, Parameter};
use crate::thread::Dim;
use crate::{Disjoint, Disjoint2, Shared, SharedAtomics};

pub fn run(launch: Launch, kernel: impl Fn(&Frame) + Sync) {
    run::run(launch, &kernel);
}

/// At the start of a kernel that fixes its block, as the driver would refuse another.
#[track_caller]
pub fn require_block(x: usize, y: usize, z: usize) {
    let fixed = Dim { x, y, z };
    if let Some(Launch { block, .. }) = run::current_launch() {
        assert!(block == fixed, "the kernel is for blocks of {fixed:?}, not {block:?}");
    }
}

#[track_caller]
pub fn require_max_threads(most: usize) {
    if let Some(Launch { block, .. }) = run::current_launch() {
        assert!(block.volume() <= most, "the kernel is for blocks of up to {most} threads");
    }
}

/// `&buffer`.
pub struct Input<'a, T>(&'a [T]);

impl<'a, T> Input<'a, T> {
    pub fn new(buffer: &'a [T]) -> Self {
        Self(buffer)
    }
}

/// `&mut buffer`, or with a number of columns a matrix.
pub struct Output<'a, T, Columns = ()> {
    start: *mut T,
    len: usize,
    columns: Columns,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the parameters that are made from it keep the threads apart.
unsafe impl<T: Send, Columns: Sync> Sync for Output<'_, T, Columns> {}

impl<'a, T> Output<'a, T> {
    pub fn new(buffer: &'a mut [T]) -> Self {
        Self { start: buffer.as_mut_ptr(), len: buffer.len(), columns: (), borrow: PhantomData }
    }

    #[track_caller]
    pub fn with_columns(self, columns: usize) -> Output<'a, T, usize> {
        let Self { start, len, borrow, .. } = self;
        assert!(len.is_multiple_of(columns), "{len} elements are not rows of {columns}");
        Output { start, len, columns, borrow }
    }
}

/// `_`.
pub struct InSharedMemory(pub u32);

#[diagnostic::on_unimplemented(message = "`{Argument}` cannot be passed as `{Self}`")]
pub trait FromArgument<'t, Argument> {
    unsafe fn from_argument(argument: &'t Argument, frame: &'t Frame) -> Self;
}

impl<'t, T> FromArgument<'t, Input<'_, T>> for &'t [T] {
    unsafe fn from_argument(argument: &'t Input<T>, _: &Frame) -> Self {
        argument.0
    }
}

impl<T> FromArgument<'_, Input<'_, T>> for *const T {
    unsafe fn from_argument(argument: &Input<T>, _: &Frame) -> Self {
        argument.0.as_ptr()
    }
}

impl<T> FromArgument<'_, Output<'_, T>> for *mut T {
    unsafe fn from_argument(argument: &Output<T>, _: &Frame) -> Self {
        argument.start
    }
}

impl<'t, T, Owner> FromArgument<'t, Output<'_, T>> for Disjoint<'t, T, Owner> {
    unsafe fn from_argument(argument: &'t Output<T>, _: &Frame) -> Self {
        // SAFETY: the buffer is borrowed exclusively, and each thread comes here once.
        unsafe { Self::new(argument.start, argument.len) }
    }
}

impl<'t, T, Owner> FromArgument<'t, Output<'_, T, usize>> for Disjoint2<'t, T, Owner> {
    unsafe fn from_argument(argument: &'t Output<T, usize>, _: &Frame) -> Self {
        let rows = argument.len.checked_div(argument.columns).unwrap_or(0);
        // SAFETY: as for `Disjoint`.
        unsafe { Self::new(argument.start, rows, argument.columns) }
    }
}

impl<'t, T, A: Element<Atomics, OnHost = T>> FromArgument<'t, Output<'_, T>> for &'t [A] {
    unsafe fn from_argument(argument: &'t Output<T>, _: &Frame) -> Self {
        // SAFETY: the buffer is borrowed exclusively, and the atomic has its number's layout.
        unsafe { std::slice::from_raw_parts(argument.start.cast(), argument.len) }
    }
}

impl<'t, T, const N: usize> FromArgument<'t, InSharedMemory> for Shared<'t, T, N>
where
    Self: Parameter<'t>,
{
    unsafe fn from_argument(argument: &InSharedMemory, frame: &'t Frame) -> Self {
        // SAFETY: it takes no value from the frame.
        unsafe { frame.parameter(argument.0, ("", "")) }
    }
}

impl<'t, T: Word, const N: usize> FromArgument<'t, InSharedMemory> for SharedAtomics<'t, T, N> {
    unsafe fn from_argument(argument: &InSharedMemory, frame: &'t Frame) -> Self {
        // SAFETY: it takes no value from the frame.
        unsafe { frame.parameter(argument.0, ("", "")) }
    }
}

/// Ties the parameter's lifetime to the frame's, so that no thread can keep it.
pub unsafe fn make<'t, A, P: FromArgument<'t, A>>(argument: &'t A, frame: &'t Frame) -> P {
    // SAFETY: the caller's promise is the same.
    unsafe { P::from_argument(argument, frame) }
}
