//! Reads what is needed from mlir-opt's output, which has one operation on each line.

use crate::interface::Scalar;

/// A `gpu.func`, before it is lowered.
#[derive(Debug, PartialEq)]
pub(crate) struct Function {
    pub module: String,
    pub name: String,
    pub argument_types: Vec<String>,
}

/// Splits at the commas that no bracket encloses, up to the first bracket that closes nothing.
pub(crate) fn split_list(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut previous = ' ';
    let mut in_string = false;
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

/// The name of the operation that starts on a line, after any results.
pub(crate) fn operation(line: &str) -> &str {
    let mut words = line.split_whitespace();
    words.find(|word| !word.starts_with('%') && *word != "=").unwrap_or_default()
}

/// The first symbol in the text, without its `@` and quotes, and what follows it.
pub(crate) fn symbol(text: &str) -> Option<(&str, &str)> {
    let rest = text.split_once('@')?.1;
    match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"'),
        None => Some(rest.split_at(rest.find([' ', '(', ':']).unwrap_or(rest.len()))),
    }
}

/// The symbol on a line that has this operation, and the rest of the line.
pub(crate) fn symbol_of<'a>(line: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    symbol(Some(line).filter(|line| operation(line) == name)?)
}

/// The items of the list that `text` starts with, after its opening bracket, and what follows the
/// closing one.
pub(crate) fn list_and_rest(text: &str) -> Option<(Vec<&str>, &str)> {
    let items = split_list(text);
    let after_items =
        items.last().map_or(0, |last| last.as_ptr().addr() - text.as_ptr().addr() + last.len());
    Some((items, text[after_items..].trim_start().strip_prefix([')', '}'])?))
}

/// The name and the type in `%x: f32 {attribute} loc(…)`.
pub(crate) fn name_and_type(argument: &str) -> (&str, &str) {
    let (name, rest) = argument.split_once(": ").unwrap_or((argument, ""));
    let end = [" {", " loc("].iter().filter_map(|next| rest.find(next)).min();
    (name.trim(), &rest[..end.unwrap_or(rest.len())])
}

/// The line number in the `loc("file":4:3)` that ends a line, if it names this file.
pub(crate) fn line_in(line: &str, file: &str) -> Option<u32> {
    let place = line.rsplit_once(&format!(" loc(\"{}\":", escape(file)))?.1;
    place.split(':').next()?.parse().ok()
}

/// The functions of every `gpu.module`.
pub(crate) fn functions(text: &str) -> Vec<Function> {
    let mut module = "";
    let functions = text.lines().filter_map(|line| {
        module = symbol_of(line, "gpu.module").map_or(module, |(name, _)| name);
        let (name, rest) = symbol_of(line, "gpu.func")?;
        let arguments = split_list(rest.strip_prefix('(')?).into_iter();
        let argument_types =
            arguments.map(|argument| name_and_type(argument).1.to_owned()).collect();
        Some(Function { module: module.to_owned(), name: name.to_owned(), argument_types })
    });
    functions.collect()
}

/// A `module` or `gpu.module`, split into the operations that it holds.
pub(crate) struct Container {
    head: String,
    /// Each has all its lines, with their line feeds.
    pub operations: Vec<String>,
    tail: String,
}

impl Container {
    /// mlir-opt indents each level by two spaces.
    pub fn split(text: &str) -> Self {
        let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
        let mut lines = text.split_inclusive('\n').peekable();
        let head = lines.next().unwrap_or_default();
        let is_inside = |line: &&str| indent(line) > indent(head) || line.trim().is_empty();
        let mut operations: Vec<String> = Vec::new();
        while let Some(line) = lines.next_if(is_inside) {
            // A closing brace and a block's label are indented like the operation that they are in.
            let is_start =
                indent(line) == indent(head) + 2 && !line.trim_start().starts_with(['}', '^']);
            match operations.last_mut() {
                Some(operation) if !is_start => operation.push_str(line),
                _ => operations.push(line.to_owned()),
            }
        }
        Self { head: head.to_owned(), operations, tail: lines.collect() }
    }

    pub fn join(self) -> String {
        self.head + &self.operations.concat() + &self.tail
    }
}

/// Each `gpu.binary`'s name, and the bitcode of its last object.
pub(crate) fn binaries(text: &str) -> Vec<(String, Vec<u8>)> {
    let binaries = text.lines().filter_map(|line| {
        let (name, rest) = symbol_of(line, "gpu.binary")?;
        Some((name.to_owned(), unescape(rest.rsplit_once("offload = \"")?.1.split('"').next()?)?))
    });
    binaries.collect()
}

/// As mlir-opt prints the text between quotes.
pub(crate) fn escape(text: &str) -> String {
    let escape_byte = |byte| match byte {
        b'\\' => "\\\\".to_owned(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    text.bytes().map(escape_byte).collect()
}

/// A string of MLIR or LLVM, where a backslash is doubled or starts two hexadecimal digits.
pub(crate) fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut escaped = text.bytes();
    let mut bytes = Vec::new();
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
        let [Function { module, name, argument_types }] = &functions(text)[..] else { panic!() };
        assert_eq!((module.as_str(), name.as_str(), argument_types.len()), ("m", "a k", 2));
        assert_eq!(memref(&argument_types[0]), Some((2, "index")));
        assert_eq!((memref("memref<f32>"), memref("memref<*xf32>")), (Some((0, "f32")), None));
    }
}
