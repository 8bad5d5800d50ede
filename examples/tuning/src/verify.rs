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
const CLOSE: f64 = 1.03;
const CHOICES: usize = 8;

/// Gives each candidate's time, the fastest first.
pub fn against_the_host_s_clock<C: Copy + PartialEq + Debug>(
    stream: &Arc<CudaStream>,
    candidates: &[C],
    chosen: C,
    run: &mut dyn FnMut(C) -> Result<(), Error>,
) -> Result<Vec<(Duration, C)>, Error> {
    let mut accepted = Vec::from_iter(candidates.iter().map(|candidate| (*candidate, Vec::new())));
    accepted.retain(|(candidate, _)| run(*candidate).is_ok());
    for _ in 0..ROUNDS {
        for (candidate, times) in &mut accepted {
            by_the_host(stream, &mut || run(*candidate))?;
            times.push(by_the_host(stream, &mut || run(*candidate))?);
        }
    }
    let mut medians =
        Vec::from_iter(accepted.into_iter().map(|(candidate, times)| (median(times), candidate)));
    let fastest = medians.iter().map(|(time, _)| *time).min().unwrap_or_default();
    println!("  By the host's clock:");
    for &(time, candidate) in &medians {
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
    medians.sort_by_key(|(time, _)| *time);
    Ok(medians)
}

/// Has `choose` pick among each run of candidates whose times are within 3% of each other.
pub fn among_close_candidates<C: Copy + PartialEq + Debug>(
    times: &[(Duration, C)],
    choose: &mut dyn FnMut(&[C]) -> Result<C, Error>,
) -> Result<(), Error> {
    let mut rest = times;
    while let [(fastest, _), ..] = rest {
        let close;
        (close, rest) =
            rest.split_at(rest.partition_point(|(time, _)| *time <= fastest.mul_f64(CLOSE)).max(1));
        if close.len() == 1 {
            continue;
        }
        let ratio = |time: &Duration| time.div_duration_f64(*fastest);
        let mut candidates = Vec::from_iter(close.iter().map(|(_, candidate)| *candidate));
        let mut choices = Vec::new();
        for _ in 0..CHOICES {
            candidates.rotate_left(1);
            let choice = choose(&candidates)?;
            choices
                .extend(close.iter().find(|(_, one)| *one == choice).map(|(time, _)| ratio(time)));
        }
        let all = Vec::from_iter(close.iter().map(|(time, _)| ratio(time)));
        println!("  Among those at {all:.3?} times {fastest:.1?}, the tuner chose {choices:.3?}");
    }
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
