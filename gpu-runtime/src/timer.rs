//! Times work on a stream with the driver's events.

use std::fmt;
use std::time::{Duration, Instant};

use crate::backend::Backend;
use crate::error::Error;
use crate::stream::Stream;

/// Two events take some microseconds, so short work is repeated until a sample lasts this long.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(500);
const MOST_REPEATS: u32 = 1000;
const FEWEST_SAMPLES: usize = 5;
/// So many samples are queued before the first is read, so that the GPU does not wait for the host.
const MOST_QUEUED: usize = 32;

/// Times a closure that launches kernels, or queues any other work on a stream.
///
/// ```no_run
/// # use gpu_runtime::{*, cudarc::driver::*};
/// # fn saxpy(_: &impl Stream, _: &mut CudaSlice<f32>) -> Result<(), Error> { Ok(()) }
/// # let stream = context(0)?.default_stream();
/// # let mut y = stream.alloc_zeros::<f32>(1)?;
/// let timing = Timer::new().flush_l2(true).time(&stream, || saxpy(&stream, &mut y))?;
/// println!("saxpy takes {timing}");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    warm_up: Duration,
    duration: Duration,
    flushes_l2: bool,
}

/// How long the GPU took for one call. It displays as `41.30µs ± 0.20µs`, with half the spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The median of the samples.
    pub median: Duration,
    /// The width of the range that holds the middle half of them.
    pub spread: Duration,
    /// The fastest.
    pub min: Duration,
    /// How many there were.
    pub samples: usize,
}

impl Timer {
    /// One that warms up for 25 ms, measures for 100 ms, and leaves the cache alone.
    pub const fn new() -> Self {
        Self {
            warm_up: Duration::from_millis(25),
            duration: Duration::from_millis(100),
            flushes_l2: false,
        }
    }

    /// Runs the work this long before it measures, so that the GPU's clock has risen. It always runs once,
    /// which loads its kernels.
    #[must_use]
    pub const fn warm_up(mut self, duration: Duration) -> Self {
        self.warm_up = duration;
        self
    }

    /// Measures this long, and takes at least five samples.
    #[must_use]
    pub const fn measure_for(mut self, duration: Duration) -> Self {
        self.duration = duration;
        self
    }

    /// Empties the L2 cache before each call, as other kernels would in a real program. Each call is then a
    /// sample of its own, which includes the few microseconds that the GPU takes to start it.
    #[must_use]
    pub const fn flush_l2(mut self, flushes: bool) -> Self {
        self.flushes_l2 = flushes;
        self
    }

    /// Calls `work` many times, and waits for the stream. Only what it queues on this stream is timed.
    ///
    /// # Errors
    /// The closure's own, [`Error::Capturing`], or the fault of a kernel.
    pub fn time<E: From<Error>>(
        &self,
        stream: &impl Stream,
        mut work: impl FnMut() -> Result<(), E>,
    ) -> Result<Timing, E> {
        let mut sampler = sampler(stream, self.flushes_l2)?;
        let mut sample = |duration, repeats| {
            sampler.run(duration, &mut |step| match step {
                Step::Prepare => Ok(()),
                Step::Work => (0..repeats).try_for_each(|_| work()),
            })
        };
        let once = Timing::of(sample(self.warm_up, 1)?).median;
        let repeats = match self.flushes_l2 {
            true => 1,
            false => (SHORTEST_SAMPLE.div_duration_f32(once) as u32).clamp(1, MOST_REPEATS),
        };
        let mut samples = sample(self.duration, repeats)?;
        while samples.len() < FEWEST_SAMPLES {
            samples.extend(sample(Duration::ZERO, repeats)?);
        }
        Ok(Timing::of(samples.into_iter().map(|sample| sample / repeats).collect()))
    }
}

impl Default for Timer {
    fn default() -> Self {
        Self::new()
    }
}

impl Timing {
    /// There is at least one sample.
    pub(crate) fn of(mut samples: Vec<Duration>) -> Self {
        samples.sort();
        let quartile = |index| samples[samples.len() * index / 4];
        Self {
            median: quartile(2),
            spread: quartile(3) - quartile(1),
            min: samples[0],
            samples: samples.len(),
        }
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.2?} ± {:.2?}", self.median, self.spread / 2))
    }
}

/// The two parts of a sample. Only the second is timed.
pub(crate) enum Step {
    Prepare,
    Work,
}

/// Takes samples on one stream.
pub(crate) struct Sampler<'a, B: Backend> {
    stream: &'a B::Stream,
    /// Memory that pushes all else out of the L2 cache when it is written, with its address and its size.
    flusher: Option<((B::Scratch<'a>, u64), usize)>,
    intervals: Vec<B::Interval>,
    _relaxed: B::BesideCaptures,
}

pub(crate) fn sampler<S: Stream>(
    stream: &S,
    flushes_l2: bool,
) -> Result<Sampler<'_, S::Backend>, Error> {
    Sampler::new(stream.own_stream(), flushes_l2)
}

impl<'a, B: Backend> Sampler<'a, B> {
    fn new(stream: &'a B::Stream, flushes_l2: bool) -> Result<Self, Error> {
        if B::is_capturing(stream) {
            return Err(Error::Capturing);
        }
        let flusher = || -> Result<_, Error> {
            B::make_current(B::context_of(stream))?;
            // The cache does not always evict its oldest line.
            let bytes = 2 * B::cache_bytes(B::context_of(stream))?;
            Ok((B::scratch(stream, bytes).map_err(|fault| B::error(fault, None))?, bytes))
        };
        Ok(Self {
            _relaxed: B::beside_captures()?,
            flusher: flushes_l2.then(flusher).transpose()?,
            intervals: (0..MOST_QUEUED).map(|_| B::interval(stream)).collect::<Result<_, _>>()?,
            stream,
        })
    }

    fn flush(&self) -> Result<(), Error> {
        let Some(((_, address), bytes)) = self.flusher else { return Ok(()) };
        B::make_current(B::context_of(self.stream))?;
        // SAFETY: the memory has so many bytes, and is this stream's.
        unsafe { B::clear(self.stream, address, bytes) }.map_err(|fault| B::error(fault, None))
    }

    /// Takes at least one sample, and more until so much time has passed.
    pub fn run<E: From<Error>>(
        &mut self,
        duration: Duration,
        take: &mut dyn FnMut(Step) -> Result<(), E>,
    ) -> Result<Vec<Duration>, E> {
        let started = Instant::now();
        let mut samples = Vec::new();
        let mut count = 1;
        loop {
            for interval in &self.intervals[..count] {
                take(Step::Prepare)?;
                self.flush()?;
                B::start(interval, self.stream)?;
                take(Step::Work)?;
                B::end(interval, self.stream)?;
            }
            for interval in &self.intervals[..count] {
                samples.push(B::length(interval)?);
            }
            let spent = started.elapsed();
            if spent >= duration {
                return Ok(samples);
            }
            let that_fit = (duration - spent).div_duration_f32(spent) * samples.len() as f32;
            count = (that_fit as usize).clamp(1, MOST_QUEUED);
        }
    }
}
