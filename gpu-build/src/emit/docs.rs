//! Doc comments and literals. Users' text stays text: never a link, HTML or a doctest.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

pub(super) fn number(value: impl Into<i128>) -> Literal {
    Literal::i128_unsuffixed(value.into())
}

/// One line of Markdown that we wrote.
pub(super) fn line(markdown: &str) -> TokenStream {
    // rustc refuses the characters that change the direction of text.
    let is_plain = |c: char| {
        !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let text: String = markdown.chars().map(|c| if is_plain(c) { c } else { ' ' }).collect();
    let text = format!(" {text}").trim_end().to_owned();
    quote!(#[doc = #text])
}

pub(super) fn lines<S: AsRef<str>>(markdown: impl IntoIterator<Item = S>) -> TokenStream {
    markdown.into_iter().map(|text| line(text.as_ref())).collect()
}

/// As a code span.
pub(super) fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}

/// A line of a user's comment. Code spans are kept, and all other markup is escaped.
pub(super) fn escape(text: &str) -> String {
    let pieces: Vec<_> = text.trim().split('`').collect();
    let has_spans =
        pieces.len() % 2 == 1 && pieces.iter().skip(1).rev().skip(1).all(|piece| !piece.is_empty());
    let mut escaped = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        if index > 0 {
            escaped.push_str(if has_spans { "`" } else { "\\`" });
        }
        for c in piece.chars() {
            // Spaces after a list marker would start a code block.
            if c.is_whitespace() && escaped.ends_with(char::is_whitespace) {
                continue;
            }
            if "\\[]<>*#~|".contains(c) && !(has_spans && index % 2 == 1) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn markup_is_escaped_outside_code_spans() {
        assert_eq!(escape("y[i] = a*x, `v<T>[0]` <b>"), r"y\[i\] = a\*x, `v<T>[0]` \<b\>");
        assert_eq!(escape("```rust"), r"\`\`\`rust");
        assert_eq!(escape("-      panic!()"), "- panic!()");
    }
}
