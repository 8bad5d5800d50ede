//! Reads the name of a scalar type.

use model::types::Scalar;

/// A scalar type as MLIR or LLVM spells it. Integers without a sign are taken as signed.
pub fn named(name: &str) -> Option<Scalar> {
    Some(match name {
        "i1" => Scalar::Bool,
        "index" => Scalar::Usize,
        "f16" | "half" => Scalar::F16,
        "bf16" | "bfloat" => Scalar::Bf16,
        "f32" | "float" => Scalar::F32,
        "f64" | "double" => Scalar::F64,
        "f8E4M3FN" => Scalar::F8E4M3,
        "f8E5M2" => Scalar::F8E5M2,
        _ => match name.split_once('i')? {
            ("" | "s", bits) => Scalar::Int(integer_bytes(bits)?),
            ("u", bits) => Scalar::Uint(integer_bytes(bits)?),
            _ => return None,
        },
    })
}

/// The size of an integer with this many bits, if Rust has such an integer.
fn integer_bytes(bits: &str) -> Option<u8> {
    let bits: u8 = bits.parse().ok()?;
    (bits.is_power_of_two() && bits >= 8).then_some(bits / 8)
}
