//! Searches megabytes of text quickly in a build script. Nothing generic is optimised there, and that
//! includes the standard library's searches. The C library's is compiled already.

use std::ffi::{c_int, c_void};

unsafe extern "C" {
    fn memchr(start: *const c_void, byte: c_int, length: usize) -> *const c_void;
}

/// Bytes that C++ and PTX have many of, the most common first.
const COMMON: &[u8] = b" _te%rsanio,.cld\tupm\n()1:f0hb2gy<";

/// The first position of the byte at or after `from`, or else the length.
pub fn next(bytes: &[u8], from: usize, byte: u8) -> usize {
    let length = bytes.len();
    if from >= length {
        return length;
    }
    let start = bytes.as_ptr() as usize;
    // SAFETY: it reads only the bytes from `from` to the end of the slice.
    let found = unsafe { memchr(bytes.as_ptr().add(from).cast(), byte as c_int, length - from) };
    if found.is_null() { length } else { found as usize - start }
}

/// Where the word starts, each time that it does not overlap the last.
pub fn positions(text: &(impl AsRef<[u8]> + ?Sized), word: &str) -> Vec<usize> {
    positions_of(text.as_ref(), word.as_bytes())
}

pub fn contains(text: &(impl AsRef<[u8]> + ?Sized), word: &str) -> bool {
    !positions(text, word).is_empty()
}

fn positions_of(text: &[u8], word: &[u8]) -> Vec<usize> {
    let rarity = |byte: &u8| COMMON.iter().position(|common| common == byte).unwrap_or(usize::MAX);
    let mut found = Vec::new();
    let Some(rarest) = (0..word.len()).max_by_key(|index| rarity(&word[*index])) else {
        return found;
    };
    let (text_length, word_length) = (text.len(), word.len());
    let mut start = 0;
    loop {
        start = next(text, start + rarest, word[rarest]).max(rarest) - rarest;
        if start + word_length > text_length {
            return found;
        }
        let mut equal = 0;
        while equal < word_length && text[start + equal] == word[equal] {
            equal += 1;
        }
        if equal == word_length {
            found.push(start);
        }
        start += if equal == word_length { word_length } else { 1 };
    }
}

#[cfg(test)]
mod tests {
    use super::positions;

    #[test]
    fn it_finds_what_the_standard_library_does() {
        for text in ["", "a", "Z", "aZ", "aaZaZ aZa", "<<<<<<<", "aaaZ"] {
            for word in ["aZ", "Za", "<<<", "a", "aaaaaaaaaaaZ"] {
                let expected: Vec<_> = text.match_indices(word).map(|(at, _)| at).collect();
                assert_eq!(positions(text, word), expected, "{word} in {text}");
            }
        }
    }
}
