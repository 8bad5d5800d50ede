//! Reads which program wrote some LLVM IR, without the help of an LLVM that may be too old for it.

/// The release of LLVM that wrote some bitcode.
#[derive(Debug, PartialEq)]
pub struct Producer {
    pub major: u32,
    /// In full, such as `22.1.2-rust-1.95.0-stable`.
    pub version: String,
}

// These numbers are fixed by LLVM's bitstream format.
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
const IDENTIFICATION_BLOCK: u64 = 13;

const MAGIC: &[u8] = b"BC\xc0\xde";
const WORD_BITS: usize = 32;
/// The length of the definition of the abbreviation for a string of six-bit characters.
const ABBREVIATION_BITS: usize = 22;

const SIX_BIT_CHARACTERS: &[u8; 64] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

pub fn of_bitcode(bytes: &[u8]) -> Option<Producer> {
    let identification = identification(bytes)?;
    let version = identification.strip_prefix("LLVM")?;
    let major = version.split('.').next()?.parse().ok()?;
    Some(Producer { major, version: version.to_owned() })
}

/// Bitcode starts with a block whose first record is a string such as `LLVM22.1.8`.
fn identification(bytes: &[u8]) -> Option<String> {
    let mut bits = Bits { bytes: bytes.strip_prefix(MAGIC)?, position: 0 };
    if bits.fixed(2)? != ENTER_BLOCK || bits.variable(8)? != IDENTIFICATION_BLOCK {
        return None;
    }
    let id_width = bits.variable(4)?;
    // The block's length follows, in a word of its own.
    bits.position = bits.position.next_multiple_of(WORD_BITS) + WORD_BITS;
    // LLVM always defines an abbreviation for six-bit characters, but uses it only if the string
    // has no others.
    if bits.fixed(id_width)? != DEFINE_ABBREVIATION {
        return None;
    }
    bits.position += ABBREVIATION_BITS;
    let is_six_bit = match bits.fixed(id_width)? {
        FIRST_ABBREVIATION => true,
        UNABBREVIATED_RECORD => {
            let _record_code = bits.variable(6)?;
            false
        }
        _ => return None,
    };
    let mut text = String::new();
    for _ in 0..bits.variable(6)? {
        let byte = if is_six_bit {
            SIX_BIT_CHARACTERS[bits.fixed(6)? as usize]
        } else {
            bits.variable(6)?.try_into().ok()?
        };
        text.push(byte.into());
    }
    Some(text)
}

/// What IR text gives as `!llvm.ident`, such as `clang version 22.1.8`.
pub fn of_text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes).ok()?;
    // The named node refers to a numbered one, which holds the string.
    let nodes = rest_of_line(text, "!llvm.ident = !{")?;
    let first_node = nodes.split([',', '}']).next()?;
    let string = rest_of_line(text, &format!("{first_node} = !{{!\""))?;
    string.split('"').next()
}

/// What follows `start` on the first line that begins with it.
fn rest_of_line<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(start))
}

/// A stream of bits, the lowest of each byte first.
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for place in 0..u32::try_from(width).ok()? {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            value |= u64::from(bit).checked_shl(place)?;
            self.position += 1;
        }
        Some(value)
    }

    /// A number in chunks, where the top bit of each says that another follows.
    fn variable(&mut self, chunk_width: u64) -> Option<u64> {
        let more = 1 << (chunk_width - 1);
        let mut value = 0;
        for place in (0..u64::BITS).step_by(chunk_width as usize - 1) {
            let chunk = self.fixed(chunk_width)?;
            value |= (chunk & !more) << place;
            if chunk & more == 0 {
                return Some(value);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The start of libdevice, whose string has six-bit characters.
    const SIX_BIT: &[u8] =
        b"BC\xc0\xde\x35\x14\0\0\x05\0\0\0\x62\x0c\x30\x24\x49\x59\xbe\xe6\xed\xf3\x3e\x2d";

    /// The start of what rustc writes, whose string has hyphens.
    const UNABBREVIATED: &[u8] = b"\
        \x42\x43\xc0\xde\x35\x14\x00\x00\x0e\x00\x00\x00\x62\x0c\x30\x1c\
        \x41\xc7\x0a\xac\x60\x0b\xad\x20\x07\x72\xe0\x06\x71\xe0\x06\x72\
        \xd0\x06\xf2\x50\x0f\xf3\x40\x0f\x6d\x10\x07\x6e\x90\x07\x75\xe0\
        \x06\x70\xd0\x06\xf3\x40\x0f\xe1\x20\x0e\xec\x50\x0e\x42\x14\x20";

    #[test]
    fn both_encodings_are_read() {
        assert_eq!(of_bitcode(SIX_BIT), Some(Producer { major: 3, version: "3.8.0".into() }));
        let version = "22.1.2-rust-1.95.0-stable".into();
        assert_eq!(of_bitcode(UNABBREVIATED), Some(Producer { major: 22, version }));
    }

    #[test]
    fn damage_gives_no_producer_or_another() {
        for bit in 0..UNABBREVIATED.len() * 8 {
            let mut damaged = UNABBREVIATED.to_vec();
            damaged[bit / 8] ^= 1 << (bit % 8);
            let producer = of_bitcode(&damaged);
            assert!(bit >= 32 || producer.is_none());
        }
        assert!((0..SIX_BIT.len() - 2).all(|len| of_bitcode(&SIX_BIT[..len]).is_none()));
    }

    #[test]
    fn text_names_its_compiler() {
        let text = b"!llvm.ident = !{!1, !2}\n!10 = !{!\"other\"}\n!1 = !{!\"clang version 23\"}";
        assert_eq!(of_text(text), Some("clang version 23"));
        assert_eq!(of_text(b"define void @f()"), None);
    }
}
