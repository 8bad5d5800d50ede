//! A kernel's function handle in each context.
//!
//! The driver also launches a context-free kernel handle, but then looks the function up on every
//! launch, which costs more than all of this crate's checks.

use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::driver::{CudaContext, DriverError, sys};

use crate::driver::{self, Api, KernelHandle};

/// Contexts of one device past this many are looked up on each launch.
const REMEMBERED: usize = 4;

#[derive(Default)]
pub(crate) struct Functions([OnceLock<Known>; REMEMBERED]);

struct Known {
    /// A new context may get an old one's address, but never its ID.
    context: (sys::CUcontext, u64),
    function: sys::CUfunction,
}

impl Functions {
    /// Makes the context current, and gives the kernel's function in it.
    #[inline(always)]
    pub fn bind(
        &self,
        api: &Api,
        kernel: KernelHandle,
        context: &CudaContext,
    ) -> Result<sys::CUfunction, DriverError> {
        context.check_err()?;
        // One driver call shows both that the context is current and that it is the one remembered.
        let mut id = 0;
        // SAFETY: null asks about the current context, and having none is an error code.
        let has_context = unsafe { api.cuCtxGetId(null_mut(), &mut id) }.is_ok();
        match self.find((context.cu_ctx(), id)).filter(|_| has_context) {
            Some(function) => Ok(function),
            None => self.bind_slowly(api, kernel, context),
        }
    }

    #[inline]
    fn find(&self, context: (sys::CUcontext, u64)) -> Option<sys::CUfunction> {
        let mut known = self.0.iter().map_while(OnceLock::get);
        known.find(|known| known.context == context).map(|known| known.function)
    }

    #[cold]
    fn bind_slowly(
        &self,
        api: &Api,
        kernel: KernelHandle,
        context: &CudaContext,
    ) -> Result<sys::CUfunction, DriverError> {
        context.bind_to_thread()?;
        // SAFETY: the context is alive.
        let id = unsafe { driver::output(|id| api.cuCtxGetId(context.cu_ctx(), id)) }?;
        let context = (context.cu_ctx(), id);
        if let Some(function) = self.find(context) {
            return Ok(function);
        }
        // SAFETY: the kernel's library is never unloaded, and a context of its device is current.
        let function =
            unsafe { driver::output(|function| api.cuKernelGetFunction(function, kernel)) }?;
        let _ = self
            .0
            .iter()
            .find(|slot| slot.get_or_init(|| Known { context, function }).context == context);
        Ok(function)
    }
}
