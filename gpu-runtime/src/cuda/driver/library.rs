//! A loaded image, and the kernels and variables in it.

use std::ffi::CStr;
use std::ptr::null_mut;

use cudarc::driver::{CudaContext, DriverError};

use super::answer;
use super::api::{Api, CUlibrary};
use super::kernel::KernelHandle;
use super::open::Driver;
use super::rust::InRust;

/// A loaded image. It belongs to the process and not to a context, and is never unloaded.
#[derive(Clone, Copy)]
pub struct Library {
    api: &'static Api,
    handle: CUlibrary,
}

// SAFETY: the driver's calls on a library are thread-safe.
unsafe impl Send for Library {}

impl Library {
    /// # Safety
    /// The image is a whole and aligned fatbin or cubin, or PTX that ends in a NUL. The driver is
    /// given no length to check.
    pub(crate) unsafe fn load(
        driver: &'static Driver,
        image: &'static [u8],
    ) -> Result<Self, DriverError> {
        let api = &driver.api;
        let code = image.as_ptr().cast();
        let no_options = null_mut();
        let no_values = null_mut();
        // SAFETY: the caller vouches for the image, which lives for ever.
        let handle = answer(|handle| unsafe {
            api.cuLibraryLoadData(handle, code, no_options, no_values, 0, no_options, no_values, 0)
        })?;
        Ok(Self { api, handle })
    }

    /// The kernel with this symbol, for the context's device.
    ///
    /// # Safety
    /// It is in Rust only if gpu-build made the library of a crate.
    pub unsafe fn kernel(
        self,
        symbol: &'static CStr,
        is_in_rust: bool,
        context: &CudaContext,
    ) -> Result<KernelHandle, DriverError> {
        // SAFETY: the library is never unloaded, and the symbol ends in a NUL.
        let kernel = answer(|kernel| unsafe {
            self.api.cuLibraryGetKernel(kernel, self.handle, symbol.as_ptr())
        })?;
        let in_rust = is_in_rust.then(|| Box::new(InRust::new(self.handle, symbol)));
        // SAFETY: the kernel is one of this library, and the device is a live context's.
        Ok(unsafe { KernelHandle::new(self.api, kernel, context.cu_device(), in_rust) })
    }

    /// The address and the size of the current context's copy of a variable.
    pub fn variable(self, symbol: &CStr) -> Result<(u64, usize), DriverError> {
        let mut size = 0;
        // SAFETY: the library is never unloaded, and the symbol ends in a NUL.
        let address = answer(|address| unsafe {
            self.api.cuLibraryGetGlobal(address, &mut size, self.handle, symbol.as_ptr())
        })?;
        Ok((address, size))
    }
}
