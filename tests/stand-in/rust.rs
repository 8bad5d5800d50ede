//! Launchers of kernels in Rust.

use driver_stand_in::{Call, KernelFacts};
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::rust::features::{self, buffers};
use gpu_runtime::cudarc::driver::sys::CUlimit::CU_LIMIT_STACK_SIZE;
use gpu_runtime::{Error, Launch, Ptr, download, synchronize};

use crate::buffers::device;
use crate::harness::cases;
use crate::machine::Machine;
use crate::warm::allocations_when_warm;

cases! {
    a_buffer_brings_its_own_sizes,
    a_fault_is_a_panic_only_if_a_kernel_said_so,
    a_length_whose_size_overflowed_is_refused,
    a_kernel_that_checks_its_stack_is_told_of_each_limit,
}

/// `CUDA_ERROR_LAUNCH_FAILED`, which a trap gives.
const LAUNCH_FAILED: u32 = 719;

pub fn machine() -> Machine {
    let machine = Machine::for_module(&features::MODULE);
    machine.state().variables.insert("__gpu_panic_record".into(), 8);
    machine
}

fn a_buffer_brings_its_own_sizes() -> Outcome {
    let machine = machine();
    let facts = KernelFacts { parameter_sizes: vec![8; 3], ..KernelFacts::default() };
    machine.describe(&buffers::all_of_matrix::KERNEL, facts);
    let stream = machine.stream();
    let mut whole = device::<usize>(&stream, 14);
    let address = Ptr::of(&whole).address() + 16;
    let mut view = whole.slice_mut(2..);
    let mut launch =
        |columns| buffers::all_of_matrix(&stream, Launch::new(1, 1), (&mut view, columns));
    let expected = [address, 3, 4].map(u64::to_ne_bytes);
    assert_eq!(machine.launched(|| launch(4)).arguments, expected);
    assert_eq!(allocations_when_warm(|| launch(4))?, 0);
    assert_has(machine.refused(|| launch(5)), &["`out` has 12 elements", "rows of 5"]);
    Ok(())
}

fn a_fault_is_a_panic_only_if_a_kernel_said_so() -> Outcome {
    let machine = machine();
    let stream = machine.stream();
    let mut out = device(&stream, 1);
    let mut copies = || {
        let calls = machine.calls(|| buffers::all(&stream, Launch::new(1, 1), &mut out));
        Vec::from_iter(calls.into_iter().filter(|call| matches!(call, Call::Copy { .. })))
    };
    let [Call::Copy { address: variable, .. }] = copies()[..] else { panic!("it got no record") };
    assert_eq!(copies(), []);
    machine.fail("cuStreamSynchronize", LAUNCH_FAILED);
    assert!(matches!(synchronize(&stream), Err(Error::Driver { .. })));

    // SAFETY: the stand-in's memory is the host's, and the record starts with its flag and its line.
    unsafe { (variable as *const *mut [u32; 2]).read().write([1, 77]) };
    assert!(matches!(synchronize(&stream), Err(Error::Panic { line: 77, .. })));
    Ok(())
}

fn a_length_whose_size_overflowed_is_refused() -> Outcome {
    let machine = machine();
    let stream = machine.stream();
    // SAFETY: it is what safe code gets from `alloc_zeros` in a release build, and nothing touches it.
    let mut wrapped =
        unsafe { stream.upgrade_device_ptr(device::<usize>(&stream, 1).leak(), (1 << 61) + 1) };
    let one = Launch::new(1, 1);
    let message = ["`out` has more elements than its memory holds"];
    assert_has(machine.refused(|| buffers::all(&stream, one, &mut wrapped)), &message);
    assert_has(
        machine.refused(|| buffers::all(&stream, one, &mut wrapped.slice_mut(..2))),
        &message,
    );
    assert_has(download(&stream, &wrapped.slice(1..2)).unwrap_err(), &["more elements"]);
    machine.launched(|| buffers::all(&stream, one, &mut wrapped.slice_mut(..1)));
    Ok(())
}

fn a_kernel_that_checks_its_stack_is_told_of_each_limit() -> Outcome {
    const NEEDED: usize = 3001;
    let machine = machine();
    let variable = format!("__gpu_stack_{}", features::faults::recurse::KERNEL.symbol());
    machine.state().variables.insert(variable, NEEDED);
    let stream = machine.stream();
    let mut out = device(&stream, 1);
    let mut launch = || features::faults::recurse(&stream, Launch::new(1, 1), 2, &mut out);
    let mut told = || {
        let copy =
            machine.calls(&mut launch).into_iter().rfind(|call| matches!(call, Call::Copy { .. }));
        let Some(Call::Copy { address, .. }) = copy else { return None };
        // SAFETY: the stand-in's memory is the host's, and the variable starts with the number.
        Some(unsafe { (address as *const usize).read() })
    };
    assert_eq!([told(), told()], [Some(NEEDED), None]);
    stream.context().set_limit(CU_LIMIT_STACK_SIZE, 50_000)?;
    assert_eq!(told(), Some(50_000));
    stream.context().set_limit(CU_LIMIT_STACK_SIZE, 16)?;
    assert_eq!((told(), machine.state().stack_limit), (Some(NEEDED), NEEDED));
    assert_eq!(allocations_when_warm(launch)?, 0);
    Ok(())
}
