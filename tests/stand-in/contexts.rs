//! A launch goes to its stream's context, from any thread, whichever context was current.
//!
//! The stand-in refuses a function that is not the current context's, as the driver does.

use std::sync::{Arc, Barrier};

use driver_stand_in::Call;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::v1::all::store_7;
use gpu_runtime::cudarc::driver::{CudaContext, CudaStream};
use gpu_runtime::{Error, Launch, Ptr};

use crate::harness::cases;
use crate::machine::Machine;

cases! {
    every_caller_shares_one_context_for_each_gpu,
    a_launch_makes_its_stream_s_context_current,
    a_context_made_again_gets_a_new_function,
    threads_that_race_load_a_module_once,
    a_borrowed_stream_is_launched_on_and_left_alive,
    a_stream_of_another_context_cannot_be_borrowed,
}

fn launch_on(stream: &CudaStream) -> Result<(), Error> {
    // SAFETY: the stand-in runs no kernel.
    unsafe { store_7(&stream, Launch::new(1, 1), Ptr::null()) }
}

/// A context of the first GPU that is not its primary one.
pub fn another_context(machine: Machine) -> Arc<CudaContext> {
    let handle = machine.state().create_context(0);
    let raw = std::ptr::without_provenance_mut(handle);
    // SAFETY: the context was just made, and is handed to cudarc alone.
    unsafe { CudaContext::from_raw_context(0, 0, raw) }.unwrap()
}

fn every_caller_shares_one_context_for_each_gpu() -> Outcome {
    Machine::with_gpus(&[90, 90]);
    let second = gpu_runtime::context(1)?;
    assert_eq!(second.ordinal(), 1);
    assert_eq!(gpu_runtime::context(0)?.ordinal(), 0);
    assert!(Arc::ptr_eq(&second, &gpu_runtime::context(1)?));
    Ok(())
}

fn a_launch_makes_its_stream_s_context_current() -> Outcome {
    let machine = Machine::with_gpus(&[90, 75]);
    let mut contexts = vec![gpu_runtime::context(0)?, gpu_runtime::context(1)?];
    // These are more than the runtime remembers functions for.
    contexts.extend((0..6).map(|_| another_context(machine)));
    for context in contexts.iter().chain(&contexts) {
        let launched = machine.launched(|| launch_on(&context.default_stream()));
        assert_eq!(launched.context, context.cu_ctx().addr());
    }

    // A new thread has no current context at all.
    let stream = contexts[1].default_stream();
    let on_new_thread = || std::thread::spawn(move || launch_on(&stream)).join().unwrap();
    assert_eq!(machine.launched(on_new_thread).context, contexts[1].cu_ctx().addr());
    Ok(())
}

/// Each context here has the handle of the one before it.
fn a_context_made_again_gets_a_new_function() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    for _ in 0..3 {
        let context = CudaContext::new(0)?;
        machine.launched(|| launch_on(&context.default_stream()));
        assert!(machine.entered().contains(&"cuKernelGetFunction"));
    }
    Ok(())
}

fn threads_that_race_load_a_module_once() -> Outcome {
    const THREADS: usize = 16;
    let machine = Machine::with_gpus(&[90]);
    let start = Barrier::new(THREADS);
    let race = || {
        start.wait();
        launch_on(&machine.stream()).unwrap();
    };
    let ((), calls) = machine.watch(|| {
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(race);
            }
        })
    });
    let loads = calls.iter().filter(|call| matches!(call, Call::LoadImage(_)));
    let launches = calls.iter().filter(|call| matches!(call, Call::Launch(_)));
    assert_eq!(loads.count(), 1);
    assert_eq!(launches.count(), THREADS);
    Ok(())
}

fn a_borrowed_stream_is_launched_on_and_left_alive() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let theirs = CudaContext::new(0)?.new_stream()?;
    // SAFETY: the stream outlives the borrowed one.
    let borrowed = unsafe { gpu_runtime::borrow_stream(0, theirs.cu_stream().cast()) }?;
    assert_eq!(machine.launched(|| launch_on(&borrowed)).stream, theirs.cu_stream().addr());
    let ((), calls) = machine.watch(|| drop(borrowed));
    assert_eq!(calls, []);
    Ok(())
}

fn a_stream_of_another_context_cannot_be_borrowed() -> Outcome {
    let machine = Machine::with_gpus(&[90, 90]);
    for context in [another_context(machine), gpu_runtime::context(1)?] {
        let theirs = context.new_stream()?;
        // SAFETY: the stream is alive until after the call.
        let borrow = || unsafe { gpu_runtime::borrow_stream(0, theirs.cu_stream().cast()) };
        assert!(matches!(machine.refused(borrow), Error::ForeignContext { .. }));
    }
    Ok(())
}
