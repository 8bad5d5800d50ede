//! Typed `__device__`, `__constant__` and `__managed__` variables.

use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaContext, result};

use crate::device::Device;
use crate::{Error, Module, Ptr, Stream, driver};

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
    #[doc(hidden)]
    pub const fn new(module: &'static Module, name: &'static str, symbol: &'static CStr) -> Self {
        Self { module, name, symbol, value: PhantomData }
    }

    /// Its address in this context. The context is left current on this thread.
    ///
    /// # Errors
    /// [`Error::NoImage`], or [`Error::Unavailable`] if the code for this device lacks it.
    pub fn address(&self, context: &CudaContext) -> Result<Ptr<T>, Error> {
        context.bind_to_thread()?;
        let device = Device::of(context)?;
        let library = self.module.library(&device)?;
        let symbol = self.symbol.as_ptr();
        let api = &driver::require()?.api;
        // SAFETY: the library is never unloaded, the symbol is NUL-terminated, and the size is optional.
        let address = unsafe {
            driver::output(|address| api.cuLibraryGetGlobal(address, null_mut(), library, symbol))
        };
        address.map(Ptr::from_address).map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_NOT_FOUND => Error::Unavailable {
                name: self.name,
                reason: format!(
                    "is not in the code that module `{}` has for {device}. Either its source \
                     leaves it out for that target, or it is `static` and was optimised away",
                    self.module.name()
                ),
            },
            _ => self.module.explain(self.name, error, &device),
        })
    }

    /// Sets it after the work already on the stream, and before the work that follows.
    ///
    /// # Errors
    /// Those of [`address`](Self::address), or the driver's.
    pub fn write(&self, stream: &impl Stream, value: &T) -> Result<(), Error> {
        let stream = stream.cuda();
        let (address, value) =
            (self.address(stream.context())?.address(), std::slice::from_ref(value));
        // SAFETY: `T` mirrors the variable's layout, and `value` is
        // borrowed until the stream has been synchronised.
        unsafe { result::memcpy_htod_async(address, value, stream.cu_stream()) }
            .and_then(|()| stream.synchronize())
            .map_err(Error::about(self.name))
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

    fn copy_to(&self, stream: &impl Stream, value: &mut MaybeUninit<T>) -> Result<(), Error> {
        let stream = stream.cuda();
        let (address, value) =
            (self.address(stream.context())?.address(), std::slice::from_mut(value));
        // SAFETY: as in `write`.
        unsafe { result::memcpy_dtoh_async(value, address, stream.cu_stream()) }
            .and_then(|()| stream.synchronize())
            .map_err(Error::about(self.name))
    }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global({}::{})", self.module.name(), self.name)
    }
}
