//! Works out launchers for the kernels that have no plain name: templates, families and overloads.

mod columns;
mod declared;
mod family;
mod overload;
mod template;
mod type_arguments;
mod values;

use std::collections::HashMap;

use formats::instance::{self, Instance, USE};
use formats::symbol;
use model::error::Result;
use model::generic::{Form, Hints, Launchers, Omission, Overload, SharedName};
use model::interface::{Interface, Parameter, Passing};

use type_arguments::TypeArguments;

/// The kernels of one template, or one function that is no template.
struct Group {
    /// Its namespaces and name.
    path: Vec<String>,
    /// Its parameter types as C++, which tell it from others of that name.
    parameters: Vec<String>,
    kernels: Kernels,
}

/// By their indices in the interface.
enum Kernels {
    Function(usize),
    Instances(Vec<(usize, Instance)>),
}

/// How a kernel's own launcher passes a parameter.
pub(crate) fn form_of(parameter: &Parameter, passing: Passing) -> Form {
    columns::Column::of(&[parameter], passing, 0).form
}

/// Derives the launchers. It fails only for a `family` that has no kernel.
pub fn derive(interface: &Interface, hints: &Hints) -> Result<Launchers> {
    let mut launchers = Launchers::default();
    let mut types = TypeArguments::new(&interface.types, hints);
    let groups = groups(interface, &mut launchers.omissions);
    let mut namesakes = HashMap::<&[String], usize>::new();
    for group in &groups {
        *namesakes.entry(&group.path).or_default() += 1;
    }

    for group in &groups {
        let is_overloaded = namesakes[&group.path[..]] > 1;
        let path = match is_overloaded {
            true => overload::path(&group.path, &group.parameters),
            false => group.path.clone(),
        };
        if is_overloaded {
            add_to_shared_name(group, &path, &mut launchers.shared_names);
        }
        match &group.kernels {
            &Kernels::Function(kernel) => {
                // An overload has its own name too when `instantiate` has given it another.
                let own = interface.kernels[kernel].launcher.as_ref();
                if own.is_none_or(|own| is_overloaded && *own != group.path) {
                    launchers.overloads.push(Overload { kernel, path });
                }
            }
            Kernels::Instances(instances) => {
                template::add(path, instances, interface, hints, &mut types, &mut launchers);
            }
        }
    }
    declared::add_all(interface, &mut launchers);
    family::add_all(&hints.families, interface, &mut types, &mut launchers)?;
    launchers.types = types.new;
    Ok(launchers)
}

/// Notes that an overload has a launcher with this path in place of its own name.
fn add_to_shared_name(group: &Group, launcher: &[String], all: &mut Vec<SharedName>) {
    let at = all.iter().position(|shared| shared.path == group.path).unwrap_or(all.len());
    if at == all.len() {
        all.push(SharedName { path: group.path.clone(), launchers: Vec::new(), example: None });
    }
    all[at].launchers.extend(launcher.last().cloned());
    if let Kernels::Function(_) = group.kernels {
        all[at].example.get_or_insert(format!(
            "{}({})",
            group.path.join("::"),
            group.parameters.join(", ")
        ));
    }
}

/// Groups the kernels that have C++ names, in the interface's order.
fn groups(interface: &Interface, omissions: &mut Vec<Omission>) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut templates = HashMap::new();
    for (index, kernel) in interface.kernels.iter().enumerate() {
        if kernel.signature.declaration.is_some() {
            continue;
        }
        let symbol = &kernel.signature.symbol;
        let name = symbol::name(symbol);
        if !name.contains('<') {
            let parameters = overload::parameter_types(&kernel.signature);
            let kernels = Kernels::Function(index);
            groups.push(Group { path: symbol::segments(&name), parameters, kernels });
            continue;
        }
        let Some(instance) = instance::read(symbol) else {
            let reason = "its template's arguments cannot be read from its symbol".to_owned();
            omissions.push(Omission { kernel: index, reason });
            continue;
        };

        let parameters =
            Vec::from_iter(instance.parameters.iter().map(|one| one.text.replace(USE, "T")));
        let template = (instance.path.clone(), parameters.clone(), instance.arguments.len());
        let at = *templates.entry(template).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(Group { kernels: Kernels::Instances(known), .. }) => known.push((index, instance)),
            _ => {
                let path = instance.path.clone();
                let kernels = Kernels::Instances(vec![(index, instance)]);
                groups.push(Group { path, parameters, kernels });
            }
        }
    }
    groups
}
