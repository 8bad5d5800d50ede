//! Kernels in LLVM IR and in MLIR match the CPU.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::Outcome;
use gpu_runtime::cudarc::driver::CudaStream;

gpu_tests! {
    llvm_libnvvm_and_in_process: Tool(cfg!(has_llvm)),
    ftz_flushes_a_denormal: Tool(cfg!(has_llvm)),
    memrefs: Tool(cfg!(has_mlir)),
    outlined_launches: Tool(cfg!(has_mlir)),
    vector_operations: Tool(cfg!(has_mlir)),
    asynchronous_copy: if cfg!(has_mlir) { AtLeast(8) } else { Tool(false) },
    mbarrier: if cfg!(has_mlir) { AtLeast(9) } else { Tool(false) },
    tensor_map_and_tensor_cores: if cfg!(has_mlir) { AtLeast(9) } else { Tool(false) },
}

#[cfg(has_llvm)]
use from_ir::*;
#[cfg(has_mlir)]
use from_mlir::*;

#[cfg(has_llvm)]
mod from_ir {
    use gpu_build_tests::ir::*;
    use gpu_runtime::{Arg, Error, Launch, Module};

    use super::*;

    /// The sine, square root and half of each value.
    fn apply(module: &Module, stream: &Arc<CudaStream>, values: &[f32]) -> Result<Vec<f32>, Error> {
        let x = stream.clone_htod(values)?;
        let mut y = stream.alloc_zeros::<f32>(values.len() * 3)?;
        let n = values.len() as u32;
        let kernel = module.kernel("apply")?;
        let args = [Arg::input(&x), Arg::output(&mut y), Arg::value(&n)];
        // SAFETY: `y` has room for the three results of each of the `n` values.
        unsafe { kernel.launch(stream, Launch::for_len(n), args)? };
        Ok(stream.clone_dtoh(&y)?)
    }

