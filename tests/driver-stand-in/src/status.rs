//! The values of `CUresult` that the stand-in returns, or that tests make it return.

// Each is the `CUDA_ERROR_…` of the same name in `cuda.h`, which documents it.
#![allow(missing_docs)]

/// `CUresult`.
pub type Status = u32;

pub const SUCCESS: Status = 0;
pub const INVALID_VALUE: Status = 1;
pub const OUT_OF_MEMORY: Status = 2;
pub const STUB_LIBRARY: Status = 34;
pub const NO_DEVICE: Status = 100;
pub const INVALID_DEVICE: Status = 101;
pub const INVALID_IMAGE: Status = 200;
pub const INVALID_CONTEXT: Status = 201;
pub const NO_BINARY_FOR_GPU: Status = 209;
pub const INVALID_PTX: Status = 218;
pub const JIT_COMPILER_NOT_FOUND: Status = 221;
pub const UNSUPPORTED_PTX_VERSION: Status = 222;
pub const JIT_COMPILATION_DISABLED: Status = 223;
pub const INVALID_HANDLE: Status = 400;
pub const NOT_FOUND: Status = 500;
pub const ILLEGAL_ADDRESS: Status = 700;
pub const SYSTEM_DRIVER_MISMATCH: Status = 803;
pub const STREAM_CAPTURE_ISOLATION: Status = 905;
pub const STREAM_CAPTURE_IMPLICIT: Status = 906;
pub const CAPTURED_EVENT: Status = 907;
pub const INVALID_CLUSTER_SIZE: Status = 912;
