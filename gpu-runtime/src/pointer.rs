//! What can be passed for a pointer parameter: cudarc's buffers and views, and raw addresses.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use cudarc::driver::{DevicePtr, DevicePtrMut, DeviceRepr, ValidAsZeroBits};

use crate::Arg;
use sealed::IntoArg;

/// A typed raw device pointer: for null, in-place use, memory from another allocator, and
/// pointers inside structs.
///
/// It borrows nothing, so it is up to you to keep the memory alive and to order the streams that
/// use it.
#[repr(transparent)]
pub struct Ptr<T> {
    address: u64,
    element: PhantomData<fn() -> T>,
}

impl<T> Ptr<T> {
    /// The null pointer.
    pub const fn null() -> Self {
        Self::from_address(0)
    }

    /// A pointer to a device address, such as a `CUdeviceptr`.
    pub const fn from_address(address: u64) -> Self {
        Self { address, element: PhantomData }
    }

    /// A pointer to the first element of a cudarc buffer or view. Take it before a graph capture
    /// begins: asking cudarc for an address touches the buffer's events.
    pub fn of(buffer: &impl DevicePtr<T>) -> Self {
        Self::from_address(buffer.device_ptr(buffer.stream()).0)
    }

    /// The device address.
    pub const fn address(self) -> u64 {
        self.address
    }

    /// Whether this is the null pointer.
    pub const fn is_null(self) -> bool {
        self.address == 0
    }

    /// The same address with another element type.
    pub const fn cast<U>(self) -> Ptr<U> {
        Ptr::from_address(self.address)
    }

    /// The pointer `count` elements further on.
    pub const fn offset(self, count: isize) -> Self {
        let bytes = (count as i64).wrapping_mul(size_of::<T>() as i64);
        Self::from_address(self.address.wrapping_add_signed(bytes))
    }
}

// Written out, because deriving would ask the same of `T`.
impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> PartialEq for Ptr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl<T> Eq for Ptr<T> {}

impl<T> Hash for Ptr<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address.hash(state);
    }
}

impl<T> fmt::Debug for Ptr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ptr({:#x})", self.address)
    }
}

// SAFETY: it is a `u64`, as a pointer is on the device.
unsafe impl<T> DeviceRepr for Ptr<T> {}
// SAFETY: zero is the null pointer.
unsafe impl<T> ValidAsZeroBits for Ptr<T> {}

/// An argument for `const T*`: a borrow of a cudarc buffer or view of `T`, a [`Ptr<T>`], or an
/// `Option` of either, where `None` is null.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as `const {T}*`",
    note = "pass `&buffer` or `&view` with elements of type `{T}`, or a `Ptr<{T}>`"
)]
pub trait Input<T>: IntoArg<T> {}

/// An argument for `T*`: an exclusive borrow of a cudarc buffer or view of `T`, a [`Ptr<T>`], or
/// an `Option` of either, where `None` is null.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as `{T}*`",
    note = "the kernel may write here: pass `&mut buffer` or `&mut view` with elements of type `{T}`, or a `Ptr<{T}>`"
)]
pub trait Output<T>: IntoArg<T> {}

/// An argument for a 64-bit parameter of PTX or a cubin, which do not tell pointers from
/// integers: a `u64`, or anything that is an [`Input`]. Borrow exclusively what the kernel writes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a 64-bit parameter",
    note = "pass a `u64`, `&buffer`, `&mut buffer` or a `Ptr`"
)]
pub trait Word<T>: IntoArg<T> {}

pub(crate) mod sealed {
    pub trait IntoArg<T> {
        fn into_arg<'a>(self) -> crate::Arg<'a>
        where
            Self: 'a;
    }
}

impl<T: 'static, B: DevicePtr<T>> IntoArg<T> for &B {
    #[inline]
    fn into_arg<'a>(self) -> Arg<'a>
    where
        Self: 'a,
    {
        Arg::shared(self)
    }
}

impl<T: 'static, B: DevicePtrMut<T>> IntoArg<T> for &mut B {
    #[inline]
    fn into_arg<'a>(self) -> Arg<'a>
    where
        Self: 'a,
    {
        Arg::exclusive(self)
    }
}

impl<T: 'static> IntoArg<T> for Ptr<T> {
    #[inline]
    fn into_arg<'a>(self) -> Arg<'a> {
        Arg::address::<T>(self.address)
    }
}

impl<T: 'static, P: IntoArg<T>> IntoArg<T> for Option<P> {
    #[inline]
    fn into_arg<'a>(self) -> Arg<'a>
    where
        Self: 'a,
    {
        self.map_or_else(|| Arg::address::<T>(0), P::into_arg)
    }
}

impl IntoArg<u64> for u64 {
    #[inline]
    fn into_arg<'a>(self) -> Arg<'a> {
        Arg::address::<u64>(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: 'static, B: DevicePtr<T>> Input<T> for &B {}
#[diagnostic::do_not_recommend]
impl<T: 'static, B: DevicePtrMut<T>> Input<T> for &mut B {}
impl<T: 'static> Input<T> for Ptr<T> {}
impl<T: 'static, P: Input<T>> Input<T> for Option<P> {}

#[diagnostic::do_not_recommend]
impl<T: 'static, B: DevicePtrMut<T>> Output<T> for &mut B {}
impl<T: 'static> Output<T> for Ptr<T> {}
impl<T: 'static, P: Output<T>> Output<T> for Option<P> {}

impl<T: 'static, B: DevicePtr<T>> Word<T> for &B {}
impl<T: 'static, B: DevicePtrMut<T>> Word<T> for &mut B {}
impl<T: 'static> Word<T> for Ptr<T> {}
impl<T: 'static, P: Input<T>> Word<T> for Option<P> {}
impl Word<u64> for u64 {}
