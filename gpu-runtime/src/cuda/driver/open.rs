//! Finds out, once and without panicking, whether a usable CUDA driver is installed.

use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;

use cudarc::driver::sys::CUresult;

use super::api::Api;
use crate::error::Error;
use crate::target::Vendor;

/// The oldest driver that has every function called here and reads compressed fatbins.
const OLDEST: CudaVersion = CudaVersion { major: 12, minor: 4 };

/// The order is cudarc's, so that both see the same library.
const LIBRARY_NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CudaVersion {
    pub major: u32,
    pub minor: u32,
}

impl CudaVersion {
    /// The driver writes 12.4 as 12040.
    fn from_number(number: u32) -> Self {
        Self { major: number / 1000, minor: number % 1000 / 10 }
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

pub(crate) struct Driver {
    pub version: CudaVersion,
    pub device_count: usize,
    pub(super) api: Api,
    /// The functions in `api` are valid only while this stays open.
    _library: libloading::Library,
}

/// The initialised driver, or the reason why there is none.
pub(crate) fn require() -> Result<&'static Driver, Error> {
    static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
    match DRIVER.get_or_init(open) {
        Ok(driver) => Ok(driver),
        Err(reason) => Err(Error::NoDriver { vendor: Vendor::Nvidia, reason: reason.clone() }),
    }
}

fn open() -> Result<Driver, String> {
    // Statuses are read as integers, since a newer driver may return one that cudarc's enum lacks.
    type Init = unsafe extern "system" fn(u32) -> u32;
    type Query = unsafe extern "system" fn(*mut c_int) -> u32;

    let library = load_library()?;
    let mut version = 0;
    let mut device_count = 0;
    // SAFETY: the signatures are those in cuda.h, and both out-pointers are valid.
    let status = unsafe {
        let init = function::<Init>(&library, "cuInit")?;
        let get_version = function::<Query>(&library, "cuDriverGetVersion")?;
        let get_device_count = function::<Query>(&library, "cuDeviceGetCount")?;
        let status = init(0);
        // A query that fails leaves its answer at zero, and the status of `cuInit` says why.
        get_version(&mut version);
        get_device_count(&mut device_count);
        status
    };
    let version = CudaVersion::from_number(version as u32);
    check_usable(status, version)?;
    // SAFETY: the library has answered as the driver, and is kept beside its functions.
    let api = unsafe { Api::of(&library) };
    Ok(Driver { version, device_count: device_count as usize, api, _library: library })
}

fn load_library() -> Result<libloading::Library, String> {
    for name in LIBRARY_NAMES {
        // SAFETY: the driver library's initialisers have no preconditions.
        if let Ok(library) = unsafe { libloading::Library::new(*name) } {
            return Ok(library);
        }
    }
    Err(format!(
        "{} could not be loaded. Install the NVIDIA driver, or give the container access to \
         the GPU",
        LIBRARY_NAMES.join(" or ")
    ))
}

/// # Safety
/// `F` is the function's type, and the result is not called after the library is closed.
unsafe fn function<F: Copy>(library: &libloading::Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller's promise is the same.
    match unsafe { library.get::<F>(name) } {
        Ok(found) => Ok(*found),
        Err(_) => Err(format!(
            "the CUDA library is incomplete (it lacks {name}). Reinstall the NVIDIA driver"
        )),
    }
}

fn check_usable(init_status: u32, version: CudaVersion) -> Result<(), String> {
    if init_status == CUresult::CUDA_ERROR_STUB_LIBRARY as u32 {
        let reason = "the library that was loaded is the toolkit's link-time stub. Remove its \
                      `stubs` folder from the library path, and install the NVIDIA driver";
        return Err(reason.to_owned());
    }
    // A driver without a GPU is usable. The error comes when a GPU is asked for, and names it.
    if init_status != 0 && init_status != CUresult::CUDA_ERROR_NO_DEVICE as u32 {
        return Err(format!(
            "cuInit failed with error {init_status}. Check that `nvidia-smi` works; after a \
             driver update, reboot"
        ));
    }
    if version < OLDEST {
        return Err(format!(
            "the driver supports CUDA {version}, and {OLDEST} (driver 550) is the oldest that \
             works. Update the NVIDIA driver"
        ));
    }
    Ok(())
}
