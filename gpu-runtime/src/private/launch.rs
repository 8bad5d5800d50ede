//! What a generated launcher calls.

use crate::argument::{Arg, Pack, Word};
use crate::error::Error;
use crate::module::Kernel;
use crate::shape::Launch;
use crate::stream::Stream;

/// # Safety
/// As for [`Kernel::launch`], and there is one argument of the right type for each parameter. Any further
/// arguments are not read.
#[inline(always)]
pub unsafe fn launch<S: Stream, const N: usize>(
    kernel: &Kernel,
    stream: &S,
    launch: Launch,
    args: [Arg<'_>; N],
) -> Result<(), Error> {
    // SAFETY: the caller's promise is the same.
    unsafe { crate::launch::launch::<S::Backend, N>(kernel, stream.own_stream(), launch, args) }
}

/// The same for a safe launcher, which orders its buffers in every case.
///
/// # Safety
/// As for [`launch`].
#[inline(always)]
pub unsafe fn launch_safe<const N: usize>(
    kernel: &Kernel,
    stream: &impl Stream,
    shape: Launch,
    args: [Arg<'_>; N],
) -> Result<(), Error> {
    // SAFETY: the caller's promise is the same.
    unsafe { launch(kernel, stream, shape.for_safe_launcher(), args) }
}

pub use launch_safe as launch_checked;

/// As [`Arg::value`], for a type that may have no size.
#[inline]
pub fn value<T: 'static>(value: &T) -> Arg<'_> {
    Arg::generic(value)
}

#[inline]
pub fn word<'a, T>(word: impl Word<T> + 'a) -> Arg<'a> {
    Arg::word(word)
}

#[inline]
pub fn item(pack: &impl Pack, index: usize) -> Arg<'_> {
    Arg::item(pack, index)
}
