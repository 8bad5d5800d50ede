//! Copies of any `Copy` type, and waiting for a stream, on either vendor's GPU.

use crate::backend::Backend;
use crate::buffer::Slice;
use crate::error::Error;
use crate::stream::{Buffer, Stream};

/// A new buffer with these values. Unlike cudarc's `clone_htod`, it needs no `DeviceRepr`, so it takes
/// the types that the host shares with kernels in Rust.
///
/// # Errors
/// [`Error::Capturing`], or the driver's.
pub fn upload<T: Copy, S: Stream>(stream: &S, values: &[T]) -> Result<Buffer<S, T>, Error> {
    S::Backend::upload(stream.holder(), values)
}

/// The values of a buffer or view, once the work that writes them has ended. Unlike cudarc's
/// `clone_dtoh`, it takes any `Copy` type.
///
/// # Errors
/// [`Error::Panic`] if a kernel in Rust has panicked on the stream's device, [`Error::Capturing`],
/// [`Error::InvalidLaunch`] for another vendor's buffer, or the driver's.
pub fn download<T: Copy>(stream: &impl Stream, buffer: &impl Slice<T>) -> Result<Vec<T>, Error> {
    fn on<S: Stream, T: Copy, B: Slice<T>>(stream: &S, buffer: &B) -> Result<Vec<T>, Error> {
        Error::unless_one_vendor("download", "the buffer", B::VENDOR, S::Backend::VENDOR)?;
        S::Backend::download(stream.own_stream(), buffer)
    }
    on(stream, buffer)
}

/// Waits until the stream's work has ended.
///
/// # Errors
/// [`Error::Panic`] if a kernel in Rust has panicked on the stream's device, or the driver's.
pub fn synchronize<S: Stream>(stream: &S) -> Result<(), Error> {
    S::Backend::synchronize(stream.own_stream())
}
