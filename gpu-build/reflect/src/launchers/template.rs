//! The one launcher for all instances of a template.

use formats::instance::{Argument, Declared, Given, Instance, USE};
use model::generic::{Choice, Form, Generic, Hints, Kind, Launchers, Member, Omission, Overload};
use model::interface::{Interface, Parameter, Passing};
use model::types::Type;

use super::columns::{self, Column, by_value};
use super::type_arguments::{TypeArguments, without_qualifiers};
use super::{overload, values};

/// The runtime's `Pack` is implemented for tuples up to this length.
const MAX_PACK: usize = 16;

/// One instance, as its symbol and its debug info describe it.
struct Built<'a> {
    kernel: usize,
    instance: &'a Instance,
    parameters: &'a [Parameter],
}

/// How a parameter is declared, where that shows what a template's argument is.
#[derive(Clone, Copy, PartialEq)]
enum Plain {
    /// `T x`
    Value,
    /// `T* x`, `const T* x` or a reference
    Pointer,
}

/// Each instance that the launcher cannot take is added to the omissions.
pub(super) fn add(
    path: Vec<String>,
    instances: &[(usize, Instance)],
    interface: &Interface,
    hints: &Hints,
    types: &mut TypeArguments,
    launchers: &mut Launchers,
) {
    let mut all = Vec::new();
    for (kernel, instance) in instances {
        let parameters = &interface.kernels[*kernel].signature.parameters;
        all.push(Built { kernel: *kernel, instance, parameters });
    }
    // If every instance gives a trailing pack one item, it is taken for a plain parameter.
    let has_expansion =
        all.iter().any(|built| built.parameters.len() != built.instance.parameters.len());
    all.retain(|built| {
        let reason = built.obstacle(has_expansion).map(str::to_owned);
        let is_usable = reason.is_none();
        launchers.omissions.extend(reason.map(|reason| Omission { kernel: built.kernel, reason }));
        is_usable
    });

    let Some(first) = all.first() else { return };
    let names = parameter_names(first.instance, hints);
    let mut template = Template { all, names, has_expansion, types };
    let mut generic = template.with_parameters(path);
    columns::add_arguments(&mut generic, template.columns());
    // Each twin gets a launcher that is named after its arguments, as an overload's is after its types.
    for twin in columns::take_twins(&mut generic, interface) {
        let built = template.all.iter().find(|built| built.kernel == twin.kernel);
        if let Some(built) = built.filter(|_| interface.kernels[twin.kernel].launcher.is_none()) {
            let arguments =
                Vec::from_iter(built.instance.arguments.iter().map(|one| one.text.clone()));
            let path = overload::path(&generic.path, &arguments);
            launchers.overloads.push(Overload { kernel: twin.kernel, path });
        }
        launchers.omissions.push(twin);
    }
    launchers.generics.extend((!generic.members.is_empty()).then_some(generic));
}

fn parameter_names(instance: &Instance, hints: &Hints) -> Vec<String> {
    let count = instance.arguments.len();
    let found = hints
        .parameter_names
        .iter()
        .find(|(template, names)| Some(template) == instance.path.last() && names.len() == count);
    let mut names = found.map_or_else(|| vec![String::new(); count], |(_, names)| names.clone());
    for (index, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format!("P{index}");
        }
    }
    names
}

fn plain(declared: &Declared) -> Option<Plain> {
    let text = without_qualifiers(&declared.text).trim_end_matches("...");
    match text.strip_suffix(['*', '&']) {
        Some(pointee) => without_qualifiers(pointee).chars().eq([USE]).then_some(Plain::Pointer),
        None => text.chars().eq([USE]).then_some(Plain::Value),
    }
}

