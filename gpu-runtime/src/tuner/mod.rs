//! Finds the fastest of some candidates on each device, and remembers it.

mod file;
mod measure;
mod outputs;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use crate::backend::Backend;
use crate::error::Error;
use crate::module::Module;
use crate::stream::Stream;
use crate::target::Vendor;
use crate::timer::Timing;
use file::{Question, Store};
use measure::Turn;
pub use outputs::Outputs;

/// Chooses the fastest candidate `C` for each key `K`, such as a tile size for the size of a matrix.
///
/// ```no_run
/// # use gpu_runtime::{*, cudarc::driver::*};
/// # fn scale(_: &impl Stream, _: Launch, _: &mut CudaSlice<f32>) -> Result<(), Error> { Ok(()) }
/// # fn example(modules: &'static [&'static Module], y: &mut CudaSlice<f32>) -> Result<(), Error> {
/// # let stream = context(0)?.default_stream();
/// let tuner = Tuner::new("scale", modules).file("tuning.txt");
/// let n = y.len() as u32;
/// let run = |block: u32, y: &mut _| scale(&stream, Launch::new(n.div_ceil(block), block), y);
/// let best = tuner.choose(&stream, n, &[64, 256, 1024], &*y, run)?;
/// run(best, y)
/// # }
/// ```
pub struct Tuner<K, C> {
    name: &'static str,
    modules: &'static [&'static Module],
    file: Option<PathBuf>,
    flushes_l2: bool,
    /// By the device and the key.
    known: RwLock<BTreeMap<(DeviceId, K), Tuning<C>>>,
}

/// A vendor, and an ordinal among its GPUs.
type DeviceId = (Vendor, usize);

fn device_of<S: Stream>(stream: &S) -> DeviceId {
    (S::Backend::VENDOR, S::Backend::ordinal(stream.own_context()))
}

/// How a [`Tuner`] came to one choice.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning<C> {
    /// The choice.
    pub best: C,
    /// One for each candidate, or none if the choice came from the file.
    pub trials: Vec<Trial<C>>,
    /// Why the choice could not be added to the file, if it could not.
    pub unsaved: Option<String>,
}

/// What became of one candidate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial<C> {
    /// The candidate.
    pub candidate: C,
    /// Its time, or the refusal for which it was skipped.
    pub outcome: Result<Timing, Error>,
}

impl<K: Copy + Ord + Debug, C: Copy + PartialEq + Debug> Tuner<K, C> {
    /// `modules` are those whose kernels the candidates launch. A stored choice counts only for the same name,
    /// and while their code is the same.
    pub const fn new(name: &'static str, modules: &'static [&'static Module]) -> Self {
        Self { name, modules, file: None, flushes_l2: false, known: RwLock::new(BTreeMap::new()) }
    }

    /// Also keeps the choices in this file, which any number of tuners and processes may share. Keys and
    /// candidates are known there by their `Debug` text.
    #[must_use]
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.file = Some(path.into());
        self
    }

    /// Empties the L2 cache before each run of a candidate.
    #[must_use]
    pub const fn flush_l2(mut self, flushes: bool) -> Self {
        self.flushes_l2 = flushes;
        self
    }

    /// The best candidate for this key on the stream's device. The first call measures them all, and later
    /// ones only look the choice up, without allocating.
    ///
    /// `run` launches one candidate. It gets copies of `outputs`, the buffers that it writes, and they have the
    /// originals' values before every run. The originals are only read.
    ///
    /// While the stream is being captured, nothing is measured. If no choice is known, the result is then the
    /// first candidate.
    ///
    /// # Errors
    /// [`Error::NoCandidate`] if every candidate is refused. Any other error of `run` ends the measuring.
    pub fn choose<S: Stream, O: Outputs<S>>(
        &self,
        stream: &S,
        key: K,
        candidates: &[C],
        outputs: O,
        run: impl Fn(C, &mut O::Copies) -> Result<(), Error>,
    ) -> Result<C, Error> {
        let place = (device_of(stream), key);
        if let Some(best) = self.remembered(place, candidates) {
            return Ok(best);
        }
        let Some(&first) = candidates.first() else {
            return Err(Error::NoCandidate { tuner: self.name, refusals: Vec::new() });
        };
        let store = self.store(stream, key, candidates)?;
        let stored = || {
            let best = *candidates.get(store.as_ref()?.look_up()?)?;
            Some(self.remember(place, Tuning { best, trials: Vec::new(), unsaved: None }))
        };
        if let Some(best) = stored() {
            return Ok(best);
        }
        if S::Backend::is_capturing(stream.own_stream()) {
            return Ok(first);
        }

        // Whoever had the turn before may have answered the same question.
        let _turn = Turn::take(store.as_ref());
        if let Some(best) = self.remembered(place, candidates).or_else(stored) {
            return Ok(best);
        }
        let (index, trials) =
            measure::all(self.name, stream, self.flushes_l2, candidates, &outputs, run)?;
        let best = candidates[index];
        let unsaved = store.as_ref().and_then(|store| store.add(index, &format!("{best:?}")).err());
        Ok(self.remember(place, Tuning { best, trials, unsaved }))
    }

    /// How the choice for this key on the stream's device came about, if there is one.
    pub fn tuning(&self, stream: &impl Stream, key: K) -> Option<Tuning<C>> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        known.get(&(device_of(stream), key)).cloned()
    }

    #[inline]
    fn remembered(&self, place: (DeviceId, K), candidates: &[C]) -> Option<C> {
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        Some(known.get(&place)?.best).filter(|best| candidates.contains(best))
    }

    fn remember(&self, place: (DeviceId, K), tuning: Tuning<C>) -> C {
        let best = tuning.best;
        self.known.write().unwrap_or_else(PoisonError::into_inner).insert(place, tuning);
        best
    }

    fn store<S: Stream>(
        &self,
        stream: &S,
        key: K,
        candidates: &[C],
    ) -> Result<Option<Store<'_>>, Error> {
        let Some(path) = &self.file else { return Ok(None) };
        let question = Question {
            tuner: self.name,
            key: format!("{key:?}"),
            device: S::Backend::describe(stream.own_context())?,
            modules: self.modules,
            choices: format!("{candidates:?} {}", self.flushes_l2),
        };
        Ok(Some(Store::new(path, &question)))
    }
}
