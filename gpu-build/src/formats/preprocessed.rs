//! Finds the kernel definitions in preprocessed CUDA, by their attribute and their braces.

use std::ops::Range;

/// What one of CUDA's keywords, such as `__global__`, has become after preprocessing.
pub(crate) fn attribute(name: &str) -> String {
    if cfg!(windows) {
        format!("__declspec(__{name}__)")
    } else {
        format!("__attribute__(({name}))")
    }
}

/// Compact text, as `compact` gives it.
pub(crate) struct Preprocessed {
    text: String,
    /// Each kernel that is not a template, in order, and where its body starts.
    kernels: Vec<(Range<usize>, usize)>,
}

impl Preprocessed {
    /// `None` where leaving out a definition might change the rest.
    pub fn read(text: String) -> Option<Self> {
        let mut kernels: Vec<(Range<usize>, usize)> = Vec::new();
        for (at, _) in text.match_indices(&attribute("global")) {
            let mut start = text[..at].rfind([';', '{', '}']).map_or(0, |end| end + 1);
            while text[start..].starts_with(['\n', '#']) {
                start += text[start..].find('\n')? + 1;
            }
            // A declaration without a body may be an explicit instantiation, which every part would compile.
            let (body, end) = body_after(text.as_bytes(), at)?;
            if !text.get(start..at)?.contains("template")
                && kernels.last().is_none_or(|(last, _)| last.end <= start)
            {
                // Any other pragma, such as `pack`, may hold beyond the kernel.
                let mut pragmas = text[start..end].split("#pragma").skip(1);
                pragmas.all(|rest| rest.trim_start().starts_with("unroll")).then_some(())?;
                kernels.push((start..end, body));
            }
        }
        Some(Self { text, kernels })
    }

    /// Each kernel's text up to its body.
    pub fn declarations(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|(range, body)| &self.text[range.start..*body])
    }

    pub fn with_kernels(&self, keep: impl Fn(usize) -> bool) -> String {
        let (mut text, mut from) = (String::with_capacity(self.text.len()), 0);
        for (_, (range, _)) in self.kernels.iter().enumerate().filter(|(index, _)| !keep(*index)) {
            text.push_str(&self.text[from..range.start]);
            from = range.end;
        }
        text + &self.text[from..]
    }
}

/// Where the next body opens, and the position after it closes. `None` if a `;` comes first.
fn body_after(bytes: &[u8], mut at: usize) -> Option<(usize, usize)> {
    let (mut depth, mut body) = (0usize, None);
    loop {
        match *bytes.get(at)? {
            // A quote after a digit separates digits.
            quote @ (b'"' | b'\'') if quote == b'"' || !bytes[at - 1].is_ascii_hexdigit() => {
                at += 1;
                while *bytes.get(at)? != quote {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
            }
            b';' if depth == 0 => return None,
            open @ (b'(' | b'{') => {
                body = body.or((open == b'{' && depth == 0).then_some(at));
                depth += 1;
            }
            b')' | b'}' => {
                depth = depth.checked_sub(1)?;
                if let (0, Some(body)) = (depth, body) {
                    return Some((body, at + 1));
                }
            }
            _ => {}
        }
        at += 1;
    }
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
