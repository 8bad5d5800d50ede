//! Reads the values of DWARF's attributes. An attribute's *form* says how its value is stored.

/// The form whose value is in the abbreviation, and takes no room in the entry.
pub(super) const IMPLICIT_CONSTANT: u64 = 0x21;
/// The form whose value starts with its real form.
const INDIRECT: u64 = 0x16;

pub(super) enum Value<'a> {
    /// A constant of a fixed size counts as unsigned, since DWARF does not say.
    Number(i128),
    Text(&'a [u8]),
    /// A text's offset in `.debug_str`.
    TextAt(u64),
    /// An entry's offset in the section.
    Entry(u64),
    /// An expression, or other bytes.
    Block(&'a [u8]),
    /// An address, a flag, or an offset in a section that is not read.
    Other,
}

/// What the sizes and meanings of a unit's values depend on.
pub(super) struct Unit {
    /// Its offset in the section.
    pub start: u64,
    pub version: u64,
    pub address_bytes: usize,
}

/// Takes things from the front of some bytes. Each method gives `None` if they end too soon.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// A little-endian integer of up to 8 bytes.
    pub fn fixed(&mut self, count: usize) -> Option<u64> {
        let mut padded = [0; 8];
        padded.get_mut(..count)?.copy_from_slice(self.bytes(count)?);
        Some(u64::from_le_bytes(padded))
    }

    /// LEB128, with the number of bits that it had. Each byte has 7 bits, and one that says whether
    /// another byte follows.
    fn variable(&mut self) -> Option<(i128, u32)> {
        let mut value = 0;
        let mut bits = 0;
        // Ten bytes hold any 64-bit number.
        while bits < 70 {
            let byte = *self.0.split_off_first()?;
            value |= i128::from(byte & 0x7f) << bits;
            bits += 7;
            if byte < 0x80 {
                return Some((value, bits));
            }
        }
        None
    }

    pub fn unsigned(&mut self) -> Option<u64> {
        self.variable()?.0.try_into().ok()
    }

    pub fn signed(&mut self) -> Option<i128> {
        let (value, bits) = self.variable()?;
        let spare = i128::BITS - bits;
        Some(value << spare >> spare)
    }

    pub fn text(&mut self) -> Option<&'a [u8]> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.0).ok()?.to_bytes();
        self.bytes(text.len() + 1)?;
        Some(text)
    }

    fn block(&mut self, length: u64) -> Option<Value<'a>> {
        Some(Value::Block(self.bytes(length.try_into().ok()?)?))
    }

    fn skip(&mut self, count: usize) -> Option<Value<'a>> {
        self.bytes(count)?;
        Some(Value::Other)
    }

    /// A value in any form of DWARF 2 to 5, other than [`IMPLICIT_CONSTANT`].
    pub fn value(&mut self, mut form: u64, unit: &Unit) -> Option<Value<'a>> {
        while form == INDIRECT {
            form = self.unsigned()?;
        }
        let number = |number: u64| Some(Value::Number(number.into()));
        let in_unit = |offset: u64| Some(Value::Entry(unit.start.wrapping_add(offset)));
        match form {
            // data1, data2, data4, data8, udata and sdata.
            0x0b => number(self.fixed(1)?),
            0x05 => number(self.fixed(2)?),
            0x06 => number(self.fixed(4)?),
            0x07 => number(self.fixed(8)?),
            0x0f => number(self.unsigned()?),
            0x0d => Some(Value::Number(self.signed()?)),
            // string and strp.
            0x08 => Some(Value::Text(self.text()?)),
            0x0e => Some(Value::TextAt(self.fixed(4)?)),
            // ref1, ref2, ref4, ref8 and ref_udata.
            0x11..=0x14 => in_unit(self.fixed(1 << (form - 0x11))?),
            0x15 => in_unit(self.unsigned()?),
            // ref_addr, which only version 2 makes as wide as an address.
            0x10 if unit.version == 2 => Some(Value::Entry(self.fixed(unit.address_bytes)?)),
            0x10 => Some(Value::Entry(self.fixed(4)?)),
            // block1, block2, block4, and then block and exprloc.
            0x0a => self.fixed(1).and_then(|length| self.block(length)),
            0x03 => self.fixed(2).and_then(|length| self.block(length)),
            0x04 => self.fixed(4).and_then(|length| self.block(length)),
            0x09 | 0x18 => self.unsigned().and_then(|length| self.block(length)),
            // The rest have nothing that describes a type, and are passed over by their sizes.
            0x01 => self.skip(unit.address_bytes),
            0x19 => self.skip(0),
            0x0c | 0x25 | 0x29 => self.skip(1),
            0x26 | 0x2a => self.skip(2),
            0x27 | 0x2b => self.skip(3),
            0x17 | 0x1c | 0x1d | 0x1f | 0x28 | 0x2c => self.skip(4),
            0x20 | 0x24 => self.skip(8),
            0x1e => self.skip(16),
            0x1a | 0x1b | 0x22 | 0x23 => self.unsigned().map(|_| Value::Other),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reader;

    #[test]
    fn numbers_of_variable_length_keep_their_sign_and_all_64_bits() {
        assert_eq!(Reader(&[0xe5, 0x8e, 0x26]).unsigned(), Some(624_485));
        assert_eq!(Reader(&[0xc0, 0xbb, 0x78]).signed(), Some(-123_456));
        let largest = [[0xff; 9].as_slice(), &[0x01]].concat();
        assert_eq!(Reader(&largest).unsigned(), Some(u64::MAX));
        assert_eq!(Reader(&[0x80; 11]).unsigned(), None);
        assert_eq!(Reader(&[0x80]).signed(), None);
    }
}
