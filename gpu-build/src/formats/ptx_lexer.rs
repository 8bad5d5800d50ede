//! Splits PTX into tokens. Loops here index bytes by hand, since build scripts run unoptimised
//! and PTX files reach tens of megabytes.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// Without its dot: `entry` for `.entry`.
    Directive(&'a str),
    /// A name or a number.
    Word(&'a str),
    /// Without its quotes.
    Text(&'a [u8]),
    Punct(u8),
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%')
}

impl<'a> Lexer<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    pub fn eat(&mut self, punct: u8) -> bool {
        let found = self.peek() == Some(Token::Punct(punct));
        if found {
            self.next();
        }
        found
    }

    /// The line of a position, for messages.
    pub fn line(&self) -> usize {
        1 + self.bytes[..self.at.min(self.bytes.len())]
            .iter()
            .filter(|byte| **byte == b'\n')
            .count()
    }

    fn skip_past(&mut self, end: &[u8]) {
        while self.at < self.bytes.len()
            && !(self.bytes[self.at] == end[0] && self.bytes[self.at..].starts_with(end))
        {
            self.at += 1;
        }
        self.at = (self.at + end.len()).min(self.bytes.len());
    }

    /// Having read a `/`, skips the comment that it starts, if it does.
    fn skip_comment(&mut self) -> bool {
        match self.bytes.get(self.at) {
            Some(b'/') => self.skip_line(),
            Some(b'*') => {
                self.at += 1;
                self.skip_past(b"*/");
            }
            _ => return false,
        }
        true
    }

    /// A line may end in a carriage return alone.
    fn skip_line(&mut self) {
        while self.at < self.bytes.len() && !matches!(self.bytes[self.at], b'\n' | b'\r') {
            self.at += 1;
        }
    }

    /// Having read a `{`, goes past its `}` and gives what is between them.
    pub fn block(&mut self) -> Option<&'a [u8]> {
        let (bytes, start, mut depth) = (self.bytes, self.at, 1usize);
        let (len, mut at) = (bytes.len(), start);
        while at < len {
            let byte = bytes[at];
            at += 1;
            match byte {
                b'{' => depth += 1,
                b'}' if depth == 1 => {
                    self.at = at;
                    return Some(&bytes[start..at - 1]);
                }
                b'}' => depth -= 1,
                b'/' | b'"' => {
                    self.at = at;
                    if byte == b'"' {
                        self.skip_past(b"\"");
                    } else {
                        self.skip_comment();
                    }
                    at = self.at;
                }
                _ => {}
            }
        }
        None
    }

    fn word(&mut self, start: usize) -> &'a str {
        let (bytes, len) = (self.bytes, self.bytes.len());
        let is_number = start < len && bytes[start].is_ascii_digit();
        while self.at < len && (is_word(bytes[self.at]) || (is_number && bytes[self.at] == b'.')) {
            self.at += 1;
        }
        std::str::from_utf8(&bytes[start..self.at]).unwrap_or_default()
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        while self.at < self.bytes.len() {
            let (start, byte) = (self.at, self.bytes[self.at]);
            self.at += 1;
            match byte {
                // Bytes past ASCII are a byte-order mark.
                0..=b' ' | 0x80.. => {}
                b'/' if self.skip_comment() => {}
                b'#' => self.skip_line(),
                b'"' => {
                    self.skip_past(b"\"");
                    return Some(Token::Text(&self.bytes[start + 1..(self.at - 1).max(start + 1)]));
                }
                b'.' => return Some(Token::Directive(self.word(start + 1))),
                _ if is_word(byte) => return Some(Token::Word(self.word(start))),
                _ => return Some(Token::Punct(byte)),
            }
        }
        None
    }
}