impl Built<'_> {
    /// How many parameters come before the expansion of a pack.
    fn fixed_count(&self, has_expansion: bool) -> usize {
        self.instance.parameters.len().saturating_sub(has_expansion.into())
    }

    fn obstacle(&self, has_expansion: bool) -> Option<&'static str> {
        if !has_expansion {
            return None;
        }
        let expanded = self.parameters.len().checked_sub(self.fixed_count(true));
        let uses = self.instance.parameters.last().map_or(&[][..], |last| &last.uses);
        let is_expanded =
            |given: &Given| Some(given.items.len()) == expanded && uses.contains(&given.text);
        if !self.instance.arguments.iter().any(is_expanded) {
            Some("it expands a pack elsewhere than in its last parameter")
        } else if expanded > Some(MAX_PACK) {
            Some("its pack has more than 16 items")
        } else {
            None
        }
    }

    /// The type that debug info gives for a template's argument, if some parameter is plainly of it.
    fn described(&self, argument: &str, fixed_count: usize) -> Option<Type> {
        let declared = &self.instance.parameters[..fixed_count];
        for (declared, parameter) in declared.iter().zip(self.parameters) {
            if declared.uses != [argument] {
                continue;
            }
            match (plain(declared), &parameter.ty) {
                (Some(Plain::Value), Type::Empty | Type::Word) => {}
                (Some(Plain::Value), ty) => return Some(by_value(ty)),
                (Some(Plain::Pointer), Type::Pointer { pointee: Some(pointee), .. }) => {
                    return Some(by_value(pointee));
                }
                _ => {}
            }
        }
        None
    }
}

struct Template<'a, 'b> {
    /// There is at least one.
    all: Vec<Built<'a>>,
    /// The names of the template's parameters.
    names: Vec<String>,
    /// Whether the function's parameters end in the expansion of a pack.
    has_expansion: bool,
    types: &'a mut TypeArguments<'b>,
}

impl Template<'_, '_> {
    fn fixed_count(&self) -> usize {
        self.all[0].fixed_count(self.has_expansion)
    }

    /// The launcher with its type and value parameters, and as yet no arguments.
    fn with_parameters(&mut self, path: Vec<String>) -> Generic {
        let members = self.all.iter().map(|built| Member::of(built.kernel)).collect();
        let mut generic = Generic::new(path, Kind::Template(Vec::new()), members);
        let head = (0..self.names.len()).filter_map(|at| self.add_parameter(at, &mut generic));
        generic.kind = Kind::Template(head.collect());
        generic
    }

    /// Gives the parameter as C++, unless the launcher has no use for it.
    fn add_parameter(&mut self, index: usize, generic: &mut Generic) -> Option<String> {
        let name = self.names[index].clone();
        let given: Vec<_> = self.all.iter().map(|one| &one.instance.arguments[index]).collect();
        let is_pack = given.iter().any(|one| one.items.len() != 1);
        let dots = if is_pack { "..." } else { "" };
        if let Some(values) = values::read(&name, &given, self.types) {
            for (member, values) in generic.members.iter_mut().zip(values.of_each_instance) {
                member.values.push(values);
            }
            generic.value_parameters.push(values.parameter);
            return Some(format!("{}{dots} {name}", values.cpp_type));
        }

        // This is what `enable_if` leaves behind, and it chooses nothing.
        let is_filler =
            |one: &&Given| ["void", "nullptr"].contains(&&*one.text) || one.text.ends_with("*)0");
        if given.iter().all(is_filler) {
            return None;
        }
        for (at, member) in generic.members.iter_mut().enumerate() {
            member.types.push(self.choice(at, given[at], is_pack));
        }
        generic.type_parameters.push(name.clone());
        Some(format!("typename{dots} {name}"))
    }

    /// The Rust type for what the instance with this index was given.
    fn choice(&mut self, at: usize, given: &Given, is_pack: bool) -> Choice {
        let mut items = Vec::from_iter(given.items.iter().map(|item| match item {
            Argument::Named(name) => self.rust_type(at, name),
            Argument::Integer { value, .. } => self.types.tag(&format!("Value{value}")),
        }));
        if is_pack { Choice::Tuple(items) } else { Choice::One(items.remove(0)) }
    }

