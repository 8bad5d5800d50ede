//! The job runner: threads may be many, but a compiler runs only while it holds a [`Slot`], and
//! slots are Cargo's jobserver tokens.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use jobserver::{Acquired, Client, HelperThread};

use crate::env::Env;
use crate::error::{Error, Result};

/// Room for the readers' recursion, which is unoptimised in a build script, and for compilers
/// that run in this process.
pub(crate) const STACK_BYTES: usize = 64 << 20;

const IDLE_WAIT: std::time::Duration = std::time::Duration::from_millis(30);

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An estimate of a job's length. When a slot frees up, the longest waiting job gets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost(pub u64);

pub(crate) struct Jobs {
    shared: Arc<Shared>,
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
    tokens: Vec<Acquired>,
    waiting: BTreeSet<(Cost, std::cmp::Reverse<u64>)>,
    tickets: u64,
    /// Tokens that running jobs would take for more threads.
    wanted_if_idle: usize,
}

pub(crate) struct Slot<'a> {
    shared: &'a Shared,
    token: Option<Acquired>,
}

impl Jobs {
    /// One runner serves the process, since all its builds share the one token that it owns.
    pub fn get() -> Result<&'static Self> {
        static JOBS: OnceLock<std::io::Result<Jobs>> = OnceLock::new();
        JOBS.get_or_init(Self::start).as_ref().map_err(|error| {
            Error::io("start", Path::new("the jobserver"))(std::io::Error::other(error.to_string()))
        })
    }

    fn start() -> std::io::Result<Self> {
        let asked = Env::from_cargo("NUM_JOBS").and_then(|jobs| jobs.parse().ok());
        let width =
            asked.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from)).max(1);
        // SAFETY: the descriptors named in the environment are checked to be pipes, and are
        // duplicated, not taken over.
        let inherited = unsafe { Client::from_env_ext(true) }.client;
        let client = inherited.or_else(|_| Client::new(width - 1))?;
        let shared = Arc::new(Shared::default());
        let receiver = shared.clone();
        // Without tokens the build still advances, on the one that the process owns.
        let helper = client.into_helper_thread(move |token| receiver.offer(token.ok()))?;
        Ok(Self { shared, helper, width })
    }

    pub fn slot(&self, cost: Cost) -> Slot<'_> {
        let shared = &*self.shared;
        let mut queue = lock(&shared.queue);
        queue.tickets += 1;
        let ticket = (cost, std::cmp::Reverse(queue.tickets));
        queue.waiting.insert(ticket);
        if queue.own_token_in_use || queue.waiting.len() > 1 {
            self.helper.request_token();
        }
        while queue.waiting.last() != Some(&ticket)
            || (queue.own_token_in_use && queue.tokens.is_empty())
        {
            queue = shared.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        queue.waiting.remove(&ticket);
        let token = if queue.own_token_in_use { queue.tokens.pop() } else { None };
        queue.own_token_in_use = true;
        let needed = queue.waiting.len() + queue.wanted_if_idle;
        queue.tokens.truncate(needed);
        shared.changed.notify_all();
        Slot { shared, token }
    }

    /// Up to this many more slots for a job that can use threads, if they are idle right now.
    pub fn idle_slots(&self, most: usize) -> Vec<Slot<'_>> {
        let (shared, most) = (&*self.shared, most.min(self.width - 1));
        let mut queue = lock(&shared.queue);
        if most == 0 || !queue.waiting.is_empty() {
            return Vec::new();
        }
        // Cargo's jobserver cannot be asked without blocking, so the helper asks and this waits briefly.
        let own = (!std::mem::replace(&mut queue.own_token_in_use, true)).then_some(None);
        let wanted = most - own.iter().len();
        queue.wanted_if_idle += wanted;
        (0..wanted).for_each(|_| self.helper.request_token());
        let waited = shared
            .changed
            .wait_timeout_while(queue, IDLE_WAIT, |queue| queue.tokens.len() < wanted);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner).0;
        queue.wanted_if_idle -= wanted;
        let first = queue
            .tokens
            .len()
            .saturating_sub(wanted)
            .max(queue.waiting.len())
            .min(queue.tokens.len());
        let tokens = queue.tokens.split_off(first).into_iter().map(Some);
        own.into_iter().chain(tokens).map(|token| Slot { shared, token }).collect()
    }

    pub fn waiting(&self) -> usize {
        lock(&self.shared.queue).waiting.len()
    }

    /// `work` for each item, on several threads; the results are in the items' order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        // More workers than slots, so that the queue has jobs to choose from.
        self.map_at_most(2 * self.width + 2, items, work)
    }

    /// As `map`, starting with the longest.
    pub fn map_longest_first<T: Sync, R: Send>(
        &self,
        items: &[T],
        cost: impl Fn(&T) -> Cost,
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let mut order: Vec<_> = items.iter().enumerate().collect();
        order.sort_by_key(|(_, item)| std::cmp::Reverse(cost(item)));
        let mut results = self.map(&order, |(index, item)| (*index, work(item)));
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// As `map`, with this many items in hand at a time.
    pub fn map_at_most<T: Sync, R: Send>(
        &self,
        workers: usize,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let worker = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { break };
                let result = work(item);
                lock(&results).push((index, result));
            }
        };
        let spawned = thread::scope(|scope| {
            let spawn = |_: &usize| {
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).is_ok()
            };
            (0..items.len().min(workers)).filter(spawn).count()
        });
        if spawned == 0 {
            worker();
        }
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs both at once.
    pub fn join<A: Send, B: Send>(
        &self,
        a: impl Fn() -> A + Sync,
        b: impl Fn() -> B + Sync,
    ) -> (A, B) {
        let mut both =
            self.map(
                &[true, false],
                |&first| if first { (Some(a()), None) } else { (None, Some(b())) },
            );
        match (both.remove(0), both.remove(0)) {
            ((Some(a), _), (_, Some(b))) => (a, b),
            _ => unreachable!("`map` keeps the order"),
        }
    }
}

impl Shared {
    /// Keeps a token if a job is waiting for one, and otherwise gives it back to Cargo.
    fn offer(&self, token: Option<Acquired>) {
        let mut queue = lock(&self.queue);
        if queue.tokens.len() < queue.waiting.len() + queue.wanted_if_idle {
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
