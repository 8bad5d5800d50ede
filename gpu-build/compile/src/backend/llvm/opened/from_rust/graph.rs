//! Who uses whom. A function leads to another if it calls it or has its address, even through a table.

use std::collections::{HashMap, HashSet, VecDeque};

use super::super::value::Value;

/// The functions and variables that have the value in their code or their content.
fn holders(value: Value) -> Vec<Value> {
    let mut holders = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = value.users();
    while let Some(user) = pending.pop() {
        match user.parent() {
            Some(function) => holders.push(function),
            None if user.is_symbol() => holders.push(user),
            // It is a constant, whose own users are looked at.
            None if seen.insert(user) => pending.extend(user.users()),
            None => {}
        }
    }
    holders
}

/// Everything that leads to some symbols, each with its next step on a shortest way there.
pub(super) struct Ways<'m>(HashMap<Value<'m>, Option<Value<'m>>>);

impl<'m> Ways<'m> {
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

    pub fn start_at(&self, symbol: Value<'m>) -> bool {
        self.0.contains_key(&symbol)
    }

    /// The symbols on the way, both ends included. It is empty if there is no way.
    pub fn from(&self, start: Value<'m>) -> Vec<Value<'m>> {
        let first = self.start_at(start).then_some(start);
        std::iter::successors(first, |symbol| self.0[symbol]).collect()
    }
}
