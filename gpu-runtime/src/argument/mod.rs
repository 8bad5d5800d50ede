//! The arguments of a launch.

mod arg;
mod memref;
mod pack;
mod pointers;
#[allow(missing_docs, reason = "only generated code uses it")]
mod slice;
mod vendors;

pub use arg::Arg;
pub(crate) use arg::Bound;
pub use memref::{AsMemRef, MemRef, memref};
pub use pack::Pack;
pub use pointers::{Input, Output, Word};
pub use slice::{AsMatrix, Buffers};
