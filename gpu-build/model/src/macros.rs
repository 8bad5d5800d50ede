//! The macros that a module's settings define and undefine.

use std::collections::BTreeMap;
use std::fmt;

use crate::text::{is_identifier, is_made_of};

/// The latest definition of each name. `None` marks a name that was undefined.
#[derive(Clone, Default)]
pub struct Macros(BTreeMap<String, Option<Definition>>);

#[derive(Clone)]
struct Definition {
    /// `(x, y)` for a function-like macro, else empty.
    parameters: String,
    value: String,
}

crate::encode!(struct Macros(by_name));
crate::encode!(struct Definition { parameters, value });

/// One of the [`Macros`]. It displays as a line for the preprocessor.
#[derive(Clone, Copy)]
pub struct Macro<'a> {
    name: &'a str,
    definition: Option<&'a Definition>,
}

/// The name and the parameter list of `NAME` or `NAME(x, y)`.
pub fn parse_head(head: &str) -> Option<(&str, &str)> {
    let (name, parameters) = head.split_at(head.find('(').unwrap_or(head.len()));
    let is_list = parameters.ends_with(')')
        && parameters.chars().all(|c| c.is_alphanumeric() || "(_,. )".contains(c));
    (is_identifier(name) && (parameters.is_empty() || is_list)).then_some((name, parameters))
}

impl Macros {
    pub fn define(&mut self, head: &str, value: &str) -> Result<(), &'static str> {
        let (name, parameters) = parse_head(head).ok_or("a macro's name must be an identifier")?;
        if value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') {
            return Err("a macro's value is one line, and cannot end in a backslash");
        }
        let definition = Definition { parameters: parameters.into(), value: value.into() };
        self.0.insert(name.to_owned(), Some(definition));
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) -> Result<(), &'static str> {
        if !is_identifier(name) {
            return Err("a macro's name must be an identifier");
        }
        self.0.insert(name.to_owned(), None);
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = Macro<'_>> {
        self.0.iter().map(|(name, definition)| Macro { name, definition: definition.as_ref() })
    }

    /// All of them, as lines for the preprocessor.
    pub fn directives(&self) -> String {
        self.iter().map(|item| item.to_string()).collect()
    }
}

impl Macro<'_> {
    /// `NAME=value`, unless it is undefined.
    pub fn assignment(self) -> Option<String> {
        let Definition { parameters, value } = self.definition?;
        Some(format!("{}{parameters}={value}", self.name))
    }

    /// `-DNAME=value` or `-UNAME`.
    pub fn argument(self) -> String {
        self.assignment().map_or_else(|| format!("-U{}", self.name), |text| format!("-D{text}"))
    }

    /// Whether its argument has no character that means something to nvcc or to a shell.
    pub fn is_plain(self) -> bool {
        is_made_of(&self.argument(), "_.-=")
    }
}

impl fmt::Display for Macro<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "#undef {}", self.name)?;
        let Some(Definition { parameters, value }) = self.definition else { return Ok(()) };
        writeln!(f, "#define {}{parameters} {value}", self.name)
    }
}
