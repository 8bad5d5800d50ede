//! A launcher as a contract sees it: its arguments, and the values that a formula may name.

use model::contract::Launcher;
use model::generic::{Form, Generic};
use model::interface::{GenericArgument, Interface, Kernel, Signature};
use model::types::{Scalar, Type};

use crate::launchers::form_of;

pub(super) struct Subject<'a> {
    pub launcher: Launcher,
    pub interface: &'a Interface,
    /// The kernels that it may launch. There is at least one.
    pub kernels: Vec<&'a Kernel>,
    pub arguments: Vec<Argument<'a>>,
    /// The integers and booleans among a generic launcher's values.
    pub values: Vec<&'a str>,
    /// Those of a single instance.
    pub constants: Vec<(String, i128)>,
}

pub(super) struct Argument<'a> {
    pub name: String,
    pub form: Form,
    /// Its parameter's type in each kernel.
    pub types: Vec<&'a Type>,
}

impl<'a> Subject<'a> {
    pub fn of(launcher: Launcher, interface: &'a Interface) -> Self {
        let mut this = Self {
            launcher,
            interface,
            kernels: Vec::new(),
            arguments: Vec::new(),
            values: Vec::new(),
            constants: Vec::new(),
        };
        match launcher {
            Launcher::Own(index) => this.add_kernel(index),
            Launcher::Generic(index) => this.add_generic(&interface.launchers.generics[index]),
        }
        this
    }

    fn add_kernel(&mut self, index: usize) {
        let kernel = &self.interface.kernels[index];
        let signature = &kernel.signature;
        self.kernels.push(kernel);
        for argument in signature.arguments() {
            let parameter = &signature.parameters[argument.first];
            let name = parameter.name.clone().unwrap_or_else(|| format!("arg{}", argument.first));
            let form = form_of(parameter, argument.passing);
            self.arguments.push(Argument { name, form, types: vec![&parameter.ty] });
        }
        for (name, argument) in signature.declaration.iter().flat_map(|one| &one.generics) {
            if let GenericArgument::Value { value, .. } = argument {
                self.constants.push((name.clone(), *value));
            }
        }
        for generic in
            self.interface.launchers.generics.iter().filter(|_| signature.declaration.is_none())
        {
            let values = generic
                .members
                .iter()
                .filter(|member| member.kernel == index)
                .flat_map(|member| &member.values);
            let single = generic
                .value_parameters
                .iter()
                .zip(values)
                .filter(|(parameter, _)| !parameter.is_pack);
            self.constants
                .extend(single.map(|(parameter, values)| (parameter.name.clone(), values[0])));
        }
    }

    fn add_generic(&mut self, generic: &'a Generic) {
        self.kernels =
            generic.members.iter().map(|member| &self.interface.kernels[member.kernel]).collect();
        for (position, argument) in generic.arguments.iter().enumerate() {
            let type_in = |signature: &'a Signature| {
                Some(&signature.parameters[signature.arguments().get(position)?.first].ty)
            };
            let types =
                self.kernels.iter().filter_map(|kernel| type_in(&kernel.signature)).collect();
            self.arguments.push(Argument {
                name: argument.name.clone(),
                form: argument.form,
                types,
            });
        }
        let numbers =
            generic.value_parameters.iter().filter(|one| !one.is_pack && is_integer(&one.ty));
        self.values = numbers.map(|parameter| parameter.name.as_str()).collect();
    }
}

/// A boolean counts as 0 or 1.
pub(super) fn is_integer(ty: &Type) -> bool {
    use Scalar::*;
    matches!(ty, Type::Scalar(Bool | Int(_) | Uint(_) | Isize | Usize))
}
