//! Finds C++ expressions that name a kernel, through which a probe reaches its parameters' types.

use std::cell::OnceCell;

use formats::appended::kernel_pointer;
use formats::cpp::declarations::functions_in_namespaces;
use formats::symbol;

use crate::view::DebugUnit;

/// What is needed to name a source's kernels in C++.
pub struct Names<'a> {
    /// The text that the compiler parses.
    text: &'a str,
    /// An expression for the address of each `instantiate`.
    instances: Vec<String>,
    /// The namespace and name of each function in the text, once they have been needed.
    in_namespaces: OnceCell<Vec<(String, &'a str)>>,
}

impl<'a> Names<'a> {
    pub fn new(text: &'a str, instances: Vec<String>) -> Self {
        Self { text, instances, in_namespaces: OnceCell::new() }
    }

    /// Expressions that may name the kernel, the likeliest first. The compiler refuses the wrong
    /// ones.
    pub(super) fn likely(&self, symbol: &str, unit: &DebugUnit) -> Vec<String> {
        let instance = unit.instance_index(symbol).and_then(|index| self.instances.get(index));
        let mut names = Vec::from_iter(instance.cloned());
        names.push(format!("::{}", symbol::name(symbol)));
        if let Some(signature) = symbol::signature(symbol) {
            names.push(kernel_pointer(&format!("::{signature}")));
        }
        names
    }

    /// More expressions to try for an `extern "C"` kernel, whose namespace no compiler records.
    /// The first call scans the whole text, so this is for when the likely ones have been refused.
    pub(super) fn in_namespaces(&self, symbol: &str) -> Vec<String> {
        let is_mangled = symbol::signature(symbol).is_some();
        if is_mangled {
            return Vec::new();
        }
        let functions = self.in_namespaces.get_or_init(|| functions_in_namespaces(self.text));
        let namesakes = functions.iter().filter(|(_, name)| *name == symbol);
        namesakes.map(|(namespace, name)| format!("::{namespace}::{name}")).collect()
    }
}
