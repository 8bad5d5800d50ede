//! Scans C++ and C, mostly after the preprocessor. [`Tokens`] is the one tokeniser.
//!
//! Nothing here works out a type. It finds where things are, and the compiler says what they mean.

pub mod compact;
pub mod declarations;
pub mod marker;
pub mod places;

use crate::search;

/// What one of CUDA's keywords, such as `__global__`, has become after preprocessing.
pub fn attribute(name: &str) -> String {
    if cfg!(windows) {
        format!("__declspec(__{name}__)")
    } else {
        format!("__attribute__(({name}))")
    }
}

/// The words, literals and single characters of a text, without comments and directives.
#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    /// The position after the last token.
    pub at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        Self { text, at }
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    /// Reads these tokens if they come next, and says whether they did.
    pub fn eat(&mut self, tokens: &[&str]) -> bool {
        let mut ahead = self.clone();
        let are_next = tokens.iter().all(|token| ahead.next() == Some(token));
        if are_next {
            *self = ahead;
        }
        are_next
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.text.as_bytes();
        let length = bytes.len();
        while self.at < length {
            let start = self.at;
            match (bytes[start], if start + 1 < length { bytes[start + 1] } else { 0 }) {
                (0..=b' ', _) => self.at += 1,
                (b'#', _) | (b'/', b'/') => self.at = search::next(bytes, start, b'\n'),
                (b'/', b'*') => self.at = start + 2 + self.text.get(start + 2..)?.find("*/")? + 2,
                _ => {
                    self.at = token_end(self.text, start)?;
                    return self.text.get(start..self.at);
                }
            }
        }
        None
    }
}

/// The position after the last `;` or brace before `at`, where the statement around it starts.
pub fn statement_start(text: &str, mut at: usize) -> usize {
    let bytes = text.as_bytes();
    while at > 0 && !matches!(bytes[at - 1], b';' | b'{' | b'}') {
        at -= 1;
    }
    at
}

/// The position after the token that starts at `at`: a word, a number, a literal, or else one byte. `None`
/// if a raw string is never closed. Any other literal ends with its line at the latest.
pub fn token_end(text: &str, at: usize) -> Option<usize> {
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

pub fn is_in_word(byte: u8) -> bool {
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
