//! A long measurement of every candidate, which uses no CUDA event.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::{Error, Timer, synchronize};

const ROUNDS: usize = 3;
/// The GPU's clock follows the power that it has lately drawn. So a candidate first runs this long, to get
/// its own clock and not that of the one before it, and is then timed for as long again.
const TURN: Duration = Duration::from_millis(300);
/// So many launches are queued between two looks at the clock.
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
            by_the_host(stream, &mut || run(*candidate))?;
            times.push(by_the_host(stream, &mut || run(*candidate))?);
        }
    }
    let medians =
        Vec::from_iter(accepted.into_iter().map(|(candidate, times)| (median(times), candidate)));
    let fastest = medians.iter().map(|(time, _)| *time).min().unwrap_or_default();
    println!("  By the host's clock:");
    for (time, candidate) in medians {
        let mark = if candidate == chosen { ", and the choice" } else { "" };
        let ratio = time.div_duration_f64(fastest);
        println!(
            "    {:<22} {time:>8.1?}: {ratio:.3} times the fastest{mark}",
            format!("{candidate:?}")
        );
    }

    let timer = Timer::new().warm_up(TURN).measure_for(TURN);
    let mut by_timer = Vec::new();
    let mut by_host = Vec::new();
    for _ in 0..ROUNDS {
        by_timer.push(timer.time(stream, || run(chosen))?.median);
        by_host.push(by_the_host(stream, &mut || run(chosen))?);
    }
    println!(
        "  The timer gives {:.1?} for the choice, and the host's clock {:.1?}",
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
    let mut count = 0;
    while start.elapsed() < TURN {
        (0..LAUNCHES).try_for_each(|_| run())?;
        synchronize(stream)?;
        count += LAUNCHES;
    }
    Ok(start.elapsed() / count)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
