//! Cuts a contract's text into words and signs.

use model::contract::Span;

const PAIRS: [&str; 6] = ["==", "!=", "<=", ">=", "&&", "||"];

pub(super) struct Mistake {
    pub span: Span,
    pub problem: String,
}

impl Mistake {
    pub fn new(span: Span, problem: impl Into<String>) -> Self {
        Self { span, problem: problem.into() }
    }
}

#[derive(Clone)]
pub(super) struct Reader<'a> {
    text: &'a str,
    /// The position after the last token that was taken.
    at: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    /// Where the next token is. At the end of the text, it is empty and just after the last one.
    pub fn next_span(&self) -> Span {
        let rest =
            self.text[self.at..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let Some(first) = rest.chars().next() else { return [self.at; 2] };
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let is_pair = PAIRS.iter().any(|pair| rest.starts_with(pair));
        let start = self.text.len() - rest.len();
        [start, start + if is_pair { 2 } else { word.max(first.len_utf8()) }]
    }

    pub fn peek(&self) -> &'a str {
        let [start, end] = self.next_span();
        &self.text[start..end]
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.at = self.next_span()[1];
        token
    }

    /// Takes this token if it comes next, and says whether it did.
    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Mistake> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn unexpected(&self, expected: &str) -> Mistake {
        let found = match self.peek() {
            "" => "the text ends".to_owned(),
            token => format!("it has `{}`", token.escape_debug()),
        };
        Mistake::new(self.next_span(), format!("{expected} must come here, but {found}"))
    }
}
