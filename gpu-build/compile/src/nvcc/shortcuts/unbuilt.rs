//! Two shortcuts for a target that is declared and not built, of which only the launchers are needed.
//!
//! `drafts` preprocesses it in a quicker way. `same-kernels` gives it the kernels of another target,
//! and runs no front end, if the two declare the same.

use formats::cpp::declarations::kernels;
use formats::cpp::marker::file_at;
use formats::cpp::{Tokens, attribute, statement_start};
use formats::search::positions;
use model::digest::Digest;

/// With this gcc takes two thirds of the time, but does not mark what comes from system headers' macros.
pub(crate) const DRAFT: &str = "-Xcompiler=-ftrack-macro-expansion=0";

/// Hashes the statements that decide which kernels and variables a source has, in the files that
/// `is_counted` accepts: their declarations, explicit instantiations, and launches.
///
/// CUDA's rules forbid that a kernel's types or a template's instances depend on the target in any other
/// way. The spacing does not count, since a draft's differs.
pub fn declarations(text: &str, is_counted: &dyn Fn(&str) -> bool) -> Digest {
    let mut statements =
        Vec::from_iter(kernels(text).iter().map(|one| (one.start, one.body.start)));
    let whole_statement = |at| (statement_start(text, at), text.len());
    statements.extend(positions(text, "<<<").into_iter().map(whole_statement));
    for at in positions(text, "template") {
        let mut tokens = Tokens::new(text, at);
        if tokens.next() == Some("template")
            && tokens.peek() != Some("<")
            && Tokens::new(text, statement_start(text, at)).next() == Some("template")
        {
            statements.push((at, text.len()));
        }
    }
    for space in ["device", "constant", "managed"] {
        let variables = positions(text, &attribute(space))
            .into_iter()
            .filter(|at| is_variable(text, *at) && !is_in_body(text, *at));
        statements.extend(variables.map(whole_statement));
    }

    let mut code = String::new();
    for (start, end) in statements {
        let mut tokens = Tokens::new(&text[..end], start);
        let Some(first) = tokens.next() else { continue };
        if file_at(text, tokens.at).is_none_or(|file| is_counted(file.name)) {
            for token in [first].into_iter().chain(tokens.take_while(|token| *token != ";")) {
                code += token;
                code.push(' ');
            }
        }
    }
    Digest::of(code.as_bytes())
}

/// Whether the declaration that has an attribute here is not a function's. Most are, so this looks at
/// bytes: the first parenthesis that is not an attribute's starts the parameters.
fn is_variable(text: &str, mut at: usize) -> bool {
    let bytes = text.as_bytes();
    let mut depth = 0usize;
    while at < bytes.len() {
        match bytes[at] {
            b'(' if depth == 0 && !is_after_attribute(&bytes[..at]) => return false,
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            b';' | b'=' | b'[' | b'{' if depth == 0 => return !is_operator(&bytes[..at]),
            _ => {}
        }
        at += 1;
    }
    false
}

/// Whether the position is near the start of a function's body, whose variables get no accessors.
fn is_in_body(text: &str, at: usize) -> bool {
    const NEAR: usize = 4096;
    let mut depth = 0usize;
    for before in (at.saturating_sub(NEAR)..at).rev() {
        match text.as_bytes()[before] {
            b'}' => depth += 1,
            b'{' if depth > 0 => depth -= 1,
            b'{' => {
                let mut head = Tokens::new(&text[..before], statement_start(text, before));
                return !head.any(|token| token == "namespace" || token == "extern");
            }
            _ => {}
        }
    }
    false
}

fn is_after_attribute(before: &[u8]) -> bool {
    [&b"__attribute__"[..], b"alignas"].iter().any(|word| before.trim_ascii_end().ends_with(word))
}

fn is_operator(before: &[u8]) -> bool {
    let mut end = before.len();
    while end > 0 && !before[end - 1].is_ascii_alphanumeric() {
        end -= 1;
    }
    before[..end].ends_with(b"operator")
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn of(code: &str) -> Digest {
        let code =
            code.replace("GLOBAL", &attribute("global")).replace("DEVICE", &attribute("device"));
        declarations(&format!("# 1 \"a.cu\"\n{code}\n"), &|file| file != "toolkit.h")
    }

    #[test]
    fn bodies_functions_spacing_and_other_files_do_not_count() {
        let other = "DEVICE int f() { static DEVICE int v; return a.template get<1>(); } DEVICE S& operator+=(S); GLOBAL void\n\
                     # 1 \"a.cu\" 3\n k(long *p) { f(); }\n# 1 \"toolkit.h\"\nGLOBAL void t();";
        assert_eq!(of("GLOBAL void k(long* p) {}"), of(other));
    }

    #[test]
    fn kernels_instances_launches_and_variables_do() {
        let all = [
            "",
            "GLOBAL void k(int);",
            "GLOBAL void k(long);",
            "template void t<1>();",
            "void f() { t<1><<<1, 1>>>(); }",
            "namespace n { DEVICE int v[2] = {}; }",
        ];
        assert_eq!(std::collections::BTreeSet::from(all.map(|code| of(code).0)).len(), all.len());
    }
}
