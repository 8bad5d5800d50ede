//! A kernel's handle, for launches that a program makes itself through CUDA.

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUfunction;

use crate::cuda::Cuda;
use crate::error::Error;
use crate::module::Kernel;

impl Kernel {
    /// CUDA's handle in this context, for calls that this crate does not wrap. It is valid
    /// while the context lives. The context is left current on this thread.
    ///
    /// # Errors
    /// As for [`preload`](Self::preload).
    #[inline]
    pub fn function(&self, context: &CudaContext) -> Result<CUfunction, Error> {
        Ok(self.on::<Cuda>(context)?.function(context)?.raw())
    }
}
