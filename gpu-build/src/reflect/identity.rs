//! Gives each definition a key made from its name and content.

use std::collections::{BTreeMap, HashMap};

use super::View;
use crate::cache::Key;
use crate::interface::{Definition, Definitions, Layout, Place, Shape, Type, TypeKey};

pub(super) fn add_opaque(layout: Layout, types: &mut Definitions) -> Type {
    let definition = Definition::opaque(layout);
    let key = TypeKey(local_content(&definition).digest().0 as u64);
    types.insert(key, definition);
    Type::Defined(key)
}

fn keys_in(shape: &mut Shape) -> impl Iterator<Item = &mut TypeKey> {
    let members = match shape {
        Shape::Struct(members) | Shape::Union(members) => members.as_mut_slice(),
        _ => &mut [],
    };
    members.iter_mut().filter_map(|member| member.ty.key_mut())
}

/// Everything about a definition but which other definitions it uses.
fn local_content(definition: &Definition) -> Key {
    let mut shape = definition.shape.clone();
    keys_in(&mut shape).for_each(|key| *key = TypeKey(0));
    Key::new("type").with(&(&definition.name, definition.layout, shape))
}

/// The definitions that `roots` lead to, in the order in which they are first met.
pub(super) fn reachable(
    roots: impl IntoIterator<Item = TypeKey>,
    types: &Definitions,
) -> Vec<TypeKey> {
    let (mut order, mut seen) = (Vec::new(), std::collections::HashSet::new());
    let mut stack: Vec<_> = roots.into_iter().collect();
    while let Some(key) = stack.pop() {
        if let Some(definition) = types.get(&key).filter(|_| seen.insert(key)) {
            order.push(key);
            stack.extend(definition.members().iter().filter_map(|member| member.ty.key()));
        }
    }
    order
}

/// Gives a view the leader's form of each type that differs from it only in how it was described.
///
/// Before Blackwell, debug info shows a bit-field as wide as its type as a plain member.
pub(super) fn follow(view: &mut View, leader: &View) {
    if view.types.keys().all(|key| leader.types.contains_key(key)) {
        return;
    }
    let theirs: HashMap<_, _> =
        leader.types.keys().map(|key| (plain_key(*key, &leader.types), *key)).collect();
    let own = std::mem::take(&mut view.types);
    let renamed: HashMap<_, _> =
        own.keys().filter_map(|key| Some((*key, *theirs.get(&plain_key(*key, &own))?))).collect();
    let rename = |key: &mut TypeKey| *key = renamed.get(key).copied().unwrap_or(*key);
    uses(view).for_each(rename);
    for (key, definition) in &own {
        let mut key = *key;
        rename(&mut key);
        let mut definition = definition.clone();
        keys_in(&mut definition.shape).for_each(rename);
        view.types.insert(key, leader.types.get(&key).cloned().unwrap_or(definition));
    }
}

/// The key that a type would have if every bit-field of full width were a plain member.
fn plain_key(key: TypeKey, types: &Definitions) -> TypeKey {
    content_key(key, types, |key| {
        let mut definition = types[&key].clone();
        if let Shape::Struct(members) | Shape::Union(members) = &mut definition.shape {
            for member in members {
                let size = member.ty.layout(types).map(|layout| layout.size * 8);
                if let Place::Bits { start, width } = member.place
                    && start % 8 == 0
                    && Some(width) == size
                {
                    member.place = Place::Bytes(start / 8);
                }
            }
        }
        local_content(&definition).digest().0
    })
}

/// Types may form cycles, so a key covers all that the type leads to, with each link as a position.
fn content_key(key: TypeKey, types: &Definitions, local: impl Fn(TypeKey) -> u128) -> TypeKey {
    let order = reachable([key], types);
    let position: HashMap<_, _> =
        order.iter().enumerate().map(|(index, key)| (*key, index)).collect();
    let links = |key| {
        let members = types[key].members().iter();
        members.filter_map(|member| position.get(&member.ty.key()?)).collect::<Vec<_>>()
    };
    let content: Vec<_> = order.iter().map(|key| (local(*key), links(key))).collect();
    TypeKey(Key::new("types").with(&content).digest().0 as u64)
}

/// The keys in the view's parameters and globals.
fn uses(view: &mut View) -> impl Iterator<Item = &mut TypeKey> {
    let parameters = view.kernels.iter_mut().flat_map(|kernel| &mut kernel.parameters);
    let globals = view.globals.iter_mut().map(|global| &mut global.ty);
    parameters.map(|parameter| &mut parameter.ty).chain(globals).filter_map(Type::key_mut)
}

/// Replaces the view's provisional keys, and drops the definitions that nothing uses.
pub(super) fn rekey(view: &mut View) {
    let types = std::mem::take(&mut view.types);
    let used = reachable(uses(view).map(|key| *key), &types);
    let local: HashMap<_, _> =
        used.iter().map(|key| (*key, local_content(&types[key]).digest().0)).collect();
    let new_key = |key| content_key(key, &types, |key| local[&key]);
    let renamed: BTreeMap<_, _> = used.iter().map(|key| (*key, new_key(*key))).collect();
    let rename = |key: &mut TypeKey| *key = renamed.get(key).copied().unwrap_or(*key);
    uses(view).for_each(rename);
    for (old, new) in &renamed {
        let mut definition = types[old].clone();
        keys_in(&mut definition.shape).for_each(rename);
        view.types.entry(*new).or_insert(definition);
    }
}
