//! cuBLAS's product of `f32`, which by default uses no tensor cores.

use std::ffi::c_void;

use gpu_runtime::Ptr;
use gpu_runtime::cudarc::driver::CudaSlice;
use libloading::Library;

type Handle = *mut c_void;
type Product = unsafe extern "C" fn(
    Handle,
    i32,
    i32,
    i32,
    i32,
    i32,
    &f32,
    u64,
    i32,
    u64,
    i32,
    &f32,
    u64,
    i32,
) -> i32;

type Matrix = CudaSlice<f32>;

/// Gives a function that multiplies two square matrices of this side on the default stream.
pub fn product(side: i32) -> Result<impl Fn(&Matrix, &Matrix, &mut Matrix), libloading::Error> {
    let mut handle = std::ptr::null_mut();
    // SAFETY: the types are those of cublas_api.h, and the library is never closed.
    let multiply = unsafe {
        let library = Box::leak(Box::new(
            Library::new("libcublas.so.13").or_else(|_| Library::new("libcublas.so.12"))?,
        ));
        assert_eq!(
            library.get::<unsafe extern "C" fn(*mut Handle) -> i32>("cublasCreate_v2")?(
                &mut handle
            ),
            0
        );
        *library.get::<Product>("cublasSgemm_v2")?
    };
    Ok(move |a: &CudaSlice<f32>, b: &CudaSlice<f32>, c: &mut CudaSlice<f32>| {
        assert!([a, b, c].iter().all(|matrix| matrix.len() >= (side * side) as usize));
        let [a, b, c] = [a, b, c].map(|matrix| Ptr::of(matrix).address());
        // SAFETY: each matrix has room for its side. cuBLAS counts by columns, so the factors change places.
        assert_eq!(
            unsafe {
                multiply(handle, 0, 0, side, side, side, &1.0, b, side, a, side, &0.0, c, side)
            },
            0
        );
    })
}
