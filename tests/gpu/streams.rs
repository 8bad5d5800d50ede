//! Ordering between streams, graphs, and other libraries' streams.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::{basic, only};
use gpu_runtime::cudarc::driver::{CudaStream, result, sys};
use gpu_runtime::{Launch, Ptr};

gpu_tests!(
    a_read_waits_for_a_write_on_another_stream,
    a_write_waits_for_a_read_on_another_stream,
    a_graph_replays,
    raw_streams_and_pointers
);

/// Clock cycles that take about 50 ms.
pub const SLOW: i64 = 100_000_000;

pub fn warp() -> Launch {
    Launch::new(1, 32)
}

fn a_read_waits_for_a_write_on_another_stream(default: &Arc<CudaStream>) -> Outcome {
    basic::MODULE.preload(default.context())?;
    let writer = default.context().new_stream()?;
    let reader = default.context().new_stream()?;
    let mut x = writer.alloc_zeros::<f32>(32)?;
    let mut seen = reader.alloc_zeros::<f32>(32)?;
    let raw = Ptr::of(&x);
    // SAFETY: each buffer has an element for each of the 32 threads.
    unsafe { basic::fill_slowly(&writer, warp(), &mut x, 1.0, SLOW)? };
    // SAFETY: as above.
    unsafe { basic::copy_slowly(&reader, warp(), &x, &mut seen, 0)? };
    assert_eq!(reader.clone_dtoh(&seen)?, [1.0; 32]);

    // The same through a raw pointer is not ordered, which shows that the test can tell.
    // SAFETY: as above.
    unsafe { basic::fill_slowly(&writer, warp(), &mut x, 2.0, SLOW)? };
    // SAFETY: as above; the read is volatile, and may see either value.
    unsafe { basic::copy_slowly(&reader, warp(), raw, &mut seen, 0)? };
    assert_eq!(reader.clone_dtoh(&seen)?, [1.0; 32]);
    Ok(())
}

fn a_write_waits_for_a_read_on_another_stream(default: &Arc<CudaStream>) -> Outcome {
    let writer = default.context().new_stream()?;
    let reader = default.context().new_stream()?;
    let mut x = writer.clone_htod(&[3f32; 32])?;
    let mut seen = reader.alloc_zeros::<f32>(32)?;
    // SAFETY: each buffer has an element for each of the 32 threads.
    unsafe { basic::copy_slowly(&reader, warp(), &x, &mut seen, SLOW)? };
    // SAFETY: as above.
    unsafe { basic::fill_slowly(&writer, warp(), &mut x, 4.0, 0)? };
    assert_eq!(default.clone_dtoh(&seen)?[0], 3.0);
    assert_eq!(default.clone_dtoh(&x)?[0], 4.0);
    Ok(())
}

fn a_graph_replays(default: &Arc<CudaStream>) -> Outcome {
    let stream = default.context().new_stream()?;
    let one = stream.clone_htod(&[1f32; 32])?;
    let mut x = stream.alloc_zeros::<f32>(32)?;
    let mut y = stream.alloc_zeros::<f32>(32)?;
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    // No other test uses this module before, so it is also loaded during the capture.
    // SAFETY: each buffer has an element for each of the 32 threads.
    unsafe { only::fallback::add(&stream, warp(), &x, &one, &mut y, 32)? };
    // SAFETY: as above.
    unsafe { basic::add(&stream, warp(), &y, &y, &mut x, 32)? };
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags)?.ok_or("nothing was captured")?;
    assert_eq!(stream.clone_dtoh(&x)?, [0.0; 32]);
    let mut expected = 0.0;
    for _ in 0..5 {
        graph.launch()?;
        expected = 2.0 * (expected + 1.0);
    }
    assert_eq!(stream.clone_dtoh(&x)?, [expected; 32]);
    Ok(())
}

fn raw_streams_and_pointers(_: &Arc<CudaStream>) -> Outcome {
    let handle = result::stream::create(result::stream::StreamKind::NonBlocking)?;
    let mut seen = [0f32; 32];
    // SAFETY: the memory has 32 elements, and it and the stream are freed only after the
    // work has ended.
    unsafe {
        let address = result::malloc_sync(size_of_val(&seen))?;
        let borrowed = gpu_runtime::borrow_stream(0, handle.cast())?;
        basic::fill_slowly(&borrowed, warp(), Ptr::from_address(address), 6.0, SLOW)?;
        result::memcpy_dtoh_async(&mut seen, address, handle)?;
        result::stream::synchronize(handle)?;
        result::stream::destroy(handle)?;
        result::free_sync(address)?;
    }
    assert_eq!(seen, [6.0; 32]);
    Ok(())
}