    pub fn llvm_libnvvm_and_in_process(stream: &Arc<CudaStream>) -> Outcome {
        let values: Vec<f32> = (0..1000).map(|i| i as f32 * 0.37).collect();
        let worst_sine = |results: &[f32]| {
            let pairs = values.iter().zip(results.chunks(3));
            let errors = pairs.map(|(x, y)| (x.sin() - y[0]).abs());
            errors.fold(0.0, f32::max)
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
            for (x, y) in values.iter().zip(results.chunks(3)) {
                assert_eq!(y[1..], [x.sqrt(), x / 2.0], "{module:?}");
            }
        }
        let fast = apply(&by_llvm_fast::MODULE, stream, &values)?;
        assert!((1e-6..1e-3).contains(&worst_sine(&fast)));

        let x = stream.clone_htod(&[std::f32::consts::FRAC_PI_2])?;
        let mut y = stream.alloc_zeros::<f32>(3)?;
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
mod from_mlir {
    use gpu_build_tests::harness::assert_has;
    use gpu_build_tests::mlir::*;
    use gpu_runtime::cudarc::driver::sys;
    use gpu_runtime::{Launch, MemRef, Ptr};

    use super::*;

    /// Small whole numbers in no simple order, so that every sum and product is exact.
    fn numbers(len: usize) -> Vec<f32> {
        (0..len).map(|i| (i * i * 7 % 23) as f32 - 9.0).collect()
    }

    /// `a` times the transpose of `b`, where both have rows of this length.
    fn times_transpose(a: &[f32], b: &[f32], len: usize) -> Vec<f32> {
        let dot = |x: &[f32], y: &[f32]| x.iter().zip(y).map(|(x, y)| x * y).sum();
        a.chunks(len).flat_map(|x| b.chunks(len).map(move |y| dot(x, y))).collect()
    }

    pub fn memrefs(stream: &Arc<CudaStream>) -> Outcome {
        let values: Vec<f32> = (0..300).map(|i| i as f32 * 0.1).collect();
        let x = stream.clone_htod(&values)?;
        let mut out = stream.alloc_zeros::<f32>(5 + 300 * 4)?;
        let by_columns = MemRef::new(&mut out, [300, 4]).strides([1, 300]).offset(5);
        // SAFETY: each memref lies inside its buffer.
        unsafe { grid::outer(stream, Launch::for_len(300), &x, by_columns, 2.0, 4)? };
        let out = stream.clone_dtoh(&out)?;
        assert_eq!(out[..5], [0.0; 5]);
        for (index, value) in out[5..].iter().enumerate() {
            let row = index % 300;
            let column = index / 300;
            let expected = 2.0 * values[row].sin() + column as f32;
            assert!((expected - value).abs() < 1e-6, "({row}, {column})");
        }
        Ok(())
    }

    pub fn outlined_launches(stream: &Arc<CudaStream>) -> Outcome {
        let mut ones = stream.clone_htod(&[1.0f32; 40])?;
        // SAFETY: the buffer has the 32 values that are cleared.
        unsafe { launch::clear_kernel(stream, Launch::for_len(32), &mut ones)? };
        assert_eq!(stream.clone_dtoh(&ones)?, [&[0.0; 32][..], &[1.0; 8]].concat());
        // SAFETY: it is refused, and 16 threads would stay inside the buffer.
        let refused = unsafe { launch::clear_kernel(stream, Launch::new(1, 16), &mut ones) };
        assert_has(refused.unwrap_err(), &["blocks of (32, 1, 1)"]);

        // The source's grid has one block, and this one has four.
        let values = numbers(400);
        let (xs, ys) = values.split_at(200);
        let x = stream.clone_htod(xs)?;
        let mut y = stream.clone_htod(ys)?;
        // SAFETY: both buffers have a value for each thread that passes the kernel's own check.
        unsafe { launches::steps_kernel(stream, Launch::for_len(200), 3.0, &x, &mut y, 200)? };
        let first_step: Vec<_> = xs.iter().zip(ys).map(|(x, y)| 3.0 * x + y).collect();
        assert_eq!(stream.clone_dtoh(&y)?, first_step);

        // The second kernel reads a variable that the first one wrote.
        // SAFETY: the buffer has a value for each thread.
        unsafe { launches::steps_kernel_0(stream, Launch::new(1, 200), &mut y, -3.0)? };
        let second_step: Vec<_> =
            first_step.iter().map(|y| 0.5 * y - 3.0 * first_step[0]).collect();
        assert_eq!(stream.clone_dtoh(&y)?, second_step);
        Ok(())
    }

    pub fn vector_operations(stream: &Arc<CudaStream>) -> Outcome {
        let mut five = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0, 5.0])?;
        // SAFETY: the one thread uses the first four values.
        unsafe { vector::k(stream, Launch::new(1, 1), &mut five)? };
        assert_eq!(stream.clone_dtoh(&five)?, [2.0, 4.0, 6.0, 8.0, 5.0]);

        let values = numbers(32);
        let a = stream.clone_htod(&values[..16])?;
        let b = stream.clone_htod(&values[16..])?;
        let mut product = stream.alloc_zeros::<f32>(16)?;
        let mut sums = stream.alloc_zeros::<f32>(4)?;
        // SAFETY: each buffer has the size of its memref.
        unsafe {
            vectors::multiply(
                stream,
                Launch::new(1, 1),
                MemRef::new(&a, [4, 4]),
                MemRef::new(&b, [4, 4]),
                MemRef::new(&mut product, [4, 4]),
                &mut sums,
            )?
        };
        let expected = times_transpose(&values[..16], &values[16..], 4);
        assert_eq!(stream.clone_dtoh(&product)?, expected);
        let expected_sums: Vec<f32> = expected.chunks(4).map(|row| row.iter().sum()).collect();
        assert_eq!(stream.clone_dtoh(&sums)?, expected_sums);

        let x = stream.clone_htod(&values[..29])?;
        let mut y = stream.clone_htod(&[100.0f32; 32])?;
        // SAFETY: reads of `x` are bounded by its length, and `y` has 4 values for each thread.
        unsafe { vectors::mirror(stream, Launch::new(1, 8), &x, &mut y)? };
        let padded = [&values[..29], &[-1.0; 3]].concat();
        let running = |v: &[f32]| [v[0], v[0] + v[1], v[0] + v[1] + v[2], 100.0];
        let expected: Vec<_> = padded.chunks(4).rev().flat_map(running).collect();
        assert_eq!(stream.clone_dtoh(&y)?, expected);
        Ok(())
    }

