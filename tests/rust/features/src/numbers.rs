//! Arithmetic. Each function gives on a GPU what it gives on the CPU.

use gpu_device::{Disjoint, bf16, f16, kernel, math};

/// Results that may differ in their last places.
pub fn approximate(x: f32) -> [f64; 16] {
    let wide = f64::from(x);
    let singles = [
        x.sin(),
        x.tan(),
        x.exp(),
        x.abs().ln_1p(),
        x.abs().powf(1.3),
        x.powi(3),
        x.atan2(2.0),
        x.tanh(),
        math::erf(x),
        math::rsqrt(x.abs() + 1.0),
    ];
    let doubles = [
        wide.cos(),
        wide.exp2(),
        wide.cbrt(),
        wide.hypot(3.0),
        (wide.abs() + 1.0).log10(),
        math::erf(wide),
    ];
    std::array::from_fn(|i| if i < 10 { singles[i].into() } else { doubles[i - 10] })
}

/// The bits of results that have only one right value.
pub fn exact(x: f32) -> [u128; 20] {
    let wide = f64::from(x);
    let half = f16::from_f32(x);
    let huge = (wide.abs() * 1e30) as u128;
    [
        (x * 1e20 % 3.7).to_bits().into(),
        (wide * 1e200 % 0.3).to_bits().into(),
        x.rem_euclid(0.7).to_bits().into(),
        x.abs().sqrt().to_bits().into(),
        (1.0 / x).to_bits().into(),
        x.mul_add(x, -1.0).to_bits().into(),
        (x * 2.5).round().to_bits().into(),
        x.max(f32::NAN).min(1.5).floor().to_bits().into(),
        (x * 100.0) as u8 as u128,
        (x * f32::NAN) as i32 as u128,
        (half * half / f16::from_f32(3.0)).to_bits().into(),
        (half + f16::ONE).to_f64().to_bits().into(),
        (bf16::from_f32(x) * bf16::from_f32(1.7)).to_bits().into(),
        huge,
        (x * 1e38) as i128 as u128,
        (huge as f32).to_bits().into(),
        (-(huge as i128 | 1) as f64).to_bits().into(),
        huge / 1_000_003,
        huge % (1 << 70 | 12_345),
        (huge.wrapping_mul(huge).rotate_left(7).count_ones()
            + x.to_bits().swap_bytes().leading_zeros())
        .into(),
    ]
}

#[kernel]
pub fn calculate(x: &[f32], mut rough: Disjoint<[f64; 16]>, mut bits: Disjoint<[u128; 20]>) {
    if let (Some((i, rough)), Some((_, bits))) = (rough.mine(), bits.mine()) {
        *rough = approximate(x[i]);
        *bits = exact(x[i]);
    }
}

/// Replaces each pair by the fast power of two of its first number, and the fast tangent of its second.
#[kernel]
pub fn fast(mut pairs: Disjoint<[f32; 2]>) {
    pairs
        .all_mine()
        .for_each(|(_, pair)| *pair = [math::fast_exp2(pair[0]), math::fast_tanh(pair[1])]);
}

/// Gives the reversed bits, and the sum and carry of doubling, by inline PTX where there is any.
#[kernel]
pub fn by_ptx(mut values: Disjoint<[u32; 3]>) {
    let Some((_, [reversed, sum, carry])) = values.mine() else { return };
    let x = *reversed;
    if gpu_device::nvidia_arch().is_none() {
        [*reversed, *sum, *carry] = [x.reverse_bits(), x << 1, x >> 31];
        return;
    }
    // SAFETY: the instructions touch only their operands.
    unsafe {
        gpu_device::ptx!("brev.b32 {0}, {0};", inout(r) * reversed);
        gpu_device::ptx!("{{ add.cc.u32 {0}, {2}, {2}; addc.u32 {1}, 0, 0; }}", out(r) *sum, out(r) *carry, in(r) x);
    }
}
