//! The buffers that candidates write, of which a tuner makes copies.

use crate::backend::Backend;
use crate::buffer::{self, Slice};
use crate::error::Error;
use crate::stream::{Buffer, Stream};

/// The buffers that a [`Tuner`](crate::Tuner)'s candidates write on a stream of type `S`: a shared borrow of a buffer
/// or view, or a tuple of up to four of those. The candidates get a [`Buffer`] for each.
pub trait Outputs<S>: Sealed<S> {}

impl<S, O: Sealed<S>> Outputs<S> for O {}

pub trait Sealed<S> {
    type Copies;

    fn copy(&self, stream: &S) -> Result<Self::Copies, Error>;

    fn restore(&self, copies: &mut Self::Copies, stream: &S) -> Result<(), Error>;
}

impl<S: Stream, T: Copy, B: Slice<T> + buffer::Sealed<Element = T>> Sealed<S> for &B {
    type Copies = Buffer<S, T>;

    fn copy(&self, stream: &S) -> Result<Self::Copies, Error> {
        Error::unless_one_vendor("Tuner", "an output", B::VENDOR, S::Backend::VENDOR)?;
        S::Backend::duplicate(stream.holder(), *self)
    }

    fn restore(&self, copy: &mut Self::Copies, stream: &S) -> Result<(), Error> {
        S::Backend::overwrite(stream.own_stream(), *self, copy)
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, reason = "the empty tuple has nothing to copy")]
        impl<S, $($item: Sealed<S>),*> Sealed<S> for ($($item,)*) {
            type Copies = ($($item::Copies,)*);

            fn copy(&self, stream: &S) -> Result<Self::Copies, Error> {
                Ok(($(self.$index.copy(stream)?,)*))
            }

            fn restore(&self, copies: &mut Self::Copies, stream: &S) -> Result<(), Error> {
                $(self.$index.restore(&mut copies.$index, stream)?;)*
                Ok(())
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
