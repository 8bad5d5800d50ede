//! The shared context of each device, and what the driver says about a device.

use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::{CudaContext, DriverError};

use super::open::require;
use crate::device::{Chip, Device};
use crate::dim::Dim;
use crate::error::Error;
use crate::target::{Capability, Vendor};

/// The context of the device with this ordinal, the same one for every caller in the process.
///
/// cudarc orders work between streams only within one `CudaContext` value, so sharing it is what
/// lets independent libraries pass buffers to each other safely. Launchers also work with
/// contexts made in any other way.
///
/// # Errors
/// [`Error::NoDriver`] and [`Error::NoDevice`], where `CudaContext::new` would panic or give a
/// bare code.
pub fn context(ordinal: usize) -> Result<Arc<CudaContext>, Error> {
    static CONTEXTS: Mutex<Vec<Arc<CudaContext>>> = Mutex::new(Vec::new());
    let count = require()?.device_count;
    if ordinal >= count {
        return Err(Error::NoDevice { vendor: Vendor::Nvidia, ordinal, count });
    }
    let mut contexts = CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = contexts.iter().find(|known| known.ordinal() == ordinal) {
        known.bind_to_thread()?;
        return Ok(known.clone());
    }
    let context = CudaContext::new(ordinal)?;
    contexts.push(context.clone());
    Ok(context)
}

/// Makes the context this thread's current one. It also reports an error that cudarc has
/// left in it.
pub(crate) fn make_current(context: &CudaContext) -> Result<(), DriverError> {
    context.bind_to_thread()
}

pub(crate) fn describe_device(context: &CudaContext) -> Result<Device, DriverError> {
    let get = |attribute| context.attribute(attribute).map(|value| value as u32);
    let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    Ok(Device {
        ordinal: context.ordinal(),
        name: context.name()?,
        chip: Chip::Capability(Capability {
            major,
            minor: get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        }),
        has_clusters: major >= 9,
        max_grid: Dim([
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ]),
        max_block: Dim([
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ]),
        max_shared_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
    })
}
