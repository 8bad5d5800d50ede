//! The timer and the tuner, on a machine where the time of a launch is known.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use driver_stand_in::Call;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::{self, basic};
use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::{Error, Launch, Module, Ptr, Timer, Tuner, download, upload};

use crate::capture::begin_capture;
use crate::harness::cases;
use crate::machine::{Machine, capability_for};
use crate::warm::allocations_when_warm;

cases! {
    the_timer_gives_the_time_of_one_call,
    the_best_is_remembered_for_each_key_and_device,
    each_run_starts_from_a_copy_of_the_outputs,
    only_refusals_are_skipped,
    a_capture_measures_nothing,
    a_file_serves_only_the_same_question,
    a_damaged_file_is_measured_again_and_loses_nothing,
    version_1_of_the_file_is_read,
    tuners_that_share_a_file_measure_once,
}

type Stream = Arc<CudaStream>;

static MODULES: &[&Module] = &[&basic::MODULE];
/// No GPU takes the last.
const BLOCKS: [u32; 4] = [64, 128, 256, 2048];

/// A launch takes 10 µs, and another for each thread by which its block differs from its grid.
fn machine() -> Machine {
    let machine = Machine::with_gpus(&[capability_for(&basic::MODULE); 2]);
    machine.state().duration_of =
        Some(|launch| f64::from(10 + launch.block[0].abs_diff(launch.grid[0])) / 1e3);
    machine
}

fn launch(stream: &Stream, grid: u32, block: u32) -> Result<(), Error> {
    // SAFETY: the stand-in runs no kernel.
    unsafe { basic::count(stream, Launch::new(grid, block), Ptr::null()) }
}

/// The choice for this grid, and whether anything was launched for it.
fn choose(machine: Machine, tuner: &Tuner<u32, u32>, stream: &Stream, grid: u32) -> (u32, bool) {
    let (best, calls) = machine
        .watch(|| tuner.choose(stream, grid, &BLOCKS, (), |block, ()| launch(stream, grid, block)));
    (best.unwrap(), calls.iter().any(|call| matches!(call, Call::Launch(_))))
}

fn with_file(path: &Path) -> Tuner<u32, u32> {
    Tuner::new("count", MODULES).file(path)
}

fn the_timer_gives_the_time_of_one_call() -> Outcome {
    let stream = machine().stream();
    let timer = Timer::new().warm_up(Duration::ZERO).measure_for(Duration::ZERO);
    let timing = timer.time(&stream, || launch(&stream, 1, 8).and(launch(&stream, 3, 1)))?;
    assert_eq!((timing.to_string().as_str(), timing.samples), ("29.00µs ± 0.00ns", 5));
    assert!(matches!(
        timer.time(&stream, || launch(&stream, 1, 2048)),
        Err(Error::LimitExceeded { .. })
    ));
    Ok(())
}

fn the_best_is_remembered_for_each_key_and_device() -> Outcome {
    let machine = machine();
    let stream = machine.stream();
    let tuner = Tuner::new("count", MODULES);
    assert_eq!(choose(machine, &tuner, &stream, 97), (128, true));
    assert_eq!(choose(machine, &tuner, &stream, 2000), (256, true));
    assert_eq!(choose(machine, &tuner, &stream, 97), (128, false));
    assert_eq!(machine.entered(), [""; 0]);
    let warm = || tuner.choose(&stream, 97, &BLOCKS, (), |_, ()| unreachable!()).map(drop);
    assert_eq!(allocations_when_warm(warm)?, 0);
    assert_eq!(
        tuner.choose(&stream, 97, &[64, 256], (), |block, ()| launch(&stream, 97, block))?,
        64
    );
    assert_eq!(
        choose(machine, &tuner, &gpu_runtime::context(1)?.default_stream(), 2000),
        (256, true)
    );
    Ok(())
}

fn each_run_starts_from_a_copy_of_the_outputs() -> Outcome {
    let stream = machine().stream();
    let (x, y) = (upload(&stream, &[1u8, 2, 3])?, upload(&stream, &[4.0f32])?);
    Tuner::new("both", MODULES).choose(
        &stream,
        (),
        &[1, 2],
        (&x.slice(1..), &y),
        |_, (x, y)| {
            assert_eq!((download(&stream, x)?, download(&stream, y)?), (vec![2, 3], vec![4.0]));
            stream.memcpy_htod(&[9, 9], x)?;
            Ok(stream.memcpy_htod(&[9.0], y)?)
        },
    )?;
    assert_eq!((download(&stream, &x)?, download(&stream, &y)?), (vec![1, 2, 3], vec![4.0]));
    Ok(())
}

