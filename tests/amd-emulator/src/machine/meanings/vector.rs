//! The arithmetic of vector instructions, for one lane.

use half::f16;

use super::{Meaning, Value, borrowing, carrying, field, meaning, unless_zero};

fn low_24(a: u32) -> u64 {
    u64::from(a & 0xff_ffff)
}

fn signed_24(a: i32) -> i64 {
    (a << 8 >> 8).into()
}

/// Each byte of the selector picks a byte of the two values, a byte's sign, zero or all ones.
fn permute(high: u32, low: u32, selector: u32) -> u32 {
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes(selector.to_le_bytes().map(|pick| match usize::from(pick) {
        index @ ..8 => bytes[index],
        sign @ ..12 => (bytes[2 * (sign - 8) + 1].cast_signed() >> 7).cast_unsigned(),
        12 => 0,
        _ => 0xff,
    }))
}

/// A fraction from a half up to one, and an exponent.
fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, raised) = if value.is_normal() { (value, 0) } else { (value * 2f64.powi(64), 64) };
    let exponent = (normal.to_bits() >> 52 & 0x7ff) as i32 - 1022;
    (scale(normal, -exponent), exponent - raised)
}

/// Multiplies by a power of two, which may itself be out of range.
fn scale(value: f64, exponent: i32) -> f64 {
    let third = exponent.clamp(-2400, 2400) / 3;
    value * 2f64.powi(exponent.clamp(-2400, 2400) - 2 * third) * 2f64.powi(third) * 2f64.powi(third)
}

/// A NaN loses to a number, and a negative zero is less than a positive one.
fn least(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
}

fn most(a: f64, b: f64) -> f64 {
    -least(-a, -b)
}

