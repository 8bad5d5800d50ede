//! The cost of one warm launch: a typed launcher beside raw `cuLaunchKernel` and cudarc's builder.
//!
//! The three take turns in short batches, so that drift hits them alike. A batch is smaller than
//! the driver's queue and is timed on the CPU, so what is measured is the call and not the kernel.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Instant;

use gpu_build_tests::allocations;
use gpu_build_tests::kernels::basic;
use gpu_runtime::cudarc::driver::{CudaStream, LaunchConfig, PushKernelArg, sys};
use gpu_runtime::cudarc::nvrtc::Ptx;
use gpu_runtime::{Launch, Ptr};

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

const BATCH: u32 = 200;
const ROUNDS: usize = 600;
const WAYS: [&str; 3] = ["raw cuLaunchKernel", "cudarc's builder", "typed launcher"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = gpu_runtime::context(0)?;
    println!("{}: the median of {ROUNDS} batches of {BATCH} launches", context.name()?);
    compare("one stream", &[context.default_stream()])?;
    compare(
        "two streams (the raw call does not order them)",
        &[context.new_stream()?, context.new_stream()?],
    )
}

fn compare(title: &str, streams: &[Arc<CudaStream>]) -> Result<(), Box<dyn std::error::Error>> {
    let context = streams[0].context();
    let a = streams[0].alloc_zeros::<f32>(32)?;
    let b = streams[0].alloc_zeros::<f32>(32)?;
    let mut sum = streams[0].alloc_zeros::<f32>(32)?;
    let n = 32usize;
    let theirs =
        context.load_module(Ptx::from_binary(basic::fatbin().to_vec()))?.load_function("add")?;
    let raw = basic::add::KERNEL.function(context)?;
    let mut addresses = [Ptr::of(&a).address(), Ptr::of(&b).address(), Ptr::of(&sum).address(), 32];
    let mut slots = addresses.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    let mut times = WAYS.map(|_| Vec::with_capacity(ROUNDS));
    let mut allocated = [0; 3];
    for way in (0..ROUNDS).flat_map(|round| (round..round + 3).map(|turn| turn % 3)) {
        context.synchronize()?;
        let before = allocations::so_far();
        let start = Instant::now();
        for stream in streams.iter().cycle().take(BATCH as usize) {
            // SAFETY: the buffers hold `n` elements, and unordered launches all write the same zeros.
            unsafe {
                match way {
                    0 => sys::cuLaunchKernel(
                        raw,
                        1,
                        1,
                        1,
                        256,
                        1,
                        1,
                        0,
                        stream.cu_stream(),
                        slots.as_mut_ptr(),
                        std::ptr::null_mut(),
                    )
                    .result()?,
                    1 => {
                        _ = stream
                            .launch_builder(&theirs)
                            .arg(&a)
                            .arg(&b)
                            .arg(&mut sum)
                            .arg(&n)
                            .launch(config)?
                    }
                    _ => basic::add(stream, Launch::for_len(n), &a, &b, &mut sum, n)?,
                }
            }
        }
        times[way].push(start.elapsed() / BATCH);
        allocated[way] = (allocations::so_far() - before) / u64::from(BATCH);
    }
    context.synchronize()?;
    let medians = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    println!("{title}");
    for ((way, median), allocated) in WAYS.iter().zip(medians).zip(allocated) {
        let [to_raw, to_builder] = [0, 1].map(|peer| median.div_duration_f64(medians[peer]));
        println!(
            "  {way:<20} {:>6} ns  {to_raw:.3} × raw  {to_builder:.3} × builder  {allocated} allocations",
            median.as_nanos()
        );
    }
    Ok(())
}
