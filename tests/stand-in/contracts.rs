//! What a `checked` launcher gives the driver, and what it refuses.

use driver_stand_in::KernelFacts;
use gpu_build_tests::checked::cpp::{
    self, product, reverse, saxpy, small_product, twice, twice_i32,
};
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_runtime::cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
use gpu_runtime::cudarc::driver::{CudaContext, CudaSlice};
use gpu_runtime::{Error, Parameter, Ptr, borrow_memory};

use crate::buffers::device;
use crate::harness::cases;
use crate::machine::Machine;
use crate::warm::allocations_when_warm;

cases! {
    the_contract_gives_the_whole_launch,
    a_breach_names_its_formula_and_both_numbers,
    the_index_type_limits_extents_and_threads,
    only_what_a_safe_launcher_takes_is_taken,
    nothing_is_allocated,
}

fn the_contract_gives_the_whole_launch() -> Outcome {
    let machine = Machine::for_module(&cpp::MODULE);
    let parameter_sizes = reverse::KERNEL.parameters().iter().map(Parameter::size).collect();
    machine.describe(&reverse::KERNEL, KernelFacts { parameter_sizes, ..KernelFacts::default() });
    let stream = machine.stream();
    let (x, mut y) = (device::<f32>(&stream, 1000), device::<f32>(&stream, 1000));
    let shape = |made: driver_stand_in::Launch| (made.grid, made.block);

    let made = machine.launched(|| saxpy::checked(&stream, 2.0, &x, &mut y, 1000));
    assert_eq!(shape(made), ([4, 1, 1], [256, 1, 1]));
    let made = machine.launched(|| product::checked(&stream, 16, &x, &x, &mut y, 33, 17, 8));
    assert_eq!(shape(made), ([2, 3, 1], [16, 16, 1]));
    let made = machine.launched(|| small_product::checked(&stream, &x, &x, &mut y, 33, 17, 8));
    assert_eq!(shape(made), ([5, 9, 1], [4, 4, 1]));
    let made = machine.launched(|| twice::checked(&stream, &mut y, 129));
    assert_eq!(shape(made), ([2, 1, 1], [128, 1, 1]));

    let made =
        machine.launched(|| reverse::checked(&stream, &mut y, None::<&CudaSlice<f32>>, 50, 20));
    assert_eq!((made.grid, made.shared_memory), ([20, 1, 1], 200));
    let words = [Ptr::of(&y).address(), 0, 0, 50].map(|word| word.to_ne_bytes().to_vec());
    assert_eq!(made.arguments, words);

    let (outcome, _) = machine.watch(|| saxpy::checked(&stream, 2.0, &x, &mut y, 0));
    assert!(outcome.is_ok() && !machine.entered().contains(&"cuLaunchKernel"));
    Ok(())
}

fn a_breach_names_its_formula_and_both_numbers() -> Outcome {
    let machine = Machine::for_module(&cpp::MODULE);
    let stream = machine.stream();
    let (x, mut y) = (device::<f32>(&stream, 1024), device::<f32>(&stream, 1000));
    let check = |error: Error, parts: &[&str]| {
        assert!(matches!(error, Error::InvalidLaunch { .. }), "{error}");
        assert_has(error, parts);
    };
    let short = "cannot launch `saxpy`: `y` has 1000 elements, but its contract `y[n]` needs 1024";
    check(machine.refused(|| saxpy::checked(&stream, 2.0, &x, &mut y, 1024)), &[short]);
    check(machine.refused(|| saxpy::checked(&stream, 2.0, &x, &mut y, -1)), &["`n` is -1"]);

    let mut multiply = |first: usize, [m, n, k]: [i32; 3]| {
        machine.refused(|| product::checked(&stream, 8, &x.slice(first..), &x, &mut y, m, n, k))
    };
    check(multiply(0, [2, 2, 6]), &["`product<float, 8>`", "`k % 4 == 0`", "`k` is 6", "2 and 0"]);
    check(multiply(1, [2, 2, 4]), &["the address of `a` leaves 4", "`a[m * k] % 16`"]);
    check(multiply(0, [40, 30, 4]), &["`c` has 1000 elements", "`c[m * n]` needs 1200"]);
    // Their products are positive.
    check(multiply(0, [-2, -2, -4]), &["`m` is -2"]);

    let mut turn = |bias, columns, rows| {
        machine.refused(|| reverse::checked(&stream, &mut y, bias, columns, rows))
    };
    check(turn(None, 1 << 32, 1 << 32), &["`x[rows * columns]`", "overflow"]);
    check(turn(None, 0, 1 << 40), &["`rows` is 1099511627776", "`grid`"]);
    check(turn(None, usize::MAX, 0), &["`columns` is 2^63 or more"]);
    let bias = x.slice(..9);
    check(turn(Some(&bias), 10, 1), &["`bias` has 9 elements"]);
    Ok(())
}

fn the_index_type_limits_extents_and_threads() -> Outcome {
    let machine = Machine::for_module(&cpp::MODULE);
    let stream = machine.stream();
    let address = std::ptr::without_provenance(0x1000);
    // SAFETY: the stand-in runs no kernel, and nothing else uses this memory.
    let [x, mut y] =
        [(); 2].map(|()| unsafe { borrow_memory::<i32>(&stream, address, 1 << 40) }.unwrap());
    machine.launched(|| twice_i32::checked(&stream, &mut y, u32::MAX));
    machine.launched(|| product::checked(&stream, 16, &x, &x, &mut y, 1 << 15, 1 << 16, 4));
    let error =
        machine.refused(|| product::checked(&stream, 16, &x, &x, &mut y, 1 << 16, 1 << 16, 4));
    assert_has(error, &["`c[m * n]`", "4294967296 elements", "i32", "`index = i64`"]);
    Ok(())
}

fn only_what_a_safe_launcher_takes_is_taken() -> Outcome {
    let machine = Machine::for_module(&cpp::MODULE);
    let stream = machine.stream().context().new_stream()?;
    let mut own = device::<f32>(&stream, 32);
    let mut foreign = device::<f32>(&CudaContext::new(0)?.default_stream(), 32);
    assert_has(
        machine.refused(|| twice::checked(&stream, &mut foreign, 32)),
        &["another `CudaContext`"],
    );
    stream.begin_capture(CU_STREAM_CAPTURE_MODE_RELAXED)?;
    assert_has(
        machine.refused(|| twice::checked(&stream, &mut own, 32)),
        &["being captured", "unsafe launcher"],
    );
    Ok(())
}

fn nothing_is_allocated() -> Outcome {
    let machine = Machine::for_module(&cpp::MODULE);
    let stream = machine.stream();
    let (x, mut y) = (device::<f32>(&stream, 1000), device::<f32>(&stream, 1000));
    let all = || {
        saxpy::checked(&stream, 2.0, &x, &mut y, 1000)?;
        product::checked(&stream, 16, &x.slice(4..), &x, &mut y, 33, 17, 8)?;
        reverse::checked(&stream, &mut y, Some(&x), 50, 20)
    };
    assert_eq!(allocations_when_warm(all)?, 0);
    Ok(())
}
