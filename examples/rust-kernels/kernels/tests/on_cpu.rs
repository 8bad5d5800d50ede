//! The kernels run under `cargo test`, with no GPU.

use five_kernels::{BLOCK, ROWS, TILE, histogram, matmul, saxpy, softmax, sum};
use gpu_device::cpu::{Launch, launch};

#[test]
fn saxpy_stops_at_the_end_of_y() {
    let mut y = [10.0, 20.0];
    launch!(Launch::for_len(2), saxpy(2.0, &[1.0, 2.0, 3.0], &mut y));
    assert_eq!(y, [12.0, 24.0]);
}

#[test]
fn each_block_sums_its_share() {
    let mut sums = [0.0; 2];
    launch!(Launch::new(2, BLOCK), sum(&[1.0; 600], &mut sums, _));
    assert_eq!(sums, [344.0, 256.0]);
}

#[test]
fn a_product_over_two_tiles() {
    let inner = TILE + 2;
    let a = [vec![1.0; inner], vec![2.0; inner]].concat();
    let b = [1.0, 0.0, -1.0].repeat(inner);
    let mut c = [0.0; 6];
    launch!(Launch::new(1, (TILE, TILE)), matmul(&a, &b, inner, (&mut c, 3), _, _));
    assert_eq!(c, [18.0, 0.0, -18.0, 36.0, 0.0, -36.0]);
}

#[test]
fn softmax_of_equal_values_is_even() {
    let mut y = [0.0; 80];
    launch!(Launch::new(1, 32 * ROWS), softmax(&[500.0; 80], (&mut y, 40)));
    assert_eq!(y, [1.0 / 40.0; 80]);
}

#[test]
fn a_histogram_counts_each_byte() {
    let mut counts = [0; 256];
    launch!(Launch::new(2, BLOCK), histogram(&b"abb".repeat(200), &mut counts, _));
    assert_eq!(counts[usize::from(b'a')..][..3], [200, 400, 0]);
}
