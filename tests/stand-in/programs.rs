//! Random programs of safe launches, cudarc's copies, streams, threads and captures never race.

use std::sync::Arc;

use driver_stand_in::KernelFacts;
use fastrand::Rng;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::rust::features::buffers::double;
use gpu_runtime::cudarc::driver::{CudaContext, CudaSlice, CudaStream};
use gpu_runtime::{Launch, SharedInput, download, upload};

use crate::capture::{begin_capture, end_capture};
use crate::harness::cases;
use crate::history::History;
use crate::machine::Machine;

cases! {
    ten_thousand_safe_programs_have_no_race,
    readers_of_a_shared_input_overlap,
    the_history_shows_a_race,
}

const PROGRAMS: u64 = 10_000;
const STEPS: usize = 20;
const LEN: usize = 8;

fn machine() -> Machine {
    let machine = crate::rust::machine();
    machine.state().has_memory_pools = true;
    machine.describe(
        &double::KERNEL,
        KernelFacts { parameter_sizes: vec![8; 4], ..KernelFacts::default() },
    );
    double::KERNEL.preload(machine.stream().context()).unwrap();
    machine
}

fn shape() -> Launch {
    Launch::new(1, 2)
}

struct Program {
    random: Rng,
    context: Arc<CudaContext>,
    streams: Vec<Arc<CudaStream>>,
    buffers: Vec<CudaSlice<f32>>,
}

impl Program {
    /// Its context value is new, and so has seen no stream.
    fn run(seed: u64) -> Outcome {
        let (random, context) = (Rng::with_seed(seed), CudaContext::new(0)?);
        let mut program = Self { random, context, streams: Vec::new(), buffers: Vec::new() };
        for _ in 0..STEPS {
            if program.random.u8(..8) > 0 {
                program.step()?;
            } else {
                std::thread::scope(|scope| _ = scope.spawn(|| program.step().unwrap()));
            }
        }
        Ok(())
    }

    fn stream(&mut self) -> Arc<CudaStream> {
        match self.random.usize(..2 + 2 * self.streams.len()) {
            0 => self.context.default_stream(),
            1 => self.context.per_thread_stream(),
            index => self.streams[index / 2 - 1].clone(),
        }
    }

    fn step(&mut self) -> Outcome {
        self.context.bind_to_thread()?;
        let (stream, other) = (self.stream(), self.stream());
        self.random.shuffle(&mut self.buffers);
        let start = self.random.usize(..LEN);
        let choice = self.random.u8(..22);
        let [x, y, rest @ ..] = &mut self.buffers[..] else { return self.allocate(&stream) };
        match (choice, rest.first_mut()) {
            (0..=4, _) => double(&stream, shape(), &*x, y)?,
            (5, _) => double(&stream, shape(), &x.slice(start..), &mut y.slice_mut(..=start))?,
            (6, _) => {
                let (first, mut second) = x.split_at_mut(LEN / 2);
                double(&stream, shape(), &first, &mut second)?;
            }
            (7, Some(z)) => std::thread::scope(|scope| {
                let x = &*x;
                scope.spawn(move || double(&other, shape(), x, z).unwrap());
                double(&stream, shape(), x, y)
            })?,
            (8, Some(z)) => {
                let shared = SharedInput::new(x.as_view())?;
                double(&stream, shape(), &shared, y)?;
                double(&other, shape(), &shared, z)?;
            }
            (9, _) => stream.memcpy_dtod(&*x, y)?,
            (10, _) => stream.memcpy_htod(&[1.0; LEN], x)?,
            (11, _) => stream.memset_zeros(x)?,
            (12, _) => _ = stream.clone_dtoh(&*x)?,
            (13, _) => _ = download(&stream, &*x)?,
            (14, _) => _ = self.buffers.pop(),
            (15, _) => self.streams.push(self.context.new_stream()?),
            (16, _) => self.streams.push(stream.fork()?),
            (17 | 18, _) => _ = self.streams.pop(),
            (19, _) if !stream.cu_stream().is_null() => self.capture(&stream)?,
            _ => self.allocate(&stream)?,
        }
        Ok(())
    }

    fn allocate(&mut self, stream: &Arc<CudaStream>) -> Outcome {
        self.buffers.push(match self.random.u8(..3) {
            0 => stream.alloc_zeros(LEN)?,
            1 => stream.clone_htod(&[1.0; LEN])?,
            _ => upload(stream, &[1.0; LEN])?,
        });
        Ok(())
    }

    /// The captured calls count as the graph's one run, which the host waits before and after.
    fn capture(&mut self, stream: &Arc<CudaStream>) -> Outcome {
        self.context.synchronize()?;
        begin_capture(stream)?;
        let streams = [stream.clone(), stream.fork()?];
        for _ in 0..3 {
            self.random.shuffle(&mut self.buffers);
            let [x, y, ..] = &mut self.buffers[..] else { continue };
            let stream = &streams[self.random.usize(..2)];
            assert_has(
                double(stream, shape(), &*x, y).unwrap_err(),
                &["being captured", "capturable"],
            );
            // SAFETY: nothing else runs while the graph does, and it never runs again.
            double(stream, unsafe { shape().capturable() }, &*x, y)?;
        }
        stream.join(&streams[1])?;
        end_capture(stream)?;
        Ok(self.context.synchronize()?)
    }
}

fn ten_thousand_safe_programs_have_no_race() -> Outcome {
    let machine = machine();
    let first =
        std::env::var("GPU_BUILD_TEST_SEED").map_or(Ok(1), |seed| seed.parse::<u64>())? * PROGRAMS;
    let mut launches = 0;
    for seed in first..first + PROGRAMS {
        let (outcome, calls) = machine.watch(|| Program::run(seed));
        outcome.map_err(|error| format!("program {seed}: {error}"))?;
        let history = History::of(&calls);
        let race = history.race();
        assert!(race.is_none(), "program {seed} has the race {race:x?} in {calls:#x?}");
        launches += history.launches();
    }
    assert!(launches > 4 * PROGRAMS as usize, "there were only {launches} launches");
    Ok(())
}

fn readers_of_a_shared_input_overlap() -> Outcome {
    let machine = machine();
    let context = gpu_runtime::context(0)?;
    let (outcome, calls) = machine.watch(|| -> Outcome {
        let streams = [context.new_stream()?, context.new_stream()?, context.new_stream()?];
        let mut x = streams[2].alloc_zeros::<f32>(LEN)?;
        let shared = SharedInput::new(x.as_view())?;
        for stream in &streams[..2] {
            double(stream, shape(), &shared, &mut stream.alloc_zeros(LEN)?)?;
        }
        // Nothing is left for its drop to do.
        std::mem::forget(shared);
        streams[2].clone_dtoh(&x)?;
        Ok(streams[2].memset_zeros(&mut x)?)
    });
    outcome?;
    let history = History::of(&calls);
    assert!(history.has_overlapping_readers() && history.race().is_none());
    Ok(())
}

fn the_history_shows_a_race() -> Outcome {
    let machine = machine();
    let context = gpu_runtime::context(0)?;
    // SAFETY: the stand-in runs no kernel.
    unsafe { context.disable_event_tracking() };
    let (outcome, calls) = machine.watch(|| -> Outcome {
        let stream = context.default_stream();
        let (x, mut y) = (upload(&stream, &[1.0; LEN])?, upload(&stream, &[1.0; LEN])?);
        Ok(double(&context.new_stream()?, shape(), &x, &mut y)?)
    });
    outcome?;
    assert!(History::of(&calls).race().is_some());
    Ok(())
}
