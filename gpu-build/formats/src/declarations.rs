//! Finds names in C++ that the compiler's output leaves out: the namespaces around an `extern "C"`
//! kernel, kernel templates that have no instance, the names of templates' parameters, and enums that
//! state a type. The search is rough, which does no harm: what it finds is checked by the compiler,
//! or is only shown to people.

use std::collections::HashSet;

use model::text::is_identifier;

use crate::literal;
use crate::preprocessed::{attribute, declaration_start};
use crate::search::positions;

/// The words and single characters of the text, without comments, literals and directives.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let text = self.0.trim_start();
            let first = text.chars().next()?;
            self.0 = match first {
                '#' => after(text, "\n"),
                '/' if text.starts_with("//") => after(text, "\n"),
                '/' if text.starts_with("/*") => after(text, "*/"),
                '"' | '\'' => after_literal(&text[1..], first),
                _ => {
                    let (token, rest) = text.split_at(token_length(text, first));
                    self.0 = rest;
                    return Some(token);
                }
            };
        }
    }
}

/// The length of the word that the text starts with, or else of its `first` character.
fn token_length(text: &str, first: char) -> usize {
    // A quote in a number separates digits, as in `1'000`.
    let is_number = first.is_ascii_digit();
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || (c == '\'' && is_number);
    let word_length = text.find(|c| !is_in_word(c)).unwrap_or(text.len());
    word_length.max(first.len_utf8())
}

/// What follows the first `end`, or nothing if there is none.
fn after<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or("", |(_, rest)| rest)
}

/// What follows a literal whose opening quote has been read. One that is not closed ends with its
/// line.
fn after_literal(text: &str, quote: char) -> &str {
    let mut chars = text.chars();
    while let Some(current) = chars.next() {
        if current == quote || current == '\n' {
            break;
        }
        if current == '\\' {
            chars.next();
        }
    }
    chars.as_str()
}

/// What a brace opens.
enum Scope<'a> {
    /// `namespace a::b` has two names. An anonymous namespace and `extern "C"` have none.
    Namespace(Vec<&'a str>),
    /// The body of a function or a type.
    Body,
}

/// Each function that is declared in a named namespace, as a pair such as `a::b` and `name`. Other
/// words that stand before a parenthesis are taken for functions too.
pub fn functions_in_namespaces(text: &str) -> Vec<(String, &str)> {
    let mut scopes = Vec::new();
    let mut next_scope = Scope::Body;
    let mut parentheses = 0usize;
    let mut previous = "";
    let mut found = Vec::new();
    for token in Tokens(text) {
        match token {
            "namespace" => next_scope = Scope::Namespace(Vec::new()),
            // This is `extern "C" {`, since a literal is not a token.
            "{" if previous == "extern" => scopes.push(Scope::Namespace(Vec::new())),
            "{" => scopes.push(std::mem::replace(&mut next_scope, Scope::Body)),
            "}" => {
                scopes.pop();
            }
            // `using namespace a;` opens nothing.
            ";" => next_scope = Scope::Body,
            "(" => {
                if parentheses == 0
                    && let Some(namespace) = current_namespace(&scopes)
                {
                    found.push((namespace, previous));
                }
                parentheses += 1;
            }
            ")" => parentheses = parentheses.saturating_sub(1),
            ":" | "inline" | "__attribute__" => {}
            name => {
                if parentheses == 0
                    && let Scope::Namespace(names) = &mut next_scope
                {
                    names.push(name);
                }
            }
        }
        previous = token;
    }
    found
}

/// The qualified name of the namespace that is open. `None` at global scope and inside a body.
fn current_namespace(scopes: &[Scope]) -> Option<String> {
    let mut path = Vec::new();
    for scope in scopes {
        let Scope::Namespace(names) = scope else { return None };
        path.extend_from_slice(names);
    }
    (!path.is_empty()).then(|| path.join("::"))
}

#[derive(Debug, PartialEq)]
pub struct KernelTemplate<'a> {
    /// The file that declares it, if the text has line markers.
    pub file: Option<String>,
    pub name: &'a str,
    /// The name of each template parameter, which is empty if it has none.
    pub parameters: Vec<&'a str>,
}

/// Those in preprocessed text, or in a source as it was written.
pub fn kernel_templates(text: &str) -> Vec<KernelTemplate<'_>> {
    let mut templates = Vec::new();
    for at in [positions(text, &attribute("global")), positions(text, "__global__")].concat() {
        if let Some(parameters) = template_parameters(&text[declaration_start(text, at)..at])
            && let Some(name) = declared_name(&text[at..])
        {
            templates.push(KernelTemplate { file: current_file(&text[..at]), name, parameters });
        }
    }
    templates
}

