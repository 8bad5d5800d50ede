//! Names for mirrored types. A name that several definitions have never fails a build, since two
//! sources may well each have their own `Params`.

use std::collections::{BTreeMap, HashMap};

use super::names::Name;
use crate::interface::{Definition, TypeKey};

/// A longer name, as templates have, is cut to the template's own and told apart by its key.
const MAX_LENGTH: usize = 64;

fn keyed(key: TypeKey, definition: &Definition) -> Name {
    let base = definition.name.split('<').next().unwrap_or_default();
    Name::new(&format!("{}_{:08x}", Name::of_type(base), key.0 as u32))
}

/// Each definition's own name if no other among these has it, else its qualified name if no other
/// has that, else its name with part of its key.
pub(super) fn assign<'a>(
    definitions: impl Iterator<Item = (TypeKey, &'a Definition)>,
) -> BTreeMap<TypeKey, Name> {
    let choices: Vec<_> = definitions
        .map(|(key, definition)| {
            (
                key,
                definition,
                [Name::of_type(&definition.name), Name::of_type(definition.cpp_name())],
            )
        })
        .collect();
    let mut users = HashMap::<&Name, usize>::new();
    for (_, _, [own, qualified]) in &choices {
        *users.entry(own).or_default() += 1;
        *users.entry(qualified).or_default() += usize::from(qualified != own);
    }
    let names = choices.iter().map(|(key, definition, names)| {
        let free = names.iter().find(|name| users[name] == 1 && name.as_str().len() <= MAX_LENGTH);
        (*key, free.cloned().unwrap_or_else(|| keyed(*key, definition)))
    });
    names.collect()
}
