//! Reads what is needed from mlir-opt's output, which has one operation on each line.

use crate::interface::Scalar;

/// A `gpu.func` that is a kernel, before it is lowered.
#[derive(Debug, PartialEq)]
pub(crate) struct Function {
    pub name: String,
    pub argument_types: Vec<String>,
}

/// Splits at the commas that no bracket encloses, up to the first bracket that closes nothing.
pub(crate) fn split_list(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut previous, mut in_string) =
        (Vec::new(), 0, 0usize, ' ', false);
    for (at, c) in text.char_indices().chain([(text.len(), ')')]) {
        match c {
            '"' if previous != '\\' => in_string = !in_string,
            _ if in_string => {}
            '(' | '<' | '[' | '{' => depth += 1,
            // An arrow, as in an affine map.
            '>' if previous == '-' => {}
            ',' | ')' | '>' | ']' | '}' if depth == 0 => {
                items.extend(Some(text[start..at].trim()).filter(|item| !item.is_empty()));
                if c != ',' {
                    break;
                }
                start = at + 1;
            }
            ')' | '>' | ']' | '}' => depth -= 1,
            _ => {}
        }
        previous = c;
    }
    items
}

/// The symbol after an operation's name on a line, and the rest of the line.
fn symbol_of<'a>(line: &'a str, operation: &str) -> Option<(&'a str, &'a str)> {
    let rest = line.trim_start().strip_prefix(operation)?.split_once('@')?.1;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"'),
        None => Some(rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()))),
    }
}

/// The kernels of every `gpu.module`, or of the one that is named.
pub(crate) fn kernels(text: &str, only: Option<&str>) -> Vec<Function> {
    let mut module = None;
    let functions = text.lines().filter_map(|line| {
        module = symbol_of(line, "gpu.module ").map(|(name, _)| name).or(module);
        let (name, rest) =
            symbol_of(line, "gpu.func ").filter(|_| only.is_none() || only == module)?;
        let arguments = split_list(rest.strip_prefix('(')?).into_iter();
        let types = arguments.map(|argument| {
            argument
                .split_once(": ")
                .map_or("", |(_, ty)| ty)
                .split(" {")
                .next()
                .unwrap_or_default()
                .to_owned()
        });
        Some(Function { name: name.to_owned(), argument_types: types.collect() })
    });
    functions.collect()
}

/// Each `gpu.binary`'s name, and the bitcode of its last object.
pub(crate) fn binaries(text: &str) -> Vec<(String, Vec<u8>)> {
    let binaries = text.lines().filter_map(|line| {
        let (name, rest) = symbol_of(line, "gpu.binary ")?;
        Some((name.to_owned(), unescape(rest.rsplit_once("offload = \"")?.1.split('"').next()?)?))
    });
    binaries.collect()
}

/// A string of MLIR or LLVM, where a backslash is doubled or starts two hexadecimal digits.
pub(crate) fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut escaped, mut bytes) = (text.bytes(), Vec::new());
    let digit = |byte: u8| char::from(byte).to_digit(16);
    while let Some(byte) = escaped.next() {
        bytes.push(match byte {
            b'\\' => match escaped.next()? {
                b'\\' => b'\\',
                high => (digit(high)? * 16 + digit(escaped.next()?)?) as u8,
            },
            _ => byte,
        });
    }
    Some(bytes)
}

/// The rank and element type of a ranked memref.
pub(crate) fn memref(ty: &str) -> Option<(usize, &str)> {
    let mut rest = *split_list(ty.strip_prefix("memref<")?).first()?;
    let mut rank = 0;
    while let Some((_, after)) =
        rest.split_once('x').filter(|(size, _)| *size == "?" || size.parse::<u64>().is_ok())
    {
        (rank, rest) = (rank + 1, after);
    }
    (!rest.starts_with('*')).then_some((rank, rest))
}

/// A scalar type as MLIR or LLVM spells it. Integers without a sign are taken as signed.
pub(crate) fn scalar(name: &str) -> Option<Scalar> {
    let bytes = |bits: &str| {
        bits.parse::<u8>()
            .ok()
            .filter(|bits| bits.is_power_of_two() && *bits >= 8)
            .map(|bits| bits / 8)
    };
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
            ("" | "s", bits) => Scalar::Int(bytes(bits)?),
            ("u", bits) => Scalar::Uint(bytes(bits)?),
            _ => return None,
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_split_outside_brackets_and_arrows() {
        let text = "gpu.module @m {\n gpu.func @\"a k\"(%a: memref<4x?xindex, affine_map<(d0, d1) -> (d1, d0)>> {x = \")\"}, %b: f32) workgroup(%c : memref<1xf32>) kernel {";
        let [Function { name, argument_types }] = &kernels(text, Some("m"))[..] else { panic!() };
        assert_eq!((name.as_str(), argument_types.len()), ("a k", 2));
        assert_eq!(memref(&argument_types[0]), Some((2, "index")));
        assert_eq!((memref("memref<f32>"), memref("memref<*xf32>")), (Some((0, "f32")), None));
        assert_eq!(kernels(text, Some("other")), []);
    }
}
