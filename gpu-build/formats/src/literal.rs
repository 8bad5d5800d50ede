//! Steps over C++'s literals, whose content is not code.

/// The position after what starts at `at`: a whole word, number or literal, or else one byte. `None`
/// if a raw string is never closed. Any other literal ends with its line at the latest.
pub(crate) fn skip(text: &str, at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    match bytes[at] {
        b'"' | b'\'' => Some(after_quoted(bytes, at)),
        first if is_in_word(first) => {
            let end = after_word(bytes, at);
            let is_raw = matches!(&bytes[at..end], b"R" | b"u8R" | b"uR" | b"UR" | b"LR");
            if is_raw && bytes.get(end) == Some(&b'"') { after_raw(text, end) } else { Some(end) }
        }
        _ => Some(at + 1),
    }
}

pub(crate) fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

fn after_word(bytes: &[u8], mut at: usize) -> usize {
    // A quote in a number separates digits, as in `1'000`.
    let is_number = bytes[at].is_ascii_digit();
    while at < bytes.len() && (is_in_word(bytes[at]) || (is_number && bytes[at] == b'\'')) {
        at += 1;
    }
    at
}

fn after_quoted(bytes: &[u8], open: usize) -> usize {
    let mut at = open + 1;
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[open] {
            return at + 1;
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    at.min(bytes.len())
}

fn after_raw(text: &str, quote: usize) -> Option<usize> {
    let (delimiter, content) = text[quote + 1..].split_once('(')?;
    let (_, rest) = content.split_once(&format!("){delimiter}\""))?;
    Some(text.len() - rest.len())
}
