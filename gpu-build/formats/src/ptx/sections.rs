//! Assembles the text of a PTX debug section into its bytes.
//!
//! The loops index bytes by hand, since build scripts run unoptimised and a section may be
//! megabytes long.

use super::parser::integer;

/// Appends the values of the `.b8` to `.b64` lists in the text to `out`.
pub(super) fn assemble(text: &[u8], out: &mut Vec<u8>) {
    let len = text.len();
    let mut at = 0;
    // The size of each value in the current list, in bytes.
    let mut width = 0;
    while at < len {
        let start = at;
        match text[at] {
            0..=b' ' | b',' => at += 1,
            b'/' => {
                while at < len && text[at] != b'\n' {
                    at += 1;
                }
            }
            _ => {
                // Nearly every word is a decimal number, so it is converted while it is scanned.
                let mut value = 0u64;
                let mut is_decimal = true;
                while at < len && text[at] > b' ' && text[at] != b',' {
                    is_decimal &= text[at] >= b'0' && text[at] <= b'9';
                    let digit = (text[at] & 0xf) as u64;
                    value = value.wrapping_mul(10).wrapping_add(digit);
                    at += 1;
                }
                if !is_decimal {
                    let word = std::str::from_utf8(&text[start..at]).unwrap_or_default();
                    if let Some(new_width) = list_width(word) {
                        width = new_width;
                        continue;
                    }
                    // A label takes no room.
                    if word.ends_with(':') {
                        continue;
                    }
                    value = other_value(word);
                }
                out.extend_from_slice(&value.to_le_bytes()[..width]);
            }
        }
    }
}

/// The size of each value in bytes, if the word starts a list.
fn list_width(word: &str) -> Option<usize> {
    match word {
        ".b8" => Some(1),
        ".b16" => Some(2),
        ".b32" => Some(4),
        ".b64" => Some(8),
        _ => None,
    }
}

/// The value of a word that is not plain decimal. A symbol becomes zero, since no reader of the
/// debug info needs an address.
fn other_value(word: &str) -> u64 {
    integer(word).unwrap_or_else(|| word.parse::<i64>().unwrap_or(0) as u64)
}
