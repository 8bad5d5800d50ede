//! Asks the compiler what its debug info leaves out: a type's alignment and qualified name, an
//! enum's underlying type, and the members of a struct that is only pointed to.
//!
//! A probe is C++ appended to the source. It reaches each type from a kernel's signature, or by
//! the name that a symbol has for it, and instantiates a function whose debug info holds the answers.

mod answers;
mod names;
mod writer;

use std::collections::HashSet;

use formats::appended::PROBE_FILE;

pub use answers::Answer;
pub(crate) use answers::answers;
pub use names::Names;
pub use writer::write;

/// The prelude is on line 1, and the questions follow it.
const FIRST_QUESTION_LINE: usize = 2;

/// The templates that the questions use, all on one line.
///
/// - `arg<I, F>` is the type of a function's parameter.
/// - `bare<T>` strips pointers, references, arrays and qualifiers.
/// - `known<T>` puts `char` in place of a type that has no size.
/// - `under<T>` is an enum's underlying type.
/// - `of<T>::answer` is the function whose debug info holds the answers.
/// - An explicit instance of `member` instantiates that function.
const PRELUDE: &str = "namespace __gpu_build_probe { \
    template <class T> struct is { typedef T type; }; \
    template <class T> __host__ __device__ T& ref(); \
    template <class... A> __host__ __device__ void (*pointer(void (*)(A...)))(A...); \
    template <int I, class F> struct arg; \
    template <class T, class... A> struct arg<0, void (*)(T, A...)> : is<T> {}; \
    template <int I, class T, class... A> struct arg<I, void (*)(T, A...)> : arg<I - 1, void (*)(A...)> {}; \
    template <class T> __host__ __device__ T* unqualified(const volatile T*); \
    __host__ __device__ void* unqualified(...); \
    template <class T> struct bare; \
    template <class T> struct peel : is<T> {}; \
    template <class T> struct peel<T*> : bare<T> {}; \
    template <class T> struct peel<T* __restrict__> : bare<T> {}; \
    template <class T> struct peel<T[]> : bare<T> {}; \
    template <class T, decltype(sizeof 0) N> struct peel<T[N]> : bare<T> {}; \
    template <class P> struct pointee; template <class T> struct pointee<T*> : peel<T> {}; \
    template <class T> struct bare : pointee<decltype(__gpu_build_probe::unqualified((T*)0))> {}; \
    template <class T> struct bare<T&> : bare<T> {}; \
    template <class T> struct bare<T&&> : bare<T> {}; \
    template <class T, class = void> struct known : is<char> {}; \
    template <class T> struct known<T, decltype(void(sizeof(T[1])))> : is<T> {}; \
    template <class T, bool = __is_enum(T)> struct under : is<char> {}; \
    template <class T> struct under<T, true> : is<__underlying_type(T)> {}; \
    template <class T> struct of { static __device__ void answer(T* value, char (*align)[alignof(T)], typename under<T>::type) { ++value; } }; \
    template <unsigned long long, class T> struct member { static __device__ void* use() { return (void*)&of<T>::answer; } }; }";

/// It has one question on each line, so that a line which the compiler refuses can be dropped.
#[derive(Clone, Debug, Default)]
pub struct Probe {
    lines: Vec<String>,
}

impl Probe {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn text(&self) -> String {
        if self.is_empty() {
            String::new()
        } else {
            format!("{PRELUDE}\n{}\n", self.lines.join("\n"))
        }
    }

    /// Whether the other probe has every question of this one.
    pub fn asks_nothing_beyond(&self, other: &Self) -> bool {
        let asked: HashSet<_> = other.lines.iter().collect();
        self.lines.iter().all(|line| asked.contains(line))
    }

    /// The questions that the errors in a compiler's output point at.
    pub fn lines_blamed_in(&self, output: &str) -> Vec<String> {
        let mut blamed = Vec::new();
        let mut pieces = output.split(PROBE_FILE);
        let mut before = pieces.next().unwrap_or_default();
        for after in pieces {
            if let Some(number) = line_number(before, after)
                && let Some(index) = number.checked_sub(FIRST_QUESTION_LINE)
                && let Some(line) = self.lines.get(index)
            {
                blamed.push(line.clone());
            }
            before = after;
        }
        blamed
    }
}

/// The number in `file(12)` or in `at line 12 of file`, given the text around the file's name.
fn line_number(before: &str, after: &str) -> Option<usize> {
    let digits = match after.strip_prefix('(') {
        Some(rest) => rest.split(')').next()?,
        None => before.strip_suffix(" of ")?.rsplit(' ').next()?,
    };
    digits.parse().ok()
}