table! {
    all;
    "v_mov_b16" => |a: u16| a;
    "v_mov_b32" "v_accvgpr_read_b32" "v_accvgpr_write_b32" "v_accvgpr_mov_b32" => |a: u32| a;
    "v_mov_b64" => |a: u64| a;
    "v_cndmask_b16" => |a: u16, b: u16, second: bool| if second { b } else { a };
    "v_cndmask_b32" => |a: u32, b: u32, second: bool| if second { b } else { a };

    "v_add_u16" "v_add_nc_u16" => |a: u16, b: u16| a.wrapping_add(b);
    "v_sub_u16" "v_sub_nc_u16" => |a: u16, b: u16| a.wrapping_sub(b);
    "v_add_u32" "v_add_nc_u32" => |a: u32, b: u32| a.wrapping_add(b);
    "v_sub_u32" "v_sub_nc_u32" => |a: u32, b: u32| a.wrapping_sub(b);
    "v_subrev_u32" "v_subrev_nc_u32" => |a: u32, b: u32| b.wrapping_sub(a);
    "v_add_u16 clamp" "v_add_nc_u16 clamp" => |a: u16, b: u16| a.saturating_add(b);
    "v_sub_u16 clamp" "v_sub_nc_u16 clamp" => |a: u16, b: u16| a.saturating_sub(b);
    "v_add_u32 clamp" "v_add_nc_u32 clamp" => |a: u32, b: u32| a.saturating_add(b);
    "v_sub_u32 clamp" "v_sub_nc_u32 clamp" => |a: u32, b: u32| a.saturating_sub(b);
    "v_add_i32 clamp" "v_add_nc_i32 clamp" => |a: i32, b: i32| a.saturating_add(b);
    "v_sub_i32 clamp" "v_sub_nc_i32 clamp" => |a: i32, b: i32| a.saturating_sub(b);
    "v_add_co_u32" => |a: u32, b: u32| carrying(a, b, false);
    "v_sub_co_u32" => |a: u32, b: u32| borrowing(a, b, false);
    "v_subrev_co_u32" => |a: u32, b: u32| borrowing(b, a, false);
    "v_addc_co_u32" "v_add_co_ci_u32" => |a: u32, b: u32, carry: bool| carrying(a, b, carry);
    "v_subb_co_u32" "v_sub_co_ci_u32" => |a: u32, b: u32, borrow: bool| borrowing(a, b, borrow);
    "v_subbrev_co_u32" "v_subrev_co_ci_u32" => |a: u32, b: u32, borrow: bool| borrowing(b, a, borrow);
    "v_add3_u32" => |a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c);
    "v_xad_u32" => |a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c);
    "v_add_lshl_u32" => |a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by);
    "v_lshl_add_u32" => |a: u32, by: u32, c: u32| a.wrapping_shl(by).wrapping_add(c);
    "v_lshl_add_u64" => |a: u64, by: u32, c: u64| (a << (by & 7)).wrapping_add(c);

    "v_mul_lo_u16" => |a: u16, b: u16| a.wrapping_mul(b);
    "v_mul_lo_u32" => |a: u32, b: u32| a.wrapping_mul(b);
    "v_mul_hi_u32" => |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32;
    "v_mul_hi_i32" => |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32;
    "v_mul_u32_u24" => |a: u32, b: u32| (low_24(a) * low_24(b)) as u32;
    "v_mul_i32_i24" => |a: i32, b: i32| (signed_24(a) * signed_24(b)) as i32;
    "v_mul_hi_u32_u24" => |a: u32, b: u32| ((low_24(a) * low_24(b)) >> 32) as u32;
    "v_mul_hi_i32_i24" => |a: i32, b: i32| ((signed_24(a) * signed_24(b)) >> 32) as i32;
    "v_mad_u32_u24" => |a: u32, b: u32, c: u32| ((low_24(a) * low_24(b)) as u32).wrapping_add(c);
    "v_mad_i32_i24" => |a: i32, b: i32, c: i32| ((signed_24(a) * signed_24(b)) as i32).wrapping_add(c);
    "v_mad_u64_u32" => |a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).overflowing_add(c);
    "v_mad_i64_i32" => |a: i32, b: i32, c: i64| {
        let sum = i128::from(a) * i128::from(b) + i128::from(c);
        (sum as i64, sum < 0)
    };
    "v_min_i16" => |a: i16, b: i16| a.min(b);
    "v_max_i16" => |a: i16, b: i16| a.max(b);
    "v_min_i32" => |a: i32, b: i32| a.min(b);
    "v_max_i32" => |a: i32, b: i32| a.max(b);
    "v_min_u32" => |a: u32, b: u32| a.min(b);
    "v_max_u32" => |a: u32, b: u32| a.max(b);
    "v_min3_u32" => |a: u32, b: u32, c: u32| a.min(b).min(c);

    "v_not_b32" => |a: u32| !a;
    "v_and_b16" => |a: u16, b: u16| a & b;
    "v_and_b32" => |a: u32, b: u32| a & b;
    "v_or_b16" => |a: u16, b: u16| a | b;
    "v_or_b32" => |a: u32, b: u32| a | b;
    "v_xor_b16" => |a: u16, b: u16| a ^ b;
    "v_xor_b32" => |a: u32, b: u32| a ^ b;
    "v_or3_b32" => |a: u32, b: u32, c: u32| a | b | c;
    "v_xor3_b32" => |a: u32, b: u32, c: u32| a ^ b ^ c;
    "v_and_or_b32" => |a: u32, b: u32, c: u32| a & b | c;
    "v_bfi_b32" => |mask: u32, a: u32, b: u32| mask & a | !mask & b;
    "v_lshl_or_b32" => |a: u32, by: u32, c: u32| a.wrapping_shl(by) | c;
    "v_lshlrev_b16" => |by: u16, a: u16| a.wrapping_shl(by.into());
    "v_lshlrev_b32" => |by: u32, a: u32| a.wrapping_shl(by);
    "v_lshlrev_b64" => |by: u32, a: u64| a.wrapping_shl(by);
    "v_lshrrev_b16" => |by: u16, a: u16| a.wrapping_shr(by.into());
    "v_lshrrev_b32" => |by: u32, a: u32| a.wrapping_shr(by);
    "v_lshrrev_b64" => |by: u32, a: u64| a.wrapping_shr(by);
    "v_ashrrev_i32" => |by: u32, a: i32| a.wrapping_shr(by);
    "v_ashrrev_i64" => |by: u32, a: i64| a.wrapping_shr(by);
    "v_alignbit_b32" => |high: u32, low: u32, by: u32| ((u64::from(high) << 32 | u64::from(low)) >> (by & 31)) as u32;
    "v_bfe_u32" => |a: u32, from: u32, width: u32| field(a.wrapping_shr(from).into(), width & 31, false) as u32;
    "v_bfe_i32" => |a: i32, from: u32, width: u32| field(a.wrapping_shr(from).into(), width & 31, true) as i32;
    "v_perm_b32" => |high: u32, low: u32, selector: u32| permute(high, low, selector);
    "v_bfrev_b32" => |a: u32| a.reverse_bits();
    "v_bcnt_u32_b32" => |a: u32, b: u32| a.count_ones().wrapping_add(b);
    "v_ffbh_u32" "v_clz_i32_u32" => |a: u32| unless_zero(a == 0, a.leading_zeros());
    "v_ffbl_b32" "v_ctz_i32_b32" => |a: u32| unless_zero(a == 0, a.trailing_zeros());

    "v_add_f16" => |a: f16, b: f16| a + b;
    "v_mul_f16" => |a: f16, b: f16| a * b;
    "v_add_f32" => |a: f32, b: f32| a + b;
    "v_sub_f32" => |a: f32, b: f32| a - b;
    "v_subrev_f32" => |a: f32, b: f32| b - a;
    "v_mul_f32" => |a: f32, b: f32| a * b;
    "v_fma_f32" "v_fmac_f32" "v_fmaak_f32" "v_fmamk_f32" => |a: f32, b: f32, c: f32| a.mul_add(b, c);
    "v_add_f64" => |a: f64, b: f64| a + b;
    "v_mul_f64" => |a: f64, b: f64| a * b;
    "v_fma_f64" "v_fmac_f64" => |a: f64, b: f64, c: f64| a.mul_add(b, c);
    "v_min_f32" => |a: f32, b: f32| least(a.into(), b.into()) as f32;
    "v_max_f32" => |a: f32, b: f32| most(a.into(), b.into()) as f32;
    "v_max_f64" => |a: f64, b: f64| most(a, b);
    "v_max3_f32" => |a: f32, b: f32, c: f32| most(most(a.into(), b.into()), c.into()) as f32;
    "v_med3_f32" => |a: f32, b: f32, c: f32| match a.is_nan() || b.is_nan() || c.is_nan() {
        true => a.min(b).min(c),
        false => a.min(b).max(a.max(b).min(c)),
    };

    "v_floor_f32" => |a: f32| a.floor();
    "v_floor_f64" => |a: f64| a.floor();
    "v_trunc_f32" => |a: f32| a.trunc();
    "v_trunc_f64" => |a: f64| a.trunc();
    "v_rndne_f32" => |a: f32| a.round_ties_even();
    "v_rndne_f64" => |a: f64| a.round_ties_even();
    "v_fract_f64" => |a: f64| a - a.floor();
    "v_frexp_mant_f32" => |a: f32| split(a.into()).0 as f32;
    "v_frexp_mant_f64" => |a: f64| split(a).0;
    "v_frexp_exp_i32_f32" => |a: f32| split(a.into()).1;
    "v_frexp_exp_i32_f64" => |a: f64| split(a).1;
    "v_ldexp_f32" => |a: f32, exponent: i32| scale(a.into(), exponent) as f32;
    "v_ldexp_f64" => |a: f64, exponent: i32| scale(a, exponent);

    // The hardware only comes close to these.
    "v_rcp_f32" "v_rcp_iflag_f32" => |a: f32| 1.0 / a;
    "v_rcp_f64" => |a: f64| 1.0 / a;
    "v_sqrt_f32" => |a: f32| a.sqrt();
    "v_rsq_f32" => |a: f32| (1.0 / f64::from(a).sqrt()) as f32;
    "v_rsq_f64" => |a: f64| 1.0 / a.sqrt();
    "v_exp_f32" => |a: f32| f64::from(a).exp2() as f32;
    "v_log_f32" => |a: f32| f64::from(a).log2() as f32;

    // A division is a sequence that scales, refines and fixes up. Here nothing is scaled, and the last step divides.
    "v_div_scale_f32" => |a: f32, _divisor: f32, _dividend: f32| (a, false);
    "v_div_scale_f64" => |a: f64, _divisor: f64, _dividend: f64| (a, false);
    "v_div_fmas_f32" => |a: f32, b: f32, c: f32| a.mul_add(b, c);
    "v_div_fmas_f64" => |a: f64, b: f64, c: f64| a.mul_add(b, c);
    "v_div_fixup_f16" => |_estimate: f16, divisor: f16, dividend: f16| dividend / divisor;
    "v_div_fixup_f32" => |_estimate: f32, divisor: f32, dividend: f32| dividend / divisor;
    "v_div_fixup_f64" => |_estimate: f64, divisor: f64, dividend: f64| dividend / divisor;

    "v_cvt_f16_f32" => |a: f32| f16::from_f32(a);
    "v_cvt_f32_f16" => |a: f16| a.to_f32();
    "v_cvt_f32_f64" => |a: f64| a as f32;
    "v_cvt_f64_f32" => |a: f32| f64::from(a);
    "v_cvt_f32_i32" => |a: i32| a as f32;
    "v_cvt_f32_u32" => |a: u32| a as f32;
    "v_cvt_f64_i32" => |a: i32| f64::from(a);
    "v_cvt_f64_u32" => |a: u32| f64::from(a);
    "v_cvt_i32_f32" => |a: f32| a as i32;
    "v_cvt_u32_f32" => |a: f32| a as u32;
    "v_cvt_i32_f64" => |a: f64| a as i32;
    "v_cvt_u32_f64" => |a: f64| a as u32;
}
