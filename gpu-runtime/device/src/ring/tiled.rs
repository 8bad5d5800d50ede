//! A matrix whose tiles are copied into a ring.

use half::{bf16, f16};

use super::staged::{ROW_BYTES, offset_in_stage};
use crate::thread::{self, strided};
use crate::vector::fits;
use crate::{Matrix, machine, unrolled};

/// The bytes of one copy, and the alignment of each row of a matrix. gpu-runtime checks that.
pub(crate) const PIECE: usize = 16;
const PIECES_IN_ROW: usize = ROW_BYTES / PIECE;
/// The most rows that the copy engine moves at once.
const MOST_ROWS: usize = 256;

/// A number that a [`Tiled`] matrix can hold: an integer or a float of up to 8 bytes.
pub trait Bits: sealed::Number {}

mod sealed {
    /// It has no padding, and any bits are a value.
    pub trait Number: Copy + 'static {}
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Bits for $ty {}
        impl sealed::Number for $ty {}
    )*};
}

numbers!(u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64);

/// A row-major matrix that a [`Ring`](crate::Ring) reads in tiles of this size. The host passes it as a
/// [`Matrix`].
///
/// A tile has up to 256 rows in multiples of 8, and each of its rows is a multiple of 128 bytes. The matrix can have any size
/// under 2³¹, but the launcher refuses it unless each of its rows starts at a multiple of 16 bytes. So give it a pitch if its
/// columns are odd.
pub struct Tiled<'a, T, const ROWS: usize, const COLUMNS: usize> {
    matrix: Matrix<'a, T>,
    /// The copy engine's descriptions of the matrix: for a whole tile at once, and for one panel.
    maps: [*const u8; 2],
}

/// One tile of a [`Tiled`] matrix, for [`Ring::push`](crate::Ring::push).
#[derive(Clone, Copy)]
pub struct Source<'a, T, const ROWS: usize, const COLUMNS: usize> {
    tiled: &'a Tiled<'a, T, ROWS, COLUMNS>,
    row: usize,
    column: usize,
}

impl<'a, T: Bits, const R: usize, const C: usize> Tiled<'a, T, R, C> {
    /// # Safety
    /// Each row starts at a multiple of 16 bytes, and both sides are under 2³¹. With a copy engine, the maps describe the matrix.
    #[inline]
    pub(crate) unsafe fn new(matrix: Matrix<'a, T>, maps: [*const u8; 2]) -> Self {
        Self { matrix, maps }
    }

    /// How many rows it has.
    #[inline]
    pub fn rows(&self) -> usize {
        self.matrix.rows
    }

    /// How many columns it has.
    #[inline]
    pub fn columns(&self) -> usize {
        self.matrix.columns
    }

    /// The tile that starts at this place. What lies outside the matrix reads as zero.
    ///
    /// # Panics
    /// If the column is not at a multiple of 16 bytes.
    #[inline]
    #[track_caller]
    pub fn at(&self, row: usize, column: usize) -> Source<'_, T, R, C> {
        assert!(
            column.is_multiple_of(PIECE / size_of::<T>()),
            "a tile starts at a multiple of 16 bytes in its row"
        );
        Source { tiled: self, row, column }
    }
}

