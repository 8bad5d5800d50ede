//! A kernel in CUDA Tile C++ gives what the CPU computes.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::tile::tiles;
use gpu_runtime::cudarc::driver::CudaStream;

gpu_tests!(a_masked_sum: AtLeast(8));

fn a_masked_sum(stream: &Arc<CudaStream>) -> Outcome {
    let x = stream.clone_htod(&Vec::from_iter((0..1001).map(|i| i as f32)))?;
    let mut y = stream.clone_htod(&[1.0; 1001])?;
    tiles::axpy::checked(stream, 128, 3.0, &x, &mut y, 1001)?;
    assert_eq!(stream.clone_dtoh(&y)?, Vec::from_iter((0..1001).map(|i| (3 * i + 1) as f32)));
    Ok(())
}
