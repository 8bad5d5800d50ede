//! Finds declarations in CUDA C++: where its kernels and its C functions are, the namespaces around an
//! `extern "C"` kernel, and the names of templates and their parameters. The compiler's output leaves these out.

use std::collections::HashMap;
use std::ops::Range;

use model::text::is_identifier;

use super::marker::{self, File};
use super::{Tokens, attribute, statement_start};
use crate::search::positions;

/// What `__tile_global__` stands for.
const TILE_GLOBAL: &str = "tile_global";

/// Where the declaration or definition of a kernel is in a text.
pub struct Kernel {
    pub start: usize,
    /// The position of its `__global__`.
    pub keyword: usize,
    /// From its `{` to just after its `}`. For a declaration, it is empty and at the `;`.
    pub body: Range<usize>,
}

/// Finds the kernels of preprocessed text, or of a source as it was written.
pub fn kernels(text: &str) -> Vec<Kernel> {
    let mut keywords = positions(text, &attribute("global"));
    keywords.extend(positions(text, &attribute(TILE_GLOBAL)));
    keywords.sort_unstable();
    if keywords.is_empty() {
        keywords = positions(text, "__global__");
    }
    let mut kernels: Vec<Kernel> = Vec::new();
    for keyword in keywords {
        if kernels.last().is_none_or(|last| keyword >= last.body.end)
            && let Some(body) = body_after(text, keyword)
        {
            let mut head = Tokens::new(text, statement_start(text, keyword));
            let start = head.next().map_or(keyword, |first| keyword.min(head.at - first.len()));
            kernels.push(Kernel { start, keyword, body });
        }
    }
    kernels
}

/// Makes each Tile kernel of a preprocessed text a `__global__` one with an empty body. All lines keep their
/// numbers.
pub fn tile_kernels_as_ordinary(text: &str) -> String {
    let (tile, ordinary) = (attribute(TILE_GLOBAL), attribute("global"));
    let mut changed = String::new();
    let mut copied = 0;
    for Kernel { keyword, body, .. } in kernels(text).into_iter().filter(|one| one.is_tile(text)) {
        changed +=
            &[&text[copied..keyword], &ordinary, &text[keyword + tile.len()..body.start]].concat();
        if !body.is_empty() {
            let lines = text[body.clone()]
                .split('\n')
                .map(|line| if line.starts_with("# ") { line } else { "" });
            changed += &format!("{{{}}}", Vec::from_iter(lines).join("\n"));
        }
        copied = body.end;
    }
    changed + &text[copied..]
}

/// The first pair of braces outside parentheses, or an empty range at a `;` that comes first.
pub(crate) fn body_after(text: &str, at: usize) -> Option<Range<usize>> {
    let mut tokens = Tokens::new(text, at);
    let mut depth = 0usize;
    let mut start = None;
    loop {
        match tokens.next()?.as_bytes()[0] {
            b';' if depth == 0 => return Some(tokens.at - 1..tokens.at - 1),
            b'{' if depth == 0 => (start, depth) = (Some(tokens.at - 1), 1),
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if let (Some(start), 0) = (start, depth) {
            return Some(start..tokens.at);
        }
    }
}

/// The names that are declared as functions with C linkage, each with its position. Only the linkage
/// specifications in files that `is_wanted` accepts are read. Other words before a parenthesis are taken
/// for functions too.
pub fn c_functions<'a>(text: &'a str, is_wanted: &dyn Fn(File) -> bool) -> HashMap<&'a str, usize> {
    const LINKAGE: &str = "\"C\"";
    let mut found = HashMap::new();
    let markers = marker::markers(text);
    for at in positions(text, LINKAGE) {
        let before = markers.partition_point(|(line, _)| line.start < at).checked_sub(1);
        if !text[..at].trim_end().ends_with("extern")
            || !before.is_some_and(|index| is_wanted(markers[index].1.file))
        {
            continue;
        }
        let mut tokens = Tokens::new(text, at + LINKAGE.len());
        let is_block = tokens.eat(&["{"]);
        let mut depth = 0usize;
        let mut previous = ("", at);
        while let Some(token) = tokens.next() {
            match token {
                "(" | "{" => {
                    if depth == 0 && token == "(" {
                        found.entry(previous.0).or_insert(previous.1);
                    }
                    depth += 1;
                }
                ")" | "}" if depth > 0 => depth -= 1,
                "}" => break,
                _ => {}
            }
            if depth == 0 && !is_block && matches!(token, ";" | "}") {
                break;
            }
            previous = (token, tokens.at - token.len());
        }
    }
    found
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
    for token in Tokens::new(text, 0) {
        match token {
            "namespace" => next_scope = Scope::Namespace(Vec::new()),
            // This is `extern "C" {`.
            "{" if previous.starts_with('"') => scopes.push(Scope::Namespace(Vec::new())),
            "{" => scopes.push(std::mem::replace(&mut next_scope, Scope::Body)),
            "}" => _ = scopes.pop(),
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

impl Kernel {
    pub fn is_tile(&self, text: &str) -> bool {
        text[self.keyword..].starts_with(&attribute(TILE_GLOBAL))
    }

    /// Its name and those of its template parameters, if it is a template. A parameter's may be empty.
    pub fn template<'a>(&self, text: &'a str) -> Option<(&'a str, Vec<&'a str>)> {
        let parameters = template_parameters(&text[self.start..self.keyword])?;
        Some((declared_name(&text[self.keyword..])?, parameters))
    }
}

/// The names of the template parameters at the start of a declaration. `None` if it has none: an
/// explicit instantiation has no list of them, and a specialisation has an empty one.
fn template_parameters(head: &str) -> Option<Vec<&str>> {
    let mut tokens = Tokens::new(head, 0).skip_while(|token| *token != "template").skip(1);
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

/// The word before the first parenthesis that is not an attribute's, or an expression's.
fn declared_name(declaration: &str) -> Option<&str> {
    let mut depth = 0usize;
    let mut previous = "";
    for token in Tokens::new(declaration, 0) {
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
    fn a_template_s_name_follows_its_attributes() {
        let text = "# 1 \"a.cu\"\ntemplate <class T, n::If<A<T, 1>, int> = 0, int... N>\n\
            @ void __attribute__((launch_bounds(8))) t(T) {}\n\
            template @ void t<int>(int);\ntemplate <> @ void t<char>(char) {}\n@ void plain() {}";
        let text = text.replace('@', &attribute("global"));
        let templates = kernels(&text).into_iter().map(|kernel| kernel.template(&text));
        assert_eq!(Vec::from_iter(templates), [Some(("t", vec!["T", "", "N"])), None, None, None]);
    }
}
