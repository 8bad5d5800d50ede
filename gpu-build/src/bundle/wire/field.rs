//! Reads typed values out of the manifest, with errors that name the field.

use jzon::JsonValue;
use model::digest::Digest;

pub(super) type Read<T> = Result<T, String>;

/// A value, and the name of the field that it is or is in.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    name: &'a str,
    pub value: &'a JsonValue,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a JsonValue) -> Self {
        Self { name: "the manifest", value }
    }

    /// The error for a value that is not of this kind.
    pub fn is_not(self, kind: &str) -> String {
        format!("`{}` is missing, or is not {kind}", self.name.escape_debug())
    }

    /// A field that is absent reads as null. One that nobody asks for is passed over.
    pub fn get(self, name: &'a str) -> Self {
        Self { name, value: &self.value[name] }
    }

    pub fn optional<T>(self, read: &dyn Fn(Self) -> Read<T>) -> Read<Option<T>> {
        if self.value.is_null() { Ok(None) } else { Ok(Some(read(self)?)) }
    }

    pub fn items(self) -> Read<Vec<Self>> {
        let JsonValue::Array(values) = self.value else { return Err(self.is_not("a list")) };
        Ok(values.iter().map(|value| Self { value, ..self }).collect())
    }

    pub fn list<T>(self, read: &dyn Fn(Self) -> Read<T>) -> Read<Vec<T>> {
        let mut values = Vec::new();
        for item in self.items()? {
            values.push(read(item)?);
        }
        Ok(values)
    }

    pub fn pair(self) -> Read<(Self, Self)> {
        match self.items()?[..] {
            [first, second] => Ok((first, second)),
            _ => Err(self.is_not("a pair")),
        }
    }

    /// The fields of an object, each with its name.
    pub fn entries(self) -> Read<Vec<(&'a str, Self)>> {
        let JsonValue::Object(fields) = self.value else { return Err(self.is_not("an object")) };
        Ok(fields.iter().map(|(name, value)| (name, Self { name, value })).collect())
    }

    /// One of several kinds. It is the kind's name, or an object with one field of that name.
    pub fn variant(self) -> Read<(&'a str, Self)> {
        if let Some(name) = self.value.as_str() {
            return Ok((name, self.get(name)));
        }
        match self.entries()?[..] {
            [only] => Ok(only),
            _ => Err(self.is_not("of one kind")),
        }
    }

    pub fn text(self) -> Read<String> {
        self.value.as_str().map(str::to_owned).ok_or_else(|| self.is_not("text"))
    }

    pub fn texts(self) -> Read<Vec<String>> {
        self.list(&Self::text)
    }

    pub fn flag(self) -> Read<bool> {
        self.value.as_bool().ok_or_else(|| self.is_not("true or false"))
    }

    /// An integer, exactly. Type keys take all 64 bits, which a float would round.
    pub fn number<T: TryFrom<i128>>(self) -> Read<T> {
        let whole = match self.value.as_number().map(|number| number.as_parts()) {
            Some((true, magnitude, 0)) => Some(i128::from(magnitude)),
            Some((false, magnitude, 0)) => Some(-i128::from(magnitude)),
            _ => None,
        };
        whole
            .and_then(|whole| whole.try_into().ok())
            .ok_or_else(|| self.is_not("a number that fits"))
    }

    pub fn digest(self) -> Read<Digest> {
        u128::from_str_radix(&self.text()?, 16).map(Digest).map_err(|_| self.is_not("a digest"))
    }
}
