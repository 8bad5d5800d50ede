//! The arithmetic of scalar instructions.

use super::{Meaning, Value, borrowing, carrying, field, meaning, unless_zero};

/// Many set the condition code if their result is not zero.
fn flagged<V: Value + Copy>(value: V) -> (V, bool) {
    (value, value.bits() != 0)
}

/// The second operand has the offset, and from bit 16 the width.
fn extract(value: i128, place: u32, bits: u32, is_signed: bool) -> i128 {
    field(value >> (place % bits), place >> 16 & 127, is_signed)
}

fn shift_and_add(a: u32, by: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << by) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

table! {
    all;
    "s_mov_b32" => |a: u32| a;
    "s_mov_b64" => |a: u64| a;
    "s_movk_i32" => |a: i16| i32::from(a);
    "s_sext_i32_i8" => |a: u32| i32::from(a as i8);
    "s_sext_i32_i16" => |a: u32| i32::from(a as i16);
    "s_cselect_b32" => |a: u32, b: u32, first: bool| if first { a } else { b };
    "s_cselect_b64" => |a: u64, b: u64, first: bool| if first { a } else { b };

    "s_add_u32" => |a: u32, b: u32| carrying(a, b, false);
    "s_addc_u32" => |a: u32, b: u32, carry: bool| carrying(a, b, carry);
    "s_sub_u32" => |a: u32, b: u32| borrowing(a, b, false);
    "s_subb_u32" => |a: u32, b: u32, borrow: bool| borrowing(a, b, borrow);
    "s_add_i32" => |a: i32, b: i32| a.overflowing_add(b);
    "s_sub_i32" => |a: i32, b: i32| a.overflowing_sub(b);
    "s_addk_i32" => |a: i16, own: i32| own.overflowing_add(a.into());
    "s_mul_i32" => |a: i32, b: i32| a.wrapping_mul(b);
    "s_mulk_i32" => |a: i16, own: i32| own.wrapping_mul(a.into());
    "s_mul_hi_u32" => |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32;
    "s_mul_hi_i32" => |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32;
    "s_lshl1_add_u32" => |a: u32, b: u32| shift_and_add(a, 1, b);
    "s_lshl2_add_u32" => |a: u32, b: u32| shift_and_add(a, 2, b);
    "s_lshl3_add_u32" => |a: u32, b: u32| shift_and_add(a, 3, b);
    "s_lshl4_add_u32" => |a: u32, b: u32| shift_and_add(a, 4, b);
    "s_min_i32" => |a: i32, b: i32| (a.min(b), a < b);
    "s_min_u32" => |a: u32, b: u32| (a.min(b), a < b);
    "s_max_i32" => |a: i32, b: i32| (a.max(b), a >= b);
    "s_max_u32" => |a: u32, b: u32| (a.max(b), a >= b);

    "s_not_b32" => |a: u32| flagged(!a);
    "s_not_b64" => |a: u64| flagged(!a);
    "s_and_b32" => |a: u32, b: u32| flagged(a & b);
    "s_and_b64" => |a: u64, b: u64| flagged(a & b);
    "s_or_b32" => |a: u32, b: u32| flagged(a | b);
    "s_or_b64" => |a: u64, b: u64| flagged(a | b);
    "s_xor_b32" => |a: u32, b: u32| flagged(a ^ b);
    "s_xor_b64" => |a: u64, b: u64| flagged(a ^ b);
    "s_andn2_b32" "s_and_not1_b32" => |a: u32, b: u32| flagged(a & !b);
    "s_andn2_b64" "s_and_not1_b64" => |a: u64, b: u64| flagged(a & !b);
    "s_orn2_b32" "s_or_not1_b32" => |a: u32, b: u32| flagged(a | !b);
    "s_orn2_b64" "s_or_not1_b64" => |a: u64, b: u64| flagged(a | !b);
    "s_lshl_b32" => |a: u32, by: u32| flagged(a.wrapping_shl(by));
    "s_lshl_b64" => |a: u64, by: u32| flagged(a.wrapping_shl(by));
    "s_lshr_b32" => |a: u32, by: u32| flagged(a.wrapping_shr(by));
    "s_lshr_b64" => |a: u64, by: u32| flagged(a.wrapping_shr(by));
    "s_ashr_i32" => |a: i32, by: u32| flagged(a.wrapping_shr(by));
    "s_ashr_i64" => |a: i64, by: u32| flagged(a.wrapping_shr(by));

    "s_bfe_u32" => |a: u32, place: u32| flagged(extract(a.into(), place, 32, false) as u32);
    "s_bfe_i32" => |a: i32, place: u32| flagged(extract(a.into(), place, 32, true) as i32);
    "s_bfe_i64" => |a: i64, place: u32| flagged(extract(a.into(), place, 64, true) as i64);
    "s_bitcmp0_b32" => |a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0;
    "s_bitcmp1_b32" => |a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1;
    "s_bitset0_b32" => |bit: u32, own: u32| own & !1u32.wrapping_shl(bit);
    "s_bitset1_b32" => |bit: u32, own: u32| own | 1u32.wrapping_shl(bit);
    "s_brev_b32" => |a: u32| a.reverse_bits();
    "s_bcnt1_i32_b32" => |a: u32| flagged(a.count_ones());
    "s_bcnt1_i32_b64" => |a: u64| flagged(a.count_ones());
    "s_flbit_i32_b32" "s_clz_i32_u32" => |a: u32| unless_zero(a == 0, a.leading_zeros());
    "s_ff1_i32_b32" "s_ctz_i32_b32" => |a: u32| unless_zero(a == 0, a.trailing_zeros());
    "s_ff1_i32_b64" "s_ctz_i32_b64" => |a: u64| unless_zero(a == 0, a.trailing_zeros());
}
