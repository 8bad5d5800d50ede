//! Rings and products on the CPU.

use std::panic::catch_unwind;

use gpu_device::cpu::{Launch, launch};
use gpu_device::{bf16, f16};
use tile_kernels::{Padded, copies, misuse, products, small};

macro_rules! check_forms {
    ($ty:ident, $out:ty, $($tile:literal),*) => {
        for (size @ [rows, columns, terms], form) in products::SIZES.into_iter().zip([2, 3, 1, 0]) {
            let matrix = |size, value_at: fn(usize, usize) -> f32| Padded::new(size, $ty::NAN, |i, j| $ty::from_f32(value_at(i, j)));
            let (a, a_t) = (matrix((rows, terms), |i, k| small(0, i, k)), matrix((terms, rows), |k, i| small(0, i, k)));
            let (b, b_t) = (matrix((terms, columns), |k, j| small(1, k, j)), matrix((columns, terms), |j, k| small(1, k, j)));
            let mut c = vec![<$out>::NAN; rows * columns];
            launch!(
                Launch::grid(2),
                products::forms::<$ty, $out, $($tile),*>(
                    form,
                    (&a.values, a.columns, a.pitch),
                    (&a_t.values, a_t.columns, a_t.pitch),
                    (&b.values, b.columns, b.pitch),
                    (&b_t.values, b_t.columns, b_t.pitch),
                    (&mut c, columns),
                    _,
                    _
                )
            );
            assert!(c.into_iter().map(f32::from).eq(products::expected_product(size)), "{size:?} in form {form}");
        }
    };
}

#[test]
fn each_form_of_product_is_exact() {
    check_forms!(f16, f32, 64, 64, 1, 1);
    check_forms!(bf16, bf16, 128, 128, 1, 2);
}

#[test]
fn strips_are_multiplied_through_the_ring() {
    let size @ [rows, columns, terms] = [67, 131, 330];
    let matrix = |size, value_at: fn(usize, usize) -> f32| {
        Padded::new(size, f16::NAN, |i, j| f16::from_f32(value_at(i, j)))
    };
    let (a, a_t) = (
        matrix((rows, terms), |i, k| small(0, i, k)),
        matrix((terms, rows), |k, i| small(0, i, k)),
    );
    let (b, b_t) = (
        matrix((terms, columns), |k, j| small(1, k, j)),
        matrix((columns, terms), |j, k| small(1, k, j)),
    );
    for is_transposed in [false, true] {
        let mut c = vec![f32::NAN; rows * columns];
        launch!(
            Launch::grid(1),
            products::strips::<3>(
                is_transposed,
                (&a.values, a.columns, a.pitch),
                (&a_t.values, a_t.columns, a_t.pitch),
                (&b.values, b.columns, b.pitch),
                (&b_t.values, b_t.columns, b_t.pitch),
                (&mut c, columns),
                _,
                _
            )
        );
        assert!(c == products::expected_product(size));
    }
}

#[test]
fn sums_are_mapped_reduced_and_multiplied_again() {
    let matrix = |seed, rows: usize| {
        Vec::from_iter((0..rows * 64).map(|i| f16::from_f32(small(seed, i / 64, i % 64))))
    };
    let (a, b, mut c) = (matrix(0, 128), matrix(1, 32), vec![0.0; 128 * 64]);
    launch!(Launch::cover(), products::chained((&a, 64), (&b, 64), (&mut c, 64), _));
    assert!(c == products::expected_chain());
}

#[test]
fn each_tile_has_one_block_and_each_element_its_place() {
    for (rows, columns, blocks) in [(1, 1, 3), (1100, 70, 5), (65, 130, 1)] {
        let (mut visits, mut y) = (
            vec![0; usize::div_ceil(rows, 64) * usize::div_ceil(columns, 64)],
            vec![-1.0; rows * columns],
        );
        launch!(Launch::grid(blocks), products::numbered(&mut visits, (&mut y, columns)));
        assert!(visits.iter().all(|threads| *threads == 256), "{visits:?}");
        assert!(y.into_iter().eq((0..rows * columns).map(|index| index as f32)));
    }
}

#[test]
fn what_lies_outside_a_matrix_reads_as_zero() {
    for (size, place) in copies::WINDOWS {
        let (x, mut y) = (Padded::new(size, 255, copies::value_at), vec![9; copies::ROWS * 256]);
        launch!(
            Launch::cover(),
            copies::window::<u8, 256>((&x.values, x.columns, x.pitch), place, (&mut y, 256), _)
        );
        assert!(y == copies::expected_window(size, place, 256), "{place:?} of {size:?}");
    }
}

#[test]
fn threads_that_are_out_of_step_read_whole_stages() {
    let x = Vec::from_iter((0..copies::LAPS as u32 * 8 * 64).map(|index| index / (8 * 64)));
    for seed in 0..4 {
        let mut counts = [0; 2];
        launch!(Launch::grid(3), copies::out_of_step(seed, (&x, 64), &mut counts, _));
        assert_eq!(counts, [0, 2 * 96 * copies::LAPS as u32]);
    }
}

#[test]
fn each_misuse_panics_and_names_its_cause() {
    for (kind, outcomes) in misuse::OUTCOMES {
        let outcome = catch_unwind(|| {
            let (x, mut y) = (misuse::steps(), vec![0.0; 64 * 64]);
            launch!(
                Launch::grid(1),
                misuse::attempt(kind, (&x, 64), &mut [0], (&mut y, 64), _, _, _)
            );
            assert!(y.iter().all(|sum| *sum == misuse::SUM));
        });
        let message = outcome.map_or_else(message_of, |()| misuse::RIGHT.to_owned());
        assert!(message.contains(outcomes[0]), "{kind:?}: {message}");
    }
}

#[test]
fn the_launcher_refuses_what_a_gpu_s_does() {
    let odd = catch_unwind(|| {
        launch!(Launch::cover(), copies::window::<u8, 128>((&[0; 6], 3), (0, 0), (&mut [0], 1), _))
    });
    assert!(message_of(odd.unwrap_err()).contains("a pitch of 3 is not a multiple of 16 bytes"));
}

fn message_of(panic: Box<dyn std::any::Any + Send>) -> String {
    panic
        .downcast_ref::<&str>()
        .map_or_else(|| panic.downcast_ref::<String>().unwrap().clone(), |text| text.to_string())
}
