//! Some of the kernels as `cargo test` runs them, with no GPU.

use fast_kernels::{anywhere, flat, rows, tiles};
use gpu_device::cpu::{Launch, launch};

#[test]
fn saxpy_reaches_the_last_element() {
    let mut y = [1.0; 7];
    launch!(Launch::cover(), flat::saxpy::<_, 4>(2.0, &[3.0f32; 7], &mut y));
    assert_eq!(y, [7.0; 7]);
}

#[test]
fn softmax_of_a_masked_row() {
    let mut y = [9.0; 3];
    launch!(
        Launch::cover(),
        rows::softmax::<f32, 4>((&[5.0, f32::NEG_INFINITY, 5.0], 3), (&mut y, 3), _)
    );
    assert!((y[0] - 0.5).abs() < 1e-6 && y[1] == 0.0 && y[2] == y[0], "{y:?}");
}

#[test]
fn a_transpose_and_a_product() {
    // Each row has a spare element.
    let a = [1.0, 2.0, 3.0, 9.0, 4.0, 5.0, 6.0];
    let (mut b, mut c) = ([0.0; 6], [0.0; 4]);
    launch!(Launch::cover(), tiles::transpose((&a, 3, 4), (&mut b, 2), _));
    launch!(Launch::cover(), tiles::product(1.0, (&a, 3, 4), (&b, 2), (&mut c, 2), _, _));
    assert_eq!(c, [14.0, 32.0, 32.0, 77.0]);
}

#[test]
fn compaction_keeps_the_large_values() {
    let (mut out, mut count) = ([0.0; 2], [0]);
    launch!(Launch::for_len(1), anywhere::compact(&[0.25, 0.75, 0.5, 1.0], (&mut out, &mut count)));
    assert_eq!((out, count), ([0.75, 1.0], [2]));
}
