//! Every call that this crate makes to the CUDA driver.
//!
//! [`require`] opens the driver, and the other modules get plain functions and handles from here.
//! What a failure means to the user is for them to say. The one way round this module is a
//! buffer's own `device_ptr`, in which cudarc may wait for the buffer's events.
//!
//! cudarc panics when the library or a symbol is missing. So whatever can be called without one
//! of cudarc's contexts in hand starts with [`require`].

mod api;
mod clock;
mod context;
mod events;
mod function;
mod kernel;
mod library;
mod memory;
mod open;
mod readers;
mod rust;
mod status;
mod stream;
mod tensor_map;
mod texture;
mod transfer;

use cudarc::driver::DriverError;

pub(crate) use api::KernelAttribute;
pub(crate) use clock::{Interval, cache_bytes};
pub use context::context;
pub(crate) use context::{describe_device, make_current};
pub(crate) use events::{
    LooseEvent, event_id, record_event, use_events_for_good, wait_for_event, without_waiting,
};
pub(crate) use function::Function;
pub(crate) use kernel::KernelHandle;
pub(crate) use library::Library;
pub(crate) use memory::{
    StreamMemory, clear, copy_from_device, copy_to_device, is_allocated, is_unified, wait_for,
};
pub(crate) use open::{CudaVersion, require};
pub(crate) use readers::Readers;
pub use stream::borrow_stream;
pub(crate) use stream::{BesideCaptures, StreamIdentity, capture_id, is_capturing, is_default};
pub(crate) use texture::{ArrayDescription, TextureArray, TextureDescription};
pub(crate) use transfer::{Holder, synchronize, upload};
pub(crate) use transfer::{allocate, copy_on_device, owner_of_buffers, read_all, wrap_memory};

/// Calls a driver function that answers through a pointer, and gives its answer.
fn answer<T: Default>(
    call: impl FnOnce(*mut T) -> Result<(), DriverError>,
) -> Result<T, DriverError> {
    let mut value = T::default();
    call(&mut value)?;
    Ok(value)
}
