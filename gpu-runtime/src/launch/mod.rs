//! Launching. `typed` and `by_name` each turn arguments into *slots*, which hold the address of
//! each parameter's value, and order the stream after the buffers' earlier users. Both end in
//! [`submit`].

mod by_name;
mod cuda_handle;
mod demands;
mod tensor_maps;
mod typed;

pub(crate) use typed::launch;

use std::ffi::c_void;

use crate::backend::{Backend, about};
use crate::error::Error;
use crate::module::Kernel;
use crate::parameter::Unit;
use crate::shape::{Launch, Limits};
use crate::target::Vendor;

/// Loads the kernel if need be, checks the launch's shape, and queues it.
///
/// All that a plain launch needs is inlined into this one function, which every kernel shares.
///
/// # Safety
/// As for [`Kernel::launch`], and each slot points at a live value of its parameter's size. Those of
/// scratch parameters and of tensor maps are overwritten.
unsafe fn submit<B: Backend>(
    kernel: &Kernel,
    stream: &B::Stream,
    launch: &Launch,
    slots: *mut *mut c_void,
) -> Result<(), Error> {
    let context = B::context_of(stream);
    if launch.is_empty() {
        // The caller goes on to record events, which needs the context.
        return B::make_current(context);
    }
    let loaded = kernel.on::<B>(context)?;
    let covering;
    let launch = if launch.is_cover() {
        // SAFETY: the caller's promise is the same.
        covering = unsafe { cover(kernel, loaded.limits(), launch, slots) }?;
        if covering.is_empty() {
            return B::make_current(context);
        }
        &covering
    } else {
        launch
    };
    // A wait that failed has left its error in the context, and this call reports it.
    let function = loaded.function(context)?;
    let shape = loaded.admit(function, launch)?;
    if kernel.has_demands {
        // SAFETY: as below.
        return unsafe {
            demands::launch::<B>(kernel, loaded.limits(), function, shape, stream, slots)
        };
    }
    // SAFETY: the function is that of the stream's context, and the rest is the caller's promise.
    unsafe { B::launch(function, shape, stream, slots) }.map_err(about::<B>(kernel.name()))
}

/// Gives the launch the shape that covers the kernel's outputs.
///
/// # Safety
/// As for [`submit`].
#[inline(never)]
unsafe fn cover(
    kernel: &Kernel,
    limits: &Limits,
    launch: &Launch,
    slots: *mut *mut c_void,
) -> Result<Launch, Error> {
    // SAFETY: an output's sizes are the parameters after it.
    let size =
        |index: usize| unsafe { slots.add(index).read().cast::<usize>().read_unaligned() as u64 };
    let outputs = kernel.parameters().iter().enumerate().filter_map(|(index, parameter)| {
        let cover = parameter.cover()?;
        Some(match cover.unit {
            Unit::Thread | Unit::Block => (cover, 1, size(index + 1)),
            _ => (cover, size(index + 1), size(index + 2)),
        })
    });
    limits.covering(launch, outputs)
}

impl Kernel {
    /// The error for a buffer of another vendor than the stream, at this parameter.
    #[cold]
    fn mixed_vendors(&self, index: usize, of_buffer: Vendor, of_stream: Vendor) -> Error {
        let name = self.parameters().get(index).map_or("", |parameter| parameter.name());
        Error::mixed_vendors(self.name(), &format_args!("`{name}`"), of_buffer, of_stream)
    }
}
