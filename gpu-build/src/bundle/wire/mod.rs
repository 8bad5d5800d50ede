//! The stored form of a bundle's body: a JSON manifest, and the images that it refers to.
//!
//! Each stored type implements `Stored`, mostly through the macros in `macros.rs`. Every name in the
//! manifest is a string literal in this folder, so renaming a field of the model does not change the
//! format. All versions are read, and only the newest is written.
//!
//! | Version | What it adds |
//! |---|---|
//! | 1 | The target list, and the modules with their recipes |
//! | 2 | Each module's hints for generic launchers, and the libraries of each host |
//! | 3 | Kernels in Rust and Triton: declarations, buffers, divisors, scratch memory and Rust types |
//! | 4 | A recipe's surroundings |

mod basic;
mod body;
mod library;
mod macros;
mod module;
mod signature;
mod stored;
mod types;

pub(super) use body::{read, write};
