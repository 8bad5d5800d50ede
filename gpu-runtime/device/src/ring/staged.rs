//! A tile in a stage of a ring, and how it is laid out.

use std::cell::Cell;
use std::marker::PhantomData;

use super::Control;
use super::tiled::{Bits, Source};

/// A tile is cut into *panels*, whose rows have this many bytes. One panel follows another.
pub(crate) const ROW_BYTES: usize = 128;

/// Finds a byte of a row, in a tile of so many rows.
///
/// The eight pieces of 16 bytes in a panel's row change places by the row's number, so that a column is spread over all banks.
/// The copy engine and the tensor cores know this order as the 128-byte swizzle.
#[inline]
pub(crate) fn offset_in_stage(rows: usize, row: usize, byte: usize) -> usize {
    (byte / ROW_BYTES * rows + row) * ROW_BYTES + ((byte % ROW_BYTES) ^ (row % 8 * 16))
}

/// A tile of a [`Tiled`](crate::Tiled) matrix in shared memory, as [`Ring::pop`](crate::Ring::pop) lends it.
pub struct Staged<T, const ROWS: usize, const COLUMNS: usize> {
    pub(crate) start: *const u8,
    pub(crate) control: *mut Control,
    /// Whether this thread has read it with `get`.
    is_loaded: Cell<bool>,
    element: PhantomData<T>,
}

/// A [`Staged`] tile of `COLUMNS` × `ROWS`, as a factor whose rows are the tile's columns. Nothing is moved.
///
/// [`Staged::transposed`] gives one, and a stage can hold one in place of its tile.
#[repr(transparent)]
pub struct Transposed<T, const ROWS: usize, const COLUMNS: usize>(
    pub(crate) Staged<T, COLUMNS, ROWS>,
);

impl<T: Bits, const R: usize, const C: usize> Staged<T, R, C> {
    /// One element.
    ///
    /// # Panics
    /// If it is outside the tile.
    #[inline]
    #[track_caller]
    pub fn get(&self, row: usize, column: usize) -> T {
        assert!(row < R && column < C, "the tile has no such element");
        self.is_loaded.set(true);
        // SAFETY: it is inside the tile, which the copies have filled, and any bits are a `T`.
        unsafe {
            self.start.add(offset_in_stage(R, row, column * size_of::<T>())).cast::<T>().read()
        }
    }

    /// The tile's transpose, for either side of a product.
    #[inline]
    pub fn transposed(&self) -> &Transposed<T, C, R> {
        // SAFETY: that type is transparent over this one.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

/// What each stage of a [`Ring`](crate::Ring) holds: [`OneTile`], or a pair or a triple of them.
#[diagnostic::on_unimplemented(
    message = "a ring cannot hold `{Self}`",
    note = "a stage is a `Staged` or `Transposed` tile of numbers, or a pair or a triple of them"
)]
pub trait Stage: sealed::Parts {}

/// A [`Staged`] tile or a [`Transposed`] one.
pub trait OneTile: Stage + sealed::Steps {}

mod sealed {
    pub trait Parts {
        /// A multiple of 1,024.
        const BYTES: usize;
        /// A tile of a matrix for each tile of the stage.
        type Source<'a>: Copy;

        /// # Safety
        /// The stage is filled, and nothing writes it while the result lives.
        unsafe fn at(start: *const u8, control: *mut super::Control) -> Self;

        /// Whether this thread has read the stage with ordinary loads.
        fn is_loaded(&self) -> bool;

        /// # Safety
        /// As for [`Source::copy`](super::Source::copy), whose result it has.
        unsafe fn copy(from: Self::Source<'_>, to: *mut u8, full: *mut u64) -> bool;
    }

    pub trait Steps: Parts {
        /// The next tile to the right, or else the next one down.
        fn following(source: Self::Source<'_>, is_across: bool) -> Self::Source<'_>;
    }
}

macro_rules! tiles {
    ($($ty:ty: $wrap:expr, |$own:ident| $staged:expr;)*) => {$(
        impl<T: Bits, const R: usize, const C: usize> Stage for $ty {}
        impl<T: Bits, const R: usize, const C: usize> sealed::Parts for $ty {
            const BYTES: usize = Source::<T, R, C>::BYTES;
            type Source<'a> = Source<'a, T, R, C>;

            #[inline]
            unsafe fn at(start: *const u8, control: *mut Control) -> Self {
                $wrap(Staged { start, control, is_loaded: Cell::new(false), element: PhantomData })
            }

            #[inline]
            fn is_loaded(&self) -> bool {
                let $own = self;
                $staged.is_loaded.get()
            }

            #[inline]
            unsafe fn copy(from: Self::Source<'_>, to: *mut u8, full: *mut u64) -> bool {
                // SAFETY: the caller's promise is the same.
                unsafe { from.copy(to, full) }
            }
        }

        impl<T: Bits, const R: usize, const C: usize> OneTile for $ty {}
        impl<T: Bits, const R: usize, const C: usize> sealed::Steps for $ty {
            #[inline]
            fn following(source: Self::Source<'_>, is_across: bool) -> Self::Source<'_> {
                source.following(is_across)
            }
        }
    )*};
}

tiles! {
    Staged<T, R, C>: std::convert::identity, |tile| tile;
    Transposed<T, C, R>: Transposed, |tile| tile.0;
}

/// Each part is listed with the ones before it.
macro_rules! tuples {
    ($($($index:tt: $part:ident [$($earlier:ident)*]),*;)*) => {$(
        impl<$($part: OneTile),*> Stage for ($($part),*) {}
        impl<$($part: OneTile),*> sealed::Parts for ($($part),*) {
            const BYTES: usize = 0 $(+ $part::BYTES)*;
            type Source<'a> = ($($part::Source<'a>),*);

            #[inline]
            unsafe fn at(start: *const u8, control: *mut Control) -> Self {
                // SAFETY: the caller's promise holds for each part.
                unsafe { ($($part::at(start $(.add($earlier::BYTES))*, control)),*) }
            }

            #[inline]
            fn is_loaded(&self) -> bool {
                $(self.$index.is_loaded())|*
            }

            #[inline]
            unsafe fn copy(from: Self::Source<'_>, to: *mut u8, full: *mut u64) -> bool {
                // SAFETY: as above.
                unsafe { $($part::copy(from.$index, to $(.add($earlier::BYTES))*, full))|* }
            }
        }
    )*};
}

tuples! {
    0: A [], 1: B [A];
    0: A [], 1: B [A], 2: C [A B];
}
