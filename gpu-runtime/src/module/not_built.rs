//! The error for values that a template has no instance for.

use crate::error::{Error, list};

/// How a value is written in a message.
pub enum ValueKind {
    Integer,
    Bool,
    /// With the name of each enumerator.
    Enum(&'static [(i128, &'static str)]),
    Pack(&'static ValueKind),
}

/// `launcher` has its types, as Rust writes them, and `kinds` has one item for each value parameter.
/// `integers` gives those of some values, where a pack has its length before its items.
#[cold]
pub fn not_built<V: Copy, I: Iterator<Item = i128>>(
    launcher: &'static str,
    kinds: &[ValueKind],
    asked: V,
    built: &[V],
    integers: fn(V) -> I,
) -> Error {
    let shown = |values: &V| show(kinds, &mut integers(*values));
    Error::NotBuilt { launcher, values: shown(&asked), built: built.iter().map(shown).collect() }
}

/// The values as a caller writes them.
fn show(kinds: &[ValueKind], integers: &mut dyn Iterator<Item = i128>) -> String {
    let values = list(kinds.iter().map(|kind| kind.show(integers)));
    if kinds.len() == 1 { values } else { format!("({values})") }
}

impl ValueKind {
    /// It takes this value's integers from the front.
    fn show(&self, integers: &mut dyn Iterator<Item = i128>) -> String {
        let number = integers.next().unwrap_or_default();
        match self {
            Self::Integer => number.to_string(),
            Self::Bool => (number != 0).to_string(),
            Self::Enum(names) => match names.iter().find(|(value, _)| *value == number) {
                Some((_, name)) => (*name).to_owned(),
                None => number.to_string(),
            },
            Self::Pack(item) => format!("[{}]", list((0..number).map(|_| item.show(integers)))),
        }
    }
}
