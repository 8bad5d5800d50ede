//! Turns mangled symbols into C++ names.

use std::fmt;

use cpp_demangle::{DemangleOptions, DemangleWrite, ParseOptions, Symbol};
use model::interface::{Declaration, Signature};
use model::text::is_identifier;

/// How deep the demangler may recurse. This is enough for CUTLASS's template arguments.
const NESTING: u32 = 512;

/// The qualified name without parameters, as source at global scope would write it: anonymous
/// namespaces are left out. A name that is not mangled is returned as it is.
pub fn name(symbol: &str) -> String {
    match demangle(symbol, DemangleOptions::new().no_params()) {
        Some(name) => name,
        None => without_file_prefix(symbol).to_owned(),
    }
}

/// What its source calls a kernel, which for one that is named as in C++ is its symbol's [`name`].
pub fn of_kernel(signature: &Signature) -> String {
    signature.declaration.as_ref().map_or_else(|| name(&signature.symbol), Declaration::name)
}

/// The last segment of its [`name`]. Debug info has that from CUDA 13 on, and the whole symbol before.
pub fn own_name(symbol: &str) -> String {
    if !symbol.starts_with("_Z") {
        return symbol.to_owned();
    }
    segments(&name(symbol)).pop().unwrap_or_default()
}

/// The name with parameter types, if the symbol is mangled.
pub fn signature(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new())
}

/// In relocatable code, nvcc renames what has internal linkage to
/// `__nv_static_<length>_<file>_<symbol>`. This gives the original symbol.
fn without_file_prefix(symbol: &str) -> &str {
    if let Some(rest) = symbol.strip_prefix("__nv_static_")
        && let Some((file_length, rest)) = rest.split_once('_')
        && let Ok(file_length) = file_length.parse::<usize>()
        && let Some(after_file) = rest.get(file_length..)
        && let Some(original) = after_file.strip_prefix('_')
    {
        return original;
    }
    symbol
}

fn parse(symbol: &str) -> Option<Symbol<&str>> {
    let symbol = without_file_prefix(symbol);
    // The demangler also reads bare types, so it would take a kernel named `f` for `float`.
    if !symbol.starts_with("_Z") {
        return None;
    }
    Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(NESTING)).ok()
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    let options = options.no_return_type().recursion_limit(NESTING);
    Some(tidy(&parse(symbol)?.demangle_with_options(&options).ok()?))
}

/// Gives the name and parameter types to a writer, untidied. `None` if the symbol is not mangled.
pub(crate) fn write(symbol: &str, writer: &mut impl DemangleWrite) -> Option<fmt::Result> {
    let options = DemangleOptions::new().no_return_type().recursion_limit(NESTING);
    Some(parse(symbol)?.structured_demangle(writer, &options))
}

/// Leaves out the scopes that source cannot spell.
pub(crate) fn tidy(demangled: &str) -> String {
    let mut text = demangled.replace("(anonymous namespace)::", "");
    // nvcc wraps what has internal linkage in a namespace of its own making.
    while let Some(start) = text.find("_INTERNAL_")
        && let Some(length) = text[start..].find("::")
    {
        text.replace_range(start..start + length + "::".len(), "");
    }
    text
}

/// A variable's namespaces and name. `None` for a function's statics, variable templates, and what
/// compilers and probes add.
pub fn variable_path(symbol: &str) -> Option<Vec<String>> {
    let is_inside_function = without_file_prefix(symbol).starts_with("_ZZ");
    if is_inside_function {
        return None;
    }
    let path = segments(&name(symbol));
    for part in &path {
        if !is_identifier(part) || part.starts_with("__") {
            return None;
        }
    }
    Some(path)
}

/// Splits a name at each `::` outside template arguments: `a::B<c::d>::e` gives `a`, `B<c::d>`
/// and `e`.
pub fn segments(name: &str) -> Vec<String> {
    let mut segments: Vec<String> = Vec::new();
    let mut depth = 0isize;
    for piece in name.split("::") {
        match segments.last_mut() {
            Some(unfinished) if depth > 0 => {
                unfinished.push_str("::");
                unfinished.push_str(piece);
            }
            _ => segments.push(piece.to_owned()),
        }
        for byte in piece.bytes() {
            match byte {
                b'<' => depth += 1,
                b'>' => depth -= 1,
                _ => {}
            }
        }
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_that_source_cannot_spell_are_left_out() {
        assert_eq!(name("f"), "f");
        assert_eq!(name("__nv_static_18__1cc32a40_4_c_cu_p__Z2stv"), "st");
        assert_eq!(name("_ZN31_INTERNAL_ec0736a9_7_unit_cu_ec1n2sgE"), "n::sg");
        assert_eq!(
            signature("_ZN33_GLOBAL__N__ec0736a9_7_unit_cu_ec4anonENS_1ZEPi").unwrap(),
            "anon(Z, int*)"
        );
        assert_eq!(name("_Z2tpIfLi3EEvPT_"), "tp<float, 3>");
        assert_eq!(segments("a::B<c::d>::e"), ["a", "B<c::d>", "e"]);
    }
}
