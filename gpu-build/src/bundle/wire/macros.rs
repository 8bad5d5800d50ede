//! Macros that implement `Stored` from one list of stored names.
//!
//! The caller imports `Blobs`, `Field`, `Result` and `Stored`. A list must name every field or variant,
//! so an addition to the model does not compile until it is listed.

/// Stores a struct as an object. Fields are written in the listed order, and unknown ones are ignored.
///
/// | Syntax | Meaning |
/// |---|---|
/// | `"name": field` | `field` is stored as `name`. |
/// | `"name": field = value` | Older bundles lack it, and get `value`. |
/// | `"name": field if is_some` | It is written only if `field.is_some()`. |
/// | `; field = value, …` | These fields are not stored directly, and start as `value`. |
/// | `{ … } then write, read` | These functions handle further fields that follow no pattern. |
macro_rules! stored_struct {
    ($type:ident {
        $($name:literal: $field:ident $(if $test:ident)? $(= $default:expr)?),+ $(,)?
        $(; $($other:ident = $initial:expr),+ $(,)?)?
    } $(then $write:ident, $read:ident)?) => {
        impl Stored for $type {
            fn to_json(&self, blobs: &mut Blobs) -> jzon::JsonValue {
                let mut json = jzon::JsonValue::new_object();
                $($(if self.$field.$test())? {
                    json[$name] = self.$field.to_json(blobs);
                })+
                $($write(self, &mut json, blobs);)?
                json
            }

            fn from_json(object: Field) -> Result<Self> {
                let value = Self {
                    $($field: $(if object.value[$name].is_null() { $default } else)? {
                        object.get($name).read()?
                    },)+
                    $($($other: $initial,)+)?
                };
                $(let value = $read(value, object)?;)?
                Ok(value)
            }
        }
    };
}

/// Stores an enum. `$kind` describes it in errors, as in "a target".
///
/// | Syntax | Stored as |
/// |---|---|
/// | `"Name": Variant` | `"Name"` |
/// | `"Name": Variant \| Other` | `"Name"` for both, which is read as `Variant` |
/// | `"Name": Variant(inner)` | `{"Name": inner}` |
/// | `"Name": Variant { "name": field, … }` | `{"Name": {"name": field, …}}` |
macro_rules! stored_enum {
    ($type:ident, $kind:literal {$(
        $tag:literal: $variant:ident $(| $alias:ident)?
        $(($inner:ident))? $({ $($name:literal: $field:ident),+ })?
    ),+ $(,)?}) => {
        impl Stored for $type {
            fn to_json(&self, _blobs: &mut Blobs) -> jzon::JsonValue {
                match self {$(
                    Self::$variant $(($inner))? $({ $($field),+ })? $(| Self::$alias)? => {
                        stored_enum!(@json $tag
                            $(, $inner.to_json(_blobs))?
                            $(, jzon::object! { $($name: $field.to_json(_blobs)),+ })?)
                    }
                )+}
            }

            fn from_json(field: Field) -> Result<Self> {
                let (tag, _content) = field.variant()?;
                match tag {
                    $($tag => {
                        $(let $inner = _content.read()?;)?
                        $($(let $field = _content.get($name).read()?;)+)?
                        Ok(Self::$variant $(($inner))? $({ $($field),+ })?)
                    })+
                    _ => Err(field.expected($kind)),
                }
            }
        }
    };
    (@json $tag:literal) => { $tag.into() };
    (@json $tag:literal, $content:expr) => { jzon::object! { $tag: $content } };
}

/// Stores a tuple struct with one field as that field.
macro_rules! stored_newtype {
    ($type:ident) => {
        impl Stored for $type {
            fn to_json(&self, blobs: &mut Blobs) -> jzon::JsonValue {
                self.0.to_json(blobs)
            }

            fn from_json(field: Field) -> Result<Self> {
                field.read().map(Self)
            }
        }
    };
}

pub(super) use {stored_enum, stored_newtype, stored_struct};
