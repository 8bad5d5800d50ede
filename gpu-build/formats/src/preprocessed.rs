//! Finds the kernel definitions in preprocessed CUDA, by their attribute and their braces, so that
//! a source can be compiled in parts.

use std::ops::Range;

/// What one of CUDA's keywords, such as `__global__`, has become after preprocessing.
pub fn attribute(name: &str) -> String {
    if cfg!(windows) {
        format!("__declspec(__{name}__)")
    } else {
        format!("__attribute__(({name}))")
    }
}

/// Text as `compact` gives it, with the places of its kernels.
pub struct Preprocessed {
    text: String,
    /// Each kernel that is not a template, in order.
    kernels: Vec<Kernel>,
}

/// Where a kernel's definition is in the text.
struct Kernel {
    start: usize,
    /// From its `{` to just after its `}`.
    body: Range<usize>,
}

impl Preprocessed {
    /// `None` if leaving out a definition might change the meaning of the rest.
    pub fn read(text: String) -> Option<Self> {
        let mut kernels: Vec<Kernel> = Vec::new();
        for (at, _) in text.match_indices(attribute("global").as_str()) {
            let start = after_directives(&text, declaration_start(&text, at))?;
            // A declaration without a body may be an explicit instantiation, which every part
            // would compile.
            let body = body_after(text.as_bytes(), at)?;
            let is_template = text.get(start..at)?.contains("template");
            let overlaps_previous = kernels.last().is_some_and(|last| start < last.body.end);
            if is_template || overlaps_previous {
                continue;
            }
            if has_lasting_pragma(&text[start..body.end]) {
                return None;
            }
            kernels.push(Kernel { start, body });
        }
        Some(Self { text, kernels })
    }

    /// Each kernel's text up to its body.
    pub fn declarations(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|kernel| &self.text[kernel.start..kernel.body.start])
    }

    /// The text without the kernels whose index `keep` refuses.
    pub fn with_kernels(&self, keep: impl Fn(usize) -> bool) -> String {
        let mut text = String::with_capacity(self.text.len());
        let mut done = 0;
        for (index, kernel) in self.kernels.iter().enumerate() {
            if !keep(index) {
                text.push_str(&self.text[done..kernel.start]);
                done = kernel.body.end;
            }
        }
        text + &self.text[done..]
    }
}

/// The start of the declaration that holds a position: just after the last `;` or brace before it.
pub(crate) fn declaration_start(text: &str, at: usize) -> usize {
    text[..at].rfind([';', '{', '}']).map_or(0, |end| end + 1)
}

/// Skips empty lines and directives, which must stay when the kernel after them is cut out.
fn after_directives(text: &str, mut at: usize) -> Option<usize> {
    while text[at..].starts_with(['\n', '#']) {
        at += text[at..].find('\n')? + 1;
    }
    Some(at)
}

/// Any pragma but `unroll`, such as `pack`, may hold beyond the kernel that has it.
fn has_lasting_pragma(kernel: &str) -> bool {
    for (at, pragma) in kernel.match_indices("#pragma") {
        if !kernel[at + pragma.len()..].trim_start().starts_with("unroll") {
            return true;
        }
    }
    false
}

/// The first pair of braces after a position that is outside parentheses. `None` if a `;` comes
/// first.
fn body_after(bytes: &[u8], mut at: usize) -> Option<Range<usize>> {
    let mut depth = 0usize;
    let mut body_start = None;
    loop {
        match *bytes.get(at)? {
            // A single quote after a digit separates digits, as in `1'000`.
            b'\'' if bytes[at - 1].is_ascii_hexdigit() => {}
            b'"' | b'\'' => at = closing_quote(bytes, at)?,
            b';' if depth == 0 => return None,
            b'{' if depth == 0 => {
                body_start = Some(at);
                depth += 1;
            }
            b'(' | b'{' => depth += 1,
            b')' | b'}' => {
                depth = depth.checked_sub(1)?;
                if depth == 0
                    && let Some(start) = body_start
                {
                    return Some(start..at + 1);
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// The position of the quote that closes the one at `open`.
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    while *bytes.get(at)? != bytes[open] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_cut_out_whole_and_what_is_around_it_stays() {
        let text = "# 1 \"a.cu\"\nint x;\n#pragma keep\nextern \"C\" @ void a(P p = {}) { f('}', \"}\\\"\", 1'0); }\n\
            template <int N> @ void t() {}\n@ void b() {}\n";
        let kernel = attribute("global");
        let source = Preprocessed::read(text.replace('@', &kernel)).unwrap();
        assert_eq!(source.declarations().count(), 2);
        let expected =
            "# 1 \"a.cu\"\nint x;\n#pragma keep\n\ntemplate <int N> @ void t() {}\n@ void b() {}\n";
        assert_eq!(source.with_kernels(|index| index == 1).replace(&kernel, "@"), expected);
        assert!(Preprocessed::read(format!("{kernel} void declared();")).is_none());
        assert!(Preprocessed::read(format!("{kernel} void k() {{\n#pragma pack(1)\n}}")).is_none());
    }
}
