//! The one place where source names become Rust identifiers.

use std::collections::HashSet;
use std::fmt;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, TokenStreamExt};

/// The generated names. These lists never grow, since a longer one would rename users' kernels.
pub(crate) const TOP_LEVEL: &[&str] = &["MODULES", "types", "libdevice"];
pub(crate) const IN_MODULE: &[&str] =
    &["MODULE", "fatbin", "ptx", "cubin", "bitcode", "hsaco", "globals"];

/// The keywords of every edition, so that a name does not depend on the user's.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

/// What cannot be a raw identifier either, and the generated code's name for the runtime.
const UNUSABLE: &[&str] = &["_", "self", "Self", "super", "crate", "__rt"];

/// A struct with one of these names would hide the primitive type.
pub(crate) const PRIMITIVES: &[&str] = &[
    "bool", "char", "str", "f16", "f32", "f64", "f128", "i8", "i16", "i32", "i64", "i128", "isize",
    "u8", "u16", "u32", "u64", "u128", "usize",
];

/// A valid Rust identifier. It displays without the `r#` that a keyword has as a token.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name(String);

impl Name {
    pub fn new(source: &str) -> Self {
        Self::avoiding(source, &[])
    }

    /// Characters that an identifier cannot have become `_`, and a reserved name gains one.
    pub fn avoiding(source: &str, reserved: &[&str]) -> Self {
        let mut name = source.replace(|c| !unicode_ident::is_xid_continue(c), "_");
        if !name.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
            name.insert(0, '_');
        }
        if UNUSABLE.contains(&name.as_str()) || reserved.contains(&name.as_str()) {
            name.push('_');
        }
        Self(name)
    }

    /// For a C++ type: `Tile<float, -2>` becomes `Tile_float_n2`.
    pub fn of_type(cpp: &str) -> Self {
        if model::text::is_identifier(cpp) {
            return Self::avoiding(cpp, PRIMITIVES);
        }
        let spelt = cpp.replace('-', " n").replace('*', " ptr ");
        let mut words: Vec<_> = spelt.split(|c| !unicode_ident::is_xid_continue(c)).collect();
        words.retain(|word| !word.is_empty());
        Self::avoiding(&words.join("_"), PRIMITIVES)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl ToTokens for Name {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let make = if KEYWORDS.contains(&self.as_str()) { Ident::new_raw } else { Ident::new };
        tokens.append(make(&self.0, Span::call_site()));
    }
}

pub(crate) fn module_path(parts: &[String]) -> Vec<Name> {
    path(parts, TOP_LEVEL, IN_MODULE)
}

/// The path of a kernel below its module.
pub(crate) fn kernel_path(parts: &[String]) -> Vec<Name> {
    path(parts, IN_MODULE, &[])
}

fn path(parts: &[String], reserved_first: &[&str], reserved_below: &[&str]) -> Vec<Name> {
    let mut path = Vec::new();
    for part in parts {
        let reserved = if path.is_empty() { reserved_first } else { reserved_below };
        path.push(Name::avoiding(part, reserved));
    }
    path
}

pub(crate) fn join(path: &[Name], separator: &str) -> String {
    path.iter().map(Name::as_str).collect::<Vec<_>>().join(separator)
}

/// Hands out names that differ from each other, for parameters and fields.
#[derive(Clone, Default)]
pub(crate) struct Unique(HashSet<Name>);

impl Unique {
    /// For parameters and variables, which cannot shadow a static or a tuple struct. A mirrored enum
    /// is a tuple struct with the user's name, so every binding in generated code comes from here.
    pub fn for_bindings<'a>(in_scope: impl IntoIterator<Item = &'a Name>) -> Self {
        let built_in = ["Some", "None", "Ok", "Err", "MODULE"].map(Name::new);
        Self(in_scope.into_iter().cloned().chain(built_in).collect())
    }

    pub fn is_free(&self, name: &Name) -> bool {
        !self.0.contains(name)
    }

    /// Returns the name that [`name`](Self::name) would give, without taking it.
    pub fn free(&self, source: &str) -> Name {
        let base = Name::new(source);
        let mut name = base.clone();
        let mut repeats = 0;
        while self.0.contains(&name) {
            repeats += 1;
            name =
                Name(if repeats == 1 { format!("{base}_") } else { format!("{base}_{repeats}") });
        }
        name
    }

    /// Takes a name. The first repeat gains `_`, and later ones a number too.
    pub fn name(&mut self, source: &str) -> Name {
        let name = self.free(source);
        self.0.insert(name.clone());
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_becomes_one_identifier() {
        let token = |name: Name| name.to_token_stream().to_string();
        let cases = [
            ("type", "r#type"),
            ("gen", "r#gen"),
            ("self", "self_"),
            ("2d-blur", "_2d_blur"),
            ("", "__"),
            ("größe", "größe"),
            ("a();}", "a____"),
        ];
        for (source, expected) in cases {
            assert_eq!(token(Name::new(source)), expected);
        }
        assert_eq!(token(Name::of_type("Tile<const float *,-2>")), "Tile_const_float_ptr_n2");
        assert_eq!(token(Name::of_type("u8")), "u8_");
    }
}
