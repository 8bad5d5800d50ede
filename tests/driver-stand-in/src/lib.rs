//! A stand-in for libcuda that records its calls and runs no kernel.
//!
//! The tests in `tests/stand-in` put this library on the search path under the driver's name. They
//! describe a machine in its [`State`], call real launchers, and read back the [`Call`]s that the
//! driver would have seen. It refuses the misuses that the real driver refuses, such as a launch
//! in the wrong context, but it never reads an image. To pass here says nothing about a kernel.
//!
//! Every number and layout is written out from `cuda.h`, and none comes from `gpu-runtime`, so
//! that a mistake there is not repeated here.

mod calls;
mod exports;
mod state;
pub mod status;

use std::sync::{LazyLock, Mutex};

pub use calls::{Attribute, Call, Handle, Launch, OptIn, PER_THREAD_STREAM, is_per_thread};
pub use state::{Gpu, KernelFacts, State};

/// The type of [`stand_in_state`], for the test that looks it up.
pub type GetState = extern "C" fn() -> *const Mutex<State>;

static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);

/// The state of the loaded library, which lives as long as that does.
///
/// A test must find this function by its symbol, because the `rlib` has a state of its own. Both
/// come from one run of the compiler, so they agree on the layout of every type.
#[unsafe(no_mangle)]
pub extern "C" fn stand_in_state() -> *const Mutex<State> {
    &*STATE
}
