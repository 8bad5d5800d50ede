//! The kernels on the CPU, at sizes that are no multiple of a tile.

#[path = "../../src/reference.rs"]
mod reference;

use gpu_device::cpu::{Launch, launch};
use gpu_device::f16;
use reference::{assert_close, attention_row, product_row};
use tensor_kernels::attention::{HEAD, attention};
use tensor_kernels::product::product;

/// Eighths from -1 to 1, as the kernel and the reference each take them.
fn numbers(len: usize, seed: usize) -> (Vec<f16>, Vec<f32>) {
    let numbers = Vec::from_iter(
        (0..len).map(|index| ((index * index + seed * index) % 17) as f32 / 8.0 - 1.0),
    );
    (numbers.iter().copied().map(f16::from_f32).collect(), numbers)
}

#[test]
fn the_product_has_its_bias_and_activation() {
    let (rows, columns, terms) = (70, 72, 136);
    let ((a, exact_a), (b, exact_b), (_, bias)) =
        (numbers(rows * terms, 1), numbers(terms * columns, 2), numbers(columns, 3));
    let mut c = vec![f16::NAN; rows * columns];
    launch!(
        Launch::cover(),
        product::<f16, 64, 64, 1, 1, 3>((&a, terms), (&b, columns), &bias, (&mut c, columns), _)
    );
    for (got, row) in c.chunks(columns).zip(exact_a.chunks(terms)) {
        assert_close("the product", got, &product_row(row, &exact_b, columns, columns, &bias));
    }
}

#[test]
fn attention_is_right_with_and_without_a_mask() {
    let [(q, exact_q), (k, exact_k), (v, exact_v)] = [1, 2, 3].map(|seed| numbers(70 * HEAD, seed));
    for is_causal in [false, true] {
        let mut out = vec![f16::NAN; q.len()];
        launch!(
            Launch::cover(),
            attention::<f16, 64, 64, 1, 2>(
                0.2,
                is_causal,
                (&q, HEAD),
                (&k, HEAD),
                (&v, HEAD),
                (&mut out, HEAD),
                _,
                _
            )
        );
        for (row, (got, q)) in out.chunks(HEAD).zip(exact_q.chunks(HEAD)).enumerate() {
            let keys = if is_causal { &exact_k[..(row + 1) * HEAD] } else { &exact_k };
            assert_close("attention", got, &attention_row(0.2, q, keys, &exact_v));
        }
    }
}
