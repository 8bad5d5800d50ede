//! The cost of one warm launch: a typed launcher beside raw `cuLaunchKernel` and cudarc's builder.
//!
//! They take turns in short batches, so that drift hits them alike. A batch is smaller than
//! the driver's queue and is timed on the CPU, so what is measured is the call and not the kernel.

use std::ffi::c_void;
use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_build_tests::allocations;
use gpu_build_tests::kernels::{basic, generic};
use gpu_runtime::cudarc::driver::{CudaStream, DriverError, LaunchConfig, PushKernelArg, sys};
use gpu_runtime::cudarc::nvrtc::Ptx;
use gpu_runtime::{Launch, Ptr};

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

const BATCH: u32 = 200;
const ROUNDS: usize = 600;
const WAYS: usize = 5;

#[derive(Clone, Copy)]
enum Way {
    Raw,
    Builder,
    Typed,
    /// These two launch another kernel, which is an instance of a template.
    RawInstance,
    Generic,
}

/// What has been measured of one way to launch.
struct Row {
    way: Way,
    name: &'static str,
    /// The time of one launch, in each batch.
    times: Vec<Duration>,
    /// The allocations of one launch, in the latest batch.
    allocations: u64,
}

impl Row {
    fn new(way: Way, name: &'static str) -> Self {
        Self { way, name, times: Vec::with_capacity(ROUNDS), allocations: 0 }
    }

    fn median(&self) -> Duration {
        let mut times = self.times.clone();
        times.sort();
        times[times.len() / 2]
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = gpu_runtime::context(0)?;
    println!("{}: the median of {ROUNDS} batches of {BATCH} launches", context.name()?);
    compare("one stream", &[context.default_stream()])?;
    #[cfg(has_rust)]
    safe::compare()?;
    safe::compare_checked()?;
    let two_streams = [context.new_stream()?, context.new_stream()?];
    compare("two streams (the raw call does not order them)", &two_streams)
}

fn compare(title: &str, streams: &[Arc<CudaStream>]) -> Result<(), Box<dyn std::error::Error>> {
    let context = streams[0].context();
    let a = streams[0].alloc_zeros::<f32>(32)?;
    let b = streams[0].alloc_zeros::<f32>(32)?;
    let mut sum = streams[0].alloc_zeros::<f32>(32)?;
    let n = 32usize;

    let their_module = context.load_module(Ptx::from_binary(basic::fatbin().to_vec()))?;
    let theirs = their_module.load_function("add")?;
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };

    let raw = basic::add::KERNEL.function(context)?;
    let values_of_add = [Ptr::of(&a).address(), Ptr::of(&b).address(), Ptr::of(&sum).address(), 32];
    let mut values = values_of_add;
    let mut slots = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());

    let instance = generic::shift::kernel::<f32>((128, true))?.function(context)?;
    let mut instance_values = [values_of_add[0], values_of_add[2], 0, 32];
    let mut instance_slots =
        instance_values.each_mut().map(|value| std::ptr::from_mut(value).cast());

    let mut rows = [
        Row::new(Way::Raw, "raw cuLaunchKernel"),
        Row::new(Way::Builder, "cudarc's builder"),
        Row::new(Way::Typed, "typed launcher"),
        Row::new(Way::RawInstance, "raw, an instance"),
        Row::new(Way::Generic, "generic launcher"),
    ];
    for round in 0..ROUNDS {
        for turn in 0..WAYS {
            // Each round starts with another way, so that none always follows the same one.
            let row = &mut rows[(round + turn) % WAYS];
            context.synchronize()?;
            let allocations_before = allocations::so_far();
            let start = Instant::now();
            for stream in streams.iter().cycle().take(BATCH as usize) {
                // SAFETY: the buffers hold `n` elements, and unordered launches all write the
                // same zeros.
                unsafe {
                    match row.way {
                        Way::Raw => launch_raw(raw, stream, &mut slots)?,
                        Way::Builder => {
                            let mut builder = stream.launch_builder(&theirs);
                            builder.arg(&a).arg(&b).arg(&mut sum).arg(&n).launch(config)?;
                        }
                        Way::Typed => basic::add(stream, Launch::for_len(n), &a, &b, &mut sum, n)?,
                        Way::RawInstance => launch_raw(instance, stream, &mut instance_slots)?,
                        Way::Generic => {
                            // The compiler must not make the choice ahead of time.
                            let values = black_box((128, true));
                            generic::shift(
                                stream,
                                Launch::for_len(n),
                                values,
                                &a,
                                &mut sum,
                                0.0,
                                32,
                            )?
                        }
                    }
                }
            }
            row.times.push(start.elapsed() / BATCH);
            row.allocations = (allocations::so_far() - allocations_before) / u64::from(BATCH);
        }
    }
    context.synchronize()?;
    print_rows(title, &rows);
    Ok(())
}

