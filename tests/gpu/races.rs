//! Safe programs whose launches would race if any wait were missing.

use std::error::Error as StdError;
use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::rust::features::MODULE;
use gpu_build_tests::rust::features::slow::{copy, fill};
use gpu_runtime::cudarc::driver::{CudaContext, CudaSlice, CudaStream};
use gpu_runtime::{Launch, SharedInput, download, upload};

use crate::{as_graph, one_thread as one};

gpu_tests! {
    a_write_and_a_drop_wait_for_every_reader,
    work_on_a_dropped_stream_is_waited_for,
    per_thread_streams_wait_for_each_other,
    two_streams_of_a_capture_are_ordered,
    a_capture_needs_a_promise,
    a_temporary_of_a_capture_is_launched_with_an_older_buffer,
    a_length_beyond_the_memory_is_an_error,
    readers_of_a_shared_input_overlap,
}

/// Rounds that take about 50 ms.
const SLOW: u32 = 5_000_000;

type Stream = Arc<CudaStream>;
type Buffers = [CudaSlice<u32>; 3];

/// The default stream of a context value that has seen no other, and three buffers that hold 1.
fn fresh() -> Result<(Stream, Buffers), Box<dyn StdError>> {
    let main = CudaContext::new(0)?.default_stream();
    MODULE.preload(main.context())?;
    let buffers = [upload(&main, &[1])?, upload(&main, &[1])?, upload(&main, &[1])?];
    Ok((main, buffers))
}

fn captured() -> Launch {
    // SAFETY: each test runs its graph once, and waits for it before it uses the buffers again.
    unsafe { one().capturable() }
}

fn a_write_and_a_drop_wait_for_every_reader(_: &Stream) -> Outcome {
    for way in 0..6 {
        let (main, [mut x, mut y, mut z]) = fresh()?;
        let (slow, fast) = (main.context().new_stream()?, main.context().new_stream()?);
        copy(&slow, one(), SLOW, &x, &mut y)?;
        match way % 2 {
            0 => copy(&fast, one(), 0, &x, &mut z)?,
            _ => fast.memcpy_dtod(&x, &mut z)?,
        }
        match way / 2 {
            0 => fill(&fast, one(), 0, 2, &mut x)?,
            1 => fast.memset_zeros(&mut x)?,
            _ => {
                drop(x);
                main.alloc_zeros::<u32>(1)?;
            }
        }
        assert_eq!(download(&main, &y)?, [1], "way {way}");
    }
    Ok(())
}

fn work_on_a_dropped_stream_is_waited_for(_: &Stream) -> Outcome {
    let (main, [mut x, mut y, _]) = fresh()?;
    fill(&main.context().new_stream()?, one(), SLOW, 2, &mut x)?;
    copy(&main, one(), 0, &x, &mut y)?;
    assert_eq!(download(&main, &y)?, [2]);
    Ok(())
}

fn per_thread_streams_wait_for_each_other(_: &Stream) -> Outcome {
    let (main, [mut x, mut y, _]) = fresh()?;
    let own = main.context().per_thread_stream();
    fill(&own, one(), SLOW, 2, &mut x)?;
    std::thread::scope(|scope| scope.spawn(|| copy(&own, one(), 0, &x, &mut y)).join().unwrap())?;
    assert_eq!(download(&main, &y)?, [2]);
    Ok(())
}

fn two_streams_of_a_capture_are_ordered(_: &Stream) -> Outcome {
    let (main, [mut x, mut y, _]) = fresh()?;
    let (first, second) = (main.context().new_stream()?, main.context().new_stream()?);
    as_graph(&first, || {
        second.join(&first)?;
        fill(&first, captured(), SLOW, 2, &mut x)?;
        copy(&second, captured(), 0, &x, &mut y)?;
        Ok(first.join(&second)?)
    })?;
    assert_eq!(download(&first, &y)?, [2]);
    Ok(())
}

fn a_capture_needs_a_promise(_: &Stream) -> Outcome {
    let (main, [mut x, ..]) = fresh()?;
    let stream = main.context().new_stream()?;
    as_graph(&stream, || {
        assert_has(fill(&stream, one(), 0, 2, &mut x).unwrap_err(), &["capturable"]);
        fill(&stream, captured(), 0, 3, &mut x)
    })?;
    assert_eq!(download(&stream, &x)?, [3]);
    Ok(())
}

fn a_temporary_of_a_capture_is_launched_with_an_older_buffer(_: &Stream) -> Outcome {
    let (main, [mut x, mut y, _]) = fresh()?;
    let stream = main.context().new_stream()?;
    fill(&stream, one(), 0, 7, &mut x)?;
    copy(&stream, one(), 0, &x, &mut y)?;
    fill(&stream, one(), 0, 5, &mut y)?;
    stream.synchronize()?;
    as_graph(&stream, || {
        let mut temporary = stream.alloc_zeros::<u32>(2)?;
        copy(&stream, captured(), 0, &x, &mut temporary.slice_mut(1..))?;
        copy(&stream, captured(), 0, &temporary.slice(1..), &mut y)
    })?;
    assert_eq!(download(&stream, &y)?, [7]);
    Ok(())
}

fn a_length_beyond_the_memory_is_an_error(_: &Stream) -> Outcome {
    let (main, [x, ..]) = fresh()?;
    // SAFETY: it is what safe code gets from `alloc_zeros` in a release build, and nothing touches it.
    let mut wrapped = unsafe { main.upgrade_device_ptr::<u32>(x.leak(), (1 << 62) + 1) };
    assert_has(fill(&main, one(), 0, 2, &mut wrapped).unwrap_err(), &["more elements"]);
    assert_has(
        fill(&main, one(), 0, 2, &mut wrapped.slice_mut(..1000)).unwrap_err(),
        &["more elements"],
    );
    Ok(())
}

fn readers_of_a_shared_input_overlap(_: &Stream) -> Outcome {
    let (main, [mut x, mut y, mut z]) = fresh()?;
    let (slow, fast) = (main.context().new_stream()?, main.context().new_stream()?);
    let shared = SharedInput::new(x.as_view())?;
    copy(&slow, one(), 10 * SLOW, &shared, &mut y)?;
    let after_slow = slow.record_event(None)?;
    copy(&fast, one(), 0, &shared, &mut z)?;
    fast.synchronize()?;
    assert!(!after_slow.is_complete());
    drop(shared);
    fast.memset_zeros(&mut x)?;
    assert_eq!(download(&main, &y)?, [1]);
    Ok(())
}
