//! Launchers of kernels in Triton, which fill in what their callers do not see.

use driver_stand_in::{Call, KernelFacts};
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::basic;
use gpu_build_tests::triton::plain;
use gpu_runtime::{Arg, Kernel, Launch, Parameter, Ptr};

use crate::harness::cases;
use crate::machine::Machine;
use crate::warm::allocations_when_warm;

cases! {
    the_block_the_shared_memory_and_the_scratch_pointers_are_filled_in,
    scratch_memory_lasts_for_one_launch,
    without_memory_pools_scratch_is_freed_after_a_wait,
    a_hint_is_checked_by_name_too,
    a_grid_alone_needs_a_fixed_block,
}

fn machine_for(kernel: &Kernel) -> Machine {
    let machine = Machine::with_gpus(&[90]);
    let parameter_sizes = kernel.parameters().iter().map(Parameter::size).collect();
    machine.describe(kernel, KernelFacts { parameter_sizes, ..KernelFacts::default() });
    machine
}

fn the_block_the_shared_memory_and_the_scratch_pointers_are_filled_in() -> Outcome {
    let machine = machine_for(plain::softmax::kernel(1024)?);
    let stream = machine.stream();
    // SAFETY: the stand-in runs no kernel.
    let launch = || unsafe {
        plain::softmax(&stream, Launch::grid((5, 2)), 1024, Ptr::null(), Ptr::null(), 7)
    };
    let made = machine.launched(launch);
    assert_eq!((made.grid, made.block), ([5, 2, 1], [256, 1, 1]));
    assert!(made.shared_memory > 0);
    assert_eq!(made.arguments[2], 7u32.to_ne_bytes());
    assert!(made.arguments.len() > 3 && made.arguments[3..].iter().all(|bytes| *bytes == [0; 8]));
    assert_eq!(allocations_when_warm(launch)?, 0);
    Ok(())
}

fn scratch_memory_lasts_for_one_launch() -> Outcome {
    let kernel = &plain::double::KERNEL;
    let machine = machine_for(kernel);
    machine.state().has_memory_pools = true;
    let stream = machine.stream();
    // SAFETY: the stand-in runs no kernel.
    let launch = || unsafe { plain::double(&stream, Launch::grid(10), Ptr::null(), 160) };
    launch()?;
    let calls = machine.calls(launch);
    let [
        Call::Allocate { address, size, .. },
        Call::Launch(made),
        Call::Free { address: freed, .. },
    ] = &calls[..]
    else {
        panic!("{calls:?}")
    };
    assert_eq!((*size, freed), (10 * 128, address));
    assert_eq!(made.arguments[2], address.to_ne_bytes());
    Ok(())
}

fn without_memory_pools_scratch_is_freed_after_a_wait() -> Outcome {
    let machine = machine_for(&plain::double::KERNEL);
    let stream = machine.stream();
    // SAFETY: the stand-in runs no kernel.
    machine.launched(|| unsafe { plain::double(&stream, Launch::grid(10), Ptr::null(), 160) });
    let mut entered = machine.entered();
    entered.retain(|name| {
        ["cuMem", "cuLaunch", "cuStreamSync"].iter().any(|start| name.starts_with(start))
    });
    assert_eq!(entered, ["cuMemAlloc_v2", "cuLaunchKernel", "cuStreamSynchronize", "cuMemFree_v2"]);
    Ok(())
}

fn a_hint_is_checked_by_name_too() -> Outcome {
    let kernel = &plain::double::KERNEL;
    let machine = machine_for(kernel);
    let stream = machine.stream();
    let odd = Ptr::<f32>::from_address(0x1004);
    // SAFETY: the stand-in runs no kernel.
    let (typed, by_name) = unsafe {
        (
            machine.refused(|| plain::double(&stream, Launch::grid(1), odd, 16)),
            machine.refused(|| {
                kernel.launch(&stream, Launch::grid(1), [Arg::output(odd), Arg::value(&16)])
            }),
        )
    };
    for error in [typed, by_name] {
        assert_has(error, &["`double`", "the address of `x` is a multiple of 16, but it leaves 4"]);
    }
    Ok(())
}

fn a_grid_alone_needs_a_fixed_block() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream();
    // SAFETY: the stand-in runs no kernel.
    let error = machine.refused(|| unsafe { basic::count(&stream, Launch::grid(4), Ptr::null()) });
    assert_has(error, &["does not fix the shape of its blocks", "Launch::new"]);
    Ok(())
}
