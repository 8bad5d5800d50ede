//! Finds the Rust type for a template's argument, given the name that its symbol has for it.

use std::collections::HashMap;

use formats::symbol;
use model::digest::Digest;
use model::interface::{Interface, Parameter};
use model::types::{Access, Definition, Definitions, Layout, Scalar, Shape, Type, TypeKey};

use crate::builtin;

pub(super) struct TypeArguments<'a> {
    /// The definitions that parameters and variables lead to.
    known: &'a Definitions,
    by_name: HashMap<&'a str, (TypeKey, &'a Definition)>,
    /// Plain `char`, which has no sign on Arm.
    char: Scalar,
    /// The other definitions that have been asked for.
    pub new: Definitions,
}

impl<'a> TypeArguments<'a> {
    pub fn new(interface: &'a Interface, enums: &'a Definitions) -> Self {
        let known = &interface.types;
        let mut by_name = HashMap::new();
        for (key, definition) in enums.iter().chain(known) {
            if let Some(name) = &definition.qualified_name {
                by_name.insert(name.as_str(), (*key, definition));
            }
        }
        let mut parameters =
            interface.kernels.iter().flat_map(|kernel| &kernel.signature.parameters);
        let char =
            if parameters.any(is_unsigned_plain_char) { Scalar::Uint(1) } else { Scalar::Int(1) };
        Self { known, by_name, char, new: Definitions::new() }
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
        if name == "char" {
            return Type::Scalar(self.char);
        }
        builtin::by_cpp_name(name).or_else(|| self.defined(name)).unwrap_or_else(|| self.tag(name))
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

fn is_unsigned_plain_char(parameter: &Parameter) -> bool {
    let ty = match &parameter.ty {
        Type::Pointer { pointee: Some(pointee), .. } => pointee,
        other => other,
    };
    let is_plain =
        parameter.spelling.trim_start_matches("const ").split(['*', ' ']).next() == Some("char");
    is_plain && *ty == Type::Scalar(Scalar::Uint(1))
}

/// The demangler writes qualifiers after a type.
pub(super) fn without_qualifiers(mut name: &str) -> &str {
    const QUALIFIERS: [&str; 3] = [" const", " volatile", " restrict"];
    while let Some(rest) = QUALIFIERS.iter().find_map(|word| name.strip_suffix(word)) {
        name = rest;
    }
    name
}
