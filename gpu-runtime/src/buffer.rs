//! The buffers that a safe launcher takes with their length.
//!
//! A safe launcher relies on what they say of themselves. So they are cudarc's own types and this crate's, and not
//! all that implement cudarc's traits, which anyone can do without `unsafe`.

use cudarc::driver::{DevicePtr, DevicePtrMut};

use crate::target::Vendor;

/// A buffer or view of `T`: cudarc's in device or unified memory, a [`BorrowedMemory`](crate::BorrowedMemory), or
/// one of HIP's. It is the argument for a kernel's `&[T]`, and for a `const T*` with a contract.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a slice of `{T}`",
    note = "pass `&buffer` or `&view`, with elements of type `{T}` in the GPU's memory"
)]
pub trait Slice<T>: DevicePtr<T> + Sealed {}

/// One that a kernel may write, for a `Disjoint`, a slice of atomics, or a `T*` with a contract.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a buffer of `{T}` that the kernel writes",
    note = "pass `&mut buffer` or `&mut view`, with elements of type `{T}` in the GPU's memory"
)]
pub trait SliceMut<T>: Slice<T> + DevicePtrMut<T> {}

pub trait Sealed {
    type Element;
    const VENDOR: Vendor;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// Implements the traits for one vendor's types, which have the element type `T`.
macro_rules! slices {
    ($vendor:expr; shared: $($shared:ty),*; exclusive: $($exclusive:ty),*) => {
        $($crate::buffer::slices!($vendor, $shared);)*
        $(
            $crate::buffer::slices!($vendor, $exclusive);
            impl<T> $crate::buffer::SliceMut<T> for $exclusive {}
        )*
    };
    ($vendor:expr, $buffer:ty) => {
        impl<T> $crate::buffer::Slice<T> for $buffer {}
        impl<T> $crate::buffer::Sealed for $buffer {
            type Element = T;
            const VENDOR: $crate::target::Vendor = $vendor;
        }
    };
}
pub(crate) use slices;

/// Whether the two are one type, apart from their lifetimes. An optimised build makes this a constant.
#[inline(always)]
pub fn is<A, B>() -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}

/// # Safety
/// `C` is covariant in its lifetimes, which `'a` bounds.
#[inline(always)]
pub unsafe fn downcast<'a, B, C: 'a>(buffer: &'a B) -> Option<&'a C> {
    // SAFETY: the types differ at most in lifetimes, for which the caller vouches.
    is::<B, C>().then(|| unsafe { &*std::ptr::from_ref(buffer).cast() })
}
