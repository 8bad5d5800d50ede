//! Runs a build's heavy jobs, each in a slot and a scratch folder of its own, and times them.

use std::fmt;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use model::error::{self, Error, Result};
use model::target::Target;

use super::limits::{Limits, Permit};
use super::memory::{Admission, Company, Memory};
use super::progress::{Progress, Running};
use super::{Cost, Jobs, Slot};
use crate::scratch::Scratch;
use crate::{lock, process};

/// Beside such a job, giving memory back costs nothing.
const LONG_JOB: Duration = Duration::from_millis(500);

pub struct Runner {
    pub jobs: &'static Jobs,
    /// It holds the scratch folder of each job.
    scratch: Scratch,
    limits: Limits,
    memory: Memory,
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

/// A job while it runs. Its fields are dropped in this order, so the slot is given up last.
struct Started<'a> {
    scratch: Scratch,
    _running: Running<'a>,
    _admission: Option<Admission<'a>>,
    _slot: Slot<'a>,
    _permit: Permit<'a>,
    at: Instant,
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

    /// Lets at most so many compilers run at once for a module or library, or with `None` for the build.
    pub fn limit(&self, owner: Option<&str>, most: usize) {
        self.limits.add(owner, most);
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
        let mut retries = [Company::AsManyAsFit, Company::None].into_iter();
        let mut company = Company::AsManyAsFit;
        loop {
            let started = self.start(&job, company)?;
            process::take_was_killed();
            let result =
                work(&started.scratch).map_err(|error| with_full_disk(error, &started.scratch));
            let retry = process::take_was_killed().then(|| retries.next()).flatten();
            if retry.is_some() {
                self.memory.note_kill();
            }
            self.record(&job, started);
            let Some(next) = retry else { return result };
            company = next;
        }
    }

    /// The most memory that a compiler has taken, in this build or in the one that `expect_peak` was told of.
    pub fn peak(&self) -> Option<u64> {
        self.memory.peak()
    }

    pub fn expect_peak(&self, bytes: Option<u64>) {
        self.memory.expect(bytes);
    }

    fn start(&self, job: &Job, company: Company) -> Result<Started<'_>> {
        // A job that waits for its own limit must not hold a slot that another could use.
        let permit = self.limits.one(job.owner);
        let slot = self.jobs.slot(job.cost);
        let Job { owner, stage, .. } = job;
        let is_light = matches!(stage, Stage::Check | Stage::Preprocess | Stage::Package);
        let admission = (!is_light || company == Company::None).then(|| self.memory.admit(company));
        let description = match &job.target {
            Some(target) => format!("{owner} for {target}: {stage}"),
            None => format!("{owner}: {stage}"),
        };
        Ok(Started {
            at: Instant::now(),
            _running: self.progress.start(description),
            scratch: self.scratch()?,
            _admission: admission,
            _slot: slot,
            _permit: permit,
        })
    }

    fn record(&self, job: &Job, started: Started) {
        let time = started.at.elapsed();
        if time >= LONG_JOB {
            process::return_free_memory();
        }
        let step = Step {
            owner: job.owner.to_owned(),
            target: job.target.clone(),
            stage: job.stage,
            time,
        };
        lock(&self.steps).push(step);
    }

    /// A folder for work that is too light to need a slot.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new(self.scratch.path())
    }

    /// Says at intervals which job has run longest, for as long as `work` runs.
    pub fn show_progress_during<T>(&self, is_build_script: bool, work: impl FnOnce() -> T) -> T {
        self.progress.show_during(self.jobs, is_build_script, work)
    }

    /// In the order in which they ended.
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
