//! Checks the buffers of a safe launcher, and takes them apart into addresses and sizes.

use super::arg::Arg;
use crate::backend::{Backend, about};
use crate::buffer::{Slice, SliceMut};
use crate::error::Error;
use crate::stream::Stream;

/// It serves one launch.
pub struct Buffers<'s, S> {
    kernel: &'static str,
    stream: &'s S,
}

impl<'s, S: Stream> Buffers<'s, S> {
    #[inline]
    pub fn new(kernel: &'static str, stream: &'s S) -> Self {
        Self { kernel, stream }
    }

    #[inline]
    pub fn slice<'a, T: 'static>(
        &self,
        name: &str,
        buffer: &'a impl Slice<T>,
    ) -> Result<(Arg<'a>, usize), Error> {
        let len = self.len_of(name, buffer)?;
        Ok((if buffer.num_bytes() == 0 { dangling::<T>() } else { Arg::shared(buffer) }, len))
    }

    #[inline]
    pub fn slice_mut<'a, T: 'static>(
        &self,
        name: &str,
        buffer: &'a mut impl SliceMut<T>,
    ) -> Result<(Arg<'a>, usize), Error> {
        let len = self.len_of(name, buffer)?;
        Ok((if buffer.num_bytes() == 0 { dangling::<T>() } else { Arg::exclusive(buffer) }, len))
    }

    /// The sizes are the rows and the columns.
    #[inline]
    pub fn matrix<'a, T: 'static>(
        &self,
        name: &str,
        (buffer, columns): (&'a mut impl SliceMut<T>, usize),
    ) -> Result<(Arg<'a>, usize, usize), Error> {
        let (address, len) = self.slice_mut(name, buffer)?;
        if !len.is_multiple_of(columns) {
            return Err(self.refuse(format_args!(
                "`{name}` has {len} elements, which are not whole rows of {columns}"
            )));
        }
        Ok((address, len.checked_div(columns).unwrap_or(0), columns))
    }

    /// The buffer's length, if a safe launcher can trust it on this stream.
    #[inline]
    pub(crate) fn len_of<T, B: Slice<T>>(&self, name: &str, buffer: &B) -> Result<usize, Error> {
        Error::unless_one_vendor(
            self.kernel,
            format_args!("`{name}`"),
            B::VENDOR,
            S::Backend::VENDOR,
        )?;
        match S::Backend::objection(self.stream.own_stream(), buffer) {
            Some(objection) => Err(self.refuse(format_args!("`{name}` {objection}"))),
            None => Ok(buffer.len()),
        }
    }

    /// Finds the address of a buffer that has passed [`len_of`](Self::len_of), and orders nothing.
    #[inline]
    pub(crate) fn address_of<T>(&self, buffer: &impl Slice<T>) -> Result<u64, Error> {
        S::Backend::address_of(self.stream.own_stream(), buffer)
            .map_err(about::<S::Backend>(self.kernel))
    }

    #[cold]
    fn refuse(&self, reason: std::fmt::Arguments) -> Error {
        Error::invalid_launch(self.kernel, reason.to_string())
    }
}

/// An empty buffer's address may be null, which a Rust slice's never is.
#[inline]
fn dangling<'a, T: 'static>() -> Arg<'a> {
    Arg::address::<T>(align_of::<T>() as u64)
}
