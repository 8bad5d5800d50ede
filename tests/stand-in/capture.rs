//! Launches on a stream that is being captured, which may neither wait for nor record an event
//! that is used outside the capture.

use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::basic;
use gpu_runtime::Ptr;
use gpu_runtime::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use gpu_runtime::cudarc::driver::{CudaStream, DriverError};

use crate::buffers::Step::{Create, Destroy, Record, Run, Wait};
use crate::buffers::{self, Events, copy, handle, steps};
use crate::harness::cases;
use crate::machine::Machine;

cases! {
    waits_go_to_a_stream_outside_the_capture,
    a_captured_per_thread_stream_gets_a_temporary_one,
    only_memory_attached_to_the_captured_stream_is_taken,
}

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: usize = 2;

pub fn begin_capture(stream: &CudaStream) -> Result<(), DriverError> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)
}

fn waits_go_to_a_stream_outside_the_capture() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream().context().new_stream()?;
    let captured = handle(&stream);
    let mut from = buffers::device(&machine.stream(), 32);
    let mut to = buffers::device(&stream, 32);
    let input = Events::of(&mut from);
    let output = Events::of(&mut to);

    begin_capture(&stream)?;
    let expected = [
        Wait(PER_THREAD, input.write),
        Wait(PER_THREAD, output.read),
        Wait(PER_THREAD, output.write),
        Run(captured),
    ];
    assert_eq!(steps(machine.calls(|| copy(&stream, &from, &mut to))), expected);

    stream
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?;
    let afterwards = steps(machine.calls(|| copy(&stream, &from, &mut to)));
    assert_eq!(afterwards.first(), Some(&Wait(captured, input.write)));
    assert_eq!(afterwards.last(), Some(&Record(captured, output.write)));
    Ok(())
}

fn a_captured_per_thread_stream_gets_a_temporary_one() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream().context().per_thread_stream();
    let mut unified = buffers::unified(&stream);
    let event = Events::of(&mut unified).write;
    begin_capture(&stream)?;
    let made = steps(machine.calls(|| copy(&stream, Ptr::null(), &mut unified)));
    let Create(temporary) = made[0] else { panic!("{made:?}") };
    assert_eq!(made[1..], [Wait(temporary, event), Run(PER_THREAD), Destroy(temporary)]);
    Ok(())
}

fn only_memory_attached_to_the_captured_stream_is_taken() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let context = gpu_runtime::context(0)?;
    let stream = context.new_stream()?;
    let foreign = buffers::attached(&context.new_stream()?);
    let mut own = buffers::attached(&stream);
    begin_capture(&stream)?;
    let made = steps(machine.calls(|| copy(&stream, Ptr::null(), &mut own)));
    assert_eq!(made, [Run(handle(&stream))]);

    // To excuse the second buffer's attachment must not hide the refusal of the first.
    assert_has(machine.refused(|| copy(&stream, &foreign, &mut own)), &["NOT_PERMITTED"]);
    Ok(())
}
