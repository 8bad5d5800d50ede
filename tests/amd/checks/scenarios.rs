//! Tests that need a process of their own: kernels that panic or print, and a second vendor's driver.

use std::process::Command;

use amd_tests::kernels::{ops, print};
use feature_kernels::faults::{Fault, GATHER_LINE, heavy};
use gpu_runtime::{Error, Launch, Slice, download, hip, synchronize, upload};

use crate::vendor::{Outcome, Stream, assert_has, features as k, gpu_tests};

gpu_tests! {
    a_panic_names_the_kernel_and_the_line_from_then_on,
    a_panic_has_its_message,
    threads_at_different_barriers_panic,
    vendors_cannot_be_mixed,
    a_recursion_that_outgrows_the_stack_is_a_panic,
    recursion_has_the_stack_that_the_context_gives,
    printf_in_mlir,
}

/// Names the scenario that a child process is to run.
pub const VARIABLE: &str = "GPU_BUILD_TEST_SCENARIO";

fn a_panic_names_the_kernel_and_the_line_from_then_on(_: &Stream) -> Outcome {
    let place =
        format!("`faults::gather` panicked at tests/rust/features/src/faults.rs:{GATHER_LINE}:");
    let printed = in_fresh_process("index")?;
    assert_eq!(printed.lines().count(), 3, "{printed}");
    printed.lines().for_each(|line| assert_has(line, &[&place, "the len is 3 but the index is 7"]));
    Ok(())
}

fn a_panic_has_its_message(_: &Stream) -> Outcome {
    assert_has(in_fresh_process("format")?, &["`faults::provoke`", "thread 40 is over 2.2"]);
    Ok(())
}

fn threads_at_different_barriers_panic(stream: &Stream) -> Outcome {
    // The first 32 threads go one way, and the next 32 another.
    let is_one_wavefront = stream.context().processor().starts_with("gfx9");
    let message = if is_one_wavefront {
        "passed a barrier without it"
    } else {
        "another thread of the block is at"
    };
    assert_has(in_fresh_process("diverge")?, &["`faults::diverge`", "faults.rs", message]);
    Ok(())
}

/// The driver's stand-in plays NVIDIA's GPU.
fn vendors_cannot_be_mixed(_: &Stream) -> Outcome {
    let folder = tempfile::tempdir()?;
    let stand_in = std::env::current_exe()?.with_file_name("libdriver_stand_in.so");
    std::fs::copy(stand_in, folder.path().join("libcuda.so"))?;
    let search_path = format!(
        "{}:{}",
        folder.path().display(),
        std::env::var("LD_LIBRARY_PATH").unwrap_or_default()
    );
    let printed = stdout_of(scenario("mixed")?.env("LD_LIBRARY_PATH", search_path))?;
    let (on_hip, on_cuda) =
        ("is CUDA's, and the stream is HIP's", "is HIP's, and the stream is CUDA's");
    let expected = [
        ["`x`", on_hip],
        ["`x`", on_hip],
        ["the buffer", on_hip],
        ["`y`", on_cuda],
        ["`y`", on_cuda],
        ["the buffer", on_cuda],
    ];
    assert_eq!(printed.lines().count(), expected.len(), "{printed}");
    printed.lines().zip(expected).for_each(|(line, parts)| assert_has(line, &parts));
    Ok(())
}

fn scenario(name: &str) -> Outcome<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env(VARIABLE, name);
    Ok(command)
}

fn stdout_of(command: &mut Command) -> Outcome<String> {
    let output = command.output()?;
    assert!(output.status.success(), "{output:?}");
    Ok(String::from_utf8(output.stdout)?)
}

fn in_fresh_process(name: &str) -> Outcome<String> {
    stdout_of(&mut scenario(name)?)
}

