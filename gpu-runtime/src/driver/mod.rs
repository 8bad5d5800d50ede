//! Finds out, once and without panicking, whether a usable CUDA driver is installed.
//!
//! cudarc panics when the library or a symbol is missing, so [`require`] comes before any use of it.

mod api;
mod status;

use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

pub(crate) use api::{Api, KernelAttribute, KernelHandle, LaunchAttribute, LaunchConfig, Library};

use crate::Error;

/// The oldest driver that has every function called here and reads compressed fatbins.
const OLDEST: CudaVersion = CudaVersion(12, 4);

/// The order is cudarc's, so that both see the same library.
const LIBRARY_NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CudaVersion(pub u32, pub u32);

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

pub(crate) struct Driver {
    pub version: CudaVersion,
    pub device_count: usize,
    pub api: Api,
    _library: libloading::Library,
}

/// The initialised driver, or the reason why there is none.
pub(crate) fn require() -> Result<&'static Driver, Error> {
    static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
    let driver = DRIVER.get_or_init(open).as_ref();
    driver.map_err(|reason| Error::NoDriver { reason: reason.clone() })
}

fn open() -> Result<Driver, String> {
    let library = LIBRARY_NAMES
        .iter()
        // SAFETY: the driver library's initialisers have no preconditions.
        .find_map(|name| unsafe { libloading::Library::new(*name) }.ok())
        .ok_or_else(|| {
            format!(
                "{} could not be loaded. Install the NVIDIA driver, or give the container access \
                 to the GPU",
                LIBRARY_NAMES.join(" or ")
            )
        })?;
    let not_a_driver =
        |error| format!("the CUDA library is incomplete ({error}). Reinstall the NVIDIA driver");
    type Query = unsafe extern "system" fn(*mut c_int) -> u32;
    let (mut version, mut count) = (0, 0);
    // SAFETY: the signatures are the driver API's, and the out-pointers are valid. Results are
    // read as integers, since a newer driver may return a code that cudarc's enum lacks.
    let status = unsafe {
        let init = library.get::<unsafe extern "system" fn(u32) -> u32>("cuInit");
        let status = init.map_err(not_a_driver)?(0);
        let get_version = library.get::<Query>("cuDriverGetVersion");
        get_version.map_err(not_a_driver)?(&mut version);
        let get_count = library.get::<Query>("cuDeviceGetCount");
        get_count.map_err(not_a_driver)?(&mut count);
        status
    };
    let version = CudaVersion(version as u32 / 1000, version as u32 % 1000 / 10);
    if status == CUresult::CUDA_ERROR_STUB_LIBRARY as u32 {
        Err("the library that was loaded is the toolkit's link-time stub. Remove its `stubs` \
             folder from the library path, and install the NVIDIA driver"
            .into())
    } else if status != 0 && status != CUresult::CUDA_ERROR_NO_DEVICE as u32 {
        Err(format!(
            "cuInit failed with error {status}. Check that `nvidia-smi` works; after a driver \
             update, reboot"
        ))
    } else if version < OLDEST {
        Err(format!(
            "the driver supports CUDA {version}, and {OLDEST} (driver 550) is the oldest that \
             works. Update the NVIDIA driver"
        ))
    } else {
        // SAFETY: the library has answered as the driver, and is kept beside its functions.
        let api = unsafe { Api::of(&library) };
        Ok(Driver { version, device_count: count as usize, api, _library: library })
    }
}

/// Calls a driver function that answers through its first parameter.
///
/// # Safety
/// All-zero bytes must be a valid `T`.
pub(crate) unsafe fn output<T>(
    call: impl FnOnce(*mut T) -> Result<(), DriverError>,
) -> Result<T, DriverError> {
    // SAFETY: the caller promises that zero is valid.
    let mut value = unsafe { std::mem::zeroed() };
    call(&mut value).map(|()| value)
}