    fn rust_type(&mut self, at: usize, name: &str) -> Type {
        self.all[at].described(name, self.fixed_count()).unwrap_or_else(|| self.types.named(name))
    }

    fn columns(&mut self) -> Vec<Column> {
        let mut columns = Vec::from_iter((0..self.fixed_count()).map(|index| self.column(index)));
        columns.extend(self.has_expansion.then(|| self.expansion()));
        columns
    }

    fn column(&mut self, index: usize) -> Column {
        let parameters: Vec<_> = self.all.iter().map(|one| &one.parameters[index]).collect();
        let mut column = Column::of(&parameters, Passing::Direct, index);
        let declared = &self.all[0].instance.parameters[index];
        if declared.uses.is_empty() {
            return column;
        }
        column.spelling = self.spelling(index);
        column.is_generic = plain(declared).is_some();
        column.parameter = self.name_of_use(index, 0).map(str::to_owned);

        // A parameter of type `T` takes a value of that type, even if it is a pointer or is empty.
        if plain(declared) == Some(Plain::Value) && column.form != Form::Word {
            let element = |built: &Built| match (
                &built.parameters[index].ty,
                &built.instance.parameters[index].uses[..],
            ) {
                (Type::Empty, [name]) => self.types.named(name),
                (ty, _) => by_value(ty),
            };
            column.elements = Some(self.all.iter().map(element).map(Choice::One).collect());
            column.form = Form::Value;
        }
        column
    }

    /// One tuple stands for all the parameters that a pack expands to.
    fn expansion(&mut self) -> Column {
        let start = self.fixed_count();
        let mut name = None;
        let mut most = 0;
        let mut tuples = Vec::new();
        for built in &self.all {
            let expanded = &built.parameters[start..];
            let declared = &built.instance.parameters[start];
            let items = match (plain(declared), &declared.uses[..]) {
                (Some(Plain::Value), [pack]) => formats::instance::split_list(pack),
                _ => Vec::new(),
            };
            let mut tuple = Vec::new();
            for (index, parameter) in expanded.iter().enumerate() {
                tuple.push(match (&parameter.ty, items.get(index)) {
                    (Type::Empty, Some(item)) => self.types.named(item),
                    (ty, _) => by_value(ty),
                });
            }
            name = name.or(expanded.first().and_then(|first| first.name.clone()));
            most = most.max(expanded.len());
            tuples.push(Choice::Tuple(tuple));
        }
        Column {
            name: name.unwrap_or("pack".into()),
            spelling: self.spelling(start).trim_end_matches('.').to_owned() + "...",
            form: Form::Pack { most },
            elements: Some(tuples),
            is_generic: true,
            parameter: self.name_of_use(start, 0).map(str::to_owned),
        }
    }

    /// The parameter as the template declares it, such as `T const*`.
    fn spelling(&self, index: usize) -> String {
        let mut pieces = self.all[0].instance.parameters[index].text.split(USE);
        let mut spelling = pieces.next().unwrap_or_default().to_owned();
        for (position, piece) in pieces.enumerate() {
            spelling += self.name_of_use(index, position).unwrap_or("…");
            spelling += piece;
        }
        spelling
    }

    /// The name of the template's parameter that a function's parameter uses in this position.
    fn name_of_use(&self, index: usize, position: usize) -> Option<&str> {
        let mut declared = self.all.iter().map(|built| &built.instance.parameters[index]);
        let known = declared.find_map(|one| *one.indices.get(position)?);
        let is_used = |argument: &usize| {
            self.all.iter().all(|Built { instance, .. }| {
                instance.parameters[index].uses.get(position)
                    == Some(&instance.arguments[*argument].text)
            })
        };
        Some(&self.names[known.or_else(|| (0..self.names.len()).find(is_used))?])
    }
}
