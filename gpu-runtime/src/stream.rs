//! What a launcher accepts as its stream, and what stands for a device.

use std::sync::Arc;

use crate::backend::{Backend, Holder};

/// A GPU: cudarc's `CudaContext`, a context of the module `hip`, or any [`Stream`] of one. It may be behind an `Arc`
/// or a reference.
pub trait Context: sealed::Context {}

/// Where a launch goes: cudarc's `CudaStream` or a stream of the module `hip`, also behind an `Arc` or a reference.
/// [`borrow_stream`](crate::borrow_stream) makes one from another library's handle.
pub trait Stream: Context + sealed::Stream {}

/// The buffer of `T` that goes with a stream of type `S`: cudarc's `CudaSlice<T>`, or a buffer of the module `hip`.
pub type Buffer<S, T> = <BackendOf<S> as Backend>::Buffer<T>;

pub(crate) type BackendOf<S> = <S as sealed::Context>::Backend;

pub(crate) mod sealed {
    use std::sync::Arc;

    use crate::backend::{Backend, Holder};

    pub trait Context {
        type Backend: Backend;

        fn own_context(&self) -> &<Self::Backend as Backend>::Context;
    }

    pub trait Stream: Context {
        fn holder(&self) -> Holder<'_, Self::Backend>;

        /// The same for an `Arc` of this type.
        #[inline]
        fn holder_in(this: &Arc<Self>) -> Holder<'_, Self::Backend> {
            Self::holder(this)
        }

        #[inline]
        fn own_stream(&self) -> &<Self::Backend as Backend>::Stream {
            self.holder().0
        }
    }
}

/// Implements the traits for one vendor's types.
macro_rules! streams {
    ($backend:ty: $context:ty, $stream:ty) => {
        const _: () = {
            use std::sync::Arc;

            use $crate::stream::sealed;

            impl $crate::stream::Context for $context {}
            impl $crate::stream::Context for $stream {}
            impl $crate::stream::Stream for $stream {}

            impl sealed::Context for $context {
                type Backend = $backend;

                #[inline]
                fn own_context(&self) -> &Self {
                    self
                }
            }

            impl sealed::Context for $stream {
                type Backend = $backend;

                #[inline]
                fn own_context(&self) -> &$context {
                    self.context()
                }
            }

            impl sealed::Stream for $stream {
                #[inline]
                fn holder(&self) -> (&Self, Option<&Arc<Self>>) {
                    (self, None)
                }

                #[inline]
                fn holder_in(this: &Arc<Self>) -> (&Self, Option<&Arc<Self>>) {
                    (this, Some(this))
                }
            }
        };
    };
}
pub(crate) use streams;

impl<C: Context> Context for Arc<C> {}
impl<C: Context> Context for &C {}
impl<S: Stream> Stream for Arc<S> {}
impl<S: Stream> Stream for &S {}

impl<C: Context> sealed::Context for Arc<C> {
    type Backend = C::Backend;

    #[inline]
    fn own_context(&self) -> &<C::Backend as Backend>::Context {
        C::own_context(self)
    }
}

impl<C: Context> sealed::Context for &C {
    type Backend = C::Backend;

    #[inline]
    fn own_context(&self) -> &<C::Backend as Backend>::Context {
        C::own_context(self)
    }
}

impl<S: Stream> sealed::Stream for Arc<S> {
    #[inline]
    fn holder(&self) -> Holder<'_, S::Backend> {
        S::holder_in(self)
    }
}

impl<S: Stream> sealed::Stream for &S {
    #[inline]
    fn holder(&self) -> Holder<'_, S::Backend> {
        S::holder(self)
    }
}
