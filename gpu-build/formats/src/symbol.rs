//! Turns mangled symbols into C++ names.

use std::fmt;

use cpp_demangle::{DemangleOptions, DemangleWrite, ParseOptions, Symbol};
use model::interface::{Declaration, Signature};
use model::text::is_identifier;

/// How deep the demangler may recurse. This is enough for CUTLASS's template arguments.
const NESTING: u32 = 512;
/// A symbol refers back to its earlier parts, so its name can double in length with each level of
/// template arguments. The demangler is stopped after so many bytes.
const MAX_NAME_BYTES: usize = 1 << 20;
const MAX_TYPE_NAME_BYTES: usize = 1 << 14;

/// The qualified name without parameters, as source at global scope would write it: anonymous
/// namespaces are left out. A name that is not mangled is returned as it is.
pub fn name(symbol: &str) -> String {
    let name = demangle(symbol, DemangleOptions::new().no_params());
    name.unwrap_or_else(|| without_file_prefix(symbol).to_owned())
}

/// The name of a C++ function at global scope that is no template: `_Z3addii` gives `add`, as does
/// MSVC's `?add@@YAHHH@Z`.
pub fn global_name(symbol: &str) -> Option<&str> {
    if let Some(rest) = symbol.strip_prefix('?') {
        return Some(rest.split_once("@@Y")?.0).filter(|name| is_identifier(name));
    }
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let (name, parameters) = rest.split_at_checked(length.parse().ok()?)?;
    (!parameters.starts_with('I')).then_some(name)
}

/// Returns a kernel's name in its source. For a C++ kernel, that is its symbol's [`name`].
pub fn of_kernel(signature: &Signature) -> String {
    signature.declaration.as_ref().map_or_else(|| name(&signature.symbol), Declaration::name)
}

/// The last segment of its [`name`]. Debug info has that from CUDA 13 on, and the whole symbol before.
pub fn own_name(symbol: &str) -> String {
    if !symbol.starts_with("_Z") {
        return symbol.to_owned();
    }
    match last_identifier(symbol) {
        Some(name) => name.to_owned(),
        None => segments(&type_name(symbol, "")).pop().unwrap_or_default(),
    }
}

/// Reads the end of a symbol such as `_ZN1a6ParamsE`, which spares the demangler a scope of thousands
/// of characters. `None` if it ends in template arguments, or could be read in two ways.
fn last_identifier(symbol: &str) -> Option<&str> {
    const MAX_LENGTH: usize = 999;
    let inner = symbol.strip_prefix("_ZN")?.strip_suffix('E')?;
    if inner.ends_with('E') || inner.ends_with('_') || !inner.is_ascii() {
        return None;
    }
    let follows_its_length = |length: &usize| {
        let before = &inner[..inner.len() - length];
        before.ends_with(|c: char| c.is_ascii_digit()) && before.ends_with(&length.to_string())
    };
    let mut lengths = (1..inner.len().min(MAX_LENGTH)).filter(follows_its_length);
    let (Some(length), None) = (lengths.next(), lengths.next()) else { return None };
    Some(&inner[inner.len() - length..])
}

/// The [`name`] of a type, without a `prefix` that it is known to have. One that is too long ends at
/// the template whose arguments pass the limit, as in `ns::Pair<…>`.
pub fn type_name(symbol: &str, prefix: &str) -> String {
    let room = prefix.len() + MAX_TYPE_NAME_BYTES;
    let Some((text, outcome)) = print(symbol, DemangleOptions::new().no_params(), room) else {
        return without_file_prefix(symbol).to_owned();
    };
    let name = tidy(text.strip_prefix(prefix).unwrap_or(&text));
    if outcome.is_ok() {
        return name;
    }
    let mut path = segments(&name);
    let last = path.pop().unwrap_or_default();
    let Some((template, _)) = last.split_once('<') else { return symbol.to_owned() };
    path.push(format!("{template}<…>"));
    path.join("::")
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
    let (text, outcome) = print(symbol, options, MAX_NAME_BYTES)?;
    outcome.ok().map(|()| tidy(&text))
}

/// Gives as much of the name as fits in `room` bytes, and an error unless that is all of it.
fn print(symbol: &str, options: DemangleOptions, room: usize) -> Option<(String, fmt::Result)> {
    struct Bounded(String, usize);

    impl DemangleWrite for Bounded {
        fn write_string(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > self.1 { Err(fmt::Error) } else { Ok(()) }
        }
    }

    let mut text = Bounded(String::new(), room);
    let outcome = write(symbol, options, &mut text)?;
    Some((text.0, outcome))
}

/// Demangles into a writer, without tidying. Returns `None` if the symbol is not mangled.
pub(crate) fn write(
    symbol: &str,
    options: DemangleOptions,
    writer: &mut impl DemangleWrite,
) -> Option<fmt::Result> {
    let options = options.no_return_type().recursion_limit(NESTING);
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
    path.iter().all(|part| is_identifier(part) && !part.starts_with("__")).then_some(path)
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
        assert_eq!(
            ["_ZN1a6ParamsE", "_ZN1a5ab2cdE", "_ZN1a1bIiEE"].map(own_name),
            ["Params", "ab2cd", "b<int>"]
        );
        let doubled = (0..30).fold("i".to_owned(), |inner, level| match level {
            0 => format!("I{inner}iE"),
            _ => format!(
                "IS_{inner}S{}_E",
                char::from_digit(level - 1, 36).unwrap().to_ascii_uppercase()
            ),
        });
        assert_eq!(type_name(&format!("_Z1P{doubled}"), ""), "P<…>");
        assert_eq!(segments("a::B<c::d>::e"), ["a", "B<c::d>", "e"]);
    }
}
