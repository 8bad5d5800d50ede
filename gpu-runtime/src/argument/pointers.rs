//! What can be passed for a pointer parameter: buffers and views, and raw addresses.

use cudarc::driver::{DevicePtr, DevicePtrMut};

use super::arg::Arg;
use crate::pointer::Ptr;
use sealed::IntoArg;

/// An argument for `const T*`: a borrow of a buffer or view of `T`, a [`Ptr<T>`], or an
/// `Option` of either, where `None` is null.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as `const {T}*`",
    note = "pass `&buffer` or `&view` with elements of type `{T}`, or a `Ptr<{T}>`"
)]
pub trait Input<T>: IntoArg<T> {}

/// An argument for `T*`: an exclusive borrow of a buffer or view of `T`, a [`Ptr<T>`], or
/// an `Option` of either, where `None` is null.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as `{T}*`",
    note = "the kernel may write here: pass `&mut buffer` or `&mut view` with elements of type \
            `{T}`, or a `Ptr<{T}>`"
)]
pub trait Output<T>: IntoArg<T> {}

/// An argument for a 64-bit parameter of PTX or a cubin, which do not tell pointers from
/// integers: a `u64`, or anything that is an [`Input`]. Borrow exclusively what the kernel writes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a 64-bit parameter",
    note = "pass a `u64`, `&buffer`, `&mut buffer` or a `Ptr`"
)]
pub trait Word<T>: IntoArg<T> {}

pub(super) mod sealed {
    pub trait IntoArg<T> {
        fn into_arg<'a>(self) -> super::Arg<'a>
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
        Arg::address::<T>(self.address())
    }
}

impl<T: 'static, P: IntoArg<T>> IntoArg<T> for Option<P> {
    #[inline]
    fn into_arg<'a>(self) -> Arg<'a>
    where
        Self: 'a,
    {
        match self {
            Some(pointer) => pointer.into_arg(),
            None => Arg::address::<T>(0),
        }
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
