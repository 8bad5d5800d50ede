//! Finds the Rust type for a template's argument, given the name that its symbol has for it.

use std::collections::HashMap;

use formats::symbol;
use model::digest::Digest;
use model::generic::Hints;
use model::types::{Access, Definition, Definitions, Layout, Shape, Type, TypeKey};

use crate::builtin;

pub(super) struct TypeArguments<'a> {
    /// The definitions that parameters and variables lead to.
    known: &'a Definitions,
    by_name: HashMap<&'a str, (TypeKey, &'a Definition)>,
    is_char_unsigned: bool,
    /// The other definitions that have been asked for.
    pub new: Definitions,
}

impl<'a> TypeArguments<'a> {
    pub fn new(known: &'a Definitions, hints: &'a Hints) -> Self {
        let mut by_name = HashMap::new();
        for (key, definition) in hints.enums.iter().chain(known) {
            if let Some(name) = &definition.qualified_name {
                by_name.insert(name.as_str(), (*key, definition));
            }
        }
        Self { known, by_name, is_char_unsigned: hints.is_char_unsigned, new: Definitions::new() }
    }

    /// A type that Rust has no counterpart for gets a tag.
    pub fn named(&mut self, name: &str) -> Type {
        let name = without_qualifiers(name);
        if name == "void" {
            return Type::Empty;
        }
        if let Some(pointee) = name.strip_suffix('*') {
            let pointee = Some(self.named(pointee)).filter(|ty| *ty != Type::Empty);
            return Type::Pointer { pointee: pointee.map(Box::new), access: Access::Write };
        }
        builtin::by_cpp_name(self.with_sign(name))
            .or_else(|| self.defined(name))
            .unwrap_or_else(|| self.tag(name))
    }

    /// Spells plain `char` as the type that has its sign, and leaves other names alone.
    pub fn with_sign<'n>(&self, name: &'n str) -> &'n str {
        if name == "char" && self.is_char_unsigned { "unsigned char" } else { name }
    }

    /// `None` unless the name is that of an enum whose values are known.
    pub fn enumeration(&mut self, name: &str) -> Option<(Type, &'a Shape)> {
        let (_, definition) = *self.by_name.get(name)?;
        let Shape::Enum { .. } = definition.shape else { return None };
        Some((self.defined(name)?, &definition.shape))
    }

    fn defined(&mut self, name: &str) -> Option<Type> {
        let (key, definition) = *self.by_name.get(name)?;
        if !self.known.contains_key(&key) {
            self.new.insert(key, definition.clone());
        }
        Some(Type::Defined(key))
    }

    /// A Rust type without content, which only stands for this name.
    pub fn tag(&mut self, name: &str) -> Type {
        let key = TypeKey(Digest::of_value(&("tag", name)).0 as u64);
        let own_name = symbol::segments(name).pop().unwrap_or_default();
        let definition = Definition {
            qualified_name: Some(name.to_owned()),
            ..Definition::new(own_name, Layout { size: 0, align: 1 }, Shape::Tag)
        };
        self.new.insert(key, definition);
        Type::Defined(key)
    }
}

/// The demangler writes qualifiers after a type.
pub(super) fn without_qualifiers(mut name: &str) -> &str {
    const QUALIFIERS: [&str; 3] = [" const", " volatile", " restrict"];
    while let Some(rest) = QUALIFIERS.iter().find_map(|word| name.strip_suffix(word)) {
        name = rest;
    }
    name
}
