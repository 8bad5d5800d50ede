//! All that knows nvcc, for modules and libraries alike.
//!
//! A source takes one of two routes. The plain one runs whole nvcc, and assumes only what nvcc
//! documents. The other runs nvcc's steps one by one, and may take further [`shortcuts`].
//!
//! | Part | Job |
//! |---|---|
//! | [`module`], [`object`] | A source of a module, and one of a library |
//! | `plain` | A module's source on the plain route |
//! | `describe`, `assemble`, `compile`, `preprocess` | The stages of the other route, the last one first |
//! | [`shortcuts`] | Each shortcut, and the one policy that says which a source may take |
//! | `cicc`, `trials`, `driver`, `arguments`, `invocation` | Running nvcc and its tools |

mod arguments;
mod assemble;
mod cicc;
mod compile;
mod describe;
mod driver;
mod invocation;
pub(crate) mod module;
pub(crate) mod object;
mod per_arch;
mod plain;
mod preprocess;
pub(crate) mod shortcuts;
mod trials;

pub(crate) use driver::Nvcc;
