//! The waits and records that order a launch against the other users of its buffers.

use std::sync::Arc;

use driver_stand_in::{Handle, status};
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::basic;
use gpu_runtime::cudarc::driver::{CudaContext, CudaStream, DevicePtrMut, DeviceSlice, SyncOnDrop};
use gpu_runtime::{Arg, Launch, Ptr};

use crate::buffers::Step::{self, Block, Create, Destroy, Record, Run, Wait};
use crate::buffers::{self, Events, copy, handle, steps};
use crate::harness::cases;
use crate::machine::Machine;

cases! {
    one_stream_needs_no_events,
    two_streams_wait_before_the_launch_and_record_after_it,
    a_launch_by_name_is_ordered_too,
    a_raw_pointer_is_never_ordered,
    nothing_is_ordered_without_event_tracking,
    unified_memory_is_ordered_even_on_one_stream,
    a_buffer_of_another_context_value_is_ordered_and_blocks_once,
    a_dropped_stream_and_a_thread_s_own_are_waited_for,
    a_user_s_own_guard_is_dropped_after_the_launch,
    a_refused_launch_records_nothing,
    a_failed_wait_stops_the_launch,
    memory_attached_to_another_stream_is_refused,
}

/// A stream beside the default one, after the first launch on it, which switches cudarc's events on.
fn second_stream(machine: Machine) -> Arc<CudaStream> {
    let stream = machine.stream().context().new_stream().unwrap();
    copy(&stream, Ptr::null(), &mut buffers::device(&stream, 32)).unwrap();
    stream
}

/// A launch waits for both events of each buffer, and takes the place of its write event.
fn ordered_copy(stream: Handle, from: Events, to: Events) -> [Step; 7] {
    [
        Wait(stream, from.read),
        Wait(stream, from.write),
        Wait(stream, to.read),
        Wait(stream, to.write),
        Run(stream),
        Record(stream, from.write),
        Record(stream, to.write),
    ]
}

fn a_dropped_stream_and_a_thread_s_own_are_waited_for() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    for is_per_thread in [false, true] {
        let context = CudaContext::new(0)?;
        let default = context.default_stream();
        let mut from = buffers::device(&default, 32);
        let mut to = buffers::device(&default, 32);
        let expected = ordered_copy(0, Events::of(&mut from), Events::of(&mut to));
        let side =
            if is_per_thread { context.per_thread_stream() } else { context.new_stream()? };
        copy(&side, Ptr::null(), &mut from)?;
        drop(side);
        assert_eq!(steps(machine.calls(|| copy(&default, &from, &mut to))), expected);
    }
    Ok(())
}

fn one_stream_needs_no_events() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream();
    let from = buffers::device(&stream, 32);
    let mut to = buffers::device(&stream, 32);
    assert_eq!(steps(machine.calls(|| copy(&stream, &from, &mut to))), [Run(0)]);
    Ok(())
}

fn two_streams_wait_before_the_launch_and_record_after_it() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let mut from = buffers::device(&machine.stream(), 32);
    let mut to = buffers::device(&stream, 32);
    let expected = ordered_copy(handle(&stream), Events::of(&mut from), Events::of(&mut to));
    assert_eq!(steps(machine.calls(|| copy(&stream, &from, &mut to))), expected);

    let of_views = machine.calls(|| copy(&stream, &from.slice(1..), &mut to.slice_mut(1..)));
    assert_eq!(steps(of_views), expected);
    Ok(())
}

fn a_launch_by_name_is_ordered_too() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let mut from = buffers::device(&stream, 32);
    let mut to = buffers::device(&stream, 32);
    let mut expected = ordered_copy(handle(&stream), Events::of(&mut from), Events::of(&mut to));
    // It records the last buffer first, which orders nothing differently.
    expected[5..].reverse();
    let kernel = basic::MODULE.kernel("copy_slowly")?;
    let args = [Arg::input(&from), Arg::output(&mut to), Arg::value(&0i64)];
    // SAFETY: the stand-in runs no kernel.
    let calls = machine.calls(|| unsafe { kernel.launch(&stream, Launch::new(1, 32), args) });
    assert_eq!(steps(calls), expected);
    Ok(())
}

fn a_raw_pointer_is_never_ordered() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let buffer = buffers::device(&stream, 32);
    let raw = Ptr::of(&buffer);
    assert_eq!(steps(machine.calls(|| copy(&stream, raw, raw))), [Run(handle(&stream))]);
    Ok(())
}

