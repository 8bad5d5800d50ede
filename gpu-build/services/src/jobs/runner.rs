//! Runs a build's heavy jobs, each in a slot and a scratch folder of its own, and times them.

use std::fmt;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use model::error::{self, Error, Result};
use model::target::Target;

use super::limits::{Limits, Permit};
use super::memory::{Memory, Sharing};
use super::progress::Progress;
use super::{Cost, Jobs, Slot};
use crate::scratch::Scratch;
use crate::{lock, process};

/// Beside such a job, giving memory back costs nothing.
const LONG_JOB: Duration = Duration::from_millis(500);

type Work<'a> = &'a mut dyn FnMut(&Scratch) -> Result<()>;

pub struct Runner {
    pub jobs: &'static Jobs,
    /// It holds the scratch folder of each job.
    scratch: Scratch,
    limits: Limits,
    pub memory: Memory,
    progress: Progress,
    steps: Mutex<Vec<Step>>,
}

/// A piece of heavy work, as the report and the progress line name it.
#[derive(Clone)]
pub struct Job<'a> {
    /// The module or library that it is for.
    pub owner: &'a str,
    /// `None` if it is for all of them.
    pub target: Option<Target>,
    pub stage: Stage,
    pub cost: Cost,
}

/// A job that has run.
#[derive(Debug)]
pub struct Step {
    pub owner: String,
    pub target: Option<Target>,
    pub stage: Stage,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The preprocessor runs to see whether an earlier result still holds, as after a file has appeared.
    Check,
    Preprocess,
    Compile,
    Assemble,
    Link,
    Reflect,
    Package,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The right of a running job to use more threads, until it is dropped.
pub struct IdleSlots<'a> {
    slots: Vec<Slot<'a>>,
    _permit: Permit<'a>,
}

impl IdleSlots<'_> {
    /// How many threads the job may have, its own included.
    pub fn threads(&self) -> usize {
        1 + self.slots.len()
    }
}

impl Runner {
    pub fn new(scratch: Scratch) -> Result<Self> {
        Ok(Self {
            jobs: Jobs::get()?,
            scratch,
            limits: Limits::default(),
            memory: Memory::default(),
            progress: Progress::default(),
            steps: Mutex::default(),
        })
    }

    /// Applies the `max_jobs` of a module or library, if it has one. The owner `None` is the whole build.
    pub fn limit(&self, owner: Option<&str>, max_jobs: Option<usize>) {
        self.limits.add(owner, max_jobs);
    }

    /// Up to this many more slots for a job of this owner, if they are idle right now.
    pub fn idle_slots(&self, owner: &str, most: usize) -> IdleSlots<'_> {
        let mut permit = self.limits.spare(owner, most);
        let slots = self.jobs.idle_slots(permit.count);
        permit.keep(slots.len());
        IdleSlots { slots, _permit: permit }
    }

    /// Lets a Cargo that a job runs start more compilers. It joins the jobserver, unless `max_jobs`
    /// applies. Then it gets the slots that are idle now, which the result holds.
    pub fn share_with_cargo(&self, owner: &str, cargo: &mut Command) -> Option<IdleSlots<'_>> {
        if !self.limits.apply_to(owner) {
            self.jobs.client.configure(cargo);
            return None;
        }
        let slots = self.idle_slots(owner, self.jobs.width);
        for name in ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"] {
            cargo.env_remove(name);
        }
        cargo.arg(format!("--jobs={}", slots.threads()));
        Some(slots)
    }

    /// How many jobs of this owner could start right now, from 1 to `most`.
    pub fn room(&self, owner: &str, most: usize) -> usize {
        if most <= 1 || self.jobs.waiting() > 0 {
            return 1;
        }
        let _permit = self.limits.one(owner);
        let _slot = self.jobs.slot(Cost(u64::MAX));
        self.idle_slots(owner, most - 1).threads()
    }

    /// Waits for a slot and for memory, and does the work with a folder that is removed after it.
    ///
    /// If a tool is killed, the work is tried again beside fewer compilers, and then alone.
    pub fn run<T>(&self, job: Job, work: impl Fn(&Scratch) -> Result<T>) -> Result<T> {
        let mut value = None;
        self.run_with_retries(&job, &mut |scratch| work(scratch).map(|made| value = Some(made)))?;
        Ok(value.expect("the work has succeeded"))
    }

    /// Does the work of [`run`](Self::run). It is not generic, so that it is compiled once.
    fn run_with_retries(&self, job: &Job, work: Work) -> Result<()> {
        let Job { owner, target, stage, cost } = job;
        let is_light = matches!(stage, Stage::Check | Stage::Preprocess | Stage::Package);
        let description = match target {
            Some(target) => format!("{owner} for {target}: {stage}"),
            None => format!("{owner}: {stage}"),
        };
        let mut retries = [Sharing::Shared, Sharing::Alone].into_iter();
        let mut sharing = Sharing::Shared;
        loop {
            // A job that waits for its own limit must not hold a slot that another could use.
            let _permit = self.limits.one(owner);
            let _slot = self.jobs.slot(*cost);
            let _admission =
                (!is_light || sharing == Sharing::Alone).then(|| self.memory.admit(sharing));
            let started = Instant::now();
            let _running = self.progress.start(description.clone());
            let scratch = self.scratch()?;

            process::take_was_killed();
            let result = work(&scratch).map_err(|error| with_full_disk(error, &scratch));
            let retry = process::take_was_killed().then(|| retries.next()).flatten();
            if retry.is_some() {
                self.memory.note_kill();
            }

            let time = started.elapsed();
            if time >= LONG_JOB {
                process::return_free_memory();
            }
            let step =
                Step { owner: owner.to_string(), target: target.clone(), stage: *stage, time };
            lock(&self.steps).push(step);
            let Some(next) = retry else { return result };
            sharing = next;
        }
    }

    /// A folder for work that is too light to need a slot.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new(self.scratch.path())
    }

    /// Says at intervals which job has run longest, for as long as `work` runs.
    pub fn show_progress_during<T>(&self, is_build_script: bool, work: impl FnOnce() -> T) -> T {
        self.progress.show_during(self.jobs, is_build_script, work)
    }

    /// Takes the jobs that have run, in the order in which they ended.
    pub fn take_steps(&self) -> Vec<Step> {
        std::mem::take(&mut lock(&self.steps))
    }
}

/// Not every tool says that the disk is full, so a failure gets that error too if it is.
fn with_full_disk(failure: Error, scratch: &Scratch) -> Error {
    match scratch.check_room() {
        Ok(()) => failure,
        Err(full) => error::all(vec![failure, full]),
    }
}