fn stream_of_the_stand_in() -> Outcome<impl gpu_runtime::Stream> {
    // SAFETY: it is the stand-in, which declares this type, and it is never closed.
    let state = unsafe {
        let library = Box::leak(Box::new(libloading::Library::new("libcuda.so")?));
        &*library.get::<driver_stand_in::GetState>("stand_in_state")?()
    };
    state.lock().unwrap().version = 13_000;
    state.lock().unwrap().gpus = vec![driver_stand_in::Gpu::new(90)];
    Ok(gpu_runtime::context(0)?.default_stream())
}

/// Prints the errors for a buffer of each vendor on this stream.
fn mix(stream: &impl gpu_runtime::Stream, x: &impl Slice<f32>, y: &mut hip::Buffer<f32>) {
    println!("{}", ops::saxpy::checked(stream, 1.0, x, y, 1).unwrap_err());
    // SAFETY: each buffer has an element.
    let unchecked = unsafe { ops::saxpy(stream, Launch::new(1, 1), 1.0, x, &mut *y, 1) };
    println!("{}", unchecked.unwrap_err());
    println!("{}", download(stream, x).and_then(|_| download(stream, y)).unwrap_err());
}

fn a_recursion_that_outgrows_the_stack_is_a_panic(_: &Stream) -> Outcome {
    assert_has(in_fresh_process("overflow")?, &["`faults::recurse`", "the stack overflowed"]);
    Ok(())
}

fn recursion_has_the_stack_that_the_context_gives(_: &Stream) -> Outcome {
    assert_has(in_fresh_process("recursion")?, &["deep enough"]);
    Ok(())
}

fn printf_in_mlir(_: &Stream) -> Outcome {
    assert_eq!(in_fresh_process("printf")?, "v=42\nv=42\n");
    Ok(())
}

fn recurse(stream: &Stream, depth: u32) -> Result<(), Error> {
    let mut out = upload(stream, &[0; 64])?;
    k::faults::recurse(stream, Launch::new(1, 64), depth, &mut out)?;
    assert_eq!(download(stream, &out)?, Vec::from_iter((0..64).map(|i| heavy(depth, i))));
    Ok(())
}

pub fn run(name: &str) -> Outcome {
    let stream = &hip::context(0)?.new_stream()?;
    let mut out = stream.alloc_zeros(256)?;
    match name {
        "index" => {
            let x = upload(stream, &[1, 2, 3])?;
            k::faults::gather(stream, Launch::for_len(256), &x, 7, &mut out)?;
            println!("{}", download(stream, &out).unwrap_err());
            println!(
                "{}",
                k::faults::gather(stream, Launch::for_len(1), &x, 0, &mut out).unwrap_err()
            );
            println!("{}", stream.context().synchronize().unwrap_err());
        }
        "format" => {
            k::faults::provoke(stream, Launch::new(1, 64), Fault::Formatted(2.25), &mut out)?;
            println!("{}", synchronize(stream).unwrap_err());
        }
        "diverge" => {
            k::faults::diverge(stream, Launch::new(1, 64))?;
            println!("{}", synchronize(stream).unwrap_err());
        }
        "overflow" => {
            println!("{}", (1..100).try_for_each(|depth| recurse(stream, depth)).unwrap_err())
        }
        "recursion" => {
            recurse(stream, 1)?;
            stream.context().set_stack_size(15 << 10)?;
            recurse(stream, 8)?;
            println!("deep enough");
        }
        "mixed" => {
            let of_nvidia = &stream_of_the_stand_in()?;
            let (x, mut y) = (upload(of_nvidia, &[1.0])?, upload(stream, &[1.0])?);
            mix(stream, &x, &mut y);
            mix(of_nvidia, &x, &mut y);
        }
        "printf" => {
            // SAFETY: it touches no buffer.
            unsafe { print::say(stream, Launch::new(1, 2), 42) }?;
            synchronize(stream)?;
        }
        _ => return Err(format!("there is no scenario `{name}`").into()),
    }
    Ok(())
}
