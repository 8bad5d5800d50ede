//! A long measurement of every candidate, which uses no CUDA event.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::{Error, Timer, synchronize};

const ROUNDS: usize = 15;
const LAUNCHES: u32 = 100;

pub fn against_the_host_s_clock<C: Copy + PartialEq + Debug>(
    stream: &Arc<CudaStream>,
    candidates: &[C],
    chosen: C,
    run: &mut dyn FnMut(C) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut accepted = Vec::from_iter(candidates.iter().map(|candidate| (*candidate, Vec::new())));
    accepted.retain(|(candidate, _)| run(*candidate).is_ok());
    for _ in 0..ROUNDS {
        for (candidate, times) in &mut accepted {
            times.push(by_the_host(stream, &mut || run(*candidate))?);
        }
    }
    let medians =
        Vec::from_iter(accepted.into_iter().map(|(candidate, times)| (median(times), candidate)));
    let fastest = medians.iter().map(|(time, _)| *time).min().unwrap_or_default();
    for (time, _) in medians.iter().filter(|(_, candidate)| *candidate == chosen) {
        println!(
            "  By the host's clock, it takes {:.3} times as long as the fastest",
            time.div_duration_f64(fastest)
        );
    }

    // The GPU's clock falls as it warms, so the two methods take turns.
    let mut by_timer = Vec::new();
    let mut by_host = Vec::new();
    for _ in 0..ROUNDS {
        by_timer.push(Timer::new().time(stream, || run(chosen))?.median);
        by_host.push(by_the_host(stream, &mut || run(chosen))?);
    }
    println!(
        "  The timer gives {:.1?} for it, and the host's clock {:.1?}",
        median(by_timer),
        median(by_host)
    );
    Ok(())
}

fn by_the_host(
    stream: &Arc<CudaStream>,
    run: &mut dyn FnMut() -> Result<(), Error>,
) -> Result<Duration, Error> {
    synchronize(stream)?;
    let start = Instant::now();
    (0..LAUNCHES).try_for_each(|_| run())?;
    synchronize(stream)?;
    Ok(start.elapsed() / LAUNCHES)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
