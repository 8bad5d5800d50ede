//! Unified memory, and buffers of another context value. cudarc's launch builder is the reference.

use std::error::Error as StdError;
use std::sync::Arc;

use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::basic;
use gpu_build_tests::{allocations, gpu_tests};
use gpu_runtime::cudarc::driver::{
    CudaContext, CudaFunction, CudaGraph, CudaStream, DevicePtrMut, DeviceSlice, LaunchConfig,
    PushKernelArg, SyncOnDrop, UnifiedSlice, sys,
};
use gpu_runtime::cudarc::nvrtc::Ptx;
use gpu_runtime::{Arg, Kernel};

use crate::streams::{SLOW, warp};

gpu_tests! {
    the_host_waits_for_a_write_to_unified_memory,
    the_host_waits_for_a_read_of_unified_memory,
    a_buffer_of_another_context_value_orders_two_streams,
    such_a_buffer_s_context_value_is_still_freed,
    attached_memory_is_captured,
    the_per_thread_stream_is_captured,
    memory_attached_to_another_stream_is_refused,
    ordered_launches_do_not_allocate,
}

type Result<T> = std::result::Result<T, Box<dyn StdError>>;

const WARP: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 0 };

/// A context value with no stream but the default one, whatever other tests have made.
fn fresh_context() -> Result<Arc<CudaContext>> {
    let context = CudaContext::new(0)?;
    basic::MODULE.preload(&context)?;
    Ok(context)
}

fn for_builder(kernel: &Kernel, context: &Arc<CudaContext>) -> Result<CudaFunction> {
    let module = context.load_module(Ptx::from_binary(basic::fatbin().to_vec()))?;
    Ok(module.load_function(kernel.symbol())?)
}

fn unified(context: &Arc<CudaContext>, value: f32) -> Result<UnifiedSlice<f32>> {
    // SAFETY: any bytes are an `f32`.
    let mut memory = unsafe { context.alloc_unified(32, true) }?;
    memory.as_mut_slice()?.fill(value);
    Ok(memory)
}

fn attached(stream: &Arc<CudaStream>, value: f32) -> Result<UnifiedSlice<f32>> {
    let mut memory = unified(stream.context(), value)?;
    memory.attach(stream, sys::CUmemAttach_flags::CU_MEM_ATTACH_SINGLE)?;
    stream.synchronize()?;
    Ok(memory)
}

fn capture(stream: &Arc<CudaStream>, work: impl FnOnce() -> Outcome) -> Result<CudaGraph> {
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    let outcome = work();
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags);
    outcome?;
    Ok(graph?.ok_or("nothing was captured")?)
}

/// A buffer type of a user's own.
struct Wrapper<'a>(&'a mut UnifiedSlice<f32>);

impl DeviceSlice<f32> for Wrapper<'_> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.0.stream()
    }
}

impl DevicePtrMut<f32> for Wrapper<'_> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.0.device_ptr_mut(stream)
    }
}

fn the_host_waits_for_a_write_to_unified_memory(_: &Arc<CudaStream>) -> Outcome {
    let context = fresh_context()?;
    let stream = context.default_stream();
    let fill = for_builder(&basic::fill_slowly::KERNEL, &context)?;
    let mut x = unified(&context, 0.0)?;
    // SAFETY: `x` has an element for each of the 32 threads.
    unsafe {
        stream.launch_builder(&fill).arg(&mut x).arg(&1f32).arg(&SLOW).launch(WARP)?;
        assert_eq!(x.as_slice()?, [1.0; 32]);
        basic::fill_slowly(&stream, warp(), &mut x, 2.0, SLOW)?;
        assert_eq!(x.as_slice()?, [2.0; 32]);
        basic::fill_slowly(&stream, warp(), &mut x.as_view_mut(), 3.0, SLOW)?;
        assert_eq!(x.as_slice()?, [3.0; 32]);
        basic::fill_slowly(&stream, warp(), &mut Wrapper(&mut x), 4.0, SLOW)?;
        assert_eq!(x.as_slice()?, [4.0; 32]);
        let args = [Arg::output(&mut x), Arg::value(&5f32), Arg::value(&SLOW)];
        basic::fill_slowly::KERNEL.launch(&stream, warp(), args)?;
        assert_eq!(x.as_slice()?, [5.0; 32]);
    }
    Ok(())
}

fn the_host_waits_for_a_read_of_unified_memory(_: &Arc<CudaStream>) -> Outcome {
    let context = fresh_context()?;
    let stream = context.default_stream();
    let mut x = unified(&context, 1.0)?;
    let mut seen = stream.alloc_zeros::<f32>(32)?;
    // SAFETY: each buffer has an element for each of the 32 threads.
    unsafe { basic::copy_slowly(&stream, warp(), &x.as_view(), &mut seen, SLOW)? };
    x.as_mut_slice()?.fill(2.0);
    assert_eq!(stream.clone_dtoh(&seen)?, [1.0; 32]);
    Ok(())
}

