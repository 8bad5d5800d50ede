//! Names for mirrored types. A name that several definitions have never fails a build, since two
//! sources may well each have their own `Params`.

use std::collections::{BTreeMap, HashMap};

use model::types::{Definition, TypeKey};

use crate::names::{Name, Unique};

/// A longer name, as templates have, is cut to the template's own and told apart by its key.
const MAX_LENGTH: usize = 64;

/// The Rust name of each definition.
#[derive(Default)]
pub(crate) struct TypeNames(pub BTreeMap<TypeKey, Name>);

impl TypeNames {
    /// A definition gets its own name if no other among these has it, else its qualified name if no
    /// other has that, else its name with part of its key.
    pub fn assign(definitions: &[(TypeKey, &Definition)]) -> Self {
        let mut candidates = Vec::new();
        for (_, definition) in definitions {
            candidates
                .push([Name::of_type(&definition.name), Name::of_type(definition.cpp_name())]);
        }
        let mut is_shared = HashMap::new();
        for [own, qualified] in &candidates {
            is_shared.insert(own, is_shared.contains_key(own));
            if qualified != own {
                is_shared.insert(qualified, is_shared.contains_key(qualified));
            }
        }
        let is_usable = |name: &Name| !is_shared[name] && name.as_str().len() <= MAX_LENGTH;
        let mut names = BTreeMap::new();
        for (&(key, definition), candidates) in definitions.iter().zip(&candidates) {
            let name = match candidates {
                [own, _] if is_usable(own) => own.clone(),
                [_, qualified] if is_usable(qualified) => qualified.clone(),
                _ => keyed(key, definition),
            };
            names.insert(key, name);
        }
        Self(names)
    }

    /// Adds the names of other definitions. One that is taken or reserved gains a `_`.
    pub fn add(&mut self, others: Self, reserved: &[Name]) {
        let mut taken = Unique::for_bindings(reserved.iter().chain(self.0.values()));
        for (key, name) in others.0 {
            self.0.insert(key, taken.name(name.as_str()));
        }
    }

    pub fn of(&self, key: TypeKey) -> &Name {
        self.0.get(&key).expect("every mirrored type has a name")
    }

    /// The keys that have each name. There are several only if names made from keys collide.
    pub fn by_name(&self) -> BTreeMap<&Name, Vec<TypeKey>> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (key, name) in &self.0 {
            by_name.entry(name).or_default().push(*key);
        }
        by_name
    }
}

fn keyed(key: TypeKey, definition: &Definition) -> Name {
    let template = definition.name.split('<').next().unwrap_or_default();
    Name::new(&format!("{}_{:08x}", Name::of_type(template), key.0 as u32))
}
