//! What a launch costs once its kernel is loaded.
//!
//! The stand-in has an allocator of its own, so what it records is not counted here.

use gpu_build_tests::allocations;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::basic;
use gpu_runtime::{Arg, Error, Launch};

use crate::buffers::{self, copy};
use crate::harness::cases;
use crate::machine::Machine;

cases! {
    a_plain_launch_is_two_calls_of_the_driver,
    no_kind_of_launch_allocates,
}

fn a_plain_launch_is_two_calls_of_the_driver() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream();
    let from = buffers::device(&stream, 32);
    let mut to = buffers::device(&stream, 32);
    copy(&stream, &from, &mut to)?;
    machine.launched(|| copy(&stream, &from, &mut to));
    assert_eq!(machine.entered(), ["cuCtxGetId", "cuLaunchKernel"]);
    Ok(())
}

/// How many allocations the second of two launches makes.
pub fn allocations_when_warm(mut launch: impl FnMut() -> Result<(), Error>) -> Result<u64, Error> {
    launch()?;
    let before = allocations::so_far();
    launch()?;
    Ok(allocations::so_far() - before)
}

fn no_kind_of_launch_allocates() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream();
    let unified = buffers::unified(&stream);
    let mut x = buffers::device::<f32>(&stream, 32);
    let plain = Launch::for_len(32);
    let with_attributes = plain.cooperative().shared_memory(60 << 10);

    let mut check_each_kind = || -> Outcome {
        for launch in [plain, with_attributes] {
            // SAFETY: the stand-in runs no kernel.
            let typed = || unsafe { basic::scale_f32(&stream, launch, &mut x, 2.0, 32) };
            assert_eq!(allocations_when_warm(typed)?, 0);
        }
        let by_name = || {
            let args = [Arg::output(&mut x), Arg::value(&2f32), Arg::value(&32usize)];
            // SAFETY: the stand-in runs no kernel.
            unsafe { basic::MODULE.kernel("scale_f32")?.launch(&stream, plain, args) }
        };
        assert_eq!(allocations_when_warm(by_name)?, 0);
        assert_eq!(allocations_when_warm(|| copy(&stream, &unified, &mut x))?, 0);
        Ok(())
    };
    check_each_kind()?;
    // A second stream makes every launch wait for events and record them.
    let _second = stream.context().new_stream()?;
    check_each_kind()
}
