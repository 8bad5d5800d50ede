//! What a tuner does to real buffers and captures. Whether its choices and times are right is for a benchmark.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::basic;
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Error, Launch, Timer, Tuner};

use crate::as_graph;

gpu_tests! {
    an_update_in_place_happens_once,
    a_capture_survives_beside_a_measurement,
}

const LEN: usize = 1 << 16;

fn double(stream: &CudaStream, block: u32, x: &mut CudaSlice<f32>) -> Result<(), Error> {
    // SAFETY: it has so many elements.
    unsafe { basic::scale_f32(&stream, Launch::new(LEN as u32 / block, block), x, 2.0, LEN) }
}

fn an_update_in_place_happens_once(stream: &Arc<CudaStream>) -> Outcome {
    let tuner = Tuner::new("double", &[]).flush_l2(true);
    let mut x = stream.clone_htod(&vec![1.0; LEN])?;
    let best =
        tuner.choose(stream, LEN, &[2048, 64, 256], &x, |block, x| double(stream, block, x))?;
    double(stream, best, &mut x)?;
    assert_eq!(stream.clone_dtoh(&x)?, vec![2.0; LEN]);
    let trials = tuner.tuning(stream, LEN).ok_or("nothing is known")?.trials;
    assert_eq!(
        Vec::from_iter(trials.iter().map(|trial| trial.outcome.is_ok())),
        [false, true, true]
    );
    Ok(())
}

fn a_capture_survives_beside_a_measurement(stream: &Arc<CudaStream>) -> Outcome {
    let (captured, other) = (stream.context().new_stream()?, stream.context().new_stream()?);
    let tuner = Tuner::new("double", &[]);
    let mut x = captured.clone_htod(&vec![1.0; LEN])?;
    let y = other.clone_htod(&vec![1.0; LEN])?;
    as_graph(&captured, || {
        let first = tuner.choose(&captured, 0, &[64, 256], &x, |_, _| panic!("it measured"))?;
        assert!(matches!(Timer::new().time(&captured, || Ok(())), Err(Error::Capturing { .. })));
        tuner.choose(&other, 1, &[64, 256], &y, |block, y| double(&other, block, y))?;
        double(&captured, first, &mut x)
    })?;
    assert_eq!(captured.clone_dtoh(&x)?, vec![2.0; LEN]);
    Ok(())
}
