//! Kernels that call libdevice match the CPU through each route.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::Outcome;
use gpu_runtime::cudarc::driver::CudaStream;

gpu_tests!(llvm_libnvvm_and_in_process: Tool(cfg!(has_llvm)), ftz_flushes_a_denormal: Tool(cfg!(has_llvm)), memrefs: Tool(cfg!(has_mlir)));

#[cfg(has_llvm)]
use from_ir::*;

#[cfg(has_llvm)]
mod from_ir {
    use gpu_build_tests::ir::*;
    use gpu_runtime::{Arg, Error, Launch, Module};

    use super::*;

    /// The sine, square root and half of each value.
    fn apply(module: &Module, stream: &Arc<CudaStream>, values: &[f32]) -> Result<Vec<f32>, Error> {
        let (x, mut y, n) = (
            stream.clone_htod(values)?,
            stream.alloc_zeros::<f32>(values.len() * 3)?,
            values.len() as u32,
        );
        // SAFETY: `y` has room for the three results of each of the `n` values.
        unsafe {
            module.kernel("apply")?.launch(
                stream,
                Launch::for_len(n),
                [Arg::input(&x), Arg::output(&mut y), Arg::value(&n)],
            )?
        };
        Ok(stream.clone_dtoh(&y)?)
    }

    pub fn llvm_libnvvm_and_in_process(stream: &Arc<CudaStream>) -> Outcome {
        let values: Vec<f32> = (0..1000).map(|i| i as f32 * 0.37).collect();
        let worst_sine = |results: &[f32]| {
            values
                .iter()
                .zip(results.chunks(3))
                .map(|(x, y)| (x.sin() - y[0]).abs())
                .fold(0.0, f32::max)
        };
        for module in [
            &by_llvm::MODULE,
            &by_llvm_unoptimised::MODULE,
            &by_libnvvm::MODULE,
            &in_process::MODULE,
        ] {
            let results = apply(module, stream, &values)?;
            assert!(worst_sine(&results) < 3e-7, "{module:?}");
            // An approximate square root would differ in its last bit for some.
            assert!(
                values.iter().zip(results.chunks(3)).all(|(x, y)| y[1..] == [x.sqrt(), x / 2.0]),
                "{module:?}"
            );
        }
        assert!((1e-6..1e-3).contains(&worst_sine(&apply(
            &by_llvm_fast::MODULE,
            stream,
            &values
        )?)));

        let (x, mut y) =
            (stream.clone_htod(&[std::f32::consts::FRAC_PI_2])?, stream.alloc_zeros::<f32>(3)?);
        by_llvm::globals::scale.write(stream, &4.0)?;
        // SAFETY: `y` has room for the three results of the one value.
        unsafe { by_llvm::apply(stream, Launch::for_len(1), &x, &mut y, 1)? };
        assert_eq!(stream.clone_dtoh(&y)?[0], 4.0);
        Ok(())
    }

    pub fn ftz_flushes_a_denormal(stream: &Arc<CudaStream>) -> Outcome {
        let denormal = f32::MIN_POSITIVE / 4.0;
        // The square root is libdevice's, and the half is the kernel's own.
        for module in [&by_llvm::MODULE, &by_libnvvm::MODULE] {
            assert_eq!(
                apply(module, stream, &[denormal])?[1..],
                [denormal.sqrt(), denormal / 2.0],
                "{module:?}"
            );
        }
        for module in [&by_llvm_ftz::MODULE, &by_libnvvm_ftz::MODULE, &by_llvm_fast::MODULE] {
            assert_eq!(apply(module, stream, &[denormal])?[1..], [0.0, 0.0], "{module:?}");
        }
        Ok(())
    }
}

#[cfg(has_mlir)]
fn memrefs(stream: &Arc<CudaStream>) -> Outcome {
    use gpu_runtime::{Launch, MemRef};
    let values: Vec<f32> = (0..300).map(|i| i as f32 * 0.1).collect();
    let (x, mut out) = (stream.clone_htod(&values)?, stream.alloc_zeros::<f32>(5 + 300 * 4)?);
    let by_columns = MemRef::new(&mut out, [300, 4]).strides([1, 300]).offset(5);
    // SAFETY: each memref lies inside its buffer.
    unsafe {
        gpu_build_tests::mlir::grid::outer(stream, Launch::for_len(300), &x, by_columns, 2.0, 4)?
    };
    let out = stream.clone_dtoh(&out)?;
    assert_eq!(out[..5], [0.0; 5]);
    assert!(
        out[5..].iter().enumerate().all(|(at, y)| (2.0 * values[at % 300].sin()
            + (at / 300) as f32
            - y)
            .abs()
            < 1e-6)
    );
    Ok(())
}

#[cfg(not(has_mlir))]
fn not_built(_: &Arc<CudaStream>) -> Outcome {
    Err("the tools for this test were not found when it was built".into())
}

#[cfg(not(has_mlir))]
use not_built as memrefs;
#[cfg(not(has_llvm))]
use {not_built as ftz_flushes_a_denormal, not_built as llvm_libnvvm_and_in_process};
