//! Reads a template's arguments out of the symbol of one of its instances.
//!
//! A mangled symbol has the template's arguments, and then the function's parameters as the template
//! declares them, so it also says which parameters depend on which arguments. The demangler tells its
//! writer when it prints a reference to an argument, and that is all that is needed here.

use std::fmt;

use cpp_demangle::{DemangleNodeType, DemangleOptions, DemangleWrite};

use crate::symbol;

/// Stands in a [`Declared`] parameter for each use of a template parameter.
pub const USE: char = '\u{1}';

/// A template with this many parameters is not read.
const MAX_PARAMETERS: usize = 64;

/// A made-up parameter that marks the end of the real ones, mangled and as it is printed.
const END_MANGLED: &str = "u15__gpu_build_end";
const END: &str = "__gpu_build_end";

pub struct Instance {
    /// The template's namespaces and name.
    pub path: Vec<String>,
    /// What each of the template's parameters was given.
    pub arguments: Vec<Given>,
    /// The function's parameters. The expansion of a pack counts as one.
    pub parameters: Vec<Declared>,
}

pub struct Given {
    /// As C++.
    pub text: String,
    /// A pack has any number, and every other parameter has one.
    pub items: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A `bool`, an integer or an enumerator, with its C++ type.
    Integer { ty: String, value: i128 },
    /// A type, or anything else that is not an integer, such as a function's address.
    Named(String),
}

#[derive(Debug, PartialEq)]
pub struct Declared {
    /// Such as `T const*`, with [`USE`] in place of `T`.
    pub text: String,
    /// The text of the argument for each [`USE`].
    pub uses: Vec<String>,
}

/// `None` if the symbol is not that of a function template's instance.
pub fn read(symbol: &str) -> Option<Instance> {
    let mut path = symbol::segments(&symbol::name(symbol));
    let last = path.pop()?;
    path.push(last.split_once('<')?.0.to_owned());

    // The function is given more parameters, whose types are the template's arguments in turn. The
    // demangler prints each, and stops with an error at the first that the template does not have.
    let mut extended = format!("{symbol}{END_MANGLED}T_");
    for index in 0..MAX_PARAMETERS - 1 {
        extended += &format!("T{index}_");
    }
    let mut printed = Printed::default();
    if symbol::write(&extended, DemangleOptions::new(), &mut printed)?.is_ok() {
        return None;
    }

    let (before, _) = printed.text.rsplit_once(END)?;
    let (name, list) = split_at_open_parenthesis(before)?;
    let mut uses = printed.uses.iter().skip(name.matches(USE).count());
    let mut parameters = Vec::new();
    for text in split_list(list.trim_end_matches([',', ' '])) {
        let mut declared = Declared { text: symbol::tidy(text), uses: Vec::new() };
        for _ in text.matches(USE) {
            declared.uses.push(symbol::tidy(uses.next()?));
        }
        if text != "void" {
            parameters.push(declared);
        }
    }
    let arguments = uses.map(|text| given(symbol::tidy(text))).collect();
    Some(Instance { path, arguments, parameters })
}

/// The demangler's output, with each template argument that it refers to set aside.
#[derive(Default)]
struct Printed {
    text: String,
    uses: Vec<String>,
    depth: usize,
    /// The argument that is being printed, and the depth at which it began.
    open_use: Option<(String, usize)>,
}

impl DemangleWrite for Printed {
    fn push_demangle_node(&mut self, node: DemangleNodeType) {
        if node == DemangleNodeType::TemplateParam && self.open_use.is_none() {
            self.open_use = Some((String::new(), self.depth));
        }
        self.depth += 1;
    }

    fn write_string(&mut self, text: &str) -> fmt::Result {
        match &mut self.open_use {
            Some((argument, _)) => argument.push_str(text),
            None => self.text.push_str(text),
        }
        Ok(())
    }

    fn pop_demangle_node(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        if let Some((argument, _)) = self.open_use.take_if(|(_, depth)| *depth == self.depth) {
            self.text.push(USE);
            self.uses.push(argument);
        }
    }
}

/// The text before and after the last parenthesis that is not closed.
fn split_at_open_parenthesis(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0usize;
    for (at, byte) in text.bytes().enumerate().rev() {
        match byte {
            b')' => depth += 1,
            b'(' if depth == 0 => return Some((&text[..at], &text[at + 1..])),
            b'(' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Splits C++ at each comma that is outside all brackets. An empty list has no items.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut brackets = 0usize;
    // Inside other brackets, `<` and `>` may be operators.
    let mut angles = 0usize;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            b'<' if brackets == 0 => angles += 1,
            b'>' if brackets == 0 => angles = angles.saturating_sub(1),
            b',' if brackets == 0 && angles == 0 => {
                items.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    if !text.trim().is_empty() {
        items.push(text[start..].trim());
    }
    items
}

fn given(text: String) -> Given {
    let argument = |item: &str| match integer(item) {
        Some((ty, value)) => Argument::Integer { ty: ty.to_owned(), value },
        None => Argument::Named(item.to_owned()),
    };
    Given { items: split_list(&text).into_iter().map(argument).collect(), text }
}

/// The demangler writes `true`, `-3` for an `int`, and `(unsigned int)3` for any other type.
fn integer(text: &str) -> Option<(&str, i128)> {
    if let Ok(truth) = text.parse::<bool>() {
        return Some(("bool", truth.into()));
    }
    let (ty, digits) = match text.strip_prefix('(') {
        Some(rest) => rest.rsplit_once(')')?,
        None => ("int", text),
    };
    let is_null_pointer = ty.contains('*');
    if is_null_pointer { None } else { Some((ty, digits.parse().ok()?)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arguments, and the parameters with `T` for each use.
    fn shown(symbol: &str) -> (Vec<String>, Vec<String>) {
        let instance = read(symbol).unwrap();
        let arguments = instance.arguments.into_iter().map(|given| given.text);
        let parameters = instance.parameters.iter().map(|one| one.text.replace(USE, "T"));
        (arguments.collect(), parameters.collect())
    }

    #[test]
    fn a_parameter_that_depends_on_an_argument_is_told_from_one_of_the_same_type() {
        let (arguments, parameters) = shown("_Z2tpIfLin3EEvPKT_PKf");
        assert_eq!(arguments, ["float", "-3"]);
        assert_eq!(parameters, ["T const*", "float const*"]);
        assert!(read("_Z1fPf").is_none() && read("f").is_none());
    }

    #[test]
    fn a_pack_is_one_argument_and_its_expansion_one_parameter() {
        let (arguments, parameters) = shown("_Z1kIiJfdEEvPT_DpT0_");
        assert_eq!(arguments, ["int", "float, double"]);
        assert_eq!(parameters, ["T*", "T"]);
        assert_eq!(shown("_Z1kIJEEvv"), (vec![String::new()], vec![]));
    }

    #[test]
    fn a_value_has_its_type() {
        let instance = read("_ZN1n1kILNS_4ModeE1ELb1ELm7EEEvv").unwrap();
        assert_eq!(instance.path, ["n", "k"]);
        let items: Vec<_> = instance.arguments.into_iter().flat_map(|given| given.items).collect();
        let expected = [("n::Mode", 1), ("bool", 1), ("unsigned long", 7)];
        assert_eq!(items, expected.map(|(ty, value)| Argument::Integer { ty: ty.into(), value }));
    }
}
