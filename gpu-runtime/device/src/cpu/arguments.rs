//! What `launch!` expands to: each argument is held once, and every thread makes its parameter from that.

use std::marker::PhantomData;

pub use super::buffers::Buffer;
use super::buffers::{MadeOf, in_elements};
use super::shape::Demands;
use super::{Launch, run};
use crate::atomic::Atomic;
use crate::entry::Frame;
use crate::owner::{BufferOwner, MatrixOwner, Unit, unit_in_matrix};
use crate::parameter::{Atomics, Element, InSharedMemory};
use crate::ring::{Bits, PIECE, Source};
use crate::thread::Dim;
use crate::warp::Number;
use crate::{Append, Disjoint, Disjoint2, Matrix, Scatter, Tiled, machine};

type Input<'a, T> = Buffer<'a, T, false>;
type Output<'a, T> = Buffer<'a, T, true>;

#[track_caller]
pub fn run(launch: Launch, kernel: impl Fn(&Frame) + Sync) {
    run::run(launch, &kernel);
}

/// Each kernel starts with this, and returns at once if it gives true.
#[track_caller]
pub fn only_describes(block: Option<(usize, usize, usize)>, max_threads: Option<usize>) -> bool {
    let block = block.map(Dim::from);
    if run::demand(|demands| (demands.block, demands.max_threads) = (block, max_threads)) {
        return true;
    }
    // One kernel may call another.
    run::current_block()
        .inspect(|own| Demands { block, max_threads, ..Demands::default() }.check(*own));
    false
}

fn demand_cover(
    unit: Unit,
    (part_rows, part_columns): (usize, usize),
    rows: usize,
    columns: usize,
) {
    run::demand(|demands| {
        demands.outputs.push((unit, rows.div_ceil(part_rows), columns.div_ceil(part_columns)))
    });
}

/// A buffer as a matrix.
pub struct Rows<B> {
    buffer: B,
    rows: usize,
    columns: usize,
    pitch: usize,
}

impl<T, const WRITES: bool> Buffer<'_, T, WRITES> {
    #[track_caller]
    pub fn with_columns(self, columns: usize) -> Rows<Self> {
        assert!(
            self.len.is_multiple_of(columns),
            "{} elements are not rows of {columns}",
            self.len
        );
        Rows {
            rows: self.len.checked_div(columns).unwrap_or(0),
            buffer: self,
            columns,
            pitch: columns,
        }
    }
}

impl<T> Input<'_, T> {
    #[track_caller]
    pub fn with_pitch(self, columns: usize, pitch: usize) -> Rows<Self> {
        assert!(pitch >= columns.max(1), "a pitch of {pitch} is too small for rows of {columns}");
        let rows = self.len.checked_sub(columns).map_or(0, |rest| rest / pitch + 1);
        Rows { buffer: self, rows, columns, pitch }
    }
}

/// `_`, as the parameter with this index.
pub struct Nothing(pub u32);

/// `(&mut buffer, &mut count)`, as the parameter with this index.
pub struct Counted<'a, T>(pub Output<'a, T>, pub Output<'a, u64>, pub u32);

#[diagnostic::on_unimplemented(message = "`{Argument}` cannot be passed as `{Self}`")]
pub trait FromArgument<'t, Argument> {
    unsafe fn from_argument(argument: &'t Argument, frame: &'t Frame) -> Self;
}

impl<'t, T, E: MadeOf<T>> FromArgument<'t, Input<'_, T>> for &'t [E] {
    unsafe fn from_argument(input: &'t Input<T>, _: &Frame) -> Self {
        // SAFETY: the buffer is borrowed, and has so many elements.
        unsafe { std::slice::from_raw_parts(input.start(), in_elements::<E, T>(input.len)) }
    }
}

impl<'t, T, E: Copy + MadeOf<T>> FromArgument<'t, Rows<Input<'_, T>>> for Matrix<'t, E> {
    unsafe fn from_argument(matrix: &'t Rows<Input<T>>, _: &Frame) -> Self {
        let [columns, pitch] = [matrix.columns, matrix.pitch].map(in_elements::<E, T>);
        // SAFETY: the buffer is borrowed, and the rows fit in it.
        unsafe { Self::new(matrix.buffer.start(), matrix.rows, columns, pitch) }
    }
}

impl<'t, T: Bits, const R: usize, const C: usize> FromArgument<'t, Rows<Input<'_, T>>>
    for Tiled<'t, T, R, C>
{
    unsafe fn from_argument(matrix: &'t Rows<Input<T>>, frame: &'t Frame) -> Self {
        let pitch = matrix.pitch;
        const { _ = Source::<T, R, C>::BYTES };
        assert!(
            (pitch * size_of::<T>()).is_multiple_of(PIECE),
            "a pitch of {pitch} is not a multiple of {PIECE} bytes"
        );
        // SAFETY: the caller's promise is the same. The CPU's copies need neither alignment nor maps.
        unsafe { Self::new(Matrix::from_argument(matrix, frame), [std::ptr::null(); 2]) }
    }
}

