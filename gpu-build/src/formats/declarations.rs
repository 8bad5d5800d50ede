//! Finds names in C++ that the compiler's output leaves out: the namespaces around an `extern "C"`
//! kernel, and kernel templates that have no instance. What is found is only ever a question for
//! the compiler or a part of a message.

use super::preprocessed::attribute;

/// Words and single characters, without comments, literals and directives.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let after = |text: &'a str, end: &str| text.split_once(end).map_or("", |(_, rest)| rest);
        loop {
            let text = self.0.trim_start();
            let first = text.chars().next()?;
            self.0 = match first {
                '#' => after(text, "\n"),
                '/' if text.starts_with("//") => after(text, "\n"),
                '/' if text.starts_with("/*") => after(text, "*/"),
                '"' | '\'' => after_literal(&text[1..], first),
                _ => {
                    // A quote in a number separates digits.
                    let is_in_token =
                        |c: char| is_in_word(c) || (c == '\'' && first.is_ascii_digit());
                    let word = text.find(|c| !is_in_token(c)).unwrap_or(text.len());
                    let (token, rest) = text.split_at(word.max(first.len_utf8()));
                    self.0 = rest;
                    return Some(token);
                }
            };
        }
    }
}

fn after_literal(text: &str, quote: char) -> &str {
    let mut chars = text.chars();
    while let Some(current) = chars.next().filter(|current| *current != quote && *current != '\n') {
        if current == '\\' {
            chars.next();
        }
    }
    chars.as_str()
}

/// Each function that is declared in a named namespace, as `a::b` and `name`. Other words before a
/// parenthesis are among them.
pub(crate) fn functions_in_namespaces(text: &str) -> Vec<(String, &str)> {
    /// An open brace: the names that it gives, or `None` for the body of a function or a type.
    type Scope<'a> = Option<Vec<&'a str>>;
    let mut scopes: Vec<Scope> = Vec::new();
    let mut next_scope: Scope = None;
    let mut parentheses = 0usize;
    let mut previous = "";
    let mut found = Vec::new();
    for token in Tokens(text) {
        match token {
            "namespace" => next_scope = Some(Vec::new()),
            // `extern "C" {`, whose literal is no token.
            "{" if previous == "extern" => scopes.push(Some(Vec::new())),
            "{" => scopes.push(next_scope.take()),
            "}" => _ = scopes.pop(),
            ";" => next_scope = None,
            "(" => {
                if parentheses == 0 && scopes.iter().all(Option::is_some) {
                    let names: Vec<_> = scopes.iter().flatten().flatten().copied().collect();
                    found.extend((!names.is_empty()).then(|| (names.join("::"), previous)));
                }
                parentheses += 1;
            }
            ")" => parentheses = parentheses.saturating_sub(1),
            ":" | "inline" | "__attribute__" => {}
            name => next_scope
                .iter_mut()
                .filter(|_| parentheses == 0)
                .for_each(|names| names.push(name)),
        }
        previous = token;
    }
    found
}

/// The name of each kernel template in preprocessed text, with the file that declares it.
pub(crate) fn kernel_templates(text: &str) -> Vec<(String, &str)> {
    let kernel = attribute("global");
    let templates = text.match_indices(&kernel).filter_map(|(at, _)| {
        let (before, after) = text.split_at(at);
        let start = before.rfind([';', '{', '}']).map_or(0, |end| end + 1);
        let mut head = Tokens(&before[start..]).skip_while(|token| *token != "template");
        // An explicit instantiation has no parameter list, and a specialisation an empty one.
        if head.nth(1)? != "<" || head.next()? == ">" {
            return None;
        }
        let marker = before
            .rsplit('\n')
            .find(|line| line.starts_with("# ") || line.starts_with("#line "))?;
        let file = marker.split_once('"')?.1.rsplit_once('"')?.0;
        Some((super::unescape(file.as_bytes()), declared_name(after)?))
    });
    templates.collect()
}

/// The word before the first parenthesis that is not an attribute's.
fn declared_name(declaration: &str) -> Option<&str> {
    let mut depth = 0usize;
    let mut previous = "";
    for token in Tokens(declaration) {
        match token {
            "(" if depth == 0 && !previous.starts_with("__") => return Some(previous),
            "(" => depth += 1,
            ")" => depth = depth.checked_sub(1)?,
            ";" | "{" => return None,
            _ => {}
        }
        previous = token;
    }
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_function_has_the_namespaces_that_are_open_around_it() {
        let text = "namespace a __attribute__((x)) { using namespace u; struct S { void no(); };\n\
            // namespace c {\nnamespace b::inline c { extern \"C\" { void k(int = 1'0) { f('}', \"}\"); } } }\n\
            namespace { void j(); } } void global();";
        let found = functions_in_namespaces(text);
        assert_eq!(found, [("a::b::c".into(), "k"), ("a".into(), "j")]);
    }

    #[test]
    fn a_template_s_name_follows_its_attributes() {
        let text = "# 1 \"a.cu\"\ntemplate <class T> @ void __attribute__((launch_bounds(8))) t(T) {}\n\
            template @ void t<int>(int);\ntemplate <> @ void t<char>(char) {}\n@ void plain() {}";
        assert_eq!(
            kernel_templates(&text.replace('@', &attribute("global"))),
            [("a.cu".into(), "t")]
        );
    }
}
