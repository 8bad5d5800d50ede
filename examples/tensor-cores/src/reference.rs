//! What the kernels should give, worked out plainly on the CPU.

use tensor_kernels::attention::HEAD;

/// One row of the product, from that row of `a`. The rows of `b` are `pitch` apart.
pub fn product_row(a: &[f32], b: &[f32], columns: usize, pitch: usize, bias: &[f32]) -> Vec<f64> {
    let element = |column: usize| {
        let sum: f64 = a.iter().zip(b.chunks(pitch)).map(|(a, b)| f64::from(a * b[column])).sum();
        bias.get(column).map_or(sum, |bias| gelu(sum + f64::from(*bias)))
    };
    (0..columns).map(element).collect()
}

fn gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

/// One row of attention for all heads, from that row of the queries and the rows of the keys that it sees.
pub fn attention_row(scale: f32, q: &[f32], k: &[f32], v: &[f32]) -> Vec<f64> {
    let mut row = Vec::new();
    for (head, query) in q.chunks(HEAD).enumerate() {
        let score = |key: &[f32]| {
            query.iter().zip(&key[head * HEAD..]).map(|(q, k)| f64::from(q * k)).sum::<f64>()
        };
        let weights =
            Vec::from_iter(k.chunks(q.len()).map(|key| (f64::from(scale) * score(key)).exp()));
        let total: f64 = weights.iter().sum();
        let mix = |column| {
            weights
                .iter()
                .zip(v.chunks(q.len()))
                .map(|(weight, v)| weight * f64::from(v[column]))
                .sum::<f64>()
        };
        row.extend((0..HEAD).map(|column| mix(head * HEAD + column) / total));
    }
    row
}

/// Panics unless each value is within the rounding of `bf16`, relative to itself or to the row's largest.
#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(what: &str, got: &[T], expected: &[f64]) {
    assert_eq!(got.len(), expected.len(), "{what}");
    let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    for (column, (got, expected)) in got.iter().map(|got| (*got).into()).zip(expected).enumerate() {
        let is_close = (got - expected).abs() <= 0.005 * (expected.abs() + largest);
        assert!(is_close, "{what}, column {column}: {got} is not {expected}");
    }
}
