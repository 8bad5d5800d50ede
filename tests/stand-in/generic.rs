//! Which kernel a generic launcher gives the driver, and with which bytes.

use driver_stand_in::KernelFacts;
use gpu_build_tests::allocations;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::generic::{self, ops, ops_Rounding as Rounding};
use gpu_runtime::half::f16;
use gpu_runtime::{Error, Launch, Ptr};

use crate::harness::cases;
use crate::machine::Machine;

cases! {
    types_and_values_choose_the_instance,
    values_that_were_not_built_are_refused_with_those_that_were,
    a_tag_is_one_byte_and_a_pack_fills_its_own_parameters,
    choosing_allocates_nothing,
}

fn types_and_values_choose_the_instance() -> Outcome {
    let machine = Machine::for_module(&generic::MODULE);
    let stream = machine.stream();
    let all = generic::shift::values::<f16>();
    assert_eq!(all, [(64, false), (64, true), (128, false), (128, true)]);
    for &(tile, negate) in all {
        let null = Ptr::null();
        // SAFETY: the stand-in runs no kernel.
        let launched = machine.launched(|| unsafe {
            generic::shift(&stream, Launch::new(1, 1), (tile, negate), null, null, f16::ONE, 1)
        });
        assert_has(launched.symbol, &[&format!("shiftI6__halfLi{tile}ELb{}E", u8::from(negate))]);
    }
    assert_eq!(generic::affine::kernel::<f32>().name(), "affine_f32");
    assert_eq!(generic::cast::kernel::<f32, f32>().name(), "cast_f32_f32");
    assert_eq!(generic::volume::kernel(&[2, 3, 4])?.name(), "volume<2, 3, 4>");
    Ok(())
}

fn values_that_were_not_built_are_refused_with_those_that_were() -> Outcome {
    let machine = Machine::for_module(&generic::MODULE);
    let stream = machine.stream();
    let null = Ptr::null();
    // SAFETY: the stand-in runs no kernel.
    let error = machine.refused(|| unsafe {
        generic::shift(&stream, Launch::new(1, 1), (64, true), null, null, 1.0f64, 1)
    });
    assert_has(&error, &["`shift::<f64>` was not built for (64, true), but only for (8, true)"]);
    assert!(matches!(error, Error::NotBuilt { built, .. } if built == ["(8, true)"]));

    let error = ops::convert::kernel::<f32, i32>((Rounding(9), 2)).unwrap_err();
    assert_has(error, &["for (9, 2), but only for (Down, 2), (Nearest, 2), (Up, 2)"]);
    let error = generic::volume::kernel(&[2, 3]).unwrap_err();
    assert_has(error, &["for [2, 3], but only for [], [5], [2, 3, 4]"]);
    Ok(())
}

fn a_tag_is_one_byte_and_a_pack_fills_its_own_parameters() -> Outcome {
    let machine = Machine::for_module(&generic::MODULE);
    let stream = machine.stream();
    let one = Launch::new(1, 1);
    let with_sizes =
        |sizes: &[usize]| KernelFacts { parameter_sizes: sizes.into(), ..Default::default() };

    machine.describe(generic::apply::kernel::<generic::Double>(), with_sizes(&[1, 8]));
    // SAFETY: the stand-in runs no kernel.
    let tag =
        machine.launched(|| unsafe { generic::apply(&stream, one, generic::Double, Ptr::null()) });
    assert_eq!(tag.arguments, [vec![0], vec![0; 8]]);

    let terms = (0.5f32, 2, 0.25f64);
    machine.describe(generic::sum_of::kernel::<(f32, _, f64)>(), with_sizes(&[8, 4, 1, 8]));
    // SAFETY: the stand-in runs no kernel.
    let pack = machine.launched(|| unsafe { generic::sum_of(&stream, one, Ptr::null(), terms) });
    let expected = [&[0; 8][..], &terms.0.to_le_bytes(), &[2], &terms.2.to_le_bytes()];
    assert_eq!(pack.arguments, expected);
    Ok(())
}

fn choosing_allocates_nothing() -> Outcome {
    let machine = Machine::for_module(&generic::MODULE);
    let stream = machine.stream();
    let one = Launch::new(1, 1);
    // SAFETY: the stand-in runs no kernel.
    let launch_both = || unsafe {
        generic::shift(&stream, one, (128, true), Ptr::null(), Ptr::null(), 1.0f32, 1)?;
        generic::volume(&stream, one, &[5], Ptr::null())
    };
    launch_both()?;
    let before = allocations::so_far();
    launch_both()?;
    assert_eq!(allocations::so_far(), before);
    Ok(())
}
