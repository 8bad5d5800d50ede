//! Gives each definition a key made from its name and content, so that a type has the same key in
//! every module and on every target that defines it in the same way.

use std::collections::HashMap;

use model::digest::Digest;
use model::types::{
    Definition, Definitions, Layout, Member, Place, Shape, Type, TypeKey, add_definition,
};

use crate::{View, key_text};

/// New keys, by the keys that they replace.
type Renames = HashMap<TypeKey, TypeKey>;

/// Defines a type of which only the layout is known.
pub(crate) fn add_opaque(layout: Layout, types: &mut Definitions) -> Type {
    let definition = Definition::opaque(layout);
    let key = TypeKey(own_content(&definition) as u64);
    types.insert(key, definition);
    Type::Defined(key)
}

/// Copies the definitions whose keys `to` does not have yet.
pub(crate) fn add_missing(from: &Definitions, to: &mut Definitions) {
    for (key, definition) in from {
        add_definition(to, *key, definition);
    }
}

/// The definitions that some types lead to, through members, pointers and arrays.
pub(crate) struct Reachable {
    /// In the order in which they are first met. Keys are made from this order, so it cannot change.
    pub keys: Vec<TypeKey>,
    /// The index of each in `keys`.
    positions: HashMap<TypeKey, usize>,
}

impl Reachable {
    pub fn from_keys(roots: Vec<TypeKey>, types: &Definitions) -> Self {
        let mut keys = Vec::new();
        let mut positions = HashMap::new();
        let mut stack = roots;
        while let Some(key) = stack.pop() {
            let Some(definition) = types.get(&key) else { continue };
            if positions.contains_key(&key) {
                continue;
            }
            positions.insert(key, keys.len());
            keys.push(key);
            stack.extend(definition.members().iter().filter_map(|member| member.ty.key()));
        }
        Self { keys, positions }
    }

    pub fn from_type(ty: &Type, types: &Definitions) -> Self {
        Self::from_keys(Vec::from_iter(ty.key()), types)
    }
}

/// Replaces the view's provisional keys, and drops the definitions that nothing uses.
pub(crate) fn rekey(view: &mut View) {
    let mut types = std::mem::take(&mut view.types);
    rekey_types(&mut types, &mut |visit| for_each_use(view, visit));
    view.types = types;
}

/// Calls its argument with each key that is used outside the definitions.
type ForEachUse<'a> = dyn FnMut(&mut dyn FnMut(&mut TypeKey)) + 'a;

/// Does what [`rekey`] does, for any user of definitions.
pub(crate) fn rekey_types(definitions: &mut Definitions, for_each_use: &mut ForEachUse) {
    let types = std::mem::take(definitions);
    let mut roots = Vec::new();
    for_each_use(&mut |key| roots.push(*key));
    let used = Reachable::from_keys(roots, &types);

    // A definition is part of the key of every type that leads to it, so its digest is made once.
    let contents = Vec::from_iter(used.keys.iter().map(|key| own_content(&types[key])));
    let mut renames = Renames::new();
    for key in &used.keys {
        renames.insert(*key, content_key(*key, &types, |key| contents[used.positions[&key]]));
    }

    for_each_use(&mut |key| rename(key, &renames));
    for (old_key, definition) in &types {
        if let Some(new_key) = renames.get(old_key) {
            add_definition(definitions, *new_key, &with_renamed_members(definition, &renames));
        }
    }
}

