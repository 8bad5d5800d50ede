//! The limits that `max_jobs` puts on a build, a module or a library, within Cargo's own.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::lock;

#[derive(Default)]
pub(super) struct Limits {
    all: Mutex<Vec<Limit>>,
    freed: Condvar,
}

struct Limit {
    /// The module or library. `None` is the whole build.
    owner: Option<String>,
    /// How many more of its compilers may start.
    room: usize,
}

/// Room for so many of an owner's compilers, until it is dropped.
pub(super) struct Permit<'a> {
    limits: &'a Limits,
    owner: String,
    pub count: usize,
}

impl Limit {
    fn covers(&self, owner: &str) -> bool {
        self.owner.as_deref().is_none_or(|own| own == owner)
    }
}

fn room(all: &[Limit], owner: &str) -> usize {
    let covering = all.iter().filter(|limit| limit.covers(owner));
    covering.map(|limit| limit.room).min().unwrap_or(usize::MAX)
}

impl Limits {
    /// No job of that owner may be running.
    pub fn add(&self, owner: Option<&str>, most: Option<usize>) {
        lock(&self.all).extend(most.map(|room| Limit { owner: owner.map(str::to_owned), room }));
    }

    pub fn apply_to(&self, owner: &str) -> bool {
        lock(&self.all).iter().any(|limit| limit.covers(owner))
    }

    /// Waits until there is room for one.
    pub fn one(&self, owner: &str) -> Permit<'_> {
        let waited = self.freed.wait_while(lock(&self.all), |all| room(all, owner) == 0);
        self.take(&mut waited.unwrap_or_else(PoisonError::into_inner), owner, 1)
    }

    /// As many as there is room for right now, up to `most`.
    pub fn spare(&self, owner: &str, most: usize) -> Permit<'_> {
        let mut all = lock(&self.all);
        let count = most.min(room(&all, owner));
        self.take(&mut all, owner, count)
    }

    fn take(&self, all: &mut [Limit], owner: &str, count: usize) -> Permit<'_> {
        for limit in all.iter_mut().filter(|limit| limit.covers(owner)) {
            limit.room -= count;
        }
        Permit { limits: self, owner: owner.to_owned(), count }
    }
}

impl Permit<'_> {
    /// Gives back the room for all but this many.
    pub fn keep(&mut self, count: usize) {
        for limit in lock(&self.limits.all).iter_mut().filter(|limit| limit.covers(&self.owner)) {
            limit.room += self.count - count;
        }
        self.count = count;
        self.limits.freed.notify_all();
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.keep(0);
    }
}
