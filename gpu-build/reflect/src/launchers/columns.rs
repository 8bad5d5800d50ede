//! Compares the members of a generic launcher, argument by argument, to give each argument one Rust
//! type that fits them all.

use std::collections::HashMap;

use model::digest::Digest;
use model::generic::{Argument, Choice, Element, Form, Generic, Member, Omission};
use model::interface::{Interface, Parameter, Passing, Signature};
use model::types::{Access, Type};

/// One argument of the launcher, with what it is in each member.
pub(super) struct Column {
    pub name: String,
    pub spelling: String,
    pub form: Form,
    /// The type of the value, or of what it points to. `None` if it is `void*` in every member.
    pub elements: Option<Vec<Choice>>,
    /// Whether it stands for a type parameter even if there is only one type to see that by.
    pub is_generic: bool,
    /// The name of the type parameter that it is declared with, if that is known.
    pub parameter: Option<String>,
}

impl Column {
    /// Makes a column for each argument of members that are all called in the same way.
    pub fn all(members: &[&Signature]) -> Vec<Self> {
        let column = |argument: &model::interface::Argument| {
            let parameters =
                Vec::from_iter(members.iter().map(|one| &one.parameters[argument.first]));
            Self::of(&parameters, argument.passing, argument.first)
        };
        members[0].arguments().iter().map(column).collect()
    }

    /// `parameters` has each member's, and `index` is its position among a member's parameters.
    pub fn of(parameters: &[&Parameter], passing: Passing, index: usize) -> Self {
        let all = |test: fn(&Type) -> bool| parameters.iter().all(|one| test(&one.ty));
        let is_read = all(|ty| matches!(ty, Type::Pointer { access: Access::Read, .. }));
        let form = match passing {
            Passing::Slice => Form::Slice(if is_read { Access::Read } else { Access::Write }),
            Passing::Matrix => Form::Matrix,
            Passing::Pitched => Form::Pitched,
            Passing::Counted => Form::Counted,
            Passing::MemRef { rank } => Form::MemRef { rank },
            Passing::Implicit => Form::Implicit,
            Passing::Direct if all(|ty| *ty == Type::Empty) => Form::Implicit,
            Passing::Direct if all(|ty| *ty == Type::Word) => Form::Word,
            Passing::Direct if is_read => Form::Input,
            Passing::Direct if all(|ty| matches!(ty, Type::Pointer { .. })) => Form::Output,
            Passing::Direct => Form::Value,
        };
        let element = |parameter: &&Parameter| match (form, &parameter.ty) {
            (Form::Value, ty) => by_value(ty),
            (_, Type::Pointer { pointee: Some(pointee), .. }) => by_value(pointee),
            _ => Type::Empty,
        };
        let elements = Vec::from_iter(parameters.iter().map(element).map(Choice::One));
        let is_known = elements.iter().any(|element| *element != Choice::One(Type::Empty));
        // A specialisation may leave out the names that the template has.
        let name = parameters.iter().find_map(|one| one.name.clone());
        Self {
            name: name.unwrap_or_else(|| format!("arg{index}")),
            spelling: parameters[0].spelling.clone(),
            form,
            elements: is_known.then_some(elements),
            is_generic: false,
            parameter: None,
        }
    }

    pub fn varies(&self) -> bool {
        self.elements.as_ref().is_some_and(|all| all.iter().any(|one| *one != all[0]))
    }
}

/// The type as Rust sees it, where a pointer that is a value does not say whether it is `const`.
pub(super) fn by_value(ty: &Type) -> Type {
    match ty {
        Type::Pointer { pointee, .. } => {
            let pointee = pointee.as_deref().map(|inner| Box::new(by_value(inner)));
            Type::Pointer { pointee, access: Access::Write }
        }
        _ => ty.clone(),
    }
}

/// Gives the launcher its arguments. Its members must have their types, in the columns' order.
pub(super) fn add_arguments(generic: &mut Generic, columns: Vec<Column>) {
    for column in columns {
        let element = element(generic, &column);
        let Column { name, spelling, form, .. } = column;
        generic.arguments.push(Argument { name, spelling, form, element });
    }
}

fn element(generic: &mut Generic, column: &Column) -> Element {
    let Some(elements) = &column.elements else { return Element::Unknown };
    let is_each = |of: &dyn Fn(&Member) -> &Choice| generic.members.iter().map(of).eq(elements);
    let varies = column.varies();
    // Two type parameters may be equal in every member, so the declared one is tried first.
    let declared =
        generic.type_parameters.iter().position(|name| Some(name) == column.parameter.as_ref());
    let mut candidates = declared.into_iter().chain(0..generic.type_parameters.len());
    let parameter = candidates.find(|at| is_each(&|member| &member.types[*at]));
    if let Some(index) = parameter.filter(|_| varies || column.is_generic) {
        return Element::Parameter(index);
    }
    if !varies {
        return Element::Fixed(elements[0].clone());
    }
    let mut associated = 0..generic.associated_types.len();
    if let Some(index) = associated.find(|at| is_each(&|member| &member.associated[*at])) {
        return Element::Associated(index);
    }

    let is_associated = follows_from_types(&generic.members, elements);
    for (member, element) in generic.members.iter_mut().zip(elements) {
        let list = if is_associated { &mut member.associated } else { &mut member.types };
        list.push(element.clone());
    }
    if is_associated {
        generic.associated_types.push(type_name(&column.name));
        Element::Associated(generic.associated_types.len() - 1)
    } else {
        // It depends on a value, as `Tile<N>` does. The caller's argument then says which type it is.
        generic.type_parameters.push(type_name(&column.name));
        Element::Parameter(generic.type_parameters.len() - 1)
    }
}

/// Whether members with the same types also have the same element.
fn follows_from_types(members: &[Member], elements: &[Choice]) -> bool {
    let mut seen = HashMap::new();
    members.iter().zip(elements).all(|(member, element)| {
        *seen.entry(Digest::of_value(&member.types)).or_insert(element) == element
    })
}

/// `scale_table` gives `ScaleTable`.
fn type_name(argument: &str) -> String {
    let mut name = String::new();
    for word in argument.split('_') {
        let mut letters = word.chars();
        name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        name.extend(letters);
    }
    name
}

/// Two C++ types may be one Rust type, as `long` and `long long` are. The members that Rust then cannot
/// tell apart are all taken out, since a call could mean any of them. That may leave none.
pub(super) fn take_twins(generic: &mut Generic, interface: &Interface) -> Vec<Omission> {
    let key = |member: &Member| Digest::of_value(&(&member.types, &member.values));
    let mut alike = HashMap::<_, Vec<usize>>::new();
    for member in &generic.members {
        alike.entry(key(member)).or_default().push(member.kernel);
    }
    let mut twins = Vec::new();
    generic.members.retain(|member| {
        let other = alike[&key(member)].iter().find(|other| **other != member.kernel);
        twins.extend(other.map(|other| Omission {
            kernel: member.kernel,
            reason: format!("it has the same Rust types as `{}`", interface.kernels[*other].name),
        }));
        other.is_none()
    });
    twins
}
