//! Kernels in Triton give what the CPU computes.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::triton::{autotuned, by_name, by_type, gluon, plain};
use gpu_runtime::cudarc::driver::CudaStream;
use gpu_runtime::half::f16;
use gpu_runtime::{Arg, Error, Launch, Limit, Tuner};

use crate::as_graph;

gpu_tests! {
    a_vector_operation: AtLeast(8),
    types_and_constants: AtLeast(8),
    softmax: AtLeast(8),
    a_product_of_halves: AtLeast(8),
    the_autotuner_s_configs_go_to_the_tuner: AtLeast(8),
    a_kernel_in_gluon: AtLeast(8),
    scratch_memory_even_in_a_graph: AtLeast(8),
}

type Stream = Arc<CudaStream>;

fn values(len: usize) -> Vec<f32> {
    (0..len).map(|i| (i * 7919 % 17) as f32 / 4.0 - 2.0).collect()
}

fn a_vector_operation(stream: &Stream) -> Outcome {
    let x = stream.clone_htod(&values(3000))?;
    let expected = Vec::from_iter(values(3000).into_iter().map(|x| x.clamp(-1.0, 1.0)));
    for &block in plain::clip::values() {
        let mut y = stream.alloc_zeros(3000)?;
        let launch = Launch::grid(3000u32.div_ceil(block as u32));
        // SAFETY: both have so many elements.
        unsafe { plain::clip(stream, launch, block, &x, &mut y, 3000)? };
        assert_eq!(stream.clone_dtoh(&y)?, expected);
    }
    let mut y = stream.alloc_zeros::<f32>(3000)?;
    let arguments = [Arg::input(&x), Arg::output(&mut y), Arg::value(&3000)];
    // SAFETY: as above.
    unsafe { plain::MODULE.kernel("clip<1024>")?.launch(stream, Launch::grid(3), arguments)? };
    assert_eq!(stream.clone_dtoh(&y)?, expected);
    Ok(())
}

fn types_and_constants(stream: &Stream) -> Outcome {
    let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
    let mut y = stream.clone_htod(&[10.0f32; 3])?;
    let halves = stream.clone_htod(&[f16::from_f32(1.5); 3])?;
    let mut sums = stream.clone_htod(&[f16::ONE; 3])?;
    // SAFETY: each buffer has three elements.
    unsafe {
        by_type::axpy(stream, Launch::grid(1), 128, 2.0, &x, &mut y, 3, true)?;
        by_type::axpy(
            stream,
            Launch::grid(1),
            128,
            f16::from_f32(4.0),
            &halves,
            &mut sums,
            2,
            false,
        )?;
        by_name::linear(stream, Launch::grid(1), 1.0, &x, &mut y, 3, false)?;
        assert_eq!(stream.clone_dtoh(&y)?, [9.0, 8.0, 7.0]);
        by_name::sine(stream, Launch::grid(1), 1e6, &x, &mut y, 3, false)?;
    }
    assert_eq!(stream.clone_dtoh(&sums)?, [7.0, 7.0, 1.0].map(f16::from_f32));
    for (found, angle) in
        stream.clone_dtoh(&y)?.into_iter().zip([1_000_009f32, 2_000_008.0, 3_000_007.0])
    {
        assert!((found - angle.sin()).abs() < 1e-6, "{found} for {angle}");
    }
    Ok(())
}

fn softmax(stream: &Stream) -> Outcome {
    const COLUMNS: usize = 781;
    let x = values(50 * COLUMNS);
    let mut y = stream.alloc_zeros(x.len())?;
    // SAFETY: there is a block for each row, and it is wider than that.
    unsafe {
        plain::softmax(
            stream,
            Launch::grid(50),
            1024,
            &stream.clone_htod(&x)?,
            &mut y,
            COLUMNS as u32,
        )?
    };
    for (x, y) in x.chunks(COLUMNS).zip(stream.clone_dtoh(&y)?.chunks(COLUMNS)) {
        let total: f64 = x.iter().map(|x| f64::from(*x).exp()).sum();
        for (x, y) in x.iter().zip(y) {
            assert!(
                (f64::from(*y) * total / f64::from(*x).exp() - 1.0).abs() < 1e-5,
                "{y} for {x}"
            );
        }
    }
    Ok(())
}

