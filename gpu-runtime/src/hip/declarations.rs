//! The part of HIP's C interface that is used, which is the same in HIP 6 and 7.
//!
//! A test compiles this file too, and compares it with AMD's headers. So it imports nothing of the crate's.
#![allow(non_upper_case_globals, reason = "the names are those of the headers")]

use std::ffi::c_void;

/// A stream, an event, a module or a function.
pub type Handle = *mut c_void;

/// `hipDeviceProp_tR0600`. The members that are not read are gathered into arrays.
#[repr(C, align(8))]
pub struct Properties {
    pub name: [u8; 256],
    unread_1: [u8; 40],
    pub shared_mem_per_block: usize,
    unread_2: [u8; 20],
    pub max_threads_dim: [u32; 3],
    pub max_grid_size: [u32; 3],
    unread_3: [u8; 40],
    pub multi_processor_count: u32,
    unread_4: [u8; 224],
    pub l2_cache_size: u32,
    unread_5: [u8; 4],
    pub max_threads_per_multi_processor: u32,
    unread_6: [u8; 532],
    pub gcn_arch_name: [u8; 256],
    unread_7: [u8; 56],
}

/// Gives each constant to another macro.
macro_rules! constants {
    ($then:ident) => {
        $then! {
            hipErrorOutOfMemory = 2,
            hipErrorNoDevice = 100,
            hipErrorInvalidDevice = 101,
            hipErrorInvalidImage = 200,
            hipErrorNoBinaryForGpu = 209,
            hipErrorInvalidKernelFile = 218,
            hipErrorSharedObjectInitFailed = 303,
            hipErrorNotFound = 500,
            hipErrorLaunchFailure = 719,
            hipEventDisableTiming = 2,
            hipHostMallocCoherent = 0x4000_0000,
            hipLimitStackSize = 0,
            hipStreamNonBlocking = 1,
            HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
            HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
            HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
        }
    };
}

/// Gives each function that returns a `hipError_t` to another macro.
macro_rules! functions {
    ($then:ident) => {
        $then! {
            fn hipDeviceGetLimit(value: *mut usize, limit: u32);
            fn hipDeviceSetLimit(limit: u32, value: usize);
            fn hipDeviceSynchronize();
            fn hipEventCreateWithFlags(event: *mut Handle, flags: u32);
            fn hipEventDestroy(event: Handle);
            fn hipEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
            fn hipEventRecord(event: Handle, stream: Handle);
            fn hipEventSynchronize(event: Handle);
            fn hipFree(address: Handle);
            fn hipFuncGetAttribute(value: *mut u32, attribute: u32, function: Handle);
            fn hipGetDeviceCount(count: *mut u32);
            fn hipGetDevicePropertiesR0600(properties: *mut Properties, ordinal: u32);
            fn hipHostMalloc(address: *mut Handle, bytes: usize, flags: u32);
            fn hipInit(flags: u32);
            fn hipMalloc(address: *mut Handle, bytes: usize);
            fn hipMemcpyDtoDAsync(to: Handle, from: Handle, bytes: usize, stream: Handle);
            fn hipMemcpyDtoHAsync(to: Handle, from: Handle, bytes: usize, stream: Handle);
            fn hipMemcpyHtoDAsync(to: Handle, from: Handle, bytes: usize, stream: Handle);
            fn hipMemsetD8Async(address: Handle, value: u8, bytes: usize, stream: Handle);
            fn hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const u8);
            fn hipModuleGetGlobal(address: *mut Handle, bytes: *mut usize, module: Handle, name: *const u8);
            fn hipModuleLaunchCooperativeKernel(
                function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
                shared_bytes: u32, stream: Handle, arguments: *mut Handle
            );
            fn hipModuleLaunchKernel(
                function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
                shared_bytes: u32, stream: Handle, arguments: *mut Handle, extra: *mut Handle
            );
            fn hipModuleLoadData(module: *mut Handle, image: Handle);
            fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
                blocks: *mut u32, function: Handle, threads: u32, shared_bytes: usize
            );
            fn hipModuleOccupancyMaxPotentialBlockSize(
                blocks: *mut u32, threads: *mut u32, function: Handle, shared_bytes: usize, most_threads: u32
            );
            fn hipRuntimeGetVersion(version: *mut u32);
            fn hipSetDevice(ordinal: u32);
            fn hipStreamCreateWithFlags(stream: *mut Handle, flags: u32);
            fn hipStreamDestroy(stream: Handle);
            fn hipStreamSynchronize(stream: Handle);
            fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
        }
    };
}

pub(crate) use {constants, functions};
