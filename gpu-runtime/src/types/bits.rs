//! Bit-field access for generated structs. Bit 0 is the lowest bit of the first byte.

pub fn get_bits(bytes: &[u8], start: usize, width: usize) -> u128 {
    let mut value = 0;
    for index in 0..width {
        let position = start + index;
        let bit = (bytes[position / 8] >> (position % 8)) & 1;
        value |= u128::from(bit) << index;
    }
    value
}

pub fn get_signed_bits(bytes: &[u8], start: usize, width: usize) -> i128 {
    // The field is moved to the top and back, so that the second shift extends its sign.
    let unused = 128 - width;
    let at_top = (get_bits(bytes, start, width) as i128) << unused;
    at_top >> unused
}

/// Bits of `value` beyond `width` are dropped, as in C++.
pub fn set_bits(bytes: &mut [u8], start: usize, width: usize, value: u128) {
    for index in 0..width {
        let position = start + index;
        let mask = 1 << (position % 8);
        if (value >> index) & 1 == 1 {
            bytes[position / 8] |= mask;
        } else {
            bytes[position / 8] &= !mask;
        }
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
