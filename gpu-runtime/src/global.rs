//! Typed `__device__`, `__constant__` and `__managed__` variables.

use std::ffi::CStr;
use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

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
    /// # Safety
    /// `T` has the layout of the variable with that symbol, and every value that the variable can
    /// hold is a valid `T`: [`read`](Self::read) makes one from its bytes.
    #[doc(hidden)]
    pub const unsafe fn new(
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
    pub fn address(&self, context: &CudaContext) -> Result<Ptr<T>, Error> {
        context.bind_to_thread()?;
        let device = Device::of(context)?;
        let library = self.module.library(&device)?;
        let symbol = self.symbol.as_ptr();
        let api = &driver::require()?.api;
        let mut size = 0;
        // SAFETY: the library is never unloaded, and the symbol is NUL-terminated.
        let address = unsafe {
            driver::output(|address| api.cuLibraryGetGlobal(address, &mut size, library, symbol))
        };
        let address = address.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_NOT_FOUND => Error::Unavailable {
                name: self.name,
                reason: format!(
                    "is not in the code that module `{}` has for {device}. Either its source \
                     leaves it out for that target, or it is `static` and was optimised away",
                    self.module.name()
                ),
            },
            _ => self.module.explain(self.name, error, &device),
        })?;
        // A larger variable is no fault: a struct may end in an array of open length.
        if size < size_of::<T>() {
            return Err(Error::Unavailable {
                name: self.name,
                reason: format!(
                    "has {size} bytes in the code that module `{}` has for {device}, and its Rust \
                     type has {}. Give it one type on every target, and rebuild",
                    self.module.name(),
                    size_of::<T>()
                ),
            });
        }
        Ok(Ptr::from_address(address))
    }

    /// Sets it after the work already on the stream, and before the work that follows.
    ///
    /// # Errors
    /// Those of [`address`](Self::address), or the driver's.
    pub fn write(&self, stream: &impl Stream, value: &T) -> Result<(), Error> {
        let stream = stream.cuda();
        let address = self.address(stream.context())?.address();
        let value = std::slice::from_ref(value);
        // SAFETY: the variable has room for a `T`, and `value` is borrowed until the copy has ended.
        unsafe { result::memcpy_htod_async(address, value, stream.cu_stream()) }
            .and_then(|()| finish(stream))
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
        let address = self.address(stream.context())?.address();
        let value = std::slice::from_mut(value);
        // SAFETY: as in `write`.
        unsafe { result::memcpy_dtoh_async(value, address, stream.cu_stream()) }
            .and_then(|()| finish(stream))
            .map_err(Error::about(self.name))
    }
}

/// cudarc's own `synchronize` returns without waiting if another thread has left an error in the
/// context, and the copy would then outlive the memory that it borrows.
fn finish(stream: &CudaStream) -> Result<(), DriverError> {
    // SAFETY: the stream is alive, and its context is current.
    unsafe { result::stream::synchronize(stream.cu_stream()) }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global({}::{})", self.module.name(), self.name)
    }
}
