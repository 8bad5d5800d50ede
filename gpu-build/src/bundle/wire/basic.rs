//! The stored form of numbers, text, digests, images and containers.

use std::collections::{BTreeMap, BTreeSet};

use jzon::number::Number;
use jzon::{JsonValue, array};
use model::digest::{Blob, Digest};

use super::stored::{Blobs, Field, Result, Stored};

/// Integers are exact. Type keys use all 64 bits, which a float would round.
macro_rules! stored_integers {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn to_json(&self, _: &mut Blobs) -> JsonValue {
                // Only an enumerator is an `i128`, and an enum has at most 8 bytes.
                let value = *self as i128;
                Number::from_parts(value >= 0, value.unsigned_abs() as u64, 0).into()
            }

            fn from_json(field: Field) -> Result<Self> {
                let value = integer(field.value).and_then(|value| value.try_into().ok());
                value.ok_or_else(|| field.expected("a number that fits"))
            }
        }
    )*};
}

stored_integers!(u8, u32, u64, usize, i128);

fn integer(json: &JsonValue) -> Option<i128> {
    match json.as_number()?.as_parts() {
        (true, magnitude, 0) => Some(i128::from(magnitude)),
        (false, magnitude, 0) => Some(-i128::from(magnitude)),
        _ => None,
    }
}

impl Stored for bool {
    fn to_json(&self, _: &mut Blobs) -> JsonValue {
        (*self).into()
    }

    fn from_json(field: Field) -> Result<Self> {
        field.value.as_bool().ok_or_else(|| field.expected("true or false"))
    }
}

impl Stored for String {
    fn to_json(&self, _: &mut Blobs) -> JsonValue {
        self.as_str().into()
    }

    fn from_json(field: Field) -> Result<Self> {
        field.value.as_str().map(str::to_owned).ok_or_else(|| field.expected("text"))
    }
}

impl Stored for JsonValue {
    fn to_json(&self, _: &mut Blobs) -> JsonValue {
        self.clone()
    }

    fn from_json(field: Field) -> Result<Self> {
        Ok(field.value.clone())
    }
}

impl Stored for Digest {
    fn to_json(&self, _: &mut Blobs) -> JsonValue {
        self.to_string().into()
    }

    fn from_json(field: Field) -> Result<Self> {
        let digest = u128::from_str_radix(&field.read::<String>()?, 16);
        digest.map(Digest).map_err(|_| field.expected("a digest"))
    }
}

impl Stored for Blob {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        blobs.insert(self.digest, self.clone());
        self.digest.to_json(blobs)
    }

    fn from_json(field: Field) -> Result<Self> {
        field.blobs.get(&field.read()?).cloned().ok_or("an image is missing".into())
    }
}

impl<T: Stored> Stored for Option<T> {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        self.as_ref().map_or(JsonValue::Null, |value| value.to_json(blobs))
    }

    fn from_json(field: Field) -> Result<Self> {
        if field.value.is_null() { Ok(None) } else { field.read().map(Some) }
    }
}

impl<T: Stored> Stored for Box<T> {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        T::to_json(self, blobs)
    }

    fn from_json(field: Field) -> Result<Self> {
        field.read().map(Box::new)
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        array![self.0.to_json(blobs), self.1.to_json(blobs)]
    }

    fn from_json(field: Field) -> Result<Self> {
        match field.items()?[..] {
            [first, second] => Ok((first.read()?, second.read()?)),
            _ => Err(field.expected("a pair")),
        }
    }
}

/// Converts the items to a JSON list.
pub(super) fn list<'a, T: Stored + 'a>(
    items: impl IntoIterator<Item = &'a T>,
    blobs: &mut Blobs,
) -> JsonValue {
    let mut values = Vec::new();
    for item in items {
        values.push(item.to_json(blobs));
    }
    JsonValue::Array(values)
}

impl<T: Stored> Stored for Vec<T> {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        list(self, blobs)
    }

    fn from_json(field: Field) -> Result<Self> {
        let mut values = Vec::new();
        for item in field.items()? {
            values.push(item.read()?);
        }
        Ok(values)
    }
}

impl Stored for [u32; 3] {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        list(self, blobs)
    }

    fn from_json(field: Field) -> Result<Self> {
        field.read::<Vec<u32>>()?.try_into().map_err(|_| field.expected("three sizes"))
    }
}

impl<T: Stored + Ord> Stored for BTreeSet<T> {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        list(self, blobs)
    }

    fn from_json(field: Field) -> Result<Self> {
        let mut set = Self::new();
        set.extend(field.read::<Vec<T>>()?);
        Ok(set)
    }
}

impl<T: Stored> Stored for BTreeMap<String, T> {
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue {
        JsonValue::Object(self.iter().map(|(name, value)| (name, value.to_json(blobs))).collect())
    }

    fn from_json(field: Field) -> Result<Self> {
        let mut map = Self::new();
        for entry in field.fields()? {
            map.insert(entry.name.to_owned(), entry.read()?);
        }
        Ok(map)
    }
}
