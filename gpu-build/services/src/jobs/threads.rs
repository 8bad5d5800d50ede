//! Spreads work over threads. It takes no slot: the work does that when it runs a compiler.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::{Cost, Jobs, STACK_BYTES};
use crate::lock;

impl Jobs {
    /// Runs `work` for each item. The results are in the items' order.
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: &(dyn Fn(&T) -> R + Sync)) -> Vec<R> {
        self.map_longest_first(items, &|_| Cost(0), work)
    }

    /// As `map`, starting with the longest, so that none is left to run alone at the end.
    pub fn map_longest_first<T: Sync, R: Send>(
        &self,
        items: &[T],
        cost: &dyn Fn(&T) -> Cost,
        work: &(dyn Fn(&T) -> R + Sync),
    ) -> Vec<R> {
        let order = longest_first(items.len(), &|index| cost(&items[index]));

        // There are more workers than slots, so that the queue has jobs to choose from.
        map_indices(2 * self.width + 2, &order, &|index| work(&items[index]))
    }

    /// Runs both at once.
    pub fn join<A: Send, B: Send>(
        &self,
        first: &(dyn Fn() -> A + Sync),
        second: &(dyn Fn() -> B + Sync),
    ) -> (A, B) {
        let first_result = Mutex::new(None);
        let second_result = Mutex::new(None);
        let tasks: [&(dyn Fn() + Sync); 2] =
            [&|| *lock(&first_result) = Some(first()), &|| *lock(&second_result) = Some(second())];
        run_each(tasks.len(), &[0, 1], &|index| tasks[index]());
        (take(first_result), take(second_result))
    }
}

fn longest_first(count: usize, cost: &dyn Fn(usize) -> Cost) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_key(|index| Reverse(cost(*index)));
    order
}

/// `order` has each index once. The results are by index.
fn map_indices<R: Send>(
    workers: usize,
    order: &[usize],
    work: &(dyn Fn(usize) -> R + Sync),
) -> Vec<R> {
    let places: Vec<_> = order.iter().map(|_| Mutex::new(None)).collect();
    run_each(workers, order, &|index| *lock(&places[index]) = Some(work(index)));
    places.into_iter().map(take).collect()
}

fn take<R>(place: Mutex<Option<R>>) -> R {
    let result = place.into_inner().unwrap_or_else(PoisonError::into_inner);
    result.expect("`run_each` returns only when all its work is done")
}

/// It is not generic, so that the code which starts threads is compiled once.
fn run_each(workers: usize, order: &[usize], work: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let worker = || {
        while let Some(index) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(*index);
        }
    };
    thread::scope(|scope| {
        for _ in 0..order.len().min(workers) {
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        }
    });
    // Work is left only if no thread could be started.
    worker();
}
