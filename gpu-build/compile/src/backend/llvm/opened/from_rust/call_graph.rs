//! Paths in the call graph. A function leads to another if it calls it or holds its address, even
//! through a table.

use std::collections::{HashMap, HashSet, VecDeque};

use super::super::value::Value;

/// Lists the functions and variables whose code or content uses the value.
fn holders(value: Value) -> Vec<Value> {
    let mut holders = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = value.users();
    while let Some(user) = pending.pop() {
        match user.parent() {
            Some(function) => holders.push(function),
            None if user.is_symbol() => holders.push(user),
            // The user is a constant, so follow its own users.
            None if seen.insert(user) => pending.extend(user.users()),
            None => {}
        }
    }
    holders
}

/// The shortest paths to some symbols. Maps each symbol on a path to the next one.
pub(super) struct Paths<'m>(HashMap<Value<'m>, Option<Value<'m>>>);

impl<'m> Paths<'m> {
    pub fn to(symbols: impl IntoIterator<Item = Value<'m>>) -> Self {
        let mut pending = VecDeque::from_iter(symbols);
        let mut steps: HashMap<_, _> = pending.iter().map(|symbol| (*symbol, None)).collect();
        while let Some(symbol) = pending.pop_front() {
            for holder in holders(symbol) {
                steps.entry(holder).or_insert_with(|| {
                    pending.push_back(holder);
                    Some(symbol)
                });
            }
        }
        Self(steps)
    }

    pub fn exists_from(&self, symbol: Value<'m>) -> bool {
        self.0.contains_key(&symbol)
    }

    /// Lists the symbols on the path, including both ends. The list is empty if there is no path.
    pub fn from(&self, start: Value<'m>) -> Vec<Value<'m>> {
        let first = self.exists_from(start).then_some(start);
        std::iter::successors(first, |symbol| self.0[symbol]).collect()
    }
}
