//! What the launcher of a Triton kernel is generic over.

use model::interface::{GenericArgument, Parameter};
use model::types::{Scalar, Type};

/// A parameter or an option to which an instance gives a value.
#[derive(PartialEq)]
pub(super) struct Constant {
    pub name: String,
    /// As Python prints it.
    pub text: String,
    pub is_constexpr: bool,
}

impl Constant {
    /// Its value with the narrowest type that a launcher would give it, if it is an integer or a boolean.
    fn value(&self) -> Option<(Scalar, i128)> {
        Some(match self.text.as_str() {
            "True" => (Scalar::Bool, 1),
            "False" => (Scalar::Bool, 0),
            text => {
                let value: i64 = text.parse().ok()?;
                (Scalar::Int(if i32::try_from(value).is_ok() { 4 } else { 8 }), value.into())
            }
        })
    }

    /// A symbol has only letters, digits and `_`, and must keep `-0.5` apart from `0.5`.
    pub fn in_symbol(&self) -> String {
        let mut shown = if self.is_constexpr { String::new() } else { format!("{}_", self.name) };
        if shown.is_empty() && self.value().is_some() {
            return self.text.to_lowercase();
        }
        if shown.is_empty() && !self.text.starts_with(char::is_alphabetic) {
            shown.push('_');
        }
        for c in self.text.chars() {
            match c {
                _ if c.is_ascii_alphanumeric() || c == '_' => shown.push(c),
                '.' => shown.push('p'),
                '-' => shown.push('m'),
                _ => shown += &format!("_x{:x}", u32::from(c)),
            }
        }
        shown
    }
}

/// The launcher's values for one instance: each constexpr that is an integer or a boolean in `all` of the
/// kernel's instances, and each other such constant that differs among them.
pub(super) fn values(
    own: &[Constant],
    all: &[&[Constant]],
) -> Result<Vec<(String, GenericArgument)>, String> {
    let mut values = Vec::new();
    for constant in own {
        let name = &constant.name;
        let each: Option<Vec<_>> =
            all.iter().map(|other| other.iter().find(|one| one.name == *name)).collect();
        let each = each.ok_or(format!(
            "it gives `{name}` a value, so the kernel's other instances must too"
        ))?;
        let types: Option<Vec<_>> = each.iter().map(|one| Some(one.value()?.0)).collect();
        let is_chosen = constant.is_constexpr || each.iter().any(|other| *other != constant);
        if let (Some(types), Some((_, value)), true) = (types, constant.value(), is_chosen) {
            let widest = types.into_iter().max_by_key(|ty| ty.size());
            values.extend(widest.map(|ty| (name.clone(), GenericArgument::Value { ty, value })));
        }
    }
    Ok(values)
}

/// The name of a constant that differs among `all` of the kernel's instances, and is not among `values`.
pub(super) fn hidden_difference<'a>(
    own: &'a [Constant],
    all: &[&[Constant]],
    values: &[(String, GenericArgument)],
) -> Option<&'a str> {
    let is_value = |constant: &Constant| values.iter().any(|(name, _)| *name == constant.name);
    let differs = |constant: &Constant| all.iter().any(|other| !other.contains(constant));
    own.iter().find(|one| !is_value(one) && differs(one)).map(|constant| constant.name.as_str())
}

/// The launcher's type arguments for one signature. Parameters whose types vary together among `all` of the
/// kernel's signatures share one.
pub(super) fn types(own: &[Parameter], all: &[Vec<Parameter>]) -> Vec<(String, GenericArgument)> {
    let mut columns = Vec::new();
    let mut types = Vec::new();
    for (index, parameter) in own.iter().enumerate() {
        let column = Vec::from_iter(all.iter().map(|other| element(&other[index])));
        if column.iter().all(|ty| *ty == column[0]) || columns.contains(&column) {
            continue;
        }
        columns.push(column);
        let name = parameter.spelling.rsplit(' ').next().unwrap_or_default().to_owned();
        let letter =
            ["T", "U", "V", "W"].get(types.len()).map_or(format!("T{index}"), ToString::to_string);
        types.push((letter, GenericArgument::Type { ty: element(parameter).clone(), name }));
    }
    types
}

fn element(parameter: &Parameter) -> &Type {
    match &parameter.ty {
        Type::Pointer { pointee: Some(pointee), .. } => pointee,
        other => other,
    }
}