impl<T: Bits, const R: usize, const C: usize> Source<'_, T, R, C> {
    pub(crate) const BYTES: usize = {
        assert!(
            R > 0 && R <= MOST_ROWS && R.is_multiple_of(8),
            "a tile has 8 to 256 rows, in multiples of 8"
        );
        assert!(
            C > 0 && size_of::<[T; C]>().is_multiple_of(ROW_BYTES),
            "a tile's row is a multiple of 128 bytes"
        );
        R * size_of::<[T; C]>()
    };
    pub(crate) const PANELS: usize = Self::BYTES / R / ROW_BYTES;

    /// A place that is far outside its matrix may wrap around, and is then as good as any other.
    #[inline]
    pub(crate) fn following(self, is_across: bool) -> Self {
        let (down, across) = if is_across { (0, C) } else { (R, 0) };
        Self { row: self.row.wrapping_add(down), column: self.column.wrapping_add(across), ..self }
    }

    /// Starts this thread's share of the copies. With a copy engine that is all of them, and they count their bytes at `full`.
    /// Returns whether the thread has also written the stage with ordinary stores.
    ///
    /// # Safety
    /// `to` is a stage with room for the tile, which no thread reads until the copies have landed.
    #[inline]
    pub(crate) unsafe fn copy(self, to: *mut u8, full: *mut u64) -> bool {
        let Self { tiled: Tiled { matrix, .. }, row, column } = self;
        if machine::has_copy_engine() {
            // SAFETY: the caller's promise is the same.
            unsafe { self.start_engine(to, full) };
            return false;
        }
        machine::compare_sources(to, [matrix.start.addr(), row, column]);
        if fits(row, R, matrix.rows) & fits(column, C, matrix.columns) {
            // SAFETY: as above.
            unsafe { self.copy_inside(to) };
            return false;
        }
        // SAFETY: as above.
        unsafe { self.copy_at_edge(to) }
    }

    #[inline]
    unsafe fn start_engine(self, to: *mut u8, full: *mut u64) {
        let Self { tiled: Tiled { matrix, maps }, row, column } = self;
        // The engine's places are signed numbers of 32 bits, and it fills what is outside with zeros.
        let is_outside = (row >= matrix.rows) | (column >= matrix.columns);
        let row = if is_outside { -(MOST_ROWS as i32) } else { row as i32 };
        // Each start holds up the warpgroup, so one is best. But the engine finds the right edge only in a tile's first panel.
        if Self::PANELS == 1 || fits(column, C, matrix.columns) {
            // SAFETY: the stage has room for the tile.
            return unsafe { machine::start_engine(to, maps[0], (row, column as i32), full) };
        }
        for panel in unrolled(0..Self::PANELS) {
            let column = (column as i32).wrapping_add((panel * ROW_BYTES / size_of::<T>()) as i32);
            // SAFETY: the stage has room for this panel.
            unsafe {
                machine::start_engine(to.add(panel * R * ROW_BYTES), maps[1], (row, column), full)
            };
        }
    }

    /// This thread copies a piece of every few rows of each panel. Returns the first row, their distance, and the piece's byte.
    #[inline]
    fn own_pieces() -> (usize, usize, usize) {
        let own = thread::index_in_block();
        (own / PIECES_IN_ROW, thread::count_in_block() / PIECES_IN_ROW, own % PIECES_IN_ROW * PIECE)
    }

    #[inline]
    unsafe fn copy_inside(self, to: *mut u8) {
        let (Matrix { start, pitch, .. }, (first, distance, byte)) =
            (&self.tiled.matrix, Self::own_pieces());
        let mut from = start.wrapping_add(
            self.row.wrapping_add(first).wrapping_mul(*pitch).wrapping_add(self.column),
        );
        for row in unrolled(strided(0, distance, R)).map(|above| above + first) {
            if row >= R {
                break;
            }
            for byte in unrolled(0..Self::PANELS).map(|panel| panel * ROW_BYTES + byte) {
                // SAFETY: the piece is inside the matrix and the tile, and no other thread copies it.
                unsafe {
                    machine::copy_piece(
                        to.add(offset_in_stage(R, row, byte)),
                        from.byte_add(byte).cast(),
                        true,
                    )
                };
            }
            from = from.wrapping_add(distance.wrapping_mul(*pitch));
        }
    }

    #[inline]
    unsafe fn copy_at_edge(self, to: *mut u8) -> bool {
        let (Matrix { start, rows, columns, pitch, .. }, (first, distance, byte)) =
            (&self.tiled.matrix, Self::own_pieces());
        let (top, left) = (machine::opaque(self.row), machine::opaque(self.column));
        let (height, width) =
            (rows.saturating_sub(top), columns.saturating_sub(left).min(C) * size_of::<T>());
        let mut has_stored = false;
        for row in strided(machine::opaque(first), distance, R) {
            for byte in strided(byte, machine::opaque(ROW_BYTES), Self::PANELS * ROW_BYTES) {
                let inside = if row < height { width.saturating_sub(byte).min(PIECE) } else { 0 };
                let from = start
                    .wrapping_add(top.wrapping_add(row).wrapping_mul(*pitch).wrapping_add(left))
                    .wrapping_byte_add(byte);
                // SAFETY: so many bytes of the piece are inside the matrix, and no other thread copies it.
                unsafe {
                    let to = to.add(offset_in_stage(R, row, byte));
                    if inside.is_multiple_of(PIECE) {
                        machine::copy_piece(
                            to,
                            if inside > 0 { from } else { *start }.cast(),
                            inside > 0,
                        );
                    } else {
                        has_stored = true;
                        // A copy in the background would read all 16 bytes, though the buffer may end among them.
                        for index in unrolled(0..PIECE / size_of::<T>()) {
                            let is_inside = index * size_of::<T>() < inside;
                            to.cast::<T>().add(index).write(if is_inside {
                                from.add(index).read()
                            } else {
                                std::mem::zeroed()
                            });
                        }
                    }
                }
            }
        }
        has_stored
    }
}
