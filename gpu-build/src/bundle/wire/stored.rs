//! The `Stored` trait, and `Field`, which reads the manifest with errors that name the field.

use std::collections::BTreeMap;

use jzon::JsonValue;
use model::digest::{Blob, Digest};

/// The images by digest. The manifest holds only the digests.
pub(super) type Blobs = BTreeMap<Digest, Blob>;

pub(super) type Result<T> = std::result::Result<T, String>;

/// A type that has a form in the manifest.
pub(super) trait Stored: Sized {
    /// Converts the value to JSON, and adds the images in it to `blobs`.
    fn to_json(&self, blobs: &mut Blobs) -> JsonValue;

    /// Reads the value. This may recurse, because the JSON parser has limited the nesting.
    fn from_json(field: Field) -> Result<Self>;
}

/// A value in the manifest that is being read.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    /// The name that errors use. An item of a list has the list's name.
    pub name: &'a str,
    pub value: &'a JsonValue,
    /// The bundle's format version.
    pub version: u32,
    pub blobs: &'a Blobs,
}

impl<'a> Field<'a> {
    pub fn read<T: Stored>(self) -> Result<T> {
        T::from_json(self)
    }

    /// Makes the error for a value of the wrong kind. `kind` is a phrase such as "a list".
    pub fn expected(self, kind: &str) -> String {
        format!("`{}` is missing, or is not {kind}", self.name.escape_debug())
    }

    /// Returns a field of this object. An absent field is null.
    pub fn get(self, name: &'a str) -> Self {
        Self { name, value: &self.value[name], ..self }
    }

    /// Returns the items of this list.
    pub fn items(self) -> Result<Vec<Self>> {
        let JsonValue::Array(values) = self.value else { return Err(self.expected("a list")) };
        Ok(values.iter().map(|value| Self { value, ..self }).collect())
    }

    /// Returns the fields of this object.
    pub fn fields(self) -> Result<Vec<Self>> {
        let JsonValue::Object(all) = self.value else { return Err(self.expected("an object")) };
        Ok(all.iter().map(|(name, value)| Self { name, value, ..self }).collect())
    }

    /// Returns the name and the content of an enum's variant: either `"Name"` or `{"Name": content}`.
    pub fn variant(self) -> Result<(&'a str, Self)> {
        if let Some(name) = self.value.as_str() {
            return Ok((name, self.get(name)));
        }
        match self.fields()?[..] {
            [only] => Ok((only.name, only)),
            _ => Err(self.expected("of one kind")),
        }
    }
}
