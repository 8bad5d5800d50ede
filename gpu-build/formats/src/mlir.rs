//! Reads what is needed from mlir-opt's output, which has one operation on each line.

/// mlir-opt indents each level by this many spaces.
const INDENT_PER_LEVEL: usize = 2;

/// A `gpu.func`, before it is lowered.
#[derive(Debug, PartialEq)]
pub struct Function {
    pub module: String,
    pub name: String,
    pub argument_types: Vec<String>,
}

/// Splits at the commas that no bracket encloses, up to the first bracket that closes nothing.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    let mut previous = ' ';
    let mut in_string = false;
    // The added bracket ends the last item of a list that is not closed.
    for (at, c) in text.char_indices().chain([(text.len(), ')')]) {
        match c {
            '"' if previous != '\\' => in_string = !in_string,
            _ if in_string => {}
            '(' | '<' | '[' | '{' => depth += 1,
            // The `>` of an arrow, as in an affine map, closes nothing.
            '>' if previous == '-' => {}
            ',' | ')' | '>' | ']' | '}' if depth == 0 => {
                let item = text[start..at].trim();
                if !item.is_empty() {
                    items.push(item);
                }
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
pub fn operation(line: &str) -> &str {
    let mut words = line.split_whitespace();
    words.find(|word| !word.starts_with('%') && *word != "=").unwrap_or_default()
}

/// The first symbol in the text, without its `@` and quotes, and what follows it.
pub fn symbol(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = text.split_once('@')?;
    if let Some(quoted) = rest.strip_prefix('"') {
        return quoted.split_once('"');
    }
    let end = rest.find([' ', '(', ':']).unwrap_or(rest.len());
    Some(rest.split_at(end))
}

/// The symbol on a line that has this operation, and the rest of the line.
pub fn symbol_of<'a>(line: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    if operation(line) == name { symbol(line) } else { None }
}

/// The items of a list, and what follows its closing bracket. `text` starts just after the opening
/// one.
pub fn list_and_rest(text: &str) -> Option<(Vec<&str>, &str)> {
    let items = split_list(text);
    // Each item is a slice of `text`, so its address gives its position.
    let end_of = |item: &&str| item.as_ptr().addr() - text.as_ptr().addr() + item.len();
    let items_end = items.last().map_or(0, end_of);
    let rest = text[items_end..].trim_start().strip_prefix([')', '}'])?;
    Some((items, rest))
}

/// The name and the type in `%x: f32 {attribute} loc(…)`.
pub fn name_and_type(argument: &str) -> (&str, &str) {
    let (name, rest) = argument.split_once(": ").unwrap_or((argument, ""));
    let attributes = rest.find(" {").unwrap_or(rest.len());
    let location = rest.find(" loc(").unwrap_or(rest.len());
    (name.trim(), &rest[..attributes.min(location)])
}

/// The line number in the `loc("file":4:3)` that ends a line, if it names this file.
pub fn line_in(line: &str, file: &str) -> Option<u32> {
    let start = format!(" loc(\"{}\":", escape(file));
    let (_, line_and_column) = line.rsplit_once(start.as_str())?;
    line_and_column.split(':').next()?.parse().ok()
}

/// The functions of every `gpu.module`.
pub fn functions(text: &str) -> Vec<Function> {
    let mut functions = Vec::new();
    let mut module = "";
    for line in text.lines() {
        if let Some((name, _)) = symbol_of(line, "gpu.module") {
            module = name;
        }
        let Some((name, rest)) = symbol_of(line, "gpu.func") else { continue };
        let Some(arguments) = rest.strip_prefix('(') else { continue };
        let types = split_list(arguments).into_iter().map(|one| name_and_type(one).1.to_owned());
        let argument_types = types.collect();
        functions.push(Function { module: module.into(), name: name.into(), argument_types });
    }
    functions
}

/// A `module` or `gpu.module`, split into the operations that it holds.
pub struct Container {
    head: String,
    /// Each has all its lines, with their line feeds.
    pub operations: Vec<String>,
    tail: String,
}

impl Container {
    /// Tells the operations apart by their indentation. The text starts with the container's own
    /// line.
    pub fn split(text: &str) -> Self {
        let mut lines = text.split_inclusive('\n');
        let head = lines.next().unwrap_or_default();
        let mut operations: Vec<String> = Vec::new();
        let mut tail_start = head.len();
        for line in lines {
            let is_inside = indent(line) > indent(head) || line.trim().is_empty();
            if !is_inside {
                break;
            }
            tail_start += line.len();
            // A closing brace and a block's label are indented like the operation that they are in.
            let starts_operation = indent(line) == indent(head) + INDENT_PER_LEVEL
                && !line.trim_start().starts_with(['}', '^']);
            match operations.last_mut() {
                Some(operation) if !starts_operation => operation.push_str(line),
                _ => operations.push(line.to_owned()),
            }
        }
        Self { head: head.to_owned(), operations, tail: text[tail_start..].to_owned() }
    }

    pub fn join(self) -> String {
        self.head + &self.operations.concat() + &self.tail
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Each `gpu.binary`'s name, and the bitcode of its last object.
pub fn binaries(text: &str) -> Vec<(String, Vec<u8>)> {
    let read = |line| {
        let (name, objects) = symbol_of(line, "gpu.binary")?;
        let (_, string) = objects.rsplit_once("offload = \"")?;
        Some((name.to_owned(), unescape(string.split('"').next()?)?))
    };
    text.lines().filter_map(read).collect()
}

/// The text as mlir-opt prints it between quotes.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        match byte {
            b'\\' => escaped.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => escaped.push(char::from(byte)),
            _ => escaped.push_str(&format!("\\{byte:02X}")),
        }
    }
    escaped
}

/// Decodes a string of MLIR or LLVM, where a backslash is doubled or starts two hexadecimal digits.
pub fn unescape(text: &str) -> Option<Vec<u8>> {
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
pub fn memref(ty: &str) -> Option<(usize, &str)> {
    // The first item is such as `4x?xf32`. A layout and an address space may follow it.
    let items = split_list(ty.strip_prefix("memref<")?);
    let mut rest = *items.first()?;
    let mut rank = 0;
    while let Some((size, after)) = rest.split_once('x')
        && (size == "?" || size.parse::<u64>().is_ok())
    {
        rank += 1;
        rest = after;
    }
    let is_unranked = rest.starts_with('*');
    if is_unranked { None } else { Some((rank, rest)) }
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
