//! What a launcher accepts as its stream.

use std::sync::Arc;

use cudarc::driver::CudaStream;

/// Where a launch goes: cudarc's `CudaStream`, also behind an `Arc` or a reference.
/// [`borrow_stream`](crate::borrow_stream) makes one from another library's handle.
pub trait Stream: sealed::Sealed {}

pub(crate) mod sealed {
    use std::sync::Arc;

    use cudarc::driver::CudaStream;

    pub trait Sealed {
        fn cuda(&self) -> &CudaStream;

        /// The `Arc` that holds the stream, which a buffer needs. `None` if there is only a reference.
        fn shared(&self) -> Option<&Arc<CudaStream>>;

        /// The same for an `Arc` of this type.
        fn shared_in(this: &Arc<Self>) -> Option<&Arc<CudaStream>> {
            Self::shared(this)
        }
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

    fn shared(&self) -> Option<&Arc<CudaStream>> {
        None
    }

    fn shared_in(this: &Arc<Self>) -> Option<&Arc<CudaStream>> {
        Some(this)
    }
}

impl<S: Stream> sealed::Sealed for Arc<S> {
    #[inline]
    fn cuda(&self) -> &CudaStream {
        S::cuda(self)
    }

    fn shared(&self) -> Option<&Arc<CudaStream>> {
        S::shared_in(self)
    }
}

impl<S: Stream> sealed::Sealed for &S {
    #[inline]
    fn cuda(&self) -> &CudaStream {
        S::cuda(self)
    }

    fn shared(&self) -> Option<&Arc<CudaStream>> {
        S::shared(self)
    }
}
