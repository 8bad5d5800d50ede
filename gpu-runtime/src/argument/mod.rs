//! The arguments of a launch, and how its stream is ordered against their other users.

mod arg;
mod borrowed;
mod buffer;
mod capture;
mod copy;
mod memref;
mod order;
mod pack;
mod pointers;
mod shared_input;
mod slice;

pub use arg::Arg;
pub(crate) use arg::Bound;
pub use borrowed::{BorrowedMemory, borrow_memory};
pub use copy::download;
pub(crate) use copy::{address_when_written, duplicate, overwrite};
pub use memref::{AsMemRef, MemRef, memref};
pub(crate) use order::{Order, Pending};
pub use pack::Pack;
pub use pointers::{Input, Output, Word};
pub use shared_input::SharedInput;
pub use slice::{Buffers, Slice, SliceMut};
