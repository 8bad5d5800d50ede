//! Kernels in MLIR, LLVM IR and Triton, and the example's in Rust, give what the CPU computes.

use amd_tests::kernels::{grid, ir, triton};
use gpu_runtime::{Launch, MemRef, download, upload};

use crate::vendor::{Outcome, Stream, assert_has, gpu_tests};

gpu_tests! {
    mlir_with_memrefs,
    llvm_ir_with_the_device_libraries,
    triton_with_a_contract,
    triton_with_a_fixed_block,
    fast_kernels_in_rust,
}

fn fast_kernels_in_rust(stream: &Stream) -> Outcome {
    Ok(crate::example::all(stream)?)
}

fn values(len: usize) -> Vec<f32> {
    (0..len).map(|i| (i * 7919 % 17) as f32 / 4.0 - 2.0).collect()
}

fn mlir_with_memrefs(stream: &Stream) -> Outcome {
    let (x, mut out) = (values(300), stream.alloc_zeros::<f32>(300 * 4)?);
    let by_columns = MemRef::new(&mut out, [300, 4]).strides([1, 300]);
    // SAFETY: each memref lies inside its buffer.
    unsafe { grid::outer(stream, Launch::for_len(300), &upload(stream, &x)?, by_columns, 2.0, 4) }?;
    for (at, found) in download(stream, &out)?.into_iter().enumerate() {
        assert!(
            (found - (2.0 * x[at % 300].sin() + (at / 300) as f32)).abs() < 1e-6,
            "{found} at {at}"
        );
    }
    Ok(())
}

fn llvm_ir_with_the_device_libraries(stream: &Stream) -> Outcome {
    let (x, mut y) = ([0.0f32, 2.0, 9.0, 1e-30], stream.alloc_zeros(4)?);
    // SAFETY: there is an element for each thread.
    unsafe { ir::roots(stream, Launch::new(1, 4), &upload(stream, &x)?, &mut y) }?;
    assert_eq!(download(stream, &y)?, x.map(f32::sqrt));
    Ok(())
}

fn triton_with_a_contract(stream: &Stream) -> Outcome {
    let x = upload(stream, &values(3000))?;
    for &block in triton::clip::values() {
        let mut y = stream.alloc_zeros(3000)?;
        triton::clip::checked(stream, block, &x, &mut y, 3000)?;
        assert_eq!(
            download(stream, &y)?,
            Vec::from_iter(values(3000).iter().map(|x| x.clamp(-1.0, 1.0)))
        );
    }
    Ok(())
}

fn triton_with_a_fixed_block(stream: &Stream) -> Outcome {
    const COLUMNS: usize = 781;
    let rows = values(3 * COLUMNS);
    let (x, mut y) = (upload(stream, &rows)?, stream.alloc_zeros(rows.len())?);
    // SAFETY: there is a block for each row, and it is wider than that.
    let mut softmax =
        |launch| unsafe { triton::softmax(stream, launch, 1024, &x, &mut y, COLUMNS as u32) };
    // HIP itself would run a block that is too small.
    assert_has(softmax(Launch::new(3, 64)).unwrap_err(), &["blocks of"]);
    softmax(Launch::grid(3))?;
    for (x, y) in rows.chunks(COLUMNS).zip(download(stream, &y)?.chunks(COLUMNS)) {
        let total: f32 = x.iter().map(|x| x.exp()).sum();
        x.iter()
            .zip(y)
            .for_each(|(x, y)| assert!((y * total / x.exp() - 1.0).abs() < 1e-4, "{y} for {x}"));
    }
    Ok(())
}
