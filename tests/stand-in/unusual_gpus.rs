//! Machines on which the usual assumptions about the driver do not hold.

use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::{basic, only};
use gpu_runtime::{Error, Launch, Ptr};

use crate::harness::cases;
use crate::machine::Machine;

cases! {
    forced_ptx_passes_over_machine_code,
    a_green_context_has_only_its_own_multiprocessors,
}

fn forced_ptx_passes_over_machine_code() -> Outcome {
    // SAFETY: the case has this process to itself, and one thread.
    unsafe { std::env::set_var("CUDA_FORCE_PTX_JIT", "1") };
    let machine = Machine::for_module(&only::cubins::MODULE);
    let error = only::cubins::MODULE.preload(machine.stream().context()).unwrap_err();
    assert!(matches!(error, Error::NoImage { .. }), "{error}");
    assert_has(error, &["With CUDA_FORCE_PTX_JIT, the driver runs only PTX"]);
    Ok(())
}

fn a_green_context_has_only_its_own_multiprocessors() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let (stream, kernel) = (machine.stream(), &basic::count::KERNEL);
    let whole = kernel.occupancy(stream.context(), 256, 0)?;
    machine.state().green_multiprocessors = Some(3);
    let part = kernel.occupancy(stream.context(), 256, 0)?;
    assert_eq!(part.resident_blocks, 3 * whole.blocks_per_multiprocessor);
    assert!(part.resident_blocks < whole.resident_blocks);
    let too_many = Launch::new(part.resident_blocks + 1, 256).cooperative();
    // SAFETY: the stand-in runs no kernel.
    let error = machine.refused(|| unsafe { basic::count(&stream, too_many, Ptr::null()) });
    assert!(matches!(error, Error::LimitExceeded { .. }), "{error}");
    Ok(())
}