/// The names of the template parameters at the start of a declaration. `None` if it has none: an
/// explicit instantiation has no list of them, and a specialisation has an empty one.
fn template_parameters(head: &str) -> Option<Vec<&str>> {
    let mut tokens = Tokens(head).skip_while(|token| *token != "template").skip(1);
    if tokens.next()? != "<" {
        return None;
    }
    let mut names = Vec::new();
    // The tokens of the present parameter that are outside all brackets.
    let mut own = Vec::new();
    let mut depth = 0usize;
    for token in tokens {
        match token {
            ">" if depth == 0 && own.is_empty() => return None,
            "," | ">" if depth == 0 => {
                names.push(parameter_name(&own));
                own.clear();
                if token == ">" {
                    break;
                }
            }
            "<" | "(" => depth += 1,
            ">" | ")" => depth = depth.saturating_sub(1),
            _ if depth == 0 => own.push(token),
            _ => {}
        }
    }
    Some(names)
}

/// The last word before any default, unless that word is the parameter's kind or type.
fn parameter_name<'a>(tokens: &[&'a str]) -> &'a str {
    match tokens.split(|token| *token == "=").next() {
        Some([.., before, name]) if *before != ":" && is_identifier(name) => name,
        _ => "",
    }
}

/// The name of each enum that may state its underlying type, as in `enum class E : char`. The empty
/// name stands for those that have none. It can give too many, but not too few.
pub fn enums_that_state_a_type(text: &str) -> HashSet<&str> {
    let mut names = HashSet::new();
    for at in positions(text, "enum") {
        let rest = &text[at + "enum".len()..];
        let is_in_word = |byte: Option<&u8>| byte.is_some_and(|byte| literal::is_in_word(*byte));
        if is_in_word(text.as_bytes()[..at].last()) || is_in_word(rest.as_bytes().first()) {
            continue;
        }
        let head: Vec<_> = Tokens(rest).take_while(|token| !matches!(*token, "{" | ";")).collect();
        // `::` is two tokens, so a qualified name counts too.
        if let Some(colon) = head.iter().rposition(|token| *token == ":") {
            names.extend(&head[..colon]);
            if head.first().is_some_and(|first| matches!(*first, ":" | "[" | "__attribute__")) {
                names.insert("");
                // A typedef gives its name to an enum that has none.
                let declaration: Vec<_> = Tokens(rest).take_while(|token| *token != ";").collect();
                names.extend(declaration.rsplit(|token| *token == "}").next().unwrap_or_default());
            }
        }
    }
    names
}

/// The file that the last line marker in the text names.
fn current_file(text: &str) -> Option<String> {
    for line in text.rsplit('\n') {
        if line.starts_with("# ") || line.starts_with("#line ") {
            let (_, after_quote) = line.split_once('"')?;
            let (file, _flags) = after_quote.rsplit_once('"')?;
            return Some(crate::unescape(file.as_bytes()));
        }
    }
    None
}

/// The word before the first parenthesis that is not an attribute's, or an expression's.
fn declared_name(declaration: &str) -> Option<&str> {
    let mut depth = 0usize;
    let mut previous = "";
    for token in Tokens(declaration) {
        match token {
            "(" if depth == 0 && is_identifier(previous) && !previous.starts_with("__") => {
                return Some(previous);
            }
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
    fn an_enum_that_states_a_type_is_found_however_it_is_written() {
        let text =
            "enum A {X}; enum class [[deprecated(\"a;\")]] B\n: char {}; int denum = a ? b : c;";
        let found = enums_that_state_a_type(text);
        assert!(found.contains("B") && !found.contains("A") && !found.contains(""), "{found:?}");
        assert!(
            enums_that_state_a_type("typedef enum : char {X} C;").is_superset(&["", "C"].into())
        );
    }

    #[test]
    fn a_template_s_name_follows_its_attributes() {
        let text = "# 1 \"a.cu\"\ntemplate <class T, n::If<A<T, 1>, int> = 0, int... N>\n\
            @ void __attribute__((launch_bounds(8))) t(T) {}\n\
            template @ void t<int>(int);\ntemplate <> @ void t<char>(char) {}\n@ void plain() {}";
        let expected =
            KernelTemplate { file: Some("a.cu".into()), name: "t", parameters: vec!["T", "", "N"] };
        assert_eq!(kernel_templates(&text.replace('@', &attribute("global"))), [expected]);
    }
}
