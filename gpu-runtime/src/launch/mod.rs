//! Launching. `typed` and `by_name` each turn arguments into *slots*, which hold the address of
//! each parameter's value, and order the stream after the buffers' earlier users. Both end in
//! [`submit`].

mod by_name;
mod demands;
mod typed;

use std::ffi::c_void;

use cudarc::driver::CudaStream;

use crate::driver;
use crate::error::Error;
use crate::module::Kernel;
use crate::shape::Launch;

/// Loads the kernel if need be, checks the launch's shape, and queues it.
///
/// All that a plain launch needs is inlined into this one function, which every kernel shares.
///
/// # Safety
/// As for [`Kernel::launch`], and each slot points at a live value of its parameter's size. Those of
/// scratch parameters are overwritten.
unsafe fn submit(
    kernel: &Kernel,
    stream: &CudaStream,
    launch: &Launch,
    slots: *mut *mut c_void,
) -> Result<(), Error> {
    let context = stream.context();
    if launch.is_empty() {
        // The caller goes on to record events, which needs the context.
        return driver::make_current(context).map_err(Error::about(kernel.name()));
    }
    let loaded = kernel.on(context)?;
    // A wait that failed has left its error in the context, and this call reports it.
    let function = loaded.function(context)?;
    let shape = loaded.admit(function, launch)?;
    if kernel.has_demands {
        // SAFETY: as below.
        return unsafe { demands::launch(kernel, loaded.limits(), function, shape, stream, slots) };
    }
    // SAFETY: the function is that of the stream's context, and the rest is the caller's promise.
    unsafe { function.launch(shape, stream, slots) }.map_err(Error::about(kernel.name()))
}