    pub fn asynchronous_copy(stream: &Arc<CudaStream>) -> Outcome {
        let values = numbers(128);
        let source = stream.clone_htod(&values)?;
        let mut copy = stream.alloc_zeros::<f32>(128)?;
        // SAFETY: both buffers have a value for each thread.
        unsafe { async_copy::stage(stream, Launch::new(1, 128), &source, &mut copy)? };
        assert_eq!(stream.clone_dtoh(&copy)?, values);
        Ok(())
    }

    /// barrier.mlir waits on a barrier that does not exist, so its operation runs in
    /// another kernel.
    pub fn mbarrier(stream: &Arc<CudaStream>) -> Outcome {
        let mut values = numbers(128);
        let mut buffer = stream.clone_htod(&values)?;
        // SAFETY: the buffer has a value for each of the 128 threads that the barrier counts.
        unsafe { hopper::reverse(stream, Launch::new(1, 128), &mut buffer)? };
        values.reverse();
        assert_eq!(stream.clone_dtoh(&buffer)?, values);
        Ok(())
    }

    pub fn tensor_map_and_tensor_cores(stream: &Arc<CudaStream>) -> Outcome {
        let values = numbers(24 * 16);
        let matrix = stream.clone_htod(&values)?;
        let mut product = stream.alloc_zeros::<f32>(16 * 8)?;
        // SAFETY: each buffer has the size of its memref, and the kernel is for one warp.
        unsafe {
            hopper::multiply(
                stream,
                Launch::new(1, 32),
                MemRef::new(&matrix, [24, 16]),
                MemRef::new(&mut product, [16, 8]),
            )?
        };
        let (a, b) = values.split_at(16 * 16);
        assert_eq!(stream.clone_dtoh(&product)?, times_transpose(a, b, 16));

        let mut map = gpu_runtime::types::TensorMap::default();
        // SAFETY: the arrays have the lengths that a rank of 2 calls for.
        unsafe {
            sys::cuTensorMapEncodeTiled(
                map.as_mut_ptr(),
                sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                2,
                Ptr::of(&matrix).address() as *mut _,
                [16, 24].as_ptr(),
                [16 * 4].as_ptr(),
                [8, 8].as_ptr(),
                [1, 1].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_NONE,
                sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        }
        .result()?;
        let mut map = stream.clone_htod(&[map])?;
        let mut tile = stream.alloc_zeros::<f32>(64)?;
        // SAFETY: the map describes a live buffer, and the tile has room for its box.
        unsafe {
            hopper::fetch(stream, Launch::new(1, 1), &mut map, MemRef::new(&mut tile, [8, 8]))?
        };
        let rows = values.chunks(16).skip(2).take(8);
        let expected: Vec<_> = rows.flat_map(|row| &row[4..12]).copied().collect();
        assert_eq!(stream.clone_dtoh(&tile)?, expected);
        Ok(())
    }
}

#[cfg(not(has_mlir))]
fn not_built(_: &Arc<CudaStream>) -> Outcome {
    Err("the tools for this test were not found when it was built".into())
}

#[cfg(not(has_llvm))]
use {not_built as ftz_flushes_a_denormal, not_built as llvm_libnvvm_and_in_process};
#[cfg(not(has_mlir))]
use {
    not_built as memrefs, not_built as outlined_launches, not_built as vector_operations,
    not_built as asynchronous_copy, not_built as mbarrier,
    not_built as tensor_map_and_tensor_cores,
};
