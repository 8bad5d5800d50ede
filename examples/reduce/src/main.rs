//! Sums a vector with dynamic shared memory, on a grid that is chosen from the kernel's occupancy.

use gpu_runtime::Launch;

mod kernels {
    gpu_runtime::include_kernels!();
}
use kernels::sum;

const BLOCK: u32 = 256;
const SHARED_BYTES: u32 = BLOCK * size_of::<f64>() as u32;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = gpu_runtime::context(0)?;
    let stream = context.default_stream();
    // Multiples of a quarter add up exactly, in any order.
    let x: Vec<f32> =
        (0..3_000_017u32).map(|i| (i.wrapping_mul(2654435761) >> 22) as f32 / 4.0).collect();
    let expected: f64 = x.iter().copied().map(f64::from).sum();

    // A cooperative grid can be no larger than what the GPU holds at once.
    let blocks = sum::whole::KERNEL.occupancy(&context, BLOCK, SHARED_BYTES)?.resident_blocks;
    let launch = Launch::new(blocks, BLOCK).shared_memory(SHARED_BYTES);
    let x_gpu = stream.clone_htod(&x)?;
    let mut sums = stream.alloc_zeros::<f64>(blocks as usize)?;
    let mut total = stream.alloc_zeros::<f64>(1)?;

    // SAFETY: `sums` has an element for each block, and each thread has its shared `double`.
    unsafe { sum::by_block(&stream, launch, &x_gpu, x.len(), &mut sums)? };
    assert_eq!(stream.clone_dtoh(&sums)?.iter().sum::<f64>(), expected);

    stream.memset_zeros(&mut sums)?;
    // SAFETY: as above, and the launch is cooperative.
    unsafe { sum::whole(&stream, launch.cooperative(), &x_gpu, x.len(), &mut sums, &mut total)? };
    assert_eq!(stream.clone_dtoh(&total)?, [expected]);

    println!("the sum {expected} from {blocks} blocks matches the CPU");
    Ok(())
}