impl<T, E: MadeOf<T>> FromArgument<'_, Input<'_, T>> for *const E {
    unsafe fn from_argument(input: &Input<T>, _: &Frame) -> Self {
        input.start()
    }
}

impl<T, E: MadeOf<T>> FromArgument<'_, Output<'_, T>> for *mut E {
    unsafe fn from_argument(output: &Output<T>, _: &Frame) -> Self {
        output.start()
    }
}

impl<'t, T, E: MadeOf<T>, Owner: BufferOwner> FromArgument<'t, Output<'_, T>>
    for Disjoint<'t, E, Owner>
{
    unsafe fn from_argument(output: &'t Output<T>, _: &Frame) -> Self {
        let len = in_elements::<E, T>(output.len);
        demand_cover(Owner::UNIT, Owner::PART, 1, len);
        // SAFETY: the buffer is borrowed exclusively, and each thread comes here once.
        unsafe { Self::new(output.start(), len) }
    }
}

impl<'t, T, E: MadeOf<T>, Owner: MatrixOwner> FromArgument<'t, Rows<Output<'_, T>>>
    for Disjoint2<'t, E, Owner>
{
    unsafe fn from_argument(matrix: &'t Rows<Output<T>>, _: &Frame) -> Self {
        let columns = in_elements::<E, T>(matrix.columns);
        demand_cover(unit_in_matrix::<Owner>(), Owner::PART, matrix.rows, columns);
        Owner::WARPGROUPS.inspect(|count| machine::describe_warpgroups(*count));
        // SAFETY: as for `Disjoint`.
        unsafe { Self::new(matrix.buffer.start(), matrix.rows, columns) }
    }
}

impl<'t, T: Number> FromArgument<'t, Output<'_, T>> for Scatter<'t, T> {
    unsafe fn from_argument(output: &'t Output<T>, _: &Frame) -> Self {
        // SAFETY: the buffer is borrowed exclusively.
        unsafe { Self::new(output.start(), output.len) }
    }
}

impl<'t, T: Number> FromArgument<'t, Counted<'_, T>> for Append<'t, T> {
    unsafe fn from_argument(
        Counted(output, count, index): &'t Counted<T>,
        frame: &'t Frame,
    ) -> Self {
        assert!(count.len == 1, "the count has {} elements, and must have one", count.len);
        // SAFETY: both buffers are borrowed exclusively, and shared memory takes no value from the frame.
        unsafe {
            Self::new(
                Scatter::from_argument(output, frame),
                Atomic::from_ptr(count.start()),
                frame.parameter(*index, ("", "")),
            )
        }
    }
}

impl<'t, T, A: Element<Atomics, OnHost = T>> FromArgument<'t, Output<'_, T>> for &'t [A] {
    unsafe fn from_argument(output: &'t Output<T>, _: &Frame) -> Self {
        // SAFETY: the buffer is borrowed exclusively, and the atomic has its number's layout.
        unsafe { std::slice::from_raw_parts(output.start::<T>().cast(), output.len) }
    }
}

impl<'t, P: InSharedMemory<'t>> FromArgument<'t, Nothing> for P {
    unsafe fn from_argument(Nothing(index): &Nothing, frame: &'t Frame) -> Self {
        // SAFETY: it takes no value from the frame.
        unsafe { frame.parameter(*index, ("", "")) }
    }
}

/// Makes a parameter, whose lifetime is tied to the frame's so that no thread can keep it.
pub unsafe fn make<'t, A, P: FromArgument<'t, A>>(
    argument: &'t A,
    frame: &'t Frame,
) -> (P, Pair<P, A>) {
    // SAFETY: the caller's promise is the same.
    (unsafe { P::from_argument(argument, frame) }, Pair(PhantomData))
}

/// The types of a parameter and of its argument.
///
/// A buffer of `T` could be for vectors too, so rustc cannot infer a generic kernel's element from it. It prefers an
/// inherent method wherever the types can be made to fit, and so `infer` makes them equal unless the parameter has vectors.
pub struct Pair<P, A>(PhantomData<(P, A)>);

pub trait Infer: Sized {
    fn infer(self) {}
}

impl<P, A> Infer for Pair<P, A> {}

macro_rules! equal_elements {
    ($([$($generic:ident),*] $parameter:ty, $argument:ty;)*) => {$(
        impl<$($generic),*> Pair<$parameter, $argument> {
            pub fn infer(self) {}
        }
    )*};
}

equal_elements! {
    [T] &[T], Input<'_, T>;
    [T] *const T, Input<'_, T>;
    [T] *mut T, Output<'_, T>;
    [T] Matrix<'_, T>, Rows<Input<'_, T>>;
    [T, Owner] Disjoint<'_, T, Owner>, Output<'_, T>;
    [T, Owner] Disjoint2<'_, T, Owner>, Rows<Output<'_, T>>;
}
