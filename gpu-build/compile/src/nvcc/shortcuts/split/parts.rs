//! Makes the texts of a source's parts.
//!
//! A part is the whole text, in which the other parts' kernels return at once. The front end still
//! checks all of it, and the optimiser drops those bodies before it spends time on them.

use std::ops::Range;

use formats::cpp::attribute;
use formats::cpp::declarations::kernels;
use formats::cpp::marker::markers;
use formats::search::positions;
use model::digest::Digest;

/// A kernel that a part leaves out has this in its PTX, and then the index of its definition.
pub const LEFT_OUT: &str = "// gpu-build leaves out ";

const GUARD_START: &str = "/*gpu-build(*/";
const GUARD_END: &str = "/*)gpu-build*/";

/// A compact text, with the places of the kernels that it defines.
pub struct Definitions<'a> {
    text: &'a str,
    kernels: Vec<Kernel>,
    /// A guess at how many kernels the compiler will make, for dividing the work.
    pub likely_kernels: usize,
}

/// Where a kernel's definition is in the text.
struct Kernel {
    start: usize,
    /// From its `{` to just after its `}`.
    body: Range<usize>,
    is_template: bool,
}

/// How much of a kernel's definition a part compiles.
#[derive(Clone, Copy, PartialEq)]
pub enum Share {
    All,
    Nothing,
    /// The instances of a template that fall to part `index` of `count`.
    Instances {
        index: usize,
        count: usize,
    },
}

impl Share {
    pub fn has_any(self) -> bool {
        self != Self::Nothing
    }
}

impl<'a> Definitions<'a> {
    /// `None` if one kernel's body might change the meaning of the rest.
    pub fn read(text: &'a str) -> Option<Self> {
        let mut this = Self { text, kernels: Vec::new(), likely_kernels: 0 };
        // Most declarations without a body are explicit instantiations.
        let mut declarations = 0;
        for kernel in kernels(text) {
            if kernel.body.is_empty() {
                declarations += 1;
                continue;
            }
            if has_lasting_pragma(&text[kernel.start..kernel.body.end]) {
                return None;
            }
            let is_template = text[kernel.start..kernel.keyword].contains("template");
            this.kernels.push(Kernel { start: kernel.start, body: kernel.body, is_template });
        }
        this.likely_kernels = this.kernels.iter().filter(|kernel| !kernel.is_template).count();
        if this.likely_kernels < this.kernels.len() {
            let launches = positions(text, "<<<").len();
            this.likely_kernels = this.likely_kernels.max(declarations + launches);
        }
        Some(this)
    }

    /// For each definition, whether it is a template.
    pub fn templates(&self) -> Vec<bool> {
        self.kernels.iter().map(|kernel| kernel.is_template).collect()
    }

    /// For each definition, a digest of all that its code can depend on. That is the definition
    /// itself, the heads of templates, and the text that is not a kernel's.
    pub fn digests(&self) -> Vec<Digest> {
        let mut common = String::with_capacity(self.text.len());
        let mut own = Vec::new();
        let mut done = 0;
        for kernel in &self.kernels {
            let cut = if kernel.is_template { kernel.body.start } else { kernel.start };
            add_without_markers(&self.text[done.min(cut)..cut], &mut common);
            let mut definition = String::new();
            add_without_markers(&self.text[cut..kernel.body.end], &mut definition);
            // Its place counts, since a kernel sees only what is declared before it.
            own.push((common.len() as u64, Digest::of(definition.as_bytes())));
            done = kernel.body.end + usize::from(self.text[kernel.body.end..].starts_with('\n'));
        }
        add_without_markers(&self.text[done..], &mut common);
        let common = Digest::of(common.as_bytes());
        own.into_iter().map(|own| Digest::of_value(&(common, own))).collect()
    }

    /// The text of a part, with the same lines. `shares` has one for each definition.
    pub fn part(&self, shares: &[Share]) -> String {
        let mut text = String::with_capacity(self.text.len());
        text += &prelude();
        let mut done = 0;
        for (definition, (kernel, share)) in self.kernels.iter().zip(shares).enumerate() {
            let inside = kernel.body.start + 1;
            text += &self.text[done..inside];
            text += &guard(definition, *share);
            done = inside;
        }
        text + &self.text[done..]
    }
}

/// What sorts a template's instances into parts, by a hash of their names.
fn prelude() -> String {
    let [host, device] = ["host", "device"].map(attribute);
    format!(
        "{host} {device} constexpr unsigned __gpu_build_hash(const char* text, unsigned n) {{ \
         return n == 1 ? unsigned(*text) : (__gpu_build_hash(text, n / 2) * 2654435761u >> 3) \
         + __gpu_build_hash(text + n / 2, n - n / 2); }} \
         template <bool B> struct __gpu_build_constant {{ static const bool value = B; }};\n"
    )
}

