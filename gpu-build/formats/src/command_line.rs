//! Splits text into arguments, and an argument into a list, by nvcc's rules.

/// The quotes that a shell knows.
const QUOTES: [char; 2] = ['"', '\''];

/// Whether `current` escapes the next character. On Windows a backslash separates folders, so
/// it escapes only what could not follow one there.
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
pub fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(current) = chars.next() {
        if is_escape(current, chars.peek()) {
            plain.extend(chars.next());
        } else {
            plain.push(current);
        }
    }
    plain
}

/// Drops the double quotes that are not escaped.
pub fn unquoted(text: &str) -> String {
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
pub fn list(value: &str) -> Option<Vec<String>> {
    split(value, &['"'], |c| c == ',')
}

/// The arguments in an options file.
pub fn in_options_file(text: &str) -> Option<Vec<String>> {
    let text = text.trim_start_matches('\u{feff}');
    let words = split(text, &['"'], char::is_whitespace)?;
    Some(words.iter().map(|word| unquoted(&unescaped(word))).collect())
}

/// The arguments in a variable such as `NVCC_APPEND_FLAGS`.
///
/// nvcc leaves quotes in a macro's value, so `-DNAME="a b"` defines a string. It refuses the other
/// forms of quoting that a shell has, and those are read as a shell reads them.
pub fn in_variable(text: &str) -> Option<Vec<String>> {
    let mut arguments: Vec<String> = Vec::new();
    for word in split(text, &QUOTES, char::is_whitespace)? {
        let has_quotes = word.contains(QUOTES);
        let needs_no_shell = !has_quotes || defines_macro(&word, arguments.last());
        if needs_no_shell && is_one_word_to_nvcc(&word) {
            arguments.push(word);
        } else {
            arguments.append(&mut shlex::split(&word)?);
        }
    }
    Some(arguments)
}

/// Whether the word is a `-D` with its value, or the value of the `-D` before it.
fn defines_macro(word: &str, previous: Option<&String>) -> bool {
    if word.starts_with("-D") || word.starts_with("--define-macro") {
        return true;
    }
    let follows_option = previous.is_some_and(|last| last == "-D" || last == "--define-macro");
    follows_option && !word.starts_with(QUOTES)
}

/// nvcc knows only double quotes, so a space between single ones would end the word.
fn is_one_word_to_nvcc(word: &str) -> bool {
    split(word, &['"'], char::is_whitespace).is_some_and(|words| words.len() == 1)
}

/// Whether an option of cicc, nvcc's device compiler, sets the level of optimisation. cicc refuses
/// a second such option.
pub fn sets_optimiser_level(option: &str) -> bool {
    option.starts_with("-O") || option.starts_with("-opt=")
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