fn nothing_is_ordered_without_event_tracking() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let from = buffers::device(&stream, 32);
    let mut to = buffers::device(&stream, 32);
    // SAFETY: the stand-in runs no kernel, so nothing can race.
    unsafe { stream.context().disable_event_tracking() };
    assert_eq!(steps(machine.calls(|| copy(&stream, &from, &mut to))), [Run(handle(&stream))]);
    Ok(())
}

/// The host uses such memory too, and waits for its event.
fn unified_memory_is_ordered_even_on_one_stream() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream();
    let mut device = buffers::device(&stream, 32);
    let mut unified = buffers::unified(&stream);
    let event = Events::of(&mut unified).write;
    let expected = [Wait(0, event), Run(0), Record(0, event)];
    assert_eq!(steps(machine.calls(|| copy(&stream, &device, &mut unified))), expected);
    assert_eq!(steps(machine.calls(|| copy(&stream, &unified.slice(4..), &mut device))), expected);
    Ok(())
}

fn a_buffer_of_another_context_value_is_ordered_and_blocks_once() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let owner = CudaContext::new(0)?;
    let mut from = buffers::device(&owner.default_stream(), 32);
    let mut to = buffers::device(&owner.default_stream(), 32);
    let expected = ordered_copy(handle(&stream), Events::of(&mut from), Events::of(&mut to));

    // The first launch makes the owner count a second stream, and leaves no stream behind.
    let first = steps(machine.calls(|| copy(&stream, &from, &mut to)));
    let Create(temporary) = first[0] else { panic!("{first:?}") };
    assert!(first.contains(&Destroy(temporary)), "{first:?}");
    assert_eq!(first.iter().filter(|step| **step == Block).count(), 1, "{first:?}");
    assert!(first.ends_with(&expected), "{first:?}");

    assert_eq!(steps(machine.calls(|| copy(&stream, &from, &mut to))), expected);
    drop(from);
    drop(to);
    assert_eq!(Arc::strong_count(&owner), 1);
    Ok(())
}

/// A buffer type of a user's own, whose guard waits for the stream.
struct Synchronous(Arc<CudaStream>);

impl DeviceSlice<f32> for Synchronous {
    fn len(&self) -> usize {
        32
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.0
    }
}

impl DevicePtrMut<f32> for Synchronous {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (0x1000, SyncOnDrop::sync_stream(stream))
    }
}

fn a_user_s_own_guard_is_dropped_after_the_launch() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream();
    let mut own = Synchronous(stream.clone());
    assert_eq!(steps(machine.calls(|| copy(&stream, Ptr::null(), &mut own))), [Run(0), Block]);
    Ok(())
}

fn a_refused_launch_records_nothing() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let mut x = buffers::device::<f32>(&stream, 32);
    let too_large = Launch::new(1, 2048);
    let only_waits = |calls| steps(calls).iter().all(|step| matches!(step, Wait(..)));

    // SAFETY: the stand-in runs no kernel.
    let typed = || unsafe { basic::scale_f32(&stream, too_large, &mut x, 2.0, 32) };
    let (outcome, calls) = machine.watch(typed);
    assert!(outcome.is_err());
    assert!(only_waits(calls));

    let args = [Arg::output(&mut x), Arg::value(&2f32), Arg::value(&32usize)];
    // SAFETY: the stand-in runs no kernel.
    let by_name = || unsafe { basic::scale_f32::KERNEL.launch(&stream, too_large, args) };
    let (outcome, calls) = machine.watch(by_name);
    assert!(outcome.is_err());
    assert!(only_waits(calls));
    Ok(())
}

fn a_failed_wait_stops_the_launch() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let from = buffers::device(&stream, 32);
    let mut to = buffers::device(&stream, 32);
    copy(&stream, &from, &mut to)?;
    machine.fail("cuStreamWaitEvent", status::INVALID_HANDLE);
    let error = machine.refused(|| copy(&stream, &from, &mut to));
    assert_has(error, &["`copy_slowly`", "CUDA_ERROR_INVALID_HANDLE"]);
    Ok(())
}

fn memory_attached_to_another_stream_is_refused() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = second_stream(machine);
    let foreign = buffers::attached(&second_stream(machine));
    let mut own = buffers::attached(&stream);
    // The first refusal comes before the kernel is loaded, and the second one after.
    for _ in 0..2 {
        assert_has(machine.refused(|| copy(&stream, &foreign, &mut own)), &["NOT_PERMITTED"]);
        machine.launched(|| copy(&stream, Ptr::null(), &mut own));
    }
    Ok(())
}