fn a_buffer_of_another_context_value_orders_two_streams(_: &Arc<CudaStream>) -> Outcome {
    let owner = fresh_context()?.default_stream();
    let user = fresh_context()?;
    let fill = for_builder(&basic::fill_slowly::KERNEL, &user)?;
    let copy = for_builder(&basic::copy_slowly::KERNEL, &user)?;
    let writer = user.new_stream()?;
    let reader = user.new_stream()?;
    let mut x = owner.alloc_zeros::<f32>(32)?;
    let mut seen = reader.alloc_zeros::<f32>(32)?;
    user.synchronize()?;
    // SAFETY: each buffer has an element for each of the 32 threads.
    unsafe {
        writer.launch_builder(&fill).arg(&mut x).arg(&1f32).arg(&SLOW).launch(WARP)?;
        reader.launch_builder(&copy).arg(&x).arg(&mut seen).arg(&0i64).launch(WARP)?;
        assert_eq!(reader.clone_dtoh(&seen)?, [1.0; 32]);

        // A launcher's read waits for the builder's write, and then for a launcher's.
        writer.launch_builder(&fill).arg(&mut x).arg(&2f32).arg(&SLOW).launch(WARP)?;
        basic::copy_slowly(&reader, warp(), &x.as_view(), &mut seen, 0)?;
        assert_eq!(reader.clone_dtoh(&seen)?, [2.0; 32]);
        basic::fill_slowly(&writer, warp(), &mut x, 3.0, SLOW)?;
        basic::copy_slowly(&reader, warp(), &x, &mut seen, 0)?;
        assert_eq!(reader.clone_dtoh(&seen)?, [3.0; 32]);

        // A write waits for a read.
        basic::copy_slowly(&reader, warp(), &x, &mut seen, SLOW)?;
        basic::fill_slowly(&writer, warp(), &mut x, 4.0, 0)?;
        assert_eq!(reader.clone_dtoh(&seen)?, [3.0; 32]);
    }
    assert_eq!(owner.clone_dtoh(&x)?, [4.0; 32]);
    Ok(())
}

fn such_a_buffer_s_context_value_is_still_freed(default: &Arc<CudaStream>) -> Outcome {
    let stream = default.context().new_stream()?;
    let owner = fresh_context()?;
    let mut x = owner.default_stream().alloc_zeros::<f32>(32)?;
    owner.synchronize()?;
    // SAFETY: `x` has an element for each of the 32 threads.
    unsafe { basic::fill_slowly(&stream, warp(), &mut x, 1.0, 0)? };
    drop(x);
    assert_eq!(Arc::strong_count(&owner), 1);
    Ok(())
}

fn attached_memory_is_captured(_: &Arc<CudaStream>) -> Outcome {
    let context = fresh_context()?;
    let stream = context.new_stream()?;
    let one = attached(&stream, 1.0)?;
    let x = attached(&stream, 2.0)?;
    let mut sum = attached(&stream, 0.0)?;
    // SAFETY: each buffer has an element for each of the 32 threads.
    unsafe { basic::fill_slowly(&stream, warp(), &mut sum, 7.0, 0)? };
    // SAFETY: as above.
    let graph =
        capture(&stream, || Ok(unsafe { basic::add(&stream, warp(), &x, &one, &mut sum, 32) }?))?;
    assert_eq!(sum.as_slice()?, [7.0; 32]);
    graph.launch()?;
    assert_eq!(sum.as_slice()?, [3.0; 32]);
    Ok(())
}

fn the_per_thread_stream_is_captured(_: &Arc<CudaStream>) -> Outcome {
    let context = fresh_context()?;
    let stream = context.per_thread_stream();
    let mut x = unified(&context, 0.0)?;
    // SAFETY: `x` has an element for each of the 32 threads.
    unsafe { basic::fill_slowly(&stream, warp(), &mut x, 1.0, 0)? };
    // SAFETY: as above.
    let graph =
        capture(&stream, || Ok(unsafe { basic::fill_slowly(&stream, warp(), &mut x, 2.0, 0) }?))?;
    assert_eq!(x.as_slice()?, [1.0; 32]);
    graph.launch()?;
    stream.synchronize()?;
    assert_eq!(x.as_slice()?, [2.0; 32]);
    Ok(())
}

fn memory_attached_to_another_stream_is_refused(_: &Arc<CudaStream>) -> Outcome {
    let context = fresh_context()?;
    let fill = for_builder(&basic::fill_slowly::KERNEL, &context)?;
    let stream = context.new_stream()?;
    let mut foreign = attached(&context.new_stream()?, 1.0)?;
    let mut own = attached(&stream, 0.0)?;
    // SAFETY: each buffer has an element for each of the 32 threads.
    unsafe {
        let by_builder =
            stream.launch_builder(&fill).arg(&mut foreign).arg(&2f32).arg(&0i64).launch(WARP);
        assert_eq!(by_builder.unwrap_err().0, sys::CUresult::CUDA_ERROR_NOT_PERMITTED);
        let refused = basic::fill_slowly(&stream, warp(), &mut foreign, 2.0, 0);
        assert_has(refused.unwrap_err(), &["NOT_PERMITTED"]);
        let graph = capture(&stream, || {
            let refused = basic::copy_slowly(&stream, warp(), &foreign, &mut own, 0);
            assert_has(refused.unwrap_err(), &["NOT_PERMITTED"]);
            Ok(basic::fill_slowly(&stream, warp(), &mut own, 3.0, 0)?)
        })?;
        graph.launch()?;
    }
    assert_eq!(own.as_slice()?, [3.0; 32]);
    assert_eq!(foreign.as_slice()?, [1.0; 32]);
    Ok(())
}

fn ordered_launches_do_not_allocate(default: &Arc<CudaStream>) -> Outcome {
    let lone = fresh_context()?.default_stream();
    let managed = unified(lone.context(), 1.0)?;
    let mut device = lone.alloc_zeros::<f32>(32)?;
    for stream in [lone, default.context().new_stream()?] {
        // SAFETY: each buffer has an element for each of the 32 threads.
        unsafe { basic::copy_slowly(&stream, warp(), &managed, &mut device, 0)? };
        let before = allocations::so_far();
        // SAFETY: as above.
        unsafe { basic::copy_slowly(&stream, warp(), &managed, &mut device, 0)? };
        assert_eq!(allocations::so_far(), before);
        assert_eq!(stream.clone_dtoh(&device)?, [1.0; 32]);
    }
    Ok(())
}
