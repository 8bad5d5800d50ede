//! The parts of tests that need a process in which nothing has been loaded, or that ruin it.

use std::error::Error as StdError;
use std::process::Command;
use std::sync::{Arc, Barrier};

use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::{basic, only, state};
use gpu_runtime::cudarc::driver::{CudaContext, sys};
use gpu_runtime::{Error, Launch};

use crate::{one_thread, stdout_of};

/// Names the scenario that a child process is to run.
pub const VARIABLE: &str = "GPU_BUILD_TEST_SCENARIO";

/// Runs a scenario in a process of its own, and gives what it printed.
pub fn in_fresh_process(
    name: &str,
    variables: &[(&str, &str)],
) -> Result<String, Box<dyn StdError>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env(VARIABLE, name).envs(variables.iter().copied());
    stdout_of(&mut command)
}

pub fn run(name: &str) -> Outcome {
    #[cfg(has_rust)]
    if let Some(name) = name.strip_prefix("rust ") {
        return crate::rust_panics::scenario(name);
    }
    #[cfg(has_rust)]
    if let Some(name) = name.strip_prefix("misuse ") {
        return crate::rust_tensor::scenario(name);
    }
    match name {
        "jit" => launch_from_ptx(),
        "trap" => launch_after_a_trap(),
        "race" => race_to_the_first_launch(),
        "contexts" => fresh_contexts(),
        _ => Err(format!("there is no scenario `{name}`").into()),
    }
}

/// The test has switched the driver's PTX compiler off.
fn launch_from_ptx() -> Outcome {
    let stream = gpu_runtime::context(0)?.default_stream();
    let mut threads = stream.alloc_zeros::<u64>(1)?;
    // SAFETY: every thread adds to the one element, atomically.
    let refused = unsafe { only::fallback::count(&stream, one_thread(), &mut threads) };
    println!("{}", refused.unwrap_err());
    Ok(())
}

fn launch_after_a_trap() -> Outcome {
    let stream = gpu_runtime::context(0)?.default_stream();
    let mut threads = stream.alloc_zeros::<u64>(1)?;
    // SAFETY: it touches no memory.
    unsafe { basic::trap(&stream, one_thread())? };
    stream.synchronize().unwrap_err();
    // SAFETY: every thread adds to the one element, atomically.
    let refused = unsafe { basic::count(&stream, one_thread(), &mut threads) };
    println!("{}", refused.unwrap_err());
    Ok(())
}

fn race_to_the_first_launch() -> Outcome {
    let start = Barrier::new(32);
    // Each racer has its own number of blocks, and the later ones need the shared-memory opt-in.
    let race = |blocks: u32| -> Result<u64, Error> {
        let stream = gpu_runtime::context(0)?.new_stream()?;
        let mut threads = stream.alloc_zeros::<u64>(1)?;
        let launch = Launch::new(blocks, 32).shared_memory(blocks * 2000);
        start.wait();
        // SAFETY: every thread adds to the one element, atomically.
        unsafe { basic::count(&stream, launch, &mut threads)? };
        Ok(stream.clone_dtoh(&threads)?[0])
    };
    std::thread::scope(|scope| {
        for blocks in 1..=32 {
            scope.spawn(move || assert_eq!(race(blocks).unwrap(), u64::from(blocks) * 32));
        }
    });
    println!("32 threads agree");
    Ok(())
}

/// Each context starts with its own globals, and the shared-memory opt-in outlives them all.
fn fresh_contexts() -> Outcome {
    let calls_after_one = |context: &Arc<CudaContext>| {
        let stream = context.default_stream();
        let mut x = stream.alloc_zeros::<f32>(4)?;
        // SAFETY: `x` has an element for each of the 4 threads.
        unsafe { state::weigh(&stream, Launch::new(1, 4).shared_memory(60 << 10), &mut x)? };
        state::globals::calls.read(&stream)
    };
    let mut calls = Vec::new();
    // These are more contexts than the runtime remembers functions for.
    for _ in 0..6 {
        calls.push(calls_after_one(&CudaContext::new(0)?)?);
    }
    let primary = CudaContext::new(0)?;
    calls.push(calls_after_one(&primary)?);
    let second = context_beside(&primary)?;
    calls.push(calls_after_one(&second)?);
    calls.push(calls_after_one(&primary)?);

    let foreign = second.new_stream()?;
    // SAFETY: the stream is alive until after the call.
    let borrowed = unsafe { gpu_runtime::borrow_stream(0, foreign.cu_stream().cast()) };
    assert!(matches!(borrowed, Err(Error::ForeignContext { .. })));
    println!("calls: {calls:?}");
    Ok(())
}

/// A context of the same device that is not its primary one.
///
/// The function is taken from the driver, since cudarc binds another version for each toolkit.
fn context_beside(primary: &CudaContext) -> Result<Arc<CudaContext>, Box<dyn StdError>> {
    type Create = unsafe extern "system" fn(*mut sys::CUcontext, u32, i32) -> sys::CUresult;
    let driver_name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let mut raw = std::ptr::null_mut();
    // SAFETY: the type is that in cuda.h, and the new context is handed to cudarc alone.
    unsafe {
        let driver = libloading::Library::new(driver_name)?;
        let create = driver.get::<Create>("cuCtxCreate_v2")?;
        create(&mut raw, 0, primary.cu_device()).result()?;
        Ok(CudaContext::from_raw_context(0, primary.cu_device(), raw)?)
    }
}
