//! The buffers that candidates write, of which a tuner makes copies.

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, UnifiedSlice, UnifiedView, UnifiedViewMut,
};

use crate::argument::{self, BorrowedMemory};
use crate::error::Error;
use crate::stream::Stream;

/// The buffers that a [`Tuner`](crate::Tuner)'s candidates write: a shared borrow of a cudarc buffer or view,
/// or a tuple of up to four of those.
pub trait Outputs: sealed::Sealed {
    /// A `CudaSlice` for each.
    type Copies;

    #[doc(hidden)]
    fn __copy(&self, stream: &impl Stream) -> Result<Self::Copies, Error>;

    #[doc(hidden)]
    fn __restore(&self, copies: &mut Self::Copies, stream: &CudaStream) -> Result<(), Error>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! buffers {
    ($($buffer:ty),*) => {$(
        impl<T> sealed::Sealed for &$buffer {}

        impl<T: Copy> Outputs for &$buffer {
            type Copies = CudaSlice<T>;

            fn __copy(&self, stream: &impl Stream) -> Result<CudaSlice<T>, Error> {
                argument::duplicate(stream, *self)
            }

            fn __restore(&self, copy: &mut CudaSlice<T>, stream: &CudaStream) -> Result<(), Error> {
                argument::overwrite(stream, *self, copy)
            }
        }
    )*};
}

buffers!(BorrowedMemory<T>, CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
buffers!(UnifiedSlice<T>, UnifiedView<'_, T>, UnifiedViewMut<'_, T>);

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        impl<$($item),*> sealed::Sealed for ($($item,)*) {}

        #[allow(unused_variables, reason = "the empty tuple has nothing to copy")]
        impl<$($item: Outputs),*> Outputs for ($($item,)*) {
            type Copies = ($($item::Copies,)*);

            fn __copy(&self, stream: &impl Stream) -> Result<Self::Copies, Error> {
                Ok(($(self.$index.__copy(stream)?,)*))
            }

            fn __restore(&self, copies: &mut Self::Copies, stream: &CudaStream) -> Result<(), Error> {
                $(self.$index.__restore(&mut copies.$index, stream)?;)*
                Ok(())
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
