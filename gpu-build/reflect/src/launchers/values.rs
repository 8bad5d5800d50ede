//! A template's value parameters: their Rust types, and each instance's values.

use formats::instance::{Argument, Given};
use model::generic::ValueParameter;
use model::types::{Scalar, Shape, Type};

use super::type_arguments::TypeArguments;
use crate::builtin;

pub(super) struct Values {
    pub parameter: ValueParameter,
    /// As a template's head would have it.
    pub cpp_type: String,
    pub of_each_instance: Vec<Vec<i128>>,
}

/// `given` is what each instance gave one parameter. `None` unless all of that is integers.
pub(super) fn read(name: &str, given: &[&Given], types: &mut TypeArguments) -> Option<Values> {
    let mut cpp_types = Vec::new();
    let mut of_each_instance = Vec::new();
    for one in given {
        let mut values = Vec::new();
        for item in &one.items {
            let Argument::Integer { ty, value } = item else { return None };
            if !cpp_types.contains(&ty) {
                cpp_types.push(ty);
            }
            values.push(*value);
        }
        of_each_instance.push(values);
    }

    let (cpp_type, known) = match cpp_types[..] {
        [] => return None,
        [only] => (only.clone(), rust_type(only, types)),
        _ => ("auto".to_owned(), None),
    };
    let (ty, scalar) = known.unwrap_or_else(|| {
        let fits = of_each_instance.iter().flatten().all(|value| i64::try_from(*value).is_ok());
        let scalar = Scalar::Int(if fits { 8 } else { 16 });
        (Type::Scalar(scalar), scalar)
    });
    for value in of_each_instance.iter_mut().flatten() {
        *value = scalar.wrap(*value);
    }
    let is_pack = given.iter().any(|one| one.items.len() != 1);
    let parameter = ValueParameter { name: name.to_owned(), ty, is_pack };
    Some(Values { parameter, cpp_type, of_each_instance })
}

/// With the integer that holds its values. `None` for an enum that the compiler would not describe,
/// such as a private one.
fn rust_type(name: &str, types: &mut TypeArguments) -> Option<(Type, Scalar)> {
    if let Some(scalar) = builtin::integer_by_cpp_name(types.with_sign(name)) {
        return Some((Type::Scalar(scalar), scalar));
    }
    match types.enumeration(name)? {
        (ty, Shape::Enum { underlying, .. }) => Some((ty, *underlying)),
        _ => None,
    }
}
