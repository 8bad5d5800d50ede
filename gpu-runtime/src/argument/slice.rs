//! Checks the buffers of a safe launcher, and takes them apart into addresses and sizes.

use super::arg::Arg;
use crate::backend::{Backend, about};
use crate::buffer::{Slice, SliceMut};
use crate::error::Error;
use crate::stream::Stream;

/// The argument for a kernel's `Matrix<T>`: `(&buffer, columns)`, or `(&buffer, columns, pitch)` if a row starts `pitch`
/// elements after the one before it. With a pitch, the matrix has as many rows as fit.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a matrix of `{T}`",
    note = "pass `(&buffer, columns)` or `(&buffer, columns, pitch)`"
)]
pub trait AsMatrix<T> {
    /// The buffer, the columns and any pitch.
    fn parts(&self) -> (&impl Slice<T>, usize, Option<usize>);
}

impl<T, B: Slice<T>> AsMatrix<T> for (&B, usize) {
    #[inline]
    fn parts(&self) -> (&impl Slice<T>, usize, Option<usize>) {
        (self.0, self.1, None)
    }
}

impl<T, B: Slice<T>> AsMatrix<T> for (&B, usize, usize) {
    #[inline]
    fn parts(&self) -> (&impl Slice<T>, usize, Option<usize>) {
        (self.0, self.1, Some(self.2))
    }
}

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
        Ok((address, self.whole_rows(name, len, columns)?, columns))
    }

    /// The sizes are the rows, the columns and the pitch.
    #[inline]
    pub fn pitched<'a, T: 'static>(
        &self,
        name: &str,
        matrix: &'a impl AsMatrix<T>,
    ) -> Result<(Arg<'a>, usize, usize, usize), Error> {
        let (buffer, columns, pitch) = matrix.parts();
        let (address, len) = self.slice(name, buffer)?;
        let rows = match pitch {
            None => self.whole_rows(name, len, columns)?,
            Some(pitch) if pitch >= columns.max(1) => {
                len.checked_sub(columns).map_or(0, |rest| (rest / pitch).saturating_add(1))
            }
            Some(pitch) => {
                return Err(self.refuse(format_args!(
                    "`{name}` has a pitch of {pitch}, which is too small for rows of {columns}"
                )));
            }
        };
        Ok((address, rows, columns, pitch.unwrap_or(columns)))
    }

    /// Gives the buffer's address and length, and the count's address.
    #[inline]
    pub fn counted<'a, T: 'static>(
        &self,
        name: &str,
        (buffer, count): (&'a mut impl SliceMut<T>, &'a mut impl SliceMut<u64>),
    ) -> Result<(Arg<'a>, usize, Arg<'a>), Error> {
        let (address, len) = self.slice_mut(name, buffer)?;
        match self.slice_mut(name, count)? {
            (count, 1) => Ok((address, len, count)),
            (_, other) => Err(self.refuse(format_args!(
                "the count of `{name}` has {other} elements, and must have one"
            ))),
        }
    }

    #[inline]
    fn whole_rows(&self, name: &str, len: usize, columns: usize) -> Result<usize, Error> {
        if !len.is_multiple_of(columns) {
            return Err(self.refuse(format_args!(
                "`{name}` has {len} elements, which are not whole rows of {columns}"
            )));
        }
        Ok(len.checked_div(columns).unwrap_or(0))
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

/// An empty buffer's address may be null, which a Rust slice's never is. The kernel may see it as vectors of 16 bytes.
#[inline]
fn dangling<'a, T: 'static>() -> Arg<'a> {
    Arg::address::<T>(align_of::<T>().max(16) as u64)
}
