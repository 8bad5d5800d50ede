//! A bf16 matrix product for Hopper. On another GPU, `convert` runs and `gemm` says what it needs.

use std::error::Error;

use gpu_runtime::cudarc::driver::{CudaSlice, DriverError, sys};
use gpu_runtime::half::bf16;
use gpu_runtime::types::TensorMap;
use gpu_runtime::{Launch, Ptr};

mod kernels {
    gpu_runtime::include_kernels!();
}
use kernels::{convert, gemm};

const TILE: u32 = 64;

fn main() -> Result<(), Box<dyn Error>> {
    let stream = gpu_runtime::context(0)?.default_stream();
    let m = 256u32;
    let n = 192u32;
    let k = 320u32;
    let a: Vec<f32> = (0..m * k).map(|i| (i as f32).sin()).collect();
    let b: Vec<f32> = (0..n * k).map(|i| (i as f32 * 0.7).cos()).collect();
    let upload = |values: &[f32]| {
        let floats = stream.clone_htod(values)?;
        let mut rounded = stream.alloc_zeros::<bf16>(values.len())?;
        let len = values.len();
        // SAFETY: both buffers have this length.
        unsafe { convert::to_bf16(&stream, Launch::for_len(len), &floats, &mut rounded, len)? };
        Ok::<_, gpu_runtime::Error>(rounded)
    };
    let a_gpu = upload(&a)?;
    let b_gpu = upload(&b)?;

    gemm::MODULE.preload(stream.context())?;
    let a_map = tensor_map(&a_gpu, k, TILE)?;
    let b_map = tensor_map(&b_gpu, k, TILE / 2)?;
    let mut c_gpu = stream.clone_htod(&vec![f32::NAN; (m * n) as usize])?;
    let launch = Launch::new((m / TILE, n / TILE), 128);
    // SAFETY: the sizes are multiples of the tile, and the mapped buffers outlive the kernel.
    unsafe { gemm::gemm(&stream, launch, a_map, b_map, &mut c_gpu, n, k)? };

    let rounded = |values: &[f32], index: u32| bf16::from_f32(values[index as usize]).to_f64();
    for (index, value) in (0..).zip(stream.clone_dtoh(&c_gpu)?) {
        let row = index / n;
        let column = index % n;
        let expected: f64 =
            (0..k).map(|i| rounded(&a, row * k + i) * rounded(&b, column * k + i)).sum();
        assert!(
            (f64::from(value) - expected).abs() < 1e-3,
            "({row}, {column}): {value}, not {expected}"
        );
    }
    println!("the {m}×{k} by {k}×{n} product matches the CPU");
    Ok(())
}

/// Describes a row-major matrix to the copy engine, which is to move `box_rows` by 64
/// elements at a time.
fn tensor_map(
    matrix: &CudaSlice<bf16>,
    columns: u32,
    box_rows: u32,
) -> Result<TensorMap, DriverError> {
    let columns = u64::from(columns);
    let sizes = [columns, matrix.len() as u64 / columns];
    let row_bytes = [columns * 2];
    let mut map = TensorMap::default();
    // SAFETY: the arrays have the lengths that a rank of 2 calls for.
    unsafe {
        sys::cuTensorMapEncodeTiled(
            map.as_mut_ptr(),
            sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
            2,
            Ptr::of(matrix).address() as *mut _,
            sizes.as_ptr(),
            row_bytes.as_ptr(),
            [TILE, box_rows].as_ptr(),
            [1, 1].as_ptr(),
            sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
            sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
            sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    }
    .result()?;
    Ok(map)
}
