//! Turns values into bytes for the cache's keys and entries, and entries back into values.
//!
//! Different values always give different bytes, which a key relies on. The bytes are private to
//! the cache: a bundle has a format of its own. serde would do the same job, but it and its derives
//! took a third of the time that a user spends compiling gpu-build.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub trait Encode {
    fn encode(&self, out: &mut Vec<u8>);
}

pub trait Decode: Sized {
    /// Takes a value from the front of the input. `None` if the bytes are not one.
    fn decode(input: &mut &[u8]) -> Option<Self>;
}

/// Implements [`Encode`] for a struct or an enum, given the names of its fields or variants. It does
/// not compile if one is left out.
#[macro_export]
macro_rules! encode {
    (struct $name:ident { $($field:ident),* $(,)? }) => {
        impl $crate::codec::Encode for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                let Self { $($field),* } = self;
                $($crate::codec::Encode::encode($field, out);)*
            }
        }
    };
    (struct $name:ident($inner:ident)) => {
        impl $crate::codec::Encode for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                let Self($inner) = self;
                $crate::codec::Encode::encode($inner, out);
            }
        }
    };
    (enum $name:ident { $($variant:ident $(($inner:ident))? $({ $($field:ident),* })?),* $(,)? }) => {
        impl $crate::codec::Encode for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($inner))? $({ $($field),* })? => {
                        $crate::codec::Encode::encode(stringify!($variant), out);
                        $($crate::codec::Encode::encode($inner, out);)?
                        $($($crate::codec::Encode::encode($field, out);)*)?
                    })*
                }
            }
        }
    };
}

/// As [`encode!`], and implements [`Decode`] too.
#[macro_export]
macro_rules! codec {
    (struct $name:ident { $($field:ident),* $(,)? }) => {
        $crate::encode!(struct $name { $($field),* });
        impl $crate::codec::Decode for $name {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::codec::Decode::decode(input)?),* })
            }
        }
    };
    (struct $name:ident($inner:ident)) => {
        $crate::encode!(struct $name($inner));
        impl $crate::codec::Decode for $name {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                Some(Self($crate::codec::Decode::decode(input)?))
            }
        }
    };
    (enum $name:ident { $($variant:ident $(($inner:ident))? $({ $($field:ident),* })?),* $(,)? }) => {
        $crate::encode!(enum $name { $($variant $(($inner))? $({ $($field),* })?),* });
        impl $crate::codec::Decode for $name {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                match $crate::codec::take_text(input)? {
                    $(stringify!($variant) => {
                        $(let $inner = $crate::codec::Decode::decode(input)?;)?
                        $($(let $field = $crate::codec::Decode::decode(input)?;)*)?
                        Some(Self::$variant $(($inner))? $({ $($field),* })?)
                    })*
                    _ => None,
                }
            }
        }
    };
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().encode(out);
    out.extend_from_slice(bytes);
}

/// Takes what `str` encoded.
pub fn take_text<'a>(input: &mut &'a [u8]) -> Option<&'a str> {
    let length = usize::decode(input)?;
    str::from_utf8(input.split_off(..length)?).ok()
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Encode for $integer {
            fn encode(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }
        }

        impl Decode for $integer {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                let (bytes, rest) = input.split_first_chunk()?;
                *input = rest;
                Some(Self::from_le_bytes(*bytes))
            }
        }
    )*};
}

integers!(u8, u32, u64, u128, i128, usize);

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, reason = "the empty tuple has no bytes")]
        impl<$($item: Encode),*> Encode for ($($item,)*) {
            fn encode(&self, out: &mut Vec<u8>) {
                $(self.$index.encode(out);)*
            }
        }

        #[allow(unused_variables, reason = "the empty tuple has no bytes")]
        impl<$($item: Decode),*> Decode for ($($item,)*) {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                Some(($($item::decode(input)?,)*))
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2));

impl Encode for bool {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }
}

impl Decode for bool {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        Some(u8::decode(input)? != 0)
    }
}

impl Encode for str {
    fn encode(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }
}

impl Encode for String {
    fn encode(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }
}

impl Decode for String {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        Some(take_text(input)?.to_owned())
    }
}

impl Encode for OsString {
    fn encode(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_encoded_bytes(), out);
    }
}

impl Encode for Path {
    fn encode(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_os_str().as_encoded_bytes(), out);
    }
}

impl Encode for PathBuf {
    fn encode(&self, out: &mut Vec<u8>) {
        self.as_path().encode(out);
    }
}

/// A path that is not Unicode is not read back, so an entry that holds one is computed again.
impl Decode for PathBuf {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        Some(take_text(input)?.into())
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Vec<u8>) {
        (**self).encode(out);
    }
}

impl<T: Encode> Encode for Box<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        (**self).encode(out);
    }
}

impl<T: Decode> Decode for Box<T> {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        Some(Box::new(T::decode(input)?))
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        if let Some(value) = self {
            value.encode(out);
        }
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        let is_some = bool::decode(input)?;
        Some(if is_some { Some(T::decode(input)?) } else { None })
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Vec<u8>) {
        self.len().encode(out);
        for item in self {
            item.encode(out);
        }
    }
}

impl<T: Encode, const N: usize> Encode for [T; N] {
    fn encode(&self, out: &mut Vec<u8>) {
        self.as_slice().encode(out);
    }
}

impl<T: Decode, const N: usize> Decode for [T; N] {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        Vec::decode(input)?.try_into().ok()
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.as_slice().encode(out);
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        let mut items = Self::new();
        for _ in 0..usize::decode(input)? {
            items.push(T::decode(input)?);
        }
        Some(items)
    }
}

impl<T: Encode> Encode for BTreeSet<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        Vec::from_iter(self).encode(out);
    }
}

impl<T: Decode + Ord> Decode for BTreeSet<T> {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        let mut items = Self::new();
        items.extend(Vec::<T>::decode(input)?);
        Some(items)
    }
}

impl<K: Encode, V: Encode> Encode for BTreeMap<K, V> {
    fn encode(&self, out: &mut Vec<u8>) {
        Vec::from_iter(self).encode(out);
    }
}

impl<K: Decode + Ord, V: Decode> Decode for BTreeMap<K, V> {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        let mut entries = Self::new();
        entries.extend(Vec::<(K, V)>::decode(input)?);
        Some(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Tree {
        Leaf,
        Named(String),
        Fork { left: Box<Tree>, sizes: Option<[u32; 3]> },
    }

    crate::codec!(enum Tree { Leaf, Named(name), Fork { left, sizes } });

    fn bytes(value: &dyn Encode) -> Vec<u8> {
        let mut out = Vec::new();
        value.encode(&mut out);
        out
    }

    #[test]
    fn a_value_is_read_back_and_no_part_of_it_is_a_value() {
        let fork = Tree::Fork { left: Tree::Named("é".into()).into(), sizes: Some([1, 2, 3]) };
        let trees = vec![Tree::Leaf, fork];
        let whole = bytes(&trees);
        assert_eq!(Vec::decode(&mut &whole[..]), Some(trees));
        for length in 0..whole.len() {
            assert_eq!(Vec::<Tree>::decode(&mut &whole[..length]), None);
        }
    }

    #[test]
    fn moving_a_boundary_changes_the_bytes() {
        assert_ne!(bytes(&("ab", "c")), bytes(&("a", "bc")));
        assert_ne!(bytes(&(vec!["a"], vec!["b"])), bytes(&(vec!["a", "b"], Vec::<&str>::new())));
        assert_ne!(bytes(&(Some(""), None::<&str>)), bytes(&(None::<&str>, Some(""))));
    }
}
