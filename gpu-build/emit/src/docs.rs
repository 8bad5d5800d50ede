//! Doc comments and literals. Users' text stays text: never a link, HTML or a doctest.

use model::types::Location;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

pub(crate) fn number(value: impl Into<i128>) -> Literal {
    Literal::i128_unsuffixed(value.into())
}

/// One line of Markdown that we wrote.
pub(crate) fn line(markdown: &str) -> TokenStream {
    // rustc refuses the characters that change the direction of text.
    let is_plain = |c: char| {
        !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let text = markdown.replace(|c| !is_plain(c), " ");
    let text = format!(" {text}").trim_end().to_owned();
    quote!(#[doc = #text])
}

pub(crate) fn lines(markdown: &[&str]) -> TokenStream {
    markdown.iter().map(|text| line(text)).collect()
}

/// The source's comment, or else the summary. Then come these lines in this language, and where they are from.
pub(crate) fn of_declaration(
    comment: &[String],
    summary: &str,
    (language, source): (&str, &[String]),
    location: &Option<Location>,
) -> TokenStream {
    let mut tokens: TokenStream = comment.iter().map(|text| line(&escape(text))).collect();
    if comment.is_empty() {
        tokens.extend(line(summary));
    }
    tokens.extend(lines(&["", &format!("```{language}")]));
    tokens.extend(source.iter().map(|text| line(&text.replace('`', "'"))));
    tokens.extend(line("```"));
    if let Some(location) = location {
        tokens.extend(line(&format!("Defined at {}.", code(&location.to_string()))));
    }
    tokens
}

/// Cuts a long name. CUTLASS's run to thousands of characters.
pub(crate) fn shortened(name: &str) -> String {
    const MAX_LENGTH: usize = 120;
    match name.char_indices().nth(MAX_LENGTH) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}

/// The clause that ends a sentence about something with a known place in the source.
pub(crate) fn defined_at(location: &Option<Location>) -> String {
    match location {
        Some(location) => format!(", defined at {}", code(&location.to_string())),
        None => String::new(),
    }
}

/// Writes the text as a Markdown code span.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}

/// A line of a user's comment. Code spans are kept, and all other markup is escaped.
pub(crate) fn escape(text: &str) -> String {
    let text = text.trim();
    // Backticks are kept only if they pair up, and none is next to another as in a fence.
    let has_spans = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let mut escaped = String::new();
    for (index, piece) in text.split('`').enumerate() {
        let is_in_span = has_spans && index % 2 == 1;
        if index > 0 {
            escaped.push_str(if has_spans { "`" } else { "\\`" });
        }
        for c in piece.chars() {
            // Spaces after a list marker would start a code block.
            if c.is_whitespace() && escaped.ends_with(char::is_whitespace) {
                continue;
            }
            if "\\[]<>*#~|".contains(c) && !is_in_span {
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
