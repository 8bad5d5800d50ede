//! Gives each definition a key made from its name and content.

use std::collections::{BTreeMap, HashMap};

use super::View;
use crate::cache::Key;
use crate::interface::{Definition, Definitions, Layout, Shape, Type, TypeKey};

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

/// Replaces the view's provisional keys, and drops the definitions that nothing uses.
pub(super) fn rekey(view: &mut View) {
    let types = std::mem::take(&mut view.types);
    let parameters = view
        .kernels
        .iter_mut()
        .flat_map(|kernel| &mut kernel.parameters)
        .map(|parameter| &mut parameter.ty);
    let mut uses: Vec<_> = parameters
        .chain(view.globals.iter_mut().map(|global| &mut global.ty))
        .filter_map(Type::key_mut)
        .collect();
    let used = reachable(uses.iter().map(|key| **key), &types);
    let local: HashMap<_, _> =
        used.iter().map(|key| (*key, local_content(&types[key]).digest().0)).collect();
    // Types may form cycles, so a key covers all that the type leads to, with each link as a position.
    let new_key = |key: TypeKey| {
        let order = reachable([key], &types);
        let position: HashMap<_, _> =
            order.iter().enumerate().map(|(index, key)| (*key, index)).collect();
        let links = |key| {
            types[key]
                .members()
                .iter()
                .filter_map(|member| position.get(&member.ty.key()?))
                .collect::<Vec<_>>()
        };
        let content: Vec<_> = order.iter().map(|key| (local[key], links(key))).collect();
        TypeKey(Key::new("types").with(&content).digest().0 as u64)
    };
    let renamed: BTreeMap<_, _> = used.iter().map(|key| (*key, new_key(*key))).collect();
    let rename = |key: &mut TypeKey| *key = renamed.get(key).copied().unwrap_or(*key);
    uses.iter_mut().for_each(|key| rename(key));
    for (old, new) in &renamed {
        let mut definition = types[old].clone();
        keys_in(&mut definition.shape).for_each(rename);
        view.types.entry(*new).or_insert(definition);
    }
}
