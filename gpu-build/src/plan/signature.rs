//! Reads a `signature` that the user states: `"a: f32, x: *const f32, _"`.

use crate::error::{Error, Result};
use crate::formats::symbol::is_identifier;
use crate::interface::{Access, Scalar, Type};

#[derive(Clone, Debug)]
pub(crate) struct Stated {
    pub kernel: String,
    /// The call, for messages.
    pub setting: String,
    pub parameters: Vec<StatedParameter>,
}

#[derive(Clone, Debug)]
pub(crate) struct StatedParameter {
    pub name: Option<String>,
    /// With its spelling. `None` keeps what the code says.
    pub ty: Option<(Type, String)>,
}

pub(super) fn parse(kernel: &str, list: &str) -> Result<Stated> {
    let setting = format!("signature({kernel:?}, {list:?})");
    let parameters = list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(|item| {
        let (name, spelling) = item.split_once(':').map_or((None, item), |(name, ty)| (Some(name.trim()), ty.trim()));
        let ty = if spelling == "_" { Some(None) } else { ty(spelling).flatten().map(|ty| Some((ty, spelling.to_owned()))) };
        let problem = format!("`{item}` is not `name: type`. A type is `_`, a scalar such as `f32`, `usize` or `bf16`, or `*const` or `*mut` of one or of `c_void`");
        let ty = ty.filter(|_| name.is_none_or(is_identifier)).ok_or_else(|| Error::setting(&setting, problem))?;
        Ok(StatedParameter { name: name.map(str::to_owned), ty })
    });
    Ok(Stated {
        kernel: kernel.to_owned(),
        parameters: parameters.collect::<Result<_>>()?,
        setting,
    })
}

/// `Some(None)` is `c_void`.
fn ty(text: &str) -> Option<Option<Type>> {
    for (prefix, access) in [("*const ", Access::Read), ("*mut ", Access::Write)] {
        if let Some(pointee) = text.strip_prefix(prefix).filter(|rest| rest.len() < 200) {
            return Some(Some(Type::Pointer {
                pointee: ty(pointee.trim())?.map(Box::new),
                access,
            }));
        }
    }
    let scalar = match text {
        "c_void" => return Some(None),
        "bool" => Scalar::Bool,
        "usize" => Scalar::Usize,
        "isize" => Scalar::Isize,
        _ => crate::formats::mlir::scalar(&text.replacen(
            'u',
            "ui",
            usize::from(text.starts_with('u')),
        ))?,
    };
    Some(Some(Type::Scalar(scalar)))
}
