//! The driver's functions that `gpu-runtime` and cudarc call in the tests.
//!
//! A pointer that `cuda.h` requires to be valid is declared as a reference, which has the same
//! ABI. An out-parameter is an [`Out`], since its caller need not initialise it.

use std::mem::MaybeUninit;

use crate::STATE;
use crate::state::State;
use crate::status::{self, Status};

type Out<'a, T> = &'a mut MaybeUninit<T>;

/// Exports each function under its name. The body gets the locked state, and may fail with `?`.
macro_rules! export {
    ($(fn $name:ident($state:ident $(, $parameter:ident: $ty:ty)* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($parameter: $ty),*) -> $crate::status::Status {
            $crate::exports::enter(stringify!($name), |$state| {
                $body;
                Ok(())
            })
        }
    )*};
}

mod code;
mod devices;
mod launches;
mod memory;
mod streams;

/// Notes the call, and runs it unless the test has said that it fails.
fn enter(name: &'static str, body: impl FnOnce(&mut State) -> Result<(), Status>) -> Status {
    let mut state = STATE.lock().expect("a test panicked while it held the stand-in's state");
    state.entered.push(name);
    if let Some(&failure) = state.failures.get(name) {
        return failure;
    }
    body(&mut state).err().unwrap_or(status::SUCCESS)
}

/// Fails with `otherwise` unless the condition holds.
fn require(condition: bool, otherwise: Status) -> Result<(), Status> {
    if condition { Ok(()) } else { Err(otherwise) }
}