/// What comes first in a kernel's body.
fn guard(definition: usize, share: Share) -> String {
    // The front end cannot see through the variable, so it has no warning about unreachable code.
    let leave = format!(
        "{{ bool __gpu_build_leaves = true; \
         if (__gpu_build_leaves) {{ asm volatile(\"{LEFT_OUT}{definition}\"); return; }} }}"
    );
    match share {
        Share::All => String::new(),
        Share::Nothing => format!("{GUARD_START}{leave}{GUARD_END}"),
        Share::Instances { index, count } => {
            let hash = "::__gpu_build_hash(__PRETTY_FUNCTION__, sizeof __PRETTY_FUNCTION__) >> 4";
            let is_other = format!("::__gpu_build_constant<({hash}) % {count} != {index}>::value");
            format!("{GUARD_START}if ({is_other}) {leave}{GUARD_END}")
        }
    }
}

/// Takes the guards out of a compiler's message, which quotes a line and puts a `^` under it.
pub fn without_guards(message: &str) -> String {
    let mut lines: Vec<_> = message.lines().map(str::to_owned).collect();
    for index in 0..lines.len() {
        while let Some(start) = lines[index].find(GUARD_START)
            && let Some(length) = lines[index][start..].find(GUARD_END)
        {
            let guard = start..start + length + GUARD_END.len();
            lines[index].replace_range(guard.clone(), "");
            if let Some(next) = lines.get_mut(index + 1)
                && next
                    .get(..guard.end)
                    .is_some_and(|before| before.bytes().all(|byte| byte == b' '))
            {
                next.replace_range(guard, "");
            }
        }
    }
    lines.join("\n")
}

/// The numbers in line markers change with every line above them.
fn add_without_markers(text: &str, out: &mut String) {
    let mut done = 0;
    for (line, _) in markers(text) {
        *out += &text[done..line.start];
        done = text.len().min(line.end + 1);
    }
    *out += &text[done..];
}

/// A pragma such as `pack` may hold beyond the kernel that has it. Pragmas on loops and on warnings
/// cannot change other code.
fn has_lasting_pragma(kernel: &str) -> bool {
    const HARMLESS: [&str; 4] = ["unroll", "nounroll", "nv_diag", "GCC diagnostic"];
    for (at, pragma) in kernel.match_indices("#pragma") {
        let rest = kernel[at + pragma.len()..].trim_start();
        if !HARMLESS.iter().any(|name| rest.starts_with(name)) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> String {
        text.replace('@', &attribute("global"))
    }

    fn digests(text: &str) -> Vec<Digest> {
        Definitions::read(&expanded(text)).unwrap().digests()
    }

    #[test]
    fn a_guard_goes_at_the_start_of_each_body() {
        let text = expanded(
            "# 1 \"a.cu\"\nint x;\nextern \"C\" @ void a(P p = {}) { f('}', \"}\\\"\", 1'0); }\n\
             template <int N> @ void t() {}\ntemplate @ void t<1>();\n@ void b() {}\n",
        );
        let source = Definitions::read(&text).unwrap();
        assert_eq!(source.templates(), [false, true, false]);
        let part = source.part(&[Share::All, Share::Nothing, Share::Nothing]);
        let guarded = text.replace("t() {", &format!("t() {{{}", guard(1, Share::Nothing)));
        let guarded = guarded.replace("b() {", &format!("b() {{{}", guard(2, Share::Nothing)));
        assert_eq!(part, prelude() + &guarded);
        let line = format!("b() {{{} x;", guard(2, Share::Nothing));
        let message = format!("{line}\n{}^", " ".repeat(line.len() - 2));
        assert_eq!(without_guards(&message), "b() { x;\n      ^");
        assert!(Definitions::read(&expanded("@ void k() {\n#pragma pack(1)\n}")).is_none());
    }

    #[test]
    fn a_digest_changes_with_all_but_other_kernels() {
        let [a, b] = digests("int x;\n@ void a() {}\n# 3 \"f\"\nint y;\n@ void b() {}")[..] else {
            panic!()
        };
        let edited =
            digests("int x;\n@ void a() {\n1;}\n@ void c() {}\n# 5 \"f\"\nint y;\n@ void b() {}");
        assert!(edited[0] != a && edited[2] == b);
        // A kernel that moves sees other declarations.
        assert_ne!(digests("int x;\n@ void a() {}\n@ void b() {}\nint y;")[1], b);
        assert_ne!(digests("long x;\n@ void a() {}\nint y;\n@ void b() {}")[1], b);
    }
}
