//! MLIR's memref as one argument.

use cudarc::driver::{DevicePtr, DevicePtrMut};

use super::arg::Arg;
use super::pointers::Input;

/// A buffer with the sizes, strides and offset that an MLIR kernel's `memref` parameter carries.
/// All are counted in elements, and the kernel ignores those that its type fixes.
///
/// ```
/// # use gpu_runtime::{MemRef, Ptr};
/// # let matrix = Ptr::<f32>::null();
/// let transposed = MemRef::new(matrix, [20, 30]).strides([1, 20]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MemRef<P, const RANK: usize> {
    pointer: P,
    shape: Shape<RANK>,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape<const RANK: usize> {
    pub offset: i64,
    pub sizes: [i64; RANK],
    pub strides: [i64; RANK],
}

impl<P, const RANK: usize> MemRef<P, RANK> {
    /// Row-major, with no offset. `pointer` is a borrow of a buffer or view, or a `Ptr`.
    pub fn new(pointer: P, sizes: [usize; RANK]) -> Self {
        let sizes = sizes.map(|size| size as i64);
        // A step along an axis passes over one whole block of the axes after it.
        let strides = std::array::from_fn(|axis| {
            let later_sizes = sizes[axis + 1..].iter().copied();
            later_sizes.fold(1, i64::wrapping_mul)
        });
        Self { pointer, shape: Shape { offset: 0, sizes, strides } }
    }

    /// Sets the distance between neighbours along each axis.
    #[must_use]
    pub fn strides(mut self, strides: [isize; RANK]) -> Self {
        self.shape.strides = strides.map(|stride| stride as i64);
        self
    }

    /// Sets where the first element is.
    #[must_use]
    pub fn offset(mut self, offset: usize) -> Self {
        self.shape.offset = offset as i64;
        self
    }
}

/// An argument for a `memref` of `T`: a [`MemRef`], or for rank 1 a borrowed buffer or view.
/// MLIR does not say which memrefs a kernel writes, so borrow those exclusively yourself.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a memref of `{T}` with rank {RANK}",
    note = "pass `MemRef::new(&mut buffer, sizes)`, or for rank 1 just `&buffer` or `&mut buffer`"
)]
pub trait AsMemRef<T, const RANK: usize>: sealed::Split<T, RANK> {}

mod sealed {
    pub trait Split<T, const RANK: usize> {
        type Pointer: super::Input<T>;
        fn into_memref(self) -> super::MemRef<Self::Pointer, RANK>;
    }
}

impl<T, P: Input<T>, const RANK: usize> AsMemRef<T, RANK> for MemRef<P, RANK> {}
impl<T: 'static, B: DevicePtr<T>> AsMemRef<T, 1> for &B {}
impl<T: 'static, B: DevicePtrMut<T>> AsMemRef<T, 1> for &mut B {}

impl<T, P: Input<T>, const RANK: usize> sealed::Split<T, RANK> for MemRef<P, RANK> {
    type Pointer = P;
    fn into_memref(self) -> Self {
        self
    }
}

impl<T: 'static, B: DevicePtr<T>> sealed::Split<T, 1> for &B {
    type Pointer = Self;
    fn into_memref(self) -> MemRef<Self, 1> {
        MemRef::new(self, [self.len()])
    }
}

impl<T: 'static, B: DevicePtrMut<T>> sealed::Split<T, 1> for &mut B {
    type Pointer = Self;
    fn into_memref(self) -> MemRef<Self, 1> {
        let len = self.len();
        MemRef::new(self, [len])
    }
}

/// The arguments for the allocated and the aligned pointer, and the values that follow them.
///
/// # Safety
/// The second argument is only ever passed right after the first, whose address it repeats.
pub unsafe fn memref<'a, T, const RANK: usize, M>(memref: M) -> (Arg<'a>, Arg<'a>, Shape<RANK>)
where
    M: AsMemRef<T, RANK, Pointer: 'a>,
{
    let MemRef { pointer, shape } = memref.into_memref();
    let allocated = Arg::input(pointer);
    let aligned = allocated.again();
    (allocated, aligned, shape)
}
