//! Runs work side by side. Threads may be many, but a compiler runs only while it holds a `Slot`,
//! and slots are Cargo's jobserver tokens.

mod limits;
mod memory;
mod progress;
mod runner;
mod threads;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;
use std::{io, thread};

use jobserver::{Acquired, Client, HelperThread};
use model::error::{self, Result};

use crate::env::Env;
use crate::lock;

pub use runner::{IdleSlots, Job, Runner, Stage, Step};

/// Room for the readers' recursion, which is unoptimised in a build script, and for compilers
/// that run in this process.
pub const STACK_BYTES: usize = 64 << 20;

/// How long a job waits for idle slots before it goes on without them.
const IDLE_WAIT: Duration = Duration::from_millis(30);

/// An estimate of a job's length. When a slot frees up, the longest waiting job gets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(pub u64);

pub struct Jobs {
    shared: Arc<Shared>,
    client: Client,
    helper: HelperThread,
    /// How many compilers may run at once, at most.
    pub width: usize,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// A process owns one token without asking.
    own_token_in_use: bool,
    /// Tokens that Cargo has given, and that no job has taken yet.
    tokens: Vec<Acquired>,
    /// The longest job is first, and of equal ones the one with the earliest ticket.
    waiting: BinaryHeap<(Cost, Reverse<u64>)>,
    tickets: u64,
    /// Tokens that running jobs would take for more threads.
    wanted_if_idle: usize,
}

/// The right to run one compiler, until it is dropped.
struct Slot<'a> {
    shared: &'a Shared,
    /// `None` for the process's own.
    token: Option<Acquired>,
}

impl Jobs {
    /// One of these serves the process, since all its builds share the one token that it owns.
    pub fn get() -> Result<&'static Self> {
        static JOBS: OnceLock<io::Result<Jobs>> = OnceLock::new();
        JOBS.get_or_init(Self::start).as_ref().map_err(|cause| {
            error::io("start", Path::new("the jobserver"))(io::Error::other(cause.to_string()))
        })
    }

    fn start() -> io::Result<Self> {
        let asked = Env::from_cargo("NUM_JOBS").and_then(|jobs| jobs.parse().ok());
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let width = asked.unwrap_or_else(cores).max(1);
        // SAFETY: the descriptors named in the environment are checked to be pipes, and are
        // duplicated, not taken over.
        let inherited = unsafe { Client::from_env_ext(true) }.client;
        let client = inherited.or_else(|_| Client::new(width - 1))?;
        let shared = Arc::new(Shared::default());
        let receiver = shared.clone();
        // Without tokens the build still advances, on the one that the process owns.
        let helper = client.clone().into_helper_thread(move |token| receiver.offer(token.ok()))?;
        Ok(Self { shared, client, helper, width })
    }

    /// Waits until no longer job is waiting and a token is free.
    fn slot(&self, cost: Cost) -> Slot<'_> {
        let shared = &*self.shared;
        let mut queue = lock(&shared.queue);
        queue.tickets += 1;
        let ticket = (cost, Reverse(queue.tickets));
        queue.waiting.push(ticket);
        if queue.own_token_in_use || queue.waiting.len() > 1 {
            self.helper.request_token();
        }
        while queue.waiting.peek() != Some(&ticket) || !queue.has_free_token() {
            queue = shared.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        queue.waiting.pop();
        let token = if queue.own_token_in_use { queue.tokens.pop() } else { None };
        queue.own_token_in_use = true;
        // Dropping a token gives it back to Cargo.
        let needed = queue.tokens_needed();
        queue.tokens.truncate(needed);
        shared.changed.notify_all();
        Slot { shared, token }
    }

    /// Up to this many more slots for a job that can use threads, if they are idle right now.
    fn idle_slots(&self, most: usize) -> Vec<Slot<'_>> {
        let shared = &*self.shared;
        let most = most.min(self.width - 1);
        let mut slots = Vec::new();
        let mut queue = lock(&shared.queue);
        if most == 0 || !queue.waiting.is_empty() {
            return slots;
        }
        if !queue.own_token_in_use {
            queue.own_token_in_use = true;
            slots.push(Slot { shared, token: None });
        }

        // Cargo's jobserver cannot be asked without blocking, so the helper asks and this waits briefly.
        let wanted = most - slots.len();
        queue.wanted_if_idle += wanted;
        for _ in 0..wanted {
            self.helper.request_token();
        }
        let lacks_tokens = |queue: &mut Queue| queue.tokens.len() < wanted;
        let waited = shared.changed.wait_timeout_while(queue, IDLE_WAIT, lacks_tokens);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        queue.wanted_if_idle -= wanted;

        // Jobs that have begun to wait in the meantime come first.
        while slots.len() < most && queue.tokens.len() > queue.waiting.len() {
            slots.push(Slot { shared, token: queue.tokens.pop() });
        }
        slots
    }

    fn waiting(&self) -> usize {
        lock(&self.shared.queue).waiting.len()
    }
}

impl Queue {
    fn has_free_token(&self) -> bool {
        !self.own_token_in_use || !self.tokens.is_empty()
    }

    fn tokens_needed(&self) -> usize {
        self.waiting.len() + self.wanted_if_idle
    }
}

impl Shared {
    /// Keeps a token if a job is waiting for one, and otherwise gives it back to Cargo.
    fn offer(&self, token: Option<Acquired>) {
        let mut queue = lock(&self.queue);
        if queue.tokens.len() < queue.tokens_needed() {
            queue.tokens.extend(token);
        }
        self.changed.notify_all();
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if self.token.is_none() {
            lock(&self.shared.queue).own_token_in_use = false;
        }
        self.shared.offer(self.token.take());
    }
}
