//! Bit-field access for generated structs. Bit 0 is the lowest bit of the first byte.

#[doc(hidden)]
pub fn get_bits(bytes: &[u8], start: usize, width: usize) -> u128 {
    (start..start + width)
        .rev()
        .fold(0, |value, bit| value << 1 | u128::from(bytes[bit / 8] >> (bit % 8) & 1))
}

#[doc(hidden)]
pub fn get_signed_bits(bytes: &[u8], start: usize, width: usize) -> i128 {
    (get_bits(bytes, start, width) as i128) << (128 - width) >> (128 - width)
}

/// Bits of `value` beyond `width` are dropped, as in C++.
#[doc(hidden)]
pub fn set_bits(bytes: &mut [u8], start: usize, width: usize, value: u128) {
    for (index, bit) in (start..start + width).enumerate() {
        let byte = &mut bytes[bit / 8];
        *byte = *byte & !(1 << (bit % 8)) | ((value >> index) as u8 & 1) << (bit % 8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_across_bytes_keeps_its_sign_and_its_neighbours() {
        let mut bytes = [0xff; 3];
        set_bits(&mut bytes, 3, 9, -200i32 as u128);
        assert_eq!(bytes, [0b1100_0111, 0b1111_1001, 0xff]);
        assert_eq!(get_signed_bits(&bytes, 3, 9), -200);
        assert_eq!(get_bits(&bytes, 3, 9), 312);
    }
}
