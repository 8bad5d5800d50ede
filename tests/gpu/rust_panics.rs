//! What kernels in Rust report and print. A panic ruins its process, so each has one of its own.

use std::sync::Arc;

use feature_kernels::faults::{Fault, GATHER_LINE, heavy};
use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::rust::features as k;
use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use gpu_runtime::{Error, Launch, download, synchronize, upload};

use crate::as_graph;
use crate::scenarios::in_fresh_process;

gpu_tests! {
    refusal_of_an_index_names_the_kernel_and_the_line,
    refusal_by_each_kind_of_panic,
    refusal_of_a_recursion_that_outgrows_the_stack,
    recursion_has_the_stack_that_the_context_gives,
    printing,
}

/// Each with its message.
const FAULTS: [(Fault, &str); 5] = [
    (Fault::Plain, "plain words"),
    (Fault::Formatted(2.25), "thread 40 is over 2.2"),
    (Fault::Division(0), "attempt to divide by zero"),
    (Fault::Unwrap(None), "called `Option::unwrap()` on a `None` value"),
    (Fault::Range(5), "range end index 5 out of range for slice of length 3"),
];

fn refusal_of_an_index_names_the_kernel_and_the_line(_: &Arc<CudaStream>) -> Outcome {
    let message = "index out of bounds: the len is 3 but the index is 7";
    let place =
        format!("`faults::gather` panicked at tests/rust/features/src/faults.rs:{GATHER_LINE}:");
    let printed = in_fresh_process("rust index", &[])?;
    assert_eq!(printed.lines().count(), 3, "{printed}");
    printed.lines().for_each(|line| assert_has(line, &[&place, message]));
    Ok(())
}

fn refusal_by_each_kind_of_panic(_: &Arc<CudaStream>) -> Outcome {
    for (index, (_, message)) in FAULTS.iter().enumerate() {
        assert_has(
            in_fresh_process(&format!("rust {index}"), &[])?,
            &["`faults::provoke`", "faults.rs", message],
        );
    }
    let message = "another thread of the block is at `barrier`";
    assert_has(
        in_fresh_process("rust diverge", &[])?,
        &["`faults::diverge`", "faults.rs", message],
    );
    Ok(())
}

fn refusal_of_a_recursion_that_outgrows_the_stack(_: &Arc<CudaStream>) -> Outcome {
    assert_has(
        in_fresh_process("rust overflow", &[])?,
        &["`faults::recurse`", "the stack overflowed"],
    );
    Ok(())
}

fn recursion_has_the_stack_that_the_context_gives(_: &Arc<CudaStream>) -> Outcome {
    assert_has(in_fresh_process("rust recursion", &[])?, &["deep enough"]);
    Ok(())
}

fn recurse(stream: &Arc<CudaStream>, depth: u32) -> Result<(), Error> {
    let mut out = upload(stream, &[0; 64])?;
    k::faults::recurse(stream, Launch::new(1, 64), depth, &mut out)?;
    assert_eq!(download(stream, &out)?, Vec::from_iter((0..64).map(|i| heavy(depth, i))));
    Ok(())
}

fn printing(_: &Arc<CudaStream>) -> Outcome {
    let printed = in_fresh_process("rust print", &[])?;
    assert_has(printed, &["thread 0 has 1.50: 100%d é\n", "thread 1 has -0.33: 100%d é\n"]);
    Ok(())
}

pub fn scenario(name: &str) -> Outcome {
    let stream = gpu_runtime::context(0)?.new_stream()?;
    if name == "overflow" {
        println!("{}", (1..100).try_for_each(|depth| recurse(&stream, depth)).unwrap_err());
        return Ok(());
    }
    if name == "recursion" {
        recurse(&stream, 1)?;
        stream.context().set_limit(CU_LIMIT_STACK_SIZE, 16 << 10)?;
        recurse(&stream, 8)?;
        println!("deep enough");
        return Ok(());
    }
    if name == "print" {
        // Formatting needs a larger stack, which the first launch has to get even in a capture.
        let x = upload(&stream, &[1.5, -1.0 / 3.0])?;
        // SAFETY: the graph runs once, on this stream, and `x` outlives the wait for that.
        let launch = unsafe { Launch::new(1, 2).capturable() };
        as_graph(&stream, || k::language::greet(&stream, launch, &x))?;
        return Ok(synchronize(&stream)?);
    }
    if name == "diverge" {
        k::faults::diverge(&stream, Launch::new(1, 64))?;
        println!("{}", synchronize(&stream).unwrap_err());
        return Ok(());
    }
    let mut out = stream.alloc_zeros(1 << 20)?;
    if let Ok(index) = name.parse::<usize>() {
        k::faults::provoke(&stream, Launch::new(1, 64), FAULTS[index].0, &mut out)?;
        println!("{}", synchronize(&stream).unwrap_err());
        return Ok(());
    }

    // The module's first launch is in a capture, and a million threads panic at once.
    let x = upload(&stream, &[1, 2, 3])?;
    // SAFETY: the graph runs once, on this stream, and the buffers outlive the wait for that.
    let launch = unsafe { Launch::for_len(out.len()).capturable() };
    as_graph(&stream, || k::faults::gather(&stream, launch, &x, 7, &mut out))?;
    println!("{}", download(&stream, &out).unwrap_err());
    println!("{}", k::faults::gather(&stream, Launch::for_len(1), &x, 0, &mut out).unwrap_err());
    println!("{}", Error::from(stream.synchronize().unwrap_err()));
    Ok(())
}
