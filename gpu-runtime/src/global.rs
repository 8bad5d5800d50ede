//! Typed `__device__`, `__constant__` and `__managed__` variables.

use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::backend::{Backend, about};
use crate::device::Device;
use crate::error::Error;
use crate::module::Module;
use crate::pointer::Ptr;
use crate::stream::{Context, Stream};

/// A variable in a module's device code, found under `globals::` in the generated module.
///
/// Each context has its own copy, except of a `__managed__` variable. Reads and writes are
/// ordered with the launches on the stream that they are given, and with no other stream.
pub struct Global<T> {
    module: &'static Module,
    name: &'static str,
    symbol: &'static CStr,
    value: PhantomData<fn(T) -> T>,
}

impl<T: Copy> Global<T> {
    pub(crate) const fn new(
        module: &'static Module,
        name: &'static str,
        symbol: &'static CStr,
    ) -> Self {
        Self { module, name, symbol, value: PhantomData }
    }

    /// Its address in this context. The context is left current on this thread.
    ///
    /// # Errors
    /// [`Error::NoImage`], or [`Error::Unavailable`] if the code for this device lacks it or
    /// has a smaller variable of that name.
    pub fn address<C: Context>(&self, context: &C) -> Result<Ptr<T>, Error> {
        C::Backend::make_current(context.own_context())?;
        let device = C::Backend::describe(context.own_context())?;
        let library = self.module.library::<C::Backend>(&device)?;
        let variable = C::Backend::variable(library, self.symbol);
        let (address, size) =
            variable.map_err(|fault| self.explain::<C::Backend>(fault, &device))?;
        // A larger variable is no fault: a struct may end in an array of open length.
        if size < size_of::<T>() {
            return Err(self.too_small(size, &device));
        }
        Ok(Ptr::from_address(address))
    }

    /// Sets it after the work already on the stream, and before the work that follows.
    ///
    /// # Errors
    /// Those of [`address`](Self::address), or the driver's.
    pub fn write<S: Stream>(&self, stream: &S, value: &T) -> Result<(), Error> {
        let address = self.address(stream)?.address();
        // SAFETY: `address` has checked that the variable has room for a `T`, and has left the
        // stream's context current.
        unsafe { S::Backend::write(stream.own_stream(), address, value) }
            .map_err(about::<S::Backend>(self.name))
    }

    /// Its value once the work already on the stream has finished.
    ///
    /// # Errors
    /// Those of [`address`](Self::address), or the driver's.
    pub fn read(&self, stream: &impl Stream) -> Result<T, Error> {
        let mut value = MaybeUninit::uninit();
        self.copy_to(stream, &mut value)?;
        // SAFETY: the copy filled it with the device's value, and `T` mirrors the device's type.
        Ok(unsafe { value.assume_init() })
    }

    /// Like [`read`](Self::read), for a value too large for the stack.
    ///
    /// # Errors
    /// Those of [`address`](Self::address), or the driver's.
    pub fn read_boxed(&self, stream: &impl Stream) -> Result<Box<T>, Error> {
        let mut value = Box::new_uninit();
        self.copy_to(stream, &mut value)?;
        // SAFETY: as in `read`.
        Ok(unsafe { value.assume_init() })
    }

    fn copy_to<S: Stream>(&self, stream: &S, value: &mut MaybeUninit<T>) -> Result<(), Error> {
        let address = self.address(stream)?.address();
        // SAFETY: as in `write`.
        unsafe { S::Backend::read(stream.own_stream(), address, value) }
            .map_err(about::<S::Backend>(self.name))
    }

    fn explain<B: Backend>(&self, fault: B::Fault, device: &Device) -> Error {
        if !B::is_not_found(fault) {
            return self.module.explain::<B>(self.name, fault, device);
        }
        let reason = format!(
            "is not in the code that module `{}` has for {device}. Either its source leaves it \
             out for that target, or it is `static` and was optimised away",
            self.module.name()
        );
        Error::Unavailable { name: self.name, reason }
    }

    fn too_small(&self, size: usize, device: &Device) -> Error {
        let reason = format!(
            "has {size} bytes in the code that module `{}` has for {device}, and its Rust type \
             has {}. Give it one type on every target, and rebuild",
            self.module.name(),
            size_of::<T>()
        );
        Error::Unavailable { name: self.name, reason }
    }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global({}::{})", self.module.name(), self.name)
    }
}
