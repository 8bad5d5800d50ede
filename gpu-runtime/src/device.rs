//! The shared context of each device, and the facts about a device that launches need.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{CudaContext, DriverError};

use crate::target::Capability;
use crate::{Dim, Error, driver};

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
    let count = driver::require()?.device_count;
    if ordinal >= count {
        return Err(Error::NoDevice { ordinal, count });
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

#[derive(Debug)]
pub(crate) struct Device {
    pub ordinal: usize,
    pub name: String,
    pub capability: Capability,
    pub max_grid: Dim,
    pub max_block: Dim,
    /// Static plus dynamic shared memory of one block, with the opt-in.
    pub max_shared_memory: u32,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
}

impl Device {
    pub fn of(context: &CudaContext) -> Result<Self, DriverError> {
        let get = |attribute| context.attribute(attribute).map(|value| value as u32);
        Ok(Self {
            ordinal: context.ordinal(),
            name: context.name()?,
            capability: Capability {
                major: get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                minor: get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            },
            max_grid: Dim([
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ]),
            max_block: Dim([
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ]),
            max_shared_memory: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
            )?,
        })
    }

    /// Clusters and programmatic dependent launch both came with Hopper.
    pub fn is_hopper_or_later(&self) -> bool {
        self.capability.major >= 9
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Capability { major, minor } = self.capability;
        let Self { ordinal, name, .. } = self;
        write!(f, "GPU {ordinal} ({name}, compute capability {major}.{minor})")
    }
}
