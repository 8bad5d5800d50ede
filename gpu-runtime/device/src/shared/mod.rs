//! Memory that the threads of one block share.
//!
//! Safe code writes it only inside [`publish`], between two barriers. Each of the two tells a thread
//! whether any other arrived by a plain [`barrier`](crate::barrier), and the thread then panics. So
//! while one thread writes, every other is writing too, and none reads. Each writes only elements
//! of its own. None of this needs the threads to take the same branches.

mod atomics;
mod flat;
mod rows;
mod writes;

pub use atomics::SharedAtomics;
pub use flat::Shared;
pub use rows::{Dense, Layout, Padded, Shared2, Swizzled};
pub use writes::{Writes, publish};

/// The length of shared memory that fills what the launch's `shared_memory` gives.
pub const DYNAMIC: usize = usize::MAX;
