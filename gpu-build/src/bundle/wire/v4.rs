//! Version 4 has all that version 3 has. It adds a recipe's surroundings.

use std::collections::BTreeMap;

use jzon::{JsonValue, object};

use super::field::{Field, Read};
use super::write;
use crate::bundle::surroundings::Surroundings;

pub(super) fn write_surroundings(surroundings: &Surroundings) -> JsonValue {
    let Surroundings { absent, listings, outside, variables, packages } = surroundings;
    let table = |entries: &BTreeMap<String, String>| {
        JsonValue::Object(entries.iter().map(|(name, value)| (name, value.as_str())).collect())
    };
    object! {
        absent: write::texts(absent),
        listings: table(listings),
        outside: table(outside),
        variables: table(variables),
        packages: table(packages),
    }
}

pub(super) fn read_surroundings(field: Field) -> Read<Surroundings> {
    let table = |name| -> Read<BTreeMap<String, String>> {
        let entries = field.get(name).entries()?.into_iter();
        entries.map(|(name, value)| Ok((name.to_owned(), value.text()?))).collect()
    };
    Ok(Surroundings {
        absent: field.get("absent").texts()?.into_iter().collect(),
        listings: table("listings")?,
        outside: table("outside")?,
        variables: table("variables")?,
        packages: table("packages")?,
    })
}