fn only_refusals_are_skipped() -> Outcome {
    const ILLEGAL_ADDRESS: u32 = 700;
    let machine = machine();
    let stream = machine.stream();
    let tuner = Tuner::new("count", MODULES);
    let among = |blocks: &[u32]| {
        tuner.choose(&stream, 1, blocks, (), |block, ()| launch(&stream, 1, block))
    };
    assert_has(
        among(&[0, 2048]).unwrap_err(),
        &["`count` has no candidate", "0: ", "2048: ", "1024"],
    );
    assert_has(among(&[]).unwrap_err(), &["`count` has no candidate"]);
    machine.fail("cuLaunchKernel", ILLEGAL_ADDRESS);
    assert_has(among(&BLOCKS).unwrap_err(), &["An earlier kernel faulted"]);
    assert!(tuner.tuning(&stream, 1).is_none());
    Ok(())
}

fn a_capture_measures_nothing() -> Outcome {
    let (machine, folder) = (machine(), tempfile::tempdir()?);
    let path = folder.path().join("tuning.txt");
    let captured = machine.stream().context().new_stream()?;
    choose(machine, &with_file(&path), &captured, 256);
    let tuner = with_file(&path);
    begin_capture(&captured)?;
    assert_eq!(choose(machine, &tuner, &captured, 256), (256, false));
    assert_eq!(choose(machine, &tuner, &captured, 128), (BLOCKS[0], false));
    assert_eq!(choose(machine, &tuner, &machine.stream(), 128), (128, true));
    Ok(())
}

fn a_file_serves_only_the_same_question() -> Outcome {
    static OTHER_CODE: &[&Module] = &[&kernels::generic::MODULE];
    let (machine, folder) = (machine(), tempfile::tempdir()?);
    let stream = machine.stream();
    let path = folder.path().join("new folder/tuning.txt");
    assert_eq!(choose(machine, &with_file(&path), &stream, 128), (128, true));
    assert_eq!(choose(machine, &with_file(&path), &stream, 128), (128, false));
    assert!(choose(machine, &with_file(&path), &stream, 129).1);
    for other in [Tuner::new("a\tname\n", MODULES), Tuner::new("count", OTHER_CODE)] {
        assert!(choose(machine, &other.file(&path), &stream, 128).1);
    }
    let tuner = with_file(&path);
    tuner.choose(&stream, 128, &BLOCKS[1..], (), |block, ()| launch(&stream, 128, block))?;
    assert_eq!(fs::read_to_string(&path)?.lines().count(), 5);

    let unwritable = with_file(&path.join("below a file"));
    assert_eq!(choose(machine, &unwritable, &stream, 128), (128, true));
    assert_has(unwritable.tuning(&stream, 128).unwrap().unsaved.unwrap(), &["could not write"]);
    Ok(())
}

fn a_damaged_file_is_measured_again_and_loses_nothing() -> Outcome {
    let (machine, folder) = (machine(), tempfile::tempdir()?);
    let stream = machine.stream();
    let path = folder.path().join("tuning.txt");
    choose(machine, &with_file(&path), &stream, 128);
    let line = fs::read_to_string(&path)?;
    fs::write(&path, format!("\u{feff}{}\r\n", line.trim_end()))?;
    assert_eq!(choose(machine, &with_file(&path), &stream, 128), (128, false));

    let other_choice = line.replace("\t1\t128\t", "\t2\t256\t");
    let later_version = line.replacen('1', "2", 1);
    for damaged in [
        &line.as_bytes()[..line.len() - 3],
        other_choice.as_ref(),
        later_version.as_ref(),
        b"\xff\0",
    ] {
        fs::write(&path, damaged)?;
        assert_eq!(choose(machine, &with_file(&path), &stream, 128), (128, true));
        assert_eq!(choose(machine, &with_file(&path), &stream, 128), (128, false));
        assert!(fs::read(&path)?.starts_with(damaged));
    }
    Ok(())
}

/// Every release must read this line.
fn version_1_of_the_file_is_read() -> Outcome {
    let (machine, folder) = (Machine::with_gpus(&[75]), tempfile::tempdir()?);
    let path = folder.path().join("tuning.txt");
    fs::write(&path, include_str!("tuning-v1.txt"))?;
    let tuner = Tuner::new("count", &[]).file(&path);
    let found = choose(machine, &tuner, &machine.stream(), 256);
    assert_eq!(found, (256, false), "{}", fs::read_to_string(path)?);
    Ok(())
}

/// Each tuner opens the file for itself, as another process would.
fn tuners_that_share_a_file_measure_once() -> Outcome {
    let (machine, folder) = (machine(), tempfile::tempdir()?);
    let stream = machine.stream();
    let path = folder.path().join("tuning.txt");
    let other_process = fs::File::create(folder.path().join("tuning.txt.lock"))?;
    other_process.lock()?;
    std::thread::scope(|scope| {
        for grid in [64, 128, 64, 128, 64, 128] {
            let (stream, path) = (&stream, &path);
            scope
                .spawn(move || assert_eq!(choose(machine, &with_file(path), stream, grid).0, grid));
        }
        assert!(!path.exists());
        drop(other_process);
    });
    assert_eq!(fs::read_to_string(&path)?.lines().count(), 2);
    Ok(())
}
