//! Reads a `signature` that the user states: `"a: f32, x: *const f32 % 16, _"`.

use model::error::{self, Result};
use model::plan::{StatedParameter, StatedSignature};
use model::text::is_identifier;
use model::types::{Access, Scalar, Type};

/// It bounds how deep pointers to pointers go.
const MAX_POINTEE_LENGTH: usize = 200;

pub(super) fn parse(kernel: &str, list: &str) -> Result<StatedSignature> {
    let setting = format!("signature({kernel:?}, {list:?})");
    let mut parameters = Vec::new();
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let (typed, divisor) = match item.split_once('%') {
            Some((typed, number)) => (typed.trim(), Some(number.trim().parse().unwrap_or(0u32))),
            None => (item, None),
        };
        if divisor.is_some_and(|divisor| !divisor.is_power_of_two()) {
            let problem = format!("in `{item}`, the number after `%` must be a power of two");
            return Err(error::setting(setting, problem));
        }
        let Some(parameter) = parameter(typed, divisor) else {
            let problem = format!(
                "`{item}` is not `name: type`. A type is `_`, a scalar such as `f32`, `usize` or `bf16`, or `*const` or `*mut` of one or of `c_void`"
            );
            return Err(error::setting(setting, problem));
        };
        parameters.push(parameter);
    }
    Ok(StatedSignature { kernel: kernel.to_owned(), setting, parameters })
}

fn parameter(item: &str, divisor: Option<u32>) -> Option<StatedParameter> {
    let (name, spelling) = match item.split_once(':') {
        Some((name, _)) if !is_identifier(name.trim()) => return None,
        Some((name, spelling)) => (Some(name.trim().to_owned()), spelling.trim()),
        None => (None, item),
    };
    let ty = if spelling == "_" { None } else { Some((ty(spelling)?, spelling.to_owned())) };
    Some(StatedParameter { name, ty, divisor })
}

fn ty(text: &str) -> Option<Type> {
    for (prefix, access) in [("*const ", Access::Read), ("*mut ", Access::Write)] {
        if let Some(rest) = text.strip_prefix(prefix).filter(|rest| rest.len() < MAX_POINTEE_LENGTH)
        {
            let pointee = match rest.trim() {
                "c_void" => None,
                other => Some(Box::new(ty(other)?)),
            };
            return Some(Type::Pointer { pointee, access });
        }
    }
    scalar(text).map(Type::Scalar)
}

fn scalar(text: &str) -> Option<Scalar> {
    match text {
        "bool" => Some(Scalar::Bool),
        "usize" => Some(Scalar::Usize),
        "isize" => Some(Scalar::Isize),
        "F8E4M3" => Some(Scalar::F8E4M3),
        "F8E5M2" => Some(Scalar::F8E5M2),
        // The rest are spelt as in MLIR, except that its `ui32` is Rust's `u32`.
        _ => match text.strip_prefix('u') {
            Some(bits) => formats::scalar::named(&format!("ui{bits}")),
            None => formats::scalar::named(text),
        },
    }
}
