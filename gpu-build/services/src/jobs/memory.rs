//! Lets a compiler start only while there is memory for it, judging by the largest that has run.

use std::fs;
use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::{lock, process};

/// What a compiler is taken to need until one has ended.
const FIRST_GUESS: u64 = 1 << 30;
/// Other programs free memory too, so a waiting job looks again after this long.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// Where a kind of cgroup has its limit, its usage, and its page cache in `memory.stat`.
const CGROUPS: [[&str; 4]; 2] = [
    ["/sys/fs/cgroup", "memory.max", "memory.current", ""],
    ["/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"],
];

/// Whether other compilers may run beside one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    Shared,
    Alone,
}

#[derive(Default)]
pub struct Memory {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: u64,
    /// Jobs that wait to run alone, or do so. No other starts meanwhile.
    alone: u64,
    /// The most that a compiler has taken, once that is known.
    peak: Option<u64>,
    /// Twice what a compiler had when it was killed, since it never reached its peak.
    after_kill: u64,
    /// What was free when no compiler ran.
    room_when_idle: u64,
}

/// The right of one compiler to use memory, until it is dropped.
pub(super) struct Admission<'a> {
    memory: &'a Memory,
    sharing: Sharing,
}

impl Memory {
    /// Waits until the compiler fits. The first always does.
    pub(super) fn admit(&self, sharing: Sharing) -> Admission<'_> {
        let mut state = lock(&self.state);
        state.alone += u64::from(sharing == Sharing::Alone);
        loop {
            let room = free_bytes().unwrap_or(u64::MAX);
            if state.running == 0 {
                state.room_when_idle = room;
            }
            let can_start = match sharing {
                Sharing::Alone => state.running == 0,
                Sharing::Shared => {
                    state.alone == 0 && (state.running == 0 || state.fits_another(room))
                }
            };
            if can_start {
                state.running += 1;
                return Admission { memory: self, sharing };
            }
            let waited = self.changed.wait_timeout(state, LOOK_AGAIN);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Returns the most memory that a compiler has taken, in this build or in the one given to `expect`.
    pub fn peak(&self) -> Option<u64> {
        lock(&self.state).peak
    }

    /// Starts from the peak of an earlier build.
    pub fn expect(&self, peak: Option<u64>) {
        lock(&self.state).peak = peak;
    }

    pub(super) fn note_kill(&self) {
        lock(&self.state).after_kill = 2 * process::largest_child_bytes();
    }
}

impl State {
    /// The compilers that are running may not have reached their peaks.
    fn fits_another(&self, room: u64) -> bool {
        let need = self.peak.unwrap_or(FIRST_GUESS).max(self.after_kill);
        need <= room && need.saturating_mul(self.running + 1) <= room.max(self.room_when_idle)
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.memory.state);
        state.running -= 1;
        state.alone -= u64::from(self.sharing == Sharing::Alone);
        state.peak = state.peak.max(Some(process::largest_child_bytes()));
        self.memory.changed.notify_all();
    }
}

/// What the machine has free, or less if a cgroup of this process is nearer its limit. Only Linux says.
fn free_bytes() -> Option<u64> {
    let mut free = figure(&fs::read_to_string("/proc/meminfo").ok()?, "MemAvailable:")? << 10;
    for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let (files, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => (CGROUPS[0], path),
            [_, "memory", path] => (CGROUPS[1], path),
            _ => continue,
        };
        // In a container, only the last of these folders may exist.
        for group in Path::new(path.trim_start_matches('/')).ancestors() {
            free =
                free.min(free_in_cgroup(&Path::new(files[0]).join(group), files).unwrap_or(free));
        }
    }
    Some(free)
}

fn free_in_cgroup(folder: &Path, [_, limit, usage, prefix]: [&str; 4]) -> Option<u64> {
    let read = |name: &str| fs::read_to_string(folder.join(name)).ok();
    let [limit, usage] = [limit, usage].map(|name| read(name)?.trim().parse::<u64>().ok());
    let (limit, usage, statistics) = (limit?, usage?, read("memory.stat")?);
    // The kernel drops cached files before it kills anything.
    let cached = ["active_file", "inactive_file"]
        .map(|name| figure(&statistics, &format!("{prefix}{name}")));
    Some(limit.saturating_sub(usage.saturating_sub(cached.into_iter().flatten().sum())))
}

/// Reads the number on the line that starts with this word.
fn figure(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_that_are_still_growing_keep_their_room() {
        let state =
            |running| State { running, peak: Some(3), room_when_idle: 10, ..State::default() };
        assert_eq!([1, 2, 3].map(|running| state(running).fits_another(9)), [true, true, false]);
        // Another program has taken the memory, and then one has freed some.
        assert_eq!([state(1).fits_another(2), state(3).fits_another(12)], [false, true]);
    }

    #[test]
    fn a_cgroup_s_cached_files_count_as_free() {
        let folder = crate::scratch::Scratch::new(&std::env::temp_dir()).unwrap();
        for (name, text) in
            [("memory.current", "900\n"), ("memory.stat", "inactive_file 200\nactive_file 50\n")]
        {
            folder.write(name, text).unwrap();
        }
        for (limit, free) in [("1000\n", Some(350)), ("max\n", None)] {
            folder.write("memory.max", limit).unwrap();
            assert_eq!(free_in_cgroup(folder.path(), CGROUPS[0]), free);
        }
    }
}
