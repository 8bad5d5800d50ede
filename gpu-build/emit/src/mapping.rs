//! Finds the C++ types that each `map_type` stands for.

use std::collections::BTreeSet;

use model::error::{self, Result};
use model::text::list;
use model::types::{Definition, Definitions, Layout, Shape, Type, TypeKey};
use proc_macro2::TokenStream;

/// A `map_type`, and the C++ types that it matched.
pub(crate) struct Mapping {
    pub cpp_name: String,
    /// This is text, since tokens cannot be shared between threads. It has been checked to be a type.
    pub rust: String,
    pub keys: Vec<TypeKey>,
    /// Those of the matched types that are in use.
    pub layouts: Vec<Layout>,
}

impl Mapping {
    /// The last `map_type` comes first, so that it overrides earlier ones.
    pub fn parse_all(settings: &[(String, String)]) -> Result<Vec<Self>> {
        error::gather(settings.iter().rev().map(|(cpp_name, rust)| {
            syn::parse_str::<syn::Type>(rust).map_err(|cause| {
                let problem = format!("the second argument is not a Rust type ({cause})");
                error::setting(format!("map_type({cpp_name:?}, {rust:?})"), problem)
            })?;
            let (keys, layouts) = Default::default();
            Ok(Self { cpp_name: squeeze(cpp_name), rust: rust.clone(), keys, layouts })
        }))
    }

    pub fn tokens(&self) -> TokenStream {
        self.rust.parse().unwrap_or_default()
    }

    /// Looks for its type among these, unless it has found one before. A qualified name comes before a
    /// typedef's, and that before a name without its scope.
    pub fn find(&mut self, definitions: &Definitions) -> Result<()> {
        let is_it = |name: &str| squeeze(name) == self.cpp_name;
        let tests: [&dyn Fn(&Definition) -> bool; 3] = [
            &|one| is_it(one.cpp_name()) || is_it(&one.stable_name()),
            &|one| one.aliases.iter().any(|alias| is_it(alias)),
            &|one| is_it(&one.name),
        ];
        let is_mirrored = |one: &Definition| {
            !matches!(one.shape, Shape::Tag | Shape::Incomplete | Shape::Rust(_))
        };
        for test in tests {
            if !self.keys.is_empty() {
                break;
            }
            let found =
                Vec::from_iter(definitions.iter().filter(|(_, one)| is_mirrored(one) && test(one)));
            let names = BTreeSet::from_iter(
                found.iter().map(|(_, one)| format!("`{}`", one.stable_name())),
            );
            if names.len() > 1 {
                let setting = format!("map_type({:?}, {:?})", self.cpp_name, self.rust);
                let problem =
                    format!("it could mean any of {}. Give the qualified name", list(names));
                return Err(error::setting(setting, problem));
            }
            self.keys = found.iter().map(|(key, _)| **key).collect();
        }
        Ok(())
    }

    pub fn matches(&self, ty: &Type) -> bool {
        match ty {
            Type::Vector(vector) => vector.name == self.cpp_name,
            Type::Defined(key) => self.keys.contains(key),
            _ => false,
        }
    }
}

/// A type's name without spaces or a leading `::`, so that two spellings of it compare equal.
pub(crate) fn squeeze(name: &str) -> String {
    name.trim_start_matches("::").replace(char::is_whitespace, "")
}
