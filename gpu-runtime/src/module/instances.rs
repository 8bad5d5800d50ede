//! The instances of a template for one set of types, and the choice among them by values.

use super::Kernel;
use crate::error::{Error, list};

/// It has one row for each combination of values that was built.
#[doc(hidden)]
pub struct Instances<V: 'static> {
    /// The launcher with its types, as Rust writes it.
    pub name: &'static str,
    /// One for each of the template's value parameters.
    pub kinds: &'static [ValueKind],
    /// Each row's values, as the launcher takes them.
    pub values: &'static [V],
    /// Each row's values as integers, and its kernel. They are sorted by those integers. A pack has
    /// its length before its values.
    pub rows: &'static [(&'static [i128], &'static Kernel)],
}

/// How a value is written in a message.
#[doc(hidden)]
pub enum ValueKind {
    Integer,
    Bool,
    /// With the name of each enumerator.
    Enum(&'static [(i128, &'static str)]),
    Pack(&'static ValueKind),
}

impl<V> Instances<V> {
    /// The kernel whose row has these integers.
    #[inline]
    pub fn find(&self, key: impl Iterator<Item = i128> + Clone) -> Result<&'static Kernel, Error> {
        match self.rows.binary_search_by(|(row, _)| row.iter().copied().cmp(key.clone())) {
            Ok(index) => Ok(self.rows[index].1),
            Err(_) => Err(self.not_built(&mut { key })),
        }
    }

    #[cold]
    fn not_built(&self, key: &mut dyn Iterator<Item = i128>) -> Error {
        let built = self.rows.iter().map(|(row, _)| show(self.kinds, &mut row.iter().copied()));
        Error::NotBuilt {
            launcher: self.name,
            values: show(self.kinds, key),
            built: built.collect(),
        }
    }
}

/// The values as a caller writes them.
fn show(kinds: &[ValueKind], key: &mut dyn Iterator<Item = i128>) -> String {
    let values = list(kinds.iter().map(|kind| kind.show(key)));
    if kinds.len() == 1 { values } else { format!("({values})") }
}

impl ValueKind {
    /// Takes this value's integers from the front of the key.
    fn show(&self, key: &mut dyn Iterator<Item = i128>) -> String {
        let number = key.next().unwrap_or_default();
        match self {
            Self::Integer => number.to_string(),
            Self::Bool => (number != 0).to_string(),
            Self::Enum(names) => match names.iter().find(|(value, _)| *value == number) {
                Some((_, name)) => (*name).to_owned(),
                None => number.to_string(),
            },
            Self::Pack(item) => format!("[{}]", list((0..number).map(|_| item.show(key)))),
        }
    }
}