/// Gives a view the leader's form of each type that differs from it only in how it was described.
///
/// Before Blackwell, debug info shows a bit-field as wide as its type as a plain member.
pub fn follow(view: &mut View, leader: &View) {
    if view.types.keys().all(|key| leader.types.contains_key(key)) {
        return;
    }
    let leader_by_plain_key: Renames =
        leader.types.keys().map(|key| (plain_key(*key, &leader.types), *key)).collect();
    let own = std::mem::take(&mut view.types);
    let mut renames = Renames::new();
    for key in own.keys() {
        if let Some(leader_key) = leader_by_plain_key.get(&plain_key(*key, &own)) {
            renames.insert(*key, *leader_key);
        }
    }

    for_each_use(view, &mut |key| rename(key, &renames));
    for (key, definition) in &own {
        let key = renames.get(key).unwrap_or(key);
        let definition = match leader.types.get(key) {
            Some(of_leader) => {
                Definition { aliases: definition.aliases.clone(), ..of_leader.clone() }
            }
            None => with_renamed_members(definition, &renames),
        };
        view.types.insert(*key, definition);
    }
}

/// The key that a type would have if every bit-field of full width were a plain member.
fn plain_key(key: TypeKey, types: &Definitions) -> TypeKey {
    content_key(key, types, |key| {
        let mut definition = types[&key].clone();
        for member in members_mut(&mut definition) {
            let type_bits = member.ty.layout(types).map(|layout| layout.size * 8);
            if let Place::Bits { start, width } = member.place
                && start % 8 == 0
                && Some(width) == type_bits
            {
                member.place = Place::Bytes(start / 8);
            }
        }
        own_content(&definition)
    })
}

/// Makes a key from the content of all that the type leads to, which `content_of` gives.
///
/// Types may form cycles, so a key cannot be made from the keys of the members' types. A member's
/// type is instead written as its position among the reachable definitions.
fn content_key(key: TypeKey, types: &Definitions, content_of: impl Fn(TypeKey) -> u128) -> TypeKey {
    let reachable = Reachable::from_keys(vec![key], types);
    let node = |key: &TypeKey| {
        let used = types[key].members().iter().filter_map(|member| member.ty.key());
        let links = used.filter_map(|used| reachable.positions.get(&used).copied()).collect();
        key_text::GraphNode { content: content_of(*key), links }
    };
    let nodes = Vec::from_iter(reachable.keys.iter().map(node));
    TypeKey(Digest::of(key_text::of_graph(&nodes).as_bytes()).0 as u64)
}

/// Hashes a definition, without the other definitions that it uses.
fn own_content(definition: &Definition) -> u128 {
    Digest::of(key_text::of_definition(definition).as_bytes()).0
}

/// Visits the keys in the view's parameters, globals and templates.
fn for_each_use(view: &mut View, visit: &mut dyn FnMut(&mut TypeKey)) {
    let parameters = view.kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters);
    let globals = view.globals.iter_mut().map(|global| &mut global.ty);
    let types = parameters.map(|one| &mut one.ty).chain(globals).chain(&mut view.enums);
    types.filter_map(Type::key_mut).for_each(visit);
}

fn rename(key: &mut TypeKey, renames: &Renames) {
    *key = *renames.get(key).unwrap_or(key);
}

fn with_renamed_members(definition: &Definition, renames: &Renames) -> Definition {
    let mut definition = definition.clone();
    for key in members_mut(&mut definition).iter_mut().filter_map(|member| member.ty.key_mut()) {
        rename(key, renames);
    }
    definition
}

fn members_mut(definition: &mut Definition) -> &mut [Member] {
    match &mut definition.shape {
        Shape::Struct(members) | Shape::Union(members) => members,
        _ => &mut [],
    }
}

#[cfg(test)]
mod tests {
    use model::types::Scalar;

    use super::*;

    /// The key is that of `Mode` in `tests/bundle-v1`.
    #[test]
    fn a_type_keeps_the_key_that_was_released() {
        let values = vec![("Down".into(), -1), ("Up".into(), 1)];
        let mode = Definition {
            name: "Mode".into(),
            shape: Shape::Enum { underlying: Scalar::Int(1), values },
            ..Definition::opaque(Layout { size: 1, align: 1 })
        };
        let types = Definitions::from([(TypeKey(0), mode)]);
        let key = content_key(TypeKey(0), &types, |key| own_content(&types[&key]));
        assert_eq!(key, TypeKey(3_096_354_758_268_919_617));
    }
}
