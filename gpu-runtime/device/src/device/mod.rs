//! The half of this crate that only a GPU runs.
//!
//! rustc compiles it for the host's own target, and gpu-build turns the result into a GPU's code.
//! Every name that starts with `__gpu_` is known to both. `machine` declares those that gpu-build
//! defines, and the other modules define those that gpu-build calls.

pub(crate) mod machine;
mod panic;
mod replacements;
mod tensor;
