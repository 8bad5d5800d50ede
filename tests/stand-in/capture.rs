//! Launches on a stream that is being captured, which may neither wait for nor record an event
//! that is used outside the capture.

use std::sync::Arc;

use driver_stand_in::PER_THREAD_STREAM;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::basic;
use gpu_runtime::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use gpu_runtime::cudarc::driver::{CudaStream, DriverError};
use gpu_runtime::{Error, Ptr, download, upload};

use crate::buffers::Step::{Record, Run, Wait};
use crate::buffers::{self, Events, copy, handle, steps};
use crate::harness::cases;
use crate::machine::Machine;

cases! {
    a_buffer_s_own_events_stay_outside,
    streams_of_one_capture_wait_for_a_writer_and_not_for_a_reader,
    a_temporary_is_launched_with_an_older_buffer,
    a_captured_per_thread_stream_leaves_the_default_one_alone,
    only_memory_attached_to_the_captured_stream_is_taken,
}

pub fn begin_capture(stream: &CudaStream) -> Result<(), DriverError> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)
}

pub fn end_capture(stream: &Arc<CudaStream>) -> Result<(), DriverError> {
    stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)
        .map(drop)
}

fn a_buffer_s_own_events_stay_outside() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream().context().new_stream()?;
    let captured = handle(&stream);
    let mut to = buffers::device(&stream, 32);
    let events = Events::of(&mut to);
    copy(&stream, Ptr::null(), &mut to)?;

    begin_capture(&stream)?;
    let made = steps(machine.calls(|| copy(&stream, Ptr::null(), &mut to)));
    let [Run(on), Record(_, event)] = made[..] else { panic!("{made:?}") };
    assert!(on == captured && event != events.read && event != events.write);
    assert!(matches!(download(&stream, &to), Err(Error::Capturing { .. })));
    assert!(matches!(upload(&stream, &[1]), Err(Error::Capturing { .. })));

    end_capture(&stream)?;
    let afterwards = steps(machine.calls(|| copy(&stream, Ptr::null(), &mut to)));
    assert_eq!(afterwards.first(), Some(&Wait(captured, events.read)));
    assert_eq!(afterwards.last(), Some(&Record(captured, events.write)));
    Ok(())
}

fn streams_of_one_capture_wait_for_a_writer_and_not_for_a_reader() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let first = machine.stream().context().new_stream()?;
    let [x, mut y] = [(); 2].map(|()| buffers::device::<f32>(&first, 32));
    begin_capture(&first)?;
    let second = first.fork()?;
    let made = steps(machine.calls(|| copy(&first, &x, &mut y)));
    let Some(&Record(_, after_first)) = made.last() else { panic!("{made:?}") };
    let first_step = |input| steps(machine.calls(|| copy(&second, input, Ptr::null()))).remove(0);
    assert_eq!(first_step(&x), Run(handle(&second)));
    assert_eq!(first_step(&y), Wait(handle(&second), after_first));
    Ok(())
}

fn a_temporary_is_launched_with_an_older_buffer() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    machine.state().has_memory_pools = true;
    let stream = machine.stream().context().new_stream()?;
    let mut older = stream.alloc_zeros::<f32>(32)?;
    begin_capture(&stream)?;
    let mut temporary = stream.alloc_zeros::<f32>(32)?;
    machine.launched(|| copy(&stream, &temporary, &mut older));
    machine.launched(|| copy(&stream, &older, &mut temporary));
    drop(temporary);
    Ok(end_capture(&stream)?)
}

fn a_captured_per_thread_stream_leaves_the_default_one_alone() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream().context().per_thread_stream();
    let other = stream.context().new_stream()?;
    let mut unified = buffers::unified(&stream);
    let mut device = buffers::device(&other, 32);
    begin_capture(&stream)?;
    let made = steps(machine.calls(|| copy(&stream, Ptr::null(), &mut unified)));
    assert!(matches!(made[..], [Run(PER_THREAD_STREAM), Record(PER_THREAD_STREAM, _)]), "{made:?}");
    let beside = steps(machine.calls(|| copy(&other, Ptr::null(), &mut device)));
    assert!(matches!(beside[..], [Wait(..), Wait(..), Run(_), Record(..)]), "{beside:?}");
    Ok(())
}

fn only_memory_attached_to_the_captured_stream_is_taken() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let context = gpu_runtime::context(0)?;
    let stream = context.new_stream()?;
    let foreign = buffers::attached(&context.new_stream()?);
    let mut own = buffers::attached(&stream);
    begin_capture(&stream)?;
    assert_eq!(machine.launched(|| copy(&stream, Ptr::null(), &mut own)).stream, handle(&stream));

    // To excuse the second buffer's attachment must not hide the refusal of the first.
    assert_has(machine.refused(|| copy(&stream, &foreign, &mut own)), &["NOT_PERMITTED"]);
    Ok(())
}
