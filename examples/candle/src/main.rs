//! Runs one of candle's kernels through a generic launcher, and two from its static library.

use std::ffi::c_int;

use gpu_runtime::cudarc::driver::{DevicePtr, DevicePtrMut};
use gpu_runtime::half::f16;
use gpu_runtime::{Launch, Ptr};

mod kernels {
    gpu_runtime::include_kernels!();
}

mod moe {
    gpu_runtime::include_library!("moe");
}

const ROWS: usize = 24;
const COLUMNS: usize = 512;
/// GGUF quantises runs of this many values, each with a scale.
const BLOCK: usize = 32;
const SCALE: f32 = 0.25;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = gpu_runtime::context(0)?.default_stream();
    let kernels: usize = kernels::MODULES.iter().map(|module| module.kernels().len()).sum();

    // After `2x + 1`, each block reaches 127, so that it quantises exactly.
    let x: Vec<f32> = (0..COLUMNS)
        .map(|i| if i % BLOCK == 0 { 63.0 } else { (i * 7 % 101) as f32 - 50.0 })
        .collect();
    let input = stream.clone_htod(&x)?;
    let mut vector = stream.alloc_zeros::<f32>(COLUMNS)?;
    let launch = Launch::for_len(COLUMNS);
    // SAFETY: both buffers hold COLUMNS elements, and null strides mean contiguous.
    unsafe {
        kernels::affine::affine(
            &stream,
            launch,
            COLUMNS,
            1,
            Ptr::null(),
            &input,
            &mut vector,
            2.0,
            1.0,
        )?
    };
    let x: Vec<_> = x.iter().map(|x| 2.0 * x + 1.0).collect();
    assert_eq!(stream.clone_dtoh(&vector)?, x);

    let weights: Vec<i8> = (0..ROWS * COLUMNS).map(|i| (i * 13 % 31) as i8 - 15).collect();
    // A block of the format Q8_0 is its scale, and then a byte for each weight.
    let mut q8_0 = Vec::new();
    for block in weights.chunks(BLOCK) {
        q8_0.extend(f16::from_f32(SCALE).to_le_bytes());
        q8_0.extend(block.iter().map(|weight| *weight as u8));
    }
    let matrix = stream.clone_htod(&q8_0)?;
    let mut q8_1 = stream.alloc_zeros::<u8>(COLUMNS / BLOCK * (4 + BLOCK))?;
    let mut product = stream.alloc_zeros::<f32>(ROWS)?;
    {
        // The guards order other streams' later use of the buffers after this one.
        let (matrix, _matrix_guard) = matrix.device_ptr(&stream);
        let (vector, _vector_guard) = vector.device_ptr(&stream);
        let (q8_1, _q8_1_guard) = q8_1.device_ptr_mut(&stream);
        let (product, _product_guard) = product.device_ptr_mut(&stream);
        let [matrix, vector, q8_1, product] =
            [matrix, vector, q8_1, product].map(|address| Ptr::from_address(address).as_ptr());
        let handle = stream.cu_stream().cast();
        let columns = COLUMNS as c_int;
        let rows = ROWS as c_int;
        let blocks = (COLUMNS / BLOCK) as c_int;
        // SAFETY: each buffer has the size that these counts give it.
        unsafe {
            moe::launch_mmvq_gguf_quantize_q8_1_f32(vector, q8_1, columns, columns, 1, handle);
            moe::launch_mmvq_gguf_q8_0_f32_plain(
                matrix, q8_1, product, columns, rows, blocks, rows, 1, handle,
            );
        }
    }
    let dot =
        |row: &[i8]| row.iter().zip(&x).map(|(weight, x)| SCALE * f32::from(*weight) * x).sum();
    assert_eq!(
        stream.clone_dtoh(&product)?,
        weights.chunks(COLUMNS).map(dot).collect::<Vec<f32>>()
    );

    println!("with {kernels} typed kernels and the library, the product matches the CPU");
    Ok(())
}
