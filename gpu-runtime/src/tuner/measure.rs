//! Measures a tuner's candidates: all of them briefly, and then the close ones at length.

use std::cell::Cell;
use std::fmt::Debug;
use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::file::Store;
use super::{Outputs, Trial};
use crate::error::Error;
use crate::stream::Stream;
use crate::timer::{Step, Timing, sampler};

const WARM_UP: Duration = Duration::from_millis(50);
/// How long one candidate runs before it is the next one's turn.
const SLICE: Duration = Duration::from_millis(10);
/// Finalists take turns, so that a change in the GPU's clock meets them all.
const FINAL_ROUNDS: usize = 8;
/// One that took at most so many times as long as the fastest is a finalist.
const FINALIST_RATIO: f32 = 1.25;
const MOST_FINALISTS: usize = 6;

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// Two measurements at once would disturb each other. So threads take turns, and so do the processes that
/// share a file.
pub(super) struct Turn {
    _of_process: Option<File>,
    _of_thread: MutexGuard<'static, ()>,
}

impl Turn {
    /// `None` for a tuner that another's candidate calls, which must not wait for that one.
    pub fn take(store: Option<&Store>) -> Option<Self> {
        static MEASURING: Mutex<()> = Mutex::new(());
        if HAS_TURN.replace(true) {
            return None;
        }
        let of_thread = MEASURING.lock().unwrap_or_else(PoisonError::into_inner);
        Some(Self { _of_process: store.and_then(Store::lock), _of_thread: of_thread })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}

/// The index of the best candidate, and a trial for each.
pub(super) fn all<C: Copy + Debug, S: Stream, O: Outputs<S>>(
    tuner: &'static str,
    stream: &S,
    flushes_l2: bool,
    candidates: &[C],
    outputs: &O,
    run: impl Fn(C, &mut O::Copies) -> Result<(), Error>,
) -> Result<(usize, Vec<Trial<C>>), Error> {
    let mut sampler = sampler(stream, flushes_l2)?;
    let mut copies = outputs.copy(stream)?;
    let mut sample = |candidate: C, duration| {
        sampler.run(duration, &mut |step| match step {
            Step::Prepare => outputs.restore(&mut copies, stream),
            Step::Work => run(candidate, &mut copies),
        })
    };

    let mut trials = Vec::new();
    let mut ranking = Vec::new();
    for (index, &candidate) in candidates.iter().enumerate() {
        // The first run loads the kernel, and those of the first candidate also wake the GPU.
        let warm_up = if ranking.is_empty() { WARM_UP } else { Duration::ZERO };
        let outcome = match sample(candidate, warm_up) {
            Ok(_) => Ok(Timing::of(sample(candidate, SLICE)?)),
            Err(refusal) if refusal.is_refusal() => Err(refusal),
            Err(error) => return Err(error),
        };
        ranking.extend(outcome.as_ref().map(|timing| (timing.median, index)));
        trials.push(Trial { candidate, outcome });
    }
    ranking.sort();
    let Some(&(fastest, _)) = ranking.first() else {
        let refusal =
            |trial: Trial<C>| Some((format!("{:?}", trial.candidate), trial.outcome.err()?));
        return Err(Error::NoCandidate {
            tuner,
            refusals: trials.into_iter().filter_map(refusal).collect(),
        });
    };

    ranking.retain(|(median, _)| *median <= fastest.mul_f32(FINALIST_RATIO).max(fastest));
    ranking.truncate(MOST_FINALISTS);
    if ranking.len() > 1 {
        let mut samples = vec![Vec::new(); ranking.len()];
        for _ in 0..FINAL_ROUNDS {
            for ((_, index), samples) in ranking.iter().zip(&mut samples) {
                samples.extend(sample(candidates[*index], SLICE)?);
            }
        }
        for ((median, index), samples) in ranking.iter_mut().zip(samples) {
            let timing = Timing::of(samples);
            *median = timing.median;
            trials[*index].outcome = Ok(timing);
        }
        ranking.sort();
    }
    Ok((ranking[0].1, trials))
}