fn a_product_of_halves(stream: &Stream) -> Outcome {
    const M: usize = 200;
    const N: usize = 272;
    const K: usize = 336;
    let (left, right) = (values(M * K), values(K * N));
    let halves = |values: &[f32]| Vec::from_iter(values.iter().copied().map(f16::from_f32));
    let (a, b) = (stream.clone_htod(&halves(&left))?, stream.clone_htod(&halves(&right))?);
    let mut c = stream.alloc_zeros(M * N)?;
    let mut multiply = |stages, first: usize, k| {
        let (values, a) = ((128, 128, 64, stages), a.slice(first..));
        // SAFETY: the sides are the buffers', unless the launch is refused.
        unsafe {
            plain::matmul(
                stream,
                Launch::grid((3, 2)),
                values,
                &a,
                &b,
                &mut c,
                M as i32,
                N as i32,
                k,
            )
        }
    };
    multiply(3, 0, K as i32)?;
    assert!(matches!(
        multiply(9, 0, K as i32),
        Err(Error::LimitExceeded { limit: Limit::SharedMemory, .. })
    ));
    assert_has(multiply(3, 1, 16).unwrap_err(), &["the address of `a` is a multiple of 16"]);
    assert_has(multiply(3, 0, 24).unwrap_err(), &["`k` is a multiple of 16, but it leaves 8"]);

    // The sums are exact in `f32`.
    let element = |at: usize| (0..K).map(|i| left[at / N * K + i] * right[i * N + at % N]).sum();
    assert_eq!(stream.clone_dtoh(&c)?, halves(&Vec::from_iter((0..M * N).map(element))));
    Ok(())
}

fn the_autotuner_s_configs_go_to_the_tuner(stream: &Stream) -> Outcome {
    const M: usize = 200;
    const N: usize = 272;
    let halves = |values: &[f32]| Vec::from_iter(values.iter().copied().map(f16::from_f32));
    let tuner = Tuner::new("product", &[]);
    // Only the first is a multiple of every tile's depth.
    for (depth, fitting) in [(320, 4), (336, 2)] {
        let (left, right) = (values(M * depth), values(depth * N));
        let (a, b) = (stream.clone_htod(&halves(&left))?, stream.clone_htod(&halves(&right))?);
        let [m, n, k] = [M, N, depth].map(|side| side as i32);
        let run = |config, c: &mut _| {
            autotuned::product::checked(stream, config, &a, &b, c, m, n, k, k, n, n)
        };
        let element =
            |at: usize| (0..depth).map(|i| left[at / N * depth + i] * right[i * N + at % N]).sum();
        let expected = halves(&Vec::from_iter((0..M * N).map(element)));

        let configs = autotuned::product::values();
        let best = tuner.choose(stream, depth, configs, &stream.alloc_zeros::<f16>(M * N)?, run)?;
        let mut right_ones = Vec::new();
        for &config in configs {
            let mut c = stream.alloc_zeros(M * N)?;
            if run(config, &mut c).is_ok() {
                assert_eq!(stream.clone_dtoh(&c)?, expected, "{config:?}");
                right_ones.push(config);
            }
        }
        assert!(right_ones.len() == fitting && right_ones.contains(&best), "{right_ones:?}");
    }
    Ok(())
}

fn a_kernel_in_gluon(stream: &Stream) -> Outcome {
    let mut y = stream.alloc_zeros(1001)?;
    gluon::copy::checked(stream, 128, &stream.clone_htod(&values(1001))?, &mut y, 1001)?;
    assert_eq!(stream.clone_dtoh(&y)?, values(1001));
    Ok(())
}

fn scratch_memory_even_in_a_graph(stream: &Stream) -> Outcome {
    let stream = stream.context().new_stream()?;
    let mut x = stream.clone_htod(&values(640 * 64))?;
    // SAFETY: there is a block for each 16 rows.
    let mut double = || unsafe { plain::double(&stream, Launch::grid(40), &mut x, 640) };
    double()?;
    as_graph(&stream, double)?;
    assert_eq!(stream.clone_dtoh(&x)?, Vec::from_iter(values(640 * 64).iter().map(|x| 4.0 * x)));
    Ok(())
}
