//! cuBLAS's product, with sums in `f32`. For `f32` it uses no tensor cores.

use std::ffi::c_void;

use gpu_runtime::Ptr;
use gpu_runtime::cudarc::driver::CudaSlice;
use gpu_runtime::half::{bf16, f16};
use libloading::Library;

type Handle = *mut c_void;
/// `cublasGemmEx`. Each matrix is an address, a type and a pitch.
#[rustfmt::skip]
type Product = unsafe extern "C" fn(
    Handle, i32, i32, i32, i32, i32, &f32, u64, i32, i32, u64, i32, i32, &f32, u64, i32, i32, i32, i32,
) -> i32;

const COMPUTE_IN_F32: i32 = 68;
const DEFAULT_ALGORITHM: i32 = -1;

/// A type with its `cudaDataType`.
pub trait Element {
    const CODE: i32;
}

impl Element for f32 {
    const CODE: i32 = 0;
}

impl Element for f16 {
    const CODE: i32 = 2;
}

impl Element for bf16 {
    const CODE: i32 = 14;
}

/// Gives a function that multiplies two square matrices of this side on the default stream.
#[expect(clippy::type_complexity, reason = "an alias cannot name a closure's type")]
pub fn product<T: Element>(
    side: i32,
) -> Result<impl Fn(&CudaSlice<T>, &CudaSlice<T>, &mut CudaSlice<T>), libloading::Error> {
    let mut handle = std::ptr::null_mut();
    // SAFETY: the types are those of cublas_api.h, and the library is never closed.
    let multiply = unsafe {
        let library = Box::leak(Box::new(
            Library::new("libcublas.so.13").or_else(|_| Library::new("libcublas.so.12"))?,
        ));
        let create = library.get::<unsafe extern "C" fn(*mut Handle) -> i32>("cublasCreate_v2")?;
        assert_eq!(create(&mut handle), 0);
        *library.get::<Product>("cublasGemmEx")?
    };
    Ok(move |a: &CudaSlice<T>, b: &CudaSlice<T>, c: &mut CudaSlice<T>| {
        assert!([a, b, c].iter().all(|matrix| matrix.len() >= (side * side) as usize));
        let ([a, b, c], n, ty) = ([a, b, c].map(|matrix| Ptr::of(matrix).address()), side, T::CODE);
        // SAFETY: each matrix has room for its side. cuBLAS counts by columns, so the factors change places.
        #[rustfmt::skip]
        let status = unsafe {
            multiply(handle, 0, 0, n, n, n, &1.0, b, ty, n, a, ty, n, &0.0, c, ty, n, COMPUTE_IN_F32, DEFAULT_ALGORITHM)
        };
        assert_eq!(status, 0);
    })
}
