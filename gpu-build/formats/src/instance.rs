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
/// With an index and `_`, the name of a class that stands for a template's parameter.
const MARK: &str = "__gpu_build_parameter_";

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
    /// The index of the template's parameter for each [`USE`], if that is known.
    pub indices: Vec<Option<usize>>,
}

impl Declared {
    /// The type in this instance, without spaces.
    fn spelled(&self) -> String {
        let uses = self.uses.iter().map(String::as_str).chain([""]);
        self.text
            .split(USE)
            .zip(uses)
            .flat_map(|(a, b)| [a, b])
            .collect::<String>()
            .replace(' ', "")
    }
}

/// `None` if the symbol is not that of a function template's instance.
pub fn read(symbol: &str) -> Option<Instance> {
    let mut path = symbol::segments(&symbol::name(symbol));
    let last = path.pop()?;
    path.push(last.split_once('<')?.0.to_owned());
    let (arguments, mut parameters) = print(symbol)?;
    let is_clear = |used: &String| arguments.iter().filter(|one| one.text == *used).count() == 1;
    if !parameters.iter().all(|parameter| parameter.uses.iter().all(is_clear)) {
        mark_uses(symbol, &mut parameters);
    }
    Some(Instance { path, arguments, parameters })
}

/// A use's text does not say which parameter it is where two have one argument, and the demangler may
/// print a `*` as part of it. So each reference in the symbol is replaced by a class that is named after
/// its parameter. A replacement is kept if the function's parameters still have the same types.
fn mark_uses(symbol: &str, parameters: &mut Vec<Declared>) {
    let mut marked = symbol.to_owned();
    let references = symbol.rmatch_indices('T').filter_map(|(at, _)| {
        let (number, _) = symbol[at + 1..].split_once('_')?;
        let index = if number.is_empty() { 0 } else { usize::from(number.parse::<u8>().ok()?) + 1 };
        Some((at..at + number.len() + "T_".len(), index))
    });
    for (range, index) in references.take(MAX_PARAMETERS) {
        let class = format!("{MARK}{index}_");
        let mut attempt = marked.clone();
        attempt.replace_range(range, &format!("{}{class}", class.len()));
        if let Some((_, found)) = print(&attempt)
            && found.iter().map(Declared::spelled).eq(parameters.iter().map(Declared::spelled))
        {
            (marked, *parameters) = (attempt, found);
        }
    }
}

/// Gives the template's arguments and the function's parameters.
fn print(symbol: &str) -> Option<(Vec<Given>, Vec<Declared>)> {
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
    let (in_parameters, arguments) = printed.uses.split_at_checked(before.matches(USE).count())?;
    let arguments = Vec::from_iter(arguments.iter().map(|text| given(symbol::tidy(text))));
    let mut uses = in_parameters.iter().skip(name.matches(USE).count());
    let mut parameters = Vec::new();
    for text in
        split_list(list.trim_end_matches([',', ' '])).into_iter().filter(|text| *text != "void")
    {
        let mut declared = Declared { text: String::new(), uses: Vec::new(), indices: Vec::new() };
        for (position, mut piece) in symbol::tidy(text).split(MARK).enumerate() {
            if position > 0 {
                let (index, rest) = piece.split_once('_')?;
                let index: usize = index.parse().ok()?;
                declared.text.push(USE);
                declared.uses.push(arguments.get(index)?.text.clone());
                declared.indices.push(Some(index));
                piece = rest;
            }
            declared.text += piece;
            for _ in piece.matches(USE) {
                let used = symbol::tidy(uses.next()?);
                let mut equal = (0..arguments.len()).filter(|index| arguments[*index].text == used);
                declared.indices.push(equal.next().filter(|_| equal.next().is_none()));
                declared.uses.push(used);
            }
        }
        parameters.push(declared);
    }
    Some((arguments, parameters))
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
    fn a_use_knows_its_parameter_whatever_the_arguments_are() {
        assert_eq!(shown("_Z6scopedIN5curve6ScopedEEvPT_PKS2_").1, ["T*", "T const*"]);
        let instance = read("_Z4CT_kIffEvPT0_PKT_PKS0_").unwrap();
        let indices =
            Vec::from_iter(instance.parameters.iter().flat_map(|one| one.indices.clone()));
        assert_eq!(indices, [Some(1), Some(0), Some(1)]);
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
