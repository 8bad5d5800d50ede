//! Splits text into arguments, and an argument into a list, by nvcc's rules.

/// On Windows a backslash separates folders, and escapes only what could not follow one there.
fn is_escape(current: char, next: Option<&char>) -> bool {
    current == '\\' && next.is_some_and(|next| cfg!(unix) || matches!(next, '"' | ','))
}

/// Splits at each separator that is neither escaped nor inside one of the `quotes`. The pieces keep
/// their quotes and backslashes. `None` if a quote is not closed.
fn split(text: &str, quotes: &[char], is_separator: fn(char) -> bool) -> Option<Vec<String>> {
    let mut pieces = Vec::new();
    let mut piece = String::new();
    let mut open_quote = None;
    let mut chars = text.chars().peekable();
    while let Some(current) = chars.next() {
        if open_quote.is_none() && is_separator(current) {
            pieces.push(std::mem::take(&mut piece));
            continue;
        }
        piece.push(current);
        if is_escape(current, chars.peek()) {
            piece.extend(chars.next());
        } else if open_quote == Some(current) {
            open_quote = None;
        } else if open_quote.is_none() && quotes.contains(&current) {
            open_quote = Some(current);
        }
    }
    pieces.push(piece);
    pieces.retain(|piece| !piece.is_empty());
    open_quote.is_none().then_some(pieces)
}

/// Replaces each backslash and the character after it with that character.
pub(crate) fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(current) = chars.next() {
        plain.extend(if is_escape(current, chars.peek()) { chars.next() } else { Some(current) });
    }
    plain
}

/// Drops the double quotes that are not escaped.
pub(crate) fn unquoted(text: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(current) = chars.next() {
        if is_escape(current, chars.peek()) {
            plain.push(current);
            plain.extend(chars.next());
        } else if current != '"' {
            plain.push(current);
        }
    }
    plain
}

/// The items of a value such as `A=1,B="x,y"`, with their quotes and backslashes.
pub(crate) fn list(value: &str) -> Option<Vec<String>> {
    split(value, &['"'], |c| c == ',')
}

/// The arguments in an options file.
pub(crate) fn in_options_file(text: &str) -> Option<Vec<String>> {
    let words = split(text.trim_start_matches('\u{feff}'), &['"'], char::is_whitespace)?;
    Some(words.iter().map(|word| unquoted(&unescaped(word))).collect())
}

/// The arguments in a variable such as `NVCC_APPEND_FLAGS`.
///
/// nvcc leaves quotes in a macro's value, so `-DNAME="a b"` defines a string. It refuses the other
/// forms of quoting that a shell has, and those are read as a shell reads them.
pub(crate) fn in_variable(text: &str) -> Option<Vec<String>> {
    let mut arguments: Vec<String> = Vec::new();
    for word in split(text, &['"', '\''], char::is_whitespace)? {
        let is_option = |text: &str| text.starts_with("-D") || text.starts_with("--define-macro");
        let follows_option =
            arguments.last().is_some_and(|last| last == "-D" || last == "--define-macro");
        let is_macro = is_option(&word) || (follows_option && !word.starts_with(['"', '\'']));
        let is_one_word =
            split(&word, &['"'], char::is_whitespace).is_some_and(|words| words.len() == 1);
        if is_one_word && (is_macro || !word.contains(['"', '\''])) {
            arguments.push(word);
        } else {
            arguments.extend(shlex::split(&word)?);
        }
    }
    Some(arguments)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_comma_in_quotes_or_after_a_backslash_ends_no_item() {
        assert_eq!(list(r#"A=1,,B="x,y",C=1\,2"#).unwrap(), ["A=1", r#"B="x,y""#, r"C=1\,2"]);
        assert_eq!(list(r#"A=",B"#), None);
    }

    #[test]
    fn an_options_file_loses_one_level_of_escapes_and_its_quotes() {
        let text = "\u{feff}-I\"a b\"\r\n-DA=\\\"x\\\" -DB=\\\\\\\"x\\\\\\\" -DC=a\\ b\n";
        assert_eq!(in_options_file(text).unwrap(), ["-Ia b", "-DA=x", r#"-DB=\"x\""#, "-DC=a b"]);
    }

    #[test]
    fn a_variable_keeps_the_quotes_of_a_macro_alone() {
        assert_eq!(
            in_variable(r#"-DA="a b" -D B='c' -DC='d e' "-DE=f g" -I"h i""#).unwrap(),
            [r#"-DA="a b""#, "-D", "B='c'", "-DC=d e", "-DE=f g", "-Ih i"]
        );
    }
}
