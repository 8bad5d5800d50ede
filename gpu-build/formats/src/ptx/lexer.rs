//! Splits PTX into tokens. Loops here index bytes by hand, since build scripts run unoptimised
//! and PTX files reach tens of megabytes.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A directive without its dot: `entry` for `.entry`.
    Directive(&'a str),
    /// A name or a number.
    Word(&'a str),
    /// A string without its quotes.
    Text(&'a [u8]),
    Punct(u8),
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    bytes: &'a [u8],
    /// The offset of the first byte that has not been read.
    pub at: usize,
}

fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%')
}

/// The line that holds a position in the text, counted from 1.
pub(super) fn line_at(text: &[u8], position: usize) -> usize {
    1 + text.iter().take(position).filter(|byte| **byte == b'\n').count()
}

impl<'a> Lexer<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    /// Reads the next token only if it is this punctuation, and says whether it was.
    pub fn eat(&mut self, punct: u8) -> bool {
        let found = self.peek() == Some(Token::Punct(punct));
        if found {
            self.next();
        }
        found
    }

    /// Goes past white space and comments.
    pub fn skip_to_token(&mut self) {
        while let Some(byte) = self.bytes.get(self.at) {
            self.at += 1;
            if !(byte.is_ascii_whitespace() || (*byte == b'/' && self.skip_comment())) {
                self.at -= 1;
                return;
            }
        }
    }

    /// The line that the lexer has reached, for messages.
    pub fn line(&self) -> usize {
        line_at(self.bytes, self.at)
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

    /// Stops at a carriage return too, since a line may end in that alone.
    fn skip_line(&mut self) {
        while self.at < self.bytes.len() && !matches!(self.bytes[self.at], b'\n' | b'\r') {
            self.at += 1;
        }
    }

    /// Having read a `{`, goes past its `}` and gives what is between them.
    pub fn block(&mut self) -> Option<&'a [u8]> {
        let bytes = self.bytes;
        let len = bytes.len();
        let start = self.at;
        let mut at = start;
        let mut depth = 1usize;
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
                // A brace in a comment or a string does not count.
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
        let bytes = self.bytes;
        let len = bytes.len();
        // A dot goes on with a number such as `8.0`, but after a name it starts a directive.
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
            let start = self.at;
            let byte = self.bytes[start];
            self.at += 1;
            match byte {
                // Outside comments and strings, bytes past ASCII can only be a byte-order mark.
                0..=b' ' | 0x80.. => {}
                b'/' if self.skip_comment() => {}
                b'#' => self.skip_line(),
                b'"' => {
                    self.skip_past(b"\"");
                    // The opening quote may be the last byte of the text.
                    let end = (self.at - 1).max(start + 1);
                    return Some(Token::Text(&self.bytes[start + 1..end]));
                }
                b'.' => return Some(Token::Directive(self.word(start + 1))),
                _ if is_word(byte) => return Some(Token::Word(self.word(start))),
                _ => return Some(Token::Punct(byte)),
            }
        }
        None
    }
}
