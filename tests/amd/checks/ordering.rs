//! Random programs of safe launches, copies, streams and threads give what they would give on one stream.
//!
//! The emulator runs work that nothing orders in a random order, so a missing wait shows as a wrong value.

use amd_tests::kernels::ops;
use fastrand::Rng;
use gpu_runtime::hip::Buffer;
use gpu_runtime::{Launch, Ptr, download, upload};

use crate::vendor::{Outcome, Stream, gpu_tests};

gpu_tests! {
    random_safe_programs_have_no_race,
    launches_that_nothing_orders_go_wrong: emulator,
}

const STEPS: usize = 40;
const LEN: usize = 8;

/// A buffer, and what it holds once the work so far has ended.
struct Pair(Buffer<f32>, [f32; LEN]);

struct Program {
    random: Rng,
    streams: Vec<Stream>,
    pairs: Vec<Pair>,
}

/// Adds one buffer to another, on the GPU and in the model.
fn add(stream: &Stream, Pair(x, from): &Pair, Pair(y, to): &mut Pair) {
    ops::saxpy::checked(stream, 1.0, x, y, LEN as u32).unwrap();
    to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
}

impl Program {
    fn stream(&mut self) -> Stream {
        self.random.choice(&self.streams).unwrap().clone()
    }

    fn step(&mut self) -> Outcome {
        let (stream, other) = (self.stream(), self.stream());
        self.random.shuffle(&mut self.pairs);
        let value = f32::from(self.random.u8(..));
        let [x, y, z, ..] = &mut self.pairs[..] else {
            self.pairs.push(Pair(upload(&stream, &[value; LEN])?, [value; LEN]));
            return Ok(());
        };
        // The steps that wait are rare, so that much work is queued at once.
        match self.random.u8(..40) {
            0..16 => add(&stream, x, y),
            16..20 => std::thread::scope(|scope| {
                scope.spawn(|| add(&other, x, z));
                add(&stream, x, y);
            }),
            20..23 => {
                let (mut first, mut second) = y.0.split_at_mut(LEN / 2);
                ops::saxpy::checked(&stream, 1.0, &x.0, &mut first, LEN as u32 / 2)?;
                ops::saxpy::checked(&other, 1.0, &first, &mut second, LEN as u32 / 2)?;
                for i in 0..LEN {
                    y.1[i] += if i < LEN / 2 { x.1[i] } else { y.1[i - LEN / 2] };
                }
            }
            23..27 => (y.1, ()) = (x.1, stream.memcpy_dtod(&x.0, &mut y.0)?),
            27..29 => (x.1, ()) = ([0.0; LEN], stream.memset_zeros(&mut x.0)?),
            29 => (x.1, ()) = ([value; LEN], stream.memcpy_htod(&[value; LEN], &mut x.0)?),
            30 => assert_eq!(download(&stream, &x.0)?, x.1),
            31 => _ = self.pairs.pop(),
            32..34 => {
                let copy = Pair(stream.clone_dtod(&x.0)?, x.1);
                self.pairs.push(copy);
            }
            34..38 => self.streams.push(stream.context().new_stream()?),
            _ => self
                .streams
                .retain(|one| one.hip_stream().is_null() || !Stream::ptr_eq(one, &stream)),
        }
        Ok(())
    }
}

fn random_safe_programs_have_no_race(stream: &Stream) -> Outcome {
    let programs =
        std::env::var("GPU_BUILD_TEST_ROUNDS").map_or(Ok(20), |rounds| rounds.parse())?;
    for seed in 0..programs {
        let streams = vec![stream.clone(), stream.context().new_stream()?];
        let mut program = Program { random: Rng::with_seed(seed), streams, pairs: Vec::new() };
        (0..STEPS).try_for_each(|_| program.step())?;
        for Pair(buffer, expected) in &program.pairs {
            assert_eq!(download(stream, buffer)?, expected, "with the seed {seed}");
        }
    }
    Ok(())
}

/// Shows that the test above can fail: a bare address is not ordered.
fn launches_that_nothing_orders_go_wrong(stream: &Stream) -> Outcome {
    let streams = [stream.context().new_stream()?, stream.context().new_stream()?];
    let is_right = || -> Outcome<bool> {
        let buffers = [upload(stream, &[1.0f32])?, upload(stream, &[1.0])?];
        let addresses = [Ptr::of(&buffers[0]), Ptr::of(&buffers[1])];
        for turn in 0..10 {
            let (from, to) = (addresses[turn % 2], addresses[1 - turn % 2]);
            // SAFETY: both have one element, and the emulator runs one kernel at a time.
            unsafe { ops::saxpy(&streams[turn % 2], Launch::new(1, 1), 1.0, from, to, 1) }?;
        }
        stream.context().synchronize()?;
        // In order, the buffers go through Fibonacci's numbers.
        Ok(download(stream, &buffers[0])? == [144.0])
    };
    assert!((0..20).any(|_| !is_right().unwrap()));
    Ok(())
}
