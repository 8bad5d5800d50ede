//! Checks that a contract names only what its launcher has, and covers all the memory that a kernel is given.

use model::contract::{Checked, Contract, Extra, Node};
use model::error::{self, Error, Result};
use model::generic::Form;
use model::interface::{Kernel, Syntax};
use model::text::list;
use model::types::{Definitions, Scalar, Shape, Type};

use super::subject::{Argument, Subject, is_integer};
use crate::identity::Reachable;

pub(super) fn against(contract: &Contract, subject: &Subject) -> Result<Checked> {
    if subject.kernels[0].signature.syntax() == Some(Syntax::Rust) {
        return Err(contract.error(
            "a kernel in Rust gets a safe launcher from its types. Give it slices and `Disjoint`s",
        ));
    }
    // A parameter of an unknown kind would make every other message misleading.
    let types = &subject.interface.types;
    error::none_of(
        subject.arguments.iter().filter_map(|one| uncoverable(contract, one, types)).collect(),
    )?;
    let mut errors = wrong_pointers(contract, subject);
    errors.extend(wrong_names(contract, subject));
    let fixes_block =
        |kernel: &&Kernel| kernel.resources.iter().all(|(_, one)| one.bounds.block.is_some());
    if let (Some(grid), []) = (contract.grid.first(), &contract.block[..])
        && !subject.kernels.iter().all(fixes_block)
    {
        errors.push(contract.mistake(
            grid.span,
            "the kernel does not fix its block, so this grid needs `block = …`",
        ));
    }
    error::none_of(errors)?;
    Ok(Checked {
        launcher: subject.launcher,
        contract: contract.clone(),
        names: subject.arguments.iter().map(|argument| argument.name.clone()).collect(),
        constants: subject.constants.clone(),
        index: contract.index.unwrap_or_else(|| likely_index(contract, subject)),
    })
}

/// The error for an argument through which a kernel could reach memory that no extent describes.
fn uncoverable(contract: &Contract, argument: &Argument, types: &Definitions) -> Option<Error> {
    let name = &argument.name;
    let problem = match argument.form {
        Form::Implicit => return None,
        Form::Word => "may be a pointer or an integer. State the kernel's types with `signature`",
        Form::MemRef { .. }
        | Form::Slice(_)
        | Form::Matrix
        | Form::Pitched
        | Form::Counted
        | Form::Pack { .. } => "stands for several parameters. Call the unsafe launcher",
        Form::Value | Form::Input | Form::Output => {
            let has_address = |ty: &&Type| match ty {
                Type::Pointer { pointee, .. } if argument.form != Form::Value => {
                    pointee.as_deref().is_some_and(|pointee| may_hold_address(pointee, types))
                }
                ty => may_hold_address(ty, types),
            };
            if !argument.types.iter().any(has_address) {
                return None;
            }
            "may hold an address or a handle, which no contract can check. Call the unsafe launcher, or make each pointer a parameter"
        }
    };
    Some(contract.error(&format!("`{name}` {problem}")))
}

fn may_hold_address(ty: &Type, types: &Definitions) -> bool {
    fn is_address(ty: &Type) -> bool {
        match ty {
            Type::Array { element, .. } => is_address(element),
            Type::Pointer { .. } | Type::Word | Type::TensorMap => true,
            ty => matches!(ty, Type::Scalar(Scalar::Texture | Scalar::Surface)),
        }
    }
    let mut definitions = Reachable::from_type(ty, types).keys.into_iter().map(|key| &types[&key]);
    is_address(ty)
        || definitions.any(|one| {
            one.shape == Shape::Opaque || one.members().iter().any(|member| is_address(&member.ty))
        })
}

fn wrong_pointers(contract: &Contract, subject: &Subject) -> Vec<Error> {
    let is_pointer = |argument: &&Argument| matches!(argument.form, Form::Input | Form::Output);
    let pointers = Vec::from_iter(subject.arguments.iter().filter(is_pointer).map(|one| &one.name));
    let mut errors = Vec::new();
    for stated in contract.pointers.iter().filter(|stated| !pointers.contains(&&stated.name)) {
        let problem = format!(
            "`{}` is none of the kernel's pointers, which are ({})",
            stated.name,
            list(&pointers)
        );
        errors.push(contract.mistake(stated.span, &problem));
    }
    for name in
        pointers.iter().filter(|name| contract.pointers.iter().all(|stated| stated.name != ***name))
    {
        let end = contract.pointers.last().map_or(0, |last| last.span[1]);
        let problem =
            format!("the pointer `{name}` has no extent. Add `{name}[…]`, or `{name} = null`");
        errors.push(contract.mistake([end, end], &problem));
    }
    errors
}

fn is_number(argument: &Argument) -> bool {
    argument.form == Form::Value && argument.types.iter().all(|ty| is_integer(ty))
}

fn wrong_names(contract: &Contract, subject: &Subject) -> Vec<Error> {
    let mut numbers = Vec::from_iter(
        subject.arguments.iter().filter(|one| is_number(one)).map(|one| one.name.as_str()),
    );
    numbers.extend(
        subject
            .constants
            .iter()
            .map(|(name, _)| name.as_str())
            .chain(subject.values.iter().copied()),
    );
    let has_size = |name: &str| {
        subject.arguments.iter().any(|one| one.name == name && one.form != Form::Implicit)
    };
    let mut errors = Vec::new();
    for Extra { name, span, .. } in &contract.extras {
        if has_size(name) || numbers.contains(&name.as_str()) {
            errors.push(
                contract.mistake(*span, &format!("the kernel has its own `{name}`. Remove this")),
            );
        } else if contract.formulas().all(|formula| !formula.names().contains(&name.as_str())) {
            errors.push(contract.mistake(*span, &format!("no formula uses `{name}`")));
        }
    }
    numbers.extend(contract.extras.iter().map(|extra| extra.name.as_str()));
    for part in contract.formulas().flat_map(|formula| formula.parts()) {
        let problem = match &part.node {
            Node::Name(name) if !numbers.contains(&name.as_str()) => {
                format!(
                    "`{name}` is none of the kernel's integers, which are ({}). To have `checked` take it as well, add `{name}: u32`",
                    list(&numbers)
                )
            }
            Node::SizeOf(name) if !has_size(name) => {
                format!("`sizeof` takes a parameter's name, and the kernel has no `{name}`")
            }
            _ => continue,
        };
        errors.push(contract.mistake(part.span, &problem));
    }
    errors
}

/// CUDA's own indices have 32 bits. They are taken for signed, unless every parameter that gives a size is unsigned.
fn likely_index(contract: &Contract, subject: &Subject) -> Scalar {
    let names = Vec::from_iter(contract.sizes().flat_map(|formula| formula.names()));
    let named = subject.arguments.iter().filter(|argument| names.contains(&argument.name.as_str()));
    let mut types = named.flat_map(|argument| &argument.types).peekable();
    let is_unsigned = |ty: &&Type| matches!(ty, Type::Scalar(Scalar::Uint(4..) | Scalar::Usize));
    if types.peek().is_some() && types.all(is_unsigned) { Scalar::Uint(4) } else { Scalar::Int(4) }
}