/// Launches one block of 256 threads.
///
/// # Safety
/// The slots point at arguments with which the kernel is sound.
#[inline(always)]
unsafe fn launch_raw(
    function: sys::CUfunction,
    stream: &CudaStream,
    slots: &mut [*mut c_void],
) -> Result<(), DriverError> {
    let stream = stream.cu_stream();
    let slots = slots.as_mut_ptr();
    let no_extra = std::ptr::null_mut();
    // SAFETY: the caller's promise is the same.
    unsafe { sys::cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream, slots, no_extra) }
        .result()
}

fn print_rows(title: &str, rows: &[Row; WAYS]) {
    let [raw_add, builder, _, raw_instance, _] = rows;
    println!("{title}");
    for row in rows {
        let Row { name, allocations, .. } = row;
        let raw =
            if matches!(row.way, Way::RawInstance | Way::Generic) { raw_instance } else { raw_add };
        let nanoseconds = row.median().as_nanos();
        let to_raw = row.median().div_duration_f64(raw.median());
        let to_builder = row.median().div_duration_f64(builder.median());
        println!(
            "  {name:<20} {nanoseconds:>6} ns  {to_raw:.3} × raw  {to_builder:.3} × builder  \
             {allocations} allocations"
        );
    }
}

mod safe {
    use std::sync::Arc;
    use std::time::Instant;

    use gpu_build_tests::allocations;
    use gpu_build_tests::kernels::blas::saxpy;
    use gpu_runtime::cudarc::driver::{
        CudaContext, CudaSlice, CudaStream, DeviceRepr, ValidAsZeroBits,
    };
    use gpu_runtime::{Error, Kernel, Ptr};

    use super::{BATCH, ROUNDS, Row, Way, launch_raw};

    type Outcome = Result<(), Box<dyn std::error::Error>>;

    #[cfg(has_rust)]
    pub fn compare() -> Outcome {
        use gpu_build_tests::rust::features::slow::copy;
        let values = |x, y| [0, x, 32, y, 32];
        beside_raw("safe launcher", &copy::KERNEL, values, |stream, x, y| {
            copy(stream, gpu_runtime::Launch::for_len(32), 0, x, y)
        })
    }

    pub fn compare_checked() -> Outcome {
        beside_raw(
            "checked launcher",
            &saxpy::KERNEL,
            |x, y| [0, x, y, 32],
            |stream, x, y| saxpy::checked(stream, 0.0, x, y, std::hint::black_box(32)),
        )
    }

    /// Times a launcher on the default stream, with cudarc's events and without. `values` gives the
    /// raw launch's arguments for the addresses of two buffers.
    fn beside_raw<T: DeviceRepr + ValidAsZeroBits + 'static, const N: usize>(
        name: &'static str,
        kernel: &'static Kernel,
        values: fn(u64, u64) -> [u64; N],
        launch: impl Fn(&Arc<CudaStream>, &CudaSlice<T>, &mut CudaSlice<T>) -> Result<(), Error>,
    ) -> Outcome {
        for has_events in [true, false] {
            let context = CudaContext::new(0)?;
            if !has_events {
                // SAFETY: this context value has one stream.
                unsafe { context.disable_event_tracking() };
            }
            let stream = context.default_stream();
            let (x, mut y) = (stream.alloc_zeros(32)?, stream.alloc_zeros(32)?);
            let function = kernel.function(&context)?;
            let mut values = values(Ptr::of(&x).address(), Ptr::of(&y).address());
            let mut slots = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
            let mut rows = [Row::new(Way::Raw, "raw"), Row::new(Way::Typed, name)];
            for round in 0..2 * ROUNDS {
                let row = &mut rows[round % 2];
                context.synchronize()?;
                let (before, start) = (allocations::so_far(), Instant::now());
                for _ in 0..BATCH {
                    match row.way {
                        // SAFETY: the slots have what the launcher passes.
                        Way::Raw => unsafe { launch_raw(function, &stream, &mut slots) }?,
                        _ => launch(&stream, &x, &mut y)?,
                    }
                }
                row.times.push(start.elapsed() / BATCH);
                row.allocations = (allocations::so_far() - before) / u64::from(BATCH);
            }
            let [raw, safe] = rows;
            println!(
                "one stream, event tracking {}\n  {:<20} {:>6} ns  {:.3} × raw  {} allocations",
                if has_events { "on" } else { "off" },
                safe.name,
                safe.median().as_nanos(),
                safe.median().div_duration_f64(raw.median()),
                safe.allocations
            );
        }
        Ok(())
    }
}
