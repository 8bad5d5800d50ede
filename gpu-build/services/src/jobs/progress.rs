//! Tells whoever waits for a long build what it is waiting for.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Jobs;
use crate::lock;

/// A build says nothing until it has taken this long, and then no more often.
const INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Progress(Mutex<State>);

#[derive(Default)]
struct State {
    /// The description and start time of each job, by the order in which they started.
    running: BTreeMap<usize, (String, Instant)>,
    started: usize,
}

/// A job counts as running until this is dropped.
pub(super) struct Running<'a> {
    progress: &'a Progress,
    number: usize,
}

impl Progress {
    pub fn start(&self, description: String) -> Running<'_> {
        let mut state = lock(&self.0);
        let number = state.started;
        state.started += 1;
        state.running.insert(number, (description, Instant::now()));
        Running { progress: self, number }
    }

    /// Writes a line at each interval for as long as `work` runs. Cargo shows a script's output only
    /// when it ends, so in a build script the line also goes to the terminal.
    pub fn show_during<T>(&self, jobs: &Jobs, is_script: bool, work: impl FnOnce() -> T) -> T {
        let (working, ended) = mpsc::channel::<()>();
        let show = move || {
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let Some(line) = self.line(jobs.waiting()) else { continue };
                eprintln!("{line}");
                if is_script && cfg!(unix) {
                    let terminal = std::fs::File::options().write(true).open("/dev/tty");
                    let _ = terminal.and_then(|mut terminal| writeln!(terminal, "\r\x1b[K{line}"));
                }
            }
        };
        std::thread::scope(|scope| {
            // Without a thread the build still runs, in silence.
            let _ = std::thread::Builder::new().spawn_scoped(scope, show);
            // Dropping the sender ends the thread, after a panic too.
            let _working = working;
            work()
        })
    }

    /// Describes the job that has run longest.
    fn line(&self, waiting: usize) -> Option<String> {
        let state = lock(&self.0);
        let (description, started) = state.running.values().next()?;
        let seconds = started.elapsed().as_secs();
        let running = state.running.len();
        let done = state.started - running;
        Some(format!(
            "   gpu-build {description} has run for {seconds} s; {done} jobs done, {running} running, {waiting} waiting"
        ))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        lock(&self.progress.0).running.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_names_the_job_that_has_run_longest_and_not_the_last_that_ended() {
        let progress = Progress::default();
        let slow = progress.start("slow".into());
        let _later = progress.start("later".into());
        drop(progress.start("quick".into()));
        let line = progress.line(4).unwrap();
        assert!(line.starts_with("   gpu-build slow has run for "), "{line}");
        assert!(line.ends_with("; 1 jobs done, 2 running, 4 waiting"), "{line}");
        drop(slow);
        assert!(progress.line(0).unwrap().contains(" later "));
    }
}
