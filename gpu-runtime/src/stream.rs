//! What a launcher accepts as its stream.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaStream, sys};

use crate::{Error, driver};

/// Where a launch goes: cudarc's `CudaStream`, also behind an `Arc` or a reference.
/// [`borrow_stream`] makes one from another library's handle.
pub trait Stream: sealed::Sealed {}

pub(crate) mod sealed {
    pub trait Sealed {
        fn cuda(&self) -> &super::CudaStream;
    }
}

impl Stream for CudaStream {}
impl<S: Stream> Stream for Arc<S> {}
impl<S: Stream> Stream for &S {}

impl sealed::Sealed for CudaStream {
    #[inline]
    fn cuda(&self) -> &CudaStream {
        self
    }
}

impl<S: Stream> sealed::Sealed for Arc<S> {
    #[inline]
    fn cuda(&self) -> &CudaStream {
        S::cuda(self)
    }
}

impl<S: Stream> sealed::Sealed for &S {
    #[inline]
    fn cuda(&self) -> &CudaStream {
        S::cuda(self)
    }
}

/// Wraps a `CUstream` or `cudaStream_t` that another library owns, without taking it over.
///
/// The stream belongs to the shared [`context`](crate::context) of device `ordinal`. cudarc does
/// not count a borrowed stream when it decides whether to order streams, so order it against the
/// others yourself, with `join` or `synchronize`.
///
/// # Errors
/// [`Error::ForeignContext`] unless the stream is one of that device's primary context, which is
/// the one that the CUDA runtime and frameworks on it use.
///
/// # Safety
/// `handle` is a valid stream, or null for the default stream, and outlives the result.
pub unsafe fn borrow_stream(ordinal: usize, handle: *mut c_void) -> Result<Arc<CudaStream>, Error> {
    let context = crate::context(ordinal)?;
    // SAFETY: the caller vouches for the handle, and a context is current for the null stream.
    let owner =
        unsafe { driver::output(|owner| sys::cuStreamGetCtx(handle.cast(), owner).result()) }?;
    if owner != context.cu_ctx() {
        return Err(Error::ForeignContext);
    }
    // SAFETY: the stream is this context's, and the caller keeps it alive.
    Ok(unsafe { context.wrap_borrowed_stream(handle.cast()) })
}
