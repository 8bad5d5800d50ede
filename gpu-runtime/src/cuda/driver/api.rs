//! The driver's functions for loading and launching, taken from its library by name.
//!
//! cudarc has bindings only for the release of the nvcc that was on `PATH` when it was compiled,
//! and that may be as old as CUDA 11.4. What matters is the driver, which has all of these.

use std::ffi::{c_char, c_int, c_void};

use cudarc::driver::DriverError;
use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUresult, CUstream,
};

use super::status;
use super::texture::{ArrayDescription, CUarray, Copy3d, ResourceDescription, TextureDescription};
use crate::types::TensorMap;

pub(super) type CUlibrary = *mut c_void;
pub(super) type CUkernel = *mut c_void;

/// The values of `CUfunction_attribute` that are used here.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum KernelAttribute {
    MaxThreadsPerBlock = 0,
    StaticSharedMemory = 1,
    LocalMemory = 3,
    MaxDynamicSharedMemory = 8,
    AllowLargeClusters = 14,
}

/// `CUlaunchConfig`.
#[repr(C)]
pub(super) struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_memory: u32,
    pub stream: CUstream,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`. Its value is a union of 64 bytes, which starts with the numbers set here.
#[repr(C, align(8))]
pub(super) struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

impl LaunchAttribute {
    /// A placeholder that the driver passes over.
    pub const IGNORED: Self = Self::new(0, [0; 3]);
    pub const COOPERATIVE: Self = Self::new(2, [1, 0, 0]);
    pub const PROGRAMMATIC: Self = Self::new(6, [1, 0, 0]);

    pub const fn cluster(blocks: [u32; 3]) -> Self {
        Self::new(4, blocks)
    }

    /// `id` is a value of `CUlaunchAttributeID`.
    const fn new(id: u32, [x, y, z]: [u32; 3]) -> Self {
        Self { id, padding: 0, value: [x, y, z, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0] }
    }
}

/// Declares [`Api`], with a field and a method for each function.
macro_rules! api {
    ($(fn $name:ident($($parameter:ident: $ty:ty),* $(,)?);)*) => {
        /// Each method is the driver's function of that name, and is safe to call where that is.
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $($name: Option<unsafe extern "system" fn($($ty),*) -> u32>,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Api {
            /// # Safety
            /// The library is the driver's, and outlives the result.
            pub(super) unsafe fn of(library: &libloading::Library) -> Self {
                $(
                    // SAFETY: the signature is the one in cuda.h.
                    let found = unsafe { library.get(stringify!($name)) };
                    let $name = found.ok().map(|function| *function);
                )*
                Self { $($name),* }
            }

            $(
                #[inline(always)]
                pub unsafe fn $name(&self, $($parameter: $ty),*) -> Result<(), DriverError> {
                    let missing = DriverError(CUresult::CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND);
                    let function = self.$name.ok_or(missing)?;
                    // SAFETY: the caller's promise.
                    status::result(unsafe { function($($parameter),*) })
                }
            )*
        }
    };
}

api! {
    fn cuArray3DCreate_v2(array: *mut CUarray, description: *const ArrayDescription);
    fn cuArrayDestroy(array: CUarray);
    fn cuCtxGetDevResource(context: CUcontext, resource: *mut [u32; 36], kind: u32);
    fn cuCtxGetId(context: CUcontext, id: *mut u64);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    fn cuFuncLoad(function: CUfunction);
    fn cuKernelGetAttribute(
        value: *mut c_int,
        attribute: KernelAttribute,
        kernel: CUkernel,
        device: CUdevice,
    );
    fn cuKernelGetFunction(function: *mut CUfunction, kernel: CUkernel);
    fn cuKernelSetAttribute(
        attribute: KernelAttribute,
        value: c_int,
        kernel: CUkernel,
        device: CUdevice,
    );
    fn cuLaunchKernel(
        function: CUfunction,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_memory: u32,
        stream: CUstream,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    );
    fn cuLaunchKernelEx(
        config: *const LaunchConfig,
        function: CUfunction,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    );
    fn cuLibraryGetGlobal(
        address: *mut CUdeviceptr,
        bytes: *mut usize,
        library: CUlibrary,
        symbol: *const c_char,
    );
    fn cuLibraryGetKernel(kernel: *mut CUkernel, library: CUlibrary, symbol: *const c_char);
    fn cuLibraryLoadData(
        library: *mut CUlibrary,
        image: *const c_void,
        jit_options: *mut c_int,
        jit_values: *mut *mut c_void,
        jit_option_count: u32,
        library_options: *mut c_int,
        library_values: *mut *mut c_void,
        library_option_count: u32,
    );
    fn cuMemcpy3DAsync_v2(copy: *const Copy3d, stream: CUstream);
    fn cuMemHostGetDevicePointer_v2(address: *mut CUdeviceptr, memory: *mut c_void, flags: u32);
    fn cuMemHostRegister_v2(memory: *mut c_void, bytes: usize, flags: u32);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int,
        function: CUfunction,
        threads: c_int,
        shared_memory: usize,
    );
    fn cuOccupancyMaxActiveClusters(
        clusters: *mut c_int,
        function: CUfunction,
        config: *const LaunchConfig,
    );
    fn cuOccupancyMaxPotentialBlockSize(
        grid: *mut c_int,
        threads: *mut c_int,
        function: CUfunction,
        shared_memory_of_block: Option<unsafe extern "system" fn(c_int) -> usize>,
        shared_memory: usize,
        thread_limit: c_int,
    );
    fn cuOccupancyMaxPotentialClusterSize(
        blocks: *mut c_int,
        function: CUfunction,
        config: *const LaunchConfig,
    );
    fn cuStreamGetCaptureInfo_v2(
        stream: CUstream,
        status: *mut u32,
        id: *mut u64,
        graph: *mut *mut c_void,
        dependencies: *mut *const c_void,
        dependency_count: *mut usize,
    );
    fn cuTensorMapEncodeTiled(
        map: *mut TensorMap,
        element: u32,
        rank: u32,
        address: CUdeviceptr,
        sides: *const [u64; 3],
        strides: *const [u64; 2],
        tile: *const [u32; 3],
        steps: *const [u32; 3],
        interleave: u32,
        swizzle: u32,
        promotion: u32,
        fill: u32,
    );
    fn cuTexObjectCreate(
        object: *mut u64,
        resource: *const ResourceDescription,
        texture: *const TextureDescription,
        view: *const c_void,
    );
    fn cuTexObjectDestroy(object: u64);
    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32);
}
