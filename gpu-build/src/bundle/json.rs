//! What the manifest and the recipes' settings both need to make JSON.

use jzon::JsonValue;

pub(super) fn list<T>(items: &[T], write: &dyn Fn(&T) -> JsonValue) -> JsonValue {
    let mut values = Vec::new();
    for item in items {
        values.push(write(item));
    }
    JsonValue::Array(values)
}
