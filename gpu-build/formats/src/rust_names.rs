//! The names that rustc gives types and functions.

use std::ops::Range;

use model::types::{Scalar, Type};

/// A function's path without hashes. A symbol that is not mangled is returned as it is.
pub fn demangle(symbol: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(symbol))
}

pub fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_R") || symbol.starts_with("_ZN")
}

/// The number type that has this name in `type_name`.
pub fn scalar(name: &str) -> Option<Scalar> {
    match name {
        "bool" => Some(Scalar::Bool),
        "usize" => Some(Scalar::Usize),
        "isize" => Some(Scalar::Isize),
        "f32" => Some(Scalar::F32),
        "f64" => Some(Scalar::F64),
        "half::binary16::f16" => Some(Scalar::F16),
        "half::bfloat::bf16" => Some(Scalar::Bf16),
        "u8" | "u16" | "u32" | "u64" | "u128" => crate::scalar::named(&name.replace('u', "ui")),
        "i8" | "i16" | "i32" | "i64" | "i128" => crate::scalar::named(name),
        _ => None,
    }
}

/// A number type or an array of them, whose layout is the same wherever it is compiled.
pub fn builtin(name: &str) -> Option<Type> {
    let mut lengths = Vec::new();
    let mut element = name;
    while let Some(inside) = element.strip_prefix('[') {
        let (inner, len) = inside.strip_suffix(']')?.rsplit_once("; ")?;
        lengths.push(len.parse().ok().filter(|len| *len > 0)?);
        element = inner;
    }
    let wrap = |element, len| Type::Array { element: Box::new(element), len };
    Some(lengths.into_iter().rfold(Type::Scalar(scalar(element)?), wrap))
}

/// Where each path is in a type's name, such as both of those in `a::Pair<b::Point, f32>`.
pub fn paths(name: &str) -> Vec<Range<usize>> {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:#".contains(c) || !c.is_ascii();
    let mut paths = Vec::new();
    let mut start = 0;
    for word in name.split(|c| !is_in_path(c)) {
        if word.contains("::") {
            paths.push(start..start + word.len());
        }
        // What ends a word is ASCII, so it is one byte.
        start += word.len() + 1;
    }
    paths
}

/// The type's name with each path replaced.
pub fn replace_paths(name: &str, replace: &dyn Fn(&str) -> String) -> String {
    let mut replaced = name.to_owned();
    for range in paths(name).into_iter().rev() {
        replaced.replace_range(range.clone(), &replace(&name[range]));
    }
    replaced
}

/// With only the last part of each path: `Pair<Point, f32>`.
pub fn short(name: &str) -> String {
    replace_paths(name, &|path| path.rsplit("::").next().unwrap_or(path).to_owned())
}

/// A function's name without generic arguments, which for an iterator can fill a screen.
pub fn without_arguments(name: &str) -> String {
    let mut plain = String::new();
    // For each `<` that is open, whether it started arguments or, as in `<T as Trait>`, a type.
    let mut open = Vec::new();
    let mut previous = ' ';
    for c in name.chars() {
        let was_hidden = open.contains(&true);
        if c == '<' {
            open.push(previous == ':' || previous == '_' || previous.is_alphanumeric());
        } else if c == '>' && previous != '-' {
            open.pop();
        }
        if !was_hidden && !open.contains(&true) {
            plain.push(c);
        } else if !was_hidden && previous == ':' {
            plain.truncate(plain.trim_end_matches(':').len());
        }
        previous = c;
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_arrays_are_found_in_names() {
        assert_eq!(short("(a::b::Pair<é::Point, f32>, [c::D; 3])"), "(Pair<Point, f32>, [D; 3])");
        let name = "<a::Map<b::I, fn(u8) -> u8> as c::Iterator>::fold::<(), d::f<u8>>::{closure#0}";
        assert_eq!(without_arguments(name), "<a::Map as c::Iterator>::fold::{closure#0}");
        let row = Type::Array { element: Type::Scalar(Scalar::Uint(1)).into(), len: 3 };
        assert_eq!(builtin("[[u8; 3]; 2]"), Some(Type::Array { element: row.into(), len: 2 }));
        assert_eq!(builtin("[a::B; 2]"), None);
    }
}
