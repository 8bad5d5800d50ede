//! Shortcut: describe a source's kernels and variables from the lowered C of its real compile, in the form
//! that its debug info would have. That spares a second compile.
//!
//! Lowered C has lost some of what debug info says. Wherever that could matter, there is no answer
//! from here, and the debug info is made after all.

mod builder;
mod integers;
mod kernels;
mod records;
pub(crate) mod syntax;
mod types;

pub use builder::FrontEndRun;
pub use kernels::read;
