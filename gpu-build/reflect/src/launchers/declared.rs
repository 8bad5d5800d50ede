//! The one launcher for all instances of a generic kernel whose language states its arguments.

use std::collections::BTreeMap;

use model::digest::Digest;
use model::generic::{Choice, Generic, Kind, Launchers, Member, ValueParameter};
use model::interface::{Declaration, GenericArgument, Interface, Signature};
use model::types::Type;

use super::columns::{self, Column};

struct Instance<'a> {
    kernel: usize,
    signature: &'a Signature,
    declaration: &'a Declaration,
}

pub(super) fn add_all(interface: &Interface, launchers: &mut Launchers) {
    let mut groups = BTreeMap::<_, Vec<Instance>>::new();
    for (kernel, one) in interface.kernels.iter().enumerate() {
        let signature = &one.signature;
        if let Some(declaration) =
            signature.declaration.as_ref().filter(|own| !own.generics.is_empty())
        {
            let group = groups.entry((&declaration.path, outline(signature, declaration)));
            group.or_default().push(Instance { kernel, signature, declaration });
        }
    }
    for instances in groups.values() {
        let mut generic = with_parameters(instances);
        let columns = columns(instances, &generic.type_parameters);
        columns::add_arguments(&mut generic, columns);
        launchers.omissions.extend(columns::take_twins(&mut generic, interface));
        launchers.generics.extend((!generic.members.is_empty()).then_some(generic));
    }
}

/// Hashes what the instances of one launcher have in common.
fn outline(signature: &Signature, declaration: &Declaration) -> Digest {
    let value_types = Vec::from_iter(declaration.generics.iter().map(|(_, one)| match one {
        GenericArgument::Value { ty, .. } => Some(*ty),
        GenericArgument::Type { .. } => None,
    }));
    Digest::of_value(&(value_types, (signature.parameters.len(), &signature.passings)))
}

/// The launcher with its type and value parameters, and as yet no arguments.
fn with_parameters(instances: &[Instance]) -> Generic {
    let mut members = Vec::new();
    for instance in instances {
        let mut member = Member::of(instance.kernel);
        for (_, argument) in &instance.declaration.generics {
            match argument {
                GenericArgument::Type { ty, .. } => member.types.push(Choice::One(ty.clone())),
                GenericArgument::Value { value, .. } => member.values.push(vec![*value]),
            }
        }
        members.push(member);
    }
    let Declaration { path, generics, .. } = instances[0].declaration;
    let names = generics.iter().map(|(name, _)| name.clone()).collect();
    let mut generic = Generic::new(path.clone(), Kind::Template(names), members);
    for (name, argument) in generics {
        let name = name.clone();
        match argument {
            GenericArgument::Type { .. } => generic.type_parameters.push(name),
            GenericArgument::Value { ty, .. } => {
                let ty = Type::Scalar(*ty);
                generic.value_parameters.push(ValueParameter { name, ty, is_pack: false });
            }
        }
    }
    generic
}

fn columns(instances: &[Instance], type_parameters: &[String]) -> Vec<Column> {
    let mut columns = Column::all(&Vec::from_iter(instances.iter().map(|one| one.signature)));
    for column in &mut columns {
        let mut words = column.spelling.split(|c: char| !c.is_alphanumeric() && c != '_');
        column.parameter =
            words.find_map(|word| type_parameters.iter().find(|name| *name == word)).cloned();
        column.is_generic = column.parameter.is_some();
    }
    columns
}
