//! Locking that survives another thread's panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic is reported when its thread is joined, so poisoning would only hide it behind others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
