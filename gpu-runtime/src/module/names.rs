//! Finds a kernel by a name that is chosen at run time.

use super::{Kernel, Module};
use crate::error::Error;

/// The least Jaro-Winkler similarity, from 0 to 1, at which a name is worth suggesting.
const SIMILAR_ENOUGH: f64 = 0.8;
const MOST_SUGGESTIONS: usize = 3;

impl Module {
    /// Finds a kernel by a name chosen at run time. It needs no GPU.
    ///
    /// The name is the kernel's [`name`](Kernel::name), its C++ name with or without parameter
    /// types (`ns::scale<float>`, `add(float*, int)`), or its [`symbol`](Kernel::symbol).
    ///
    /// # Errors
    /// [`Error::UnknownKernel`], with the nearest names.
    pub fn kernel(&self, name: &str) -> Result<&'static Kernel, Error> {
        let kernels = self.kernels();
        // The exact name is tried first, because that search does not allocate.
        if let Ok(index) = kernels.binary_search_by(|kernel| kernel.name().cmp(name)) {
            return Ok(kernels[index]);
        }
        let matches: Vec<_> = kernels.iter().filter(|kernel| answers_to(kernel, name)).collect();
        let similar = match matches.as_slice() {
            [kernel] => return Ok(kernel),
            [] => names_near(kernels, name),
            overloads => overloads.iter().map(|kernel| kernel.name()).collect(),
        };
        Err(Error::UnknownKernel { module: self.name(), name: name.to_owned(), similar })
    }
}

/// Whether the name is the kernel's symbol, or its C++ name with or without parameter types.
fn answers_to(kernel: &Kernel, name: &str) -> bool {
    let name = without_spaces(name);
    if name.is_empty() {
        return false;
    }
    if name == kernel.symbol() {
        return true;
    }
    let demangled = without_spaces(kernel.table.demangled);
    match demangled.strip_prefix(&name) {
        Some(rest) => rest.is_empty() || rest.starts_with('('),
        None => false,
    }
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The names that are most like this one, with the nearest first.
fn names_near(kernels: &[&Kernel], name: &str) -> Vec<&'static str> {
    let mut near = Vec::new();
    for kernel in kernels {
        let candidate = kernel.name();
        let similarity = strsim::jaro_winkler(name, candidate);
        if similarity > SIMILAR_ENOUGH || candidate.contains(name) {
            near.push((similarity, candidate));
        }
    }
    near.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    near.truncate(MOST_SUGGESTIONS);
    near.into_iter().map(|(_, candidate)| candidate).collect()
}
