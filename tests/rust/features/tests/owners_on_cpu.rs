//! Owners, block-wide operations and the CPU's launcher.

use feature_kernels::{block, buffers, generic, owners, together};
use gpu_device::bf16;
use gpu_device::cpu::{Launch, launch};

#[test]
fn no_element_has_two_owners_in_random_launches() {
    let mut random = fastrand::Rng::with_seed(
        std::env::var("GPU_BUILD_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()),
    );
    for round in 0..100 {
        let is_covered = round % 20 == 0;
        let (rows, n) = (random.usize(1..14), random.usize(1..if is_covered { 9 } else { 70 }));
        let [grid, block] =
            [[4, 3, 2], [24, 2, 2]].map(|most| most.map(|most| random.u32(1..=most)));
        let shape = if is_covered { Launch::cover() } else { Launch::new(grid, block) };
        let elements = Vec::from_iter(1..=(rows * n) as u32);
        let mut counts = vec![0; elements.len() * owners::OUTPUTS];
        let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h, mut i, mut j, mut k] =
            [(); owners::OUTPUTS].map(|()| elements.clone());
        launch!(
            shape,
            owners::visit(
                &mut counts,
                &mut a,
                &mut b,
                &mut c,
                (&mut d, n),
                (&mut e, n),
                (&mut f, n),
                (&mut g, n),
                (&mut h, n),
                (&mut i, n),
                (&mut j, n),
                (&mut k, n)
            )
        );
        owners::check(&counts, is_covered, (shape, rows, n));
        assert!([i, j, k].iter().all(|written| *written == elements));
    }
}

#[test]
fn each_kind_of_launch_takes_a_fixed_block() {
    for shape in [Launch::for_len(100), Launch::grid(2u32), Launch::new([2], 64), Launch::cover()] {
        let mut ones = [1; 100];
        launch!(shape, together::scan(&mut ones, _));
        assert_eq!(ones, std::array::from_fn(|i| i as u32 % 64 + 1));
    }
    let mut out = [0; 5 * 9];
    launch!(Launch::cover(), owners::grid_of((&mut out, 9)));
    assert_eq!(out, [3 * 3; 5 * 9]);
}

#[test]
#[should_panic = "the kernel fixes no block"]
fn a_grid_alone_needs_a_fixed_block() {
    launch!(Launch::grid(1), buffers::all(&mut [0]));
}

#[test]
fn a_generic_kernel_s_element_is_inferred_from_its_buffers() {
    #[gpu_device::kernel]
    fn copy<T: Copy>(x: &[T], mut y: gpu_device::Disjoint<T>) {
        y.all_mine().for_each(|(i, y)| *y = x[i]);
    }
    let mut y = [0u8; 2];
    launch!(Launch::new(1, 1), copy(&[1, 2], &mut y));
    launch!(Launch::new(1, 2), generic::fill_u8(3, &mut y[1..]));
    assert_eq!(y, [1, 3]);
}

#[test]
fn vectors_at_any_address_of_the_host() {
    let x = Vec::from_iter((0..48u8).map(bf16::from));
    for skipped in [0, 1] {
        let mut y = [bf16::ZERO; 33];
        launch!(Launch::cover(), owners::vectors((&x, 16, 24), (&mut y[skipped..][..32], 16)));
        assert_eq!(
            y[skipped..][..32],
            Vec::from_iter((0..32u8).map(|i| bf16::from(2 * (i / 16 * 48 + i % 8 + i % 16))))
        );
    }
}

#[test]
#[should_panic = "12 elements are not whole vectors of 8"]
fn a_row_is_whole_vectors() {
    launch!(Launch::cover(), owners::vectors((&[bf16::ONE; 24], 12), (&mut [bf16::ONE; 16], 8)));
}

#[test]
fn scatter_and_append() {
    let (mut bytes, mut pairs, mut doubles) = ([0; 3], [[0; 2]; 3], [0.0; 3]);
    launch!(Launch::new(1, 3), owners::scatter(&mut bytes, &mut pairs, &mut doubles));
    assert_eq!((bytes, pairs, doubles), ([2, 1, 0], [[2, 7], [1, 7], [0, 7]], [2.0, 1.0, 0.0]));
    for first in [0, 35] {
        let expected = owners::appended(first);
        let (mut out, mut count) = (vec![0; expected.len()], [0]);
        launch!(Launch::new(2, 70), owners::append(first, (&mut out, &mut count)));
        out.sort_unstable();
        assert_eq!((count, out), ([expected.len() as u64], expected));
    }
}

#[test]
#[should_panic = "the output has no room"]
fn a_full_buffer_is_a_panic() {
    launch!(Launch::new(1, 2), owners::append(0, (&mut [0; 5], &mut [0])));
}

#[test]
fn block_wide_operations_and_layouts() {
    for some_return in [false, true] {
        let mut out = vec![[0; 4]; 100];
        launch!(Launch::new(1, (20, 5)), block::reduce_and_scan(some_return, &mut out, _, _));
        assert_eq!(out, block::reduced_and_scanned(some_return));
    }
    let mut out = [[0; 3]; 64];
    launch!(Launch::cover(), block::layouts(&mut out, _, _, _));
    assert_eq!(out, std::array::from_fn(block::laid_out));
}
