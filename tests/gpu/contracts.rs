//! Checked launchers give what the CPU computes, with buffers of exactly the stated extents.

#![forbid(unsafe_code)]

use std::sync::Arc;

use gpu_build_tests::checked::{cpp, ptx};
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::{gpu_tests, v1};
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{download, upload};

gpu_tests!(
    a_plain_kernel_and_a_family,
    a_template,
    rows_that_only_the_grid_counts,
    from_ptx_and_from_a_bundle
);

type Stream = Arc<CudaStream>;

fn a_plain_kernel_and_a_family(stream: &Stream) -> Outcome {
    let x = upload(stream, &Vec::from_iter((0..1001).map(|i| i as f32)))?;
    let mut y = upload(stream, &[1.0; 1001])?;
    cpp::saxpy::checked(stream, 3.0, &x, &mut y, 1001)?;
    assert_has(cpp::saxpy::checked(stream, 3.0, &x, &mut y, 1002).unwrap_err(), &["needs 1002"]);
    cpp::twice::checked(stream, &mut y, 1001)?;
    assert_eq!(download(stream, &y)?, Vec::from_iter((0..1001).map(|i| (6 * i + 2) as f32)));
    Ok(())
}

fn a_template(stream: &Stream) -> Outcome {
    let (m, n, k) = (37, 21, 12);
    let (left, right) = (|at: i32| at % 11 - 5, |at: i32| at % 7 - 3);
    let a = upload(stream, &Vec::from_iter((0..m * k).map(left)))?;
    let b = upload(stream, &Vec::from_iter((0..k * n).map(right)))?;
    let element =
        |at: i32| (0..k).map(|i| left(at / n * k + i) * right(i * n + at % n)).sum::<i32>();
    for &side in cpp::product::values::<i32>() {
        let mut c = stream.alloc_zeros((m * n) as usize)?;
        cpp::product::checked(stream, side, &a, &b, &mut c, m, n, k)?;
        assert_eq!(download(stream, &c)?, Vec::from_iter((0..m * n).map(element)));
    }
    Ok(())
}

/// A row needs more shared memory than a block gets unasked.
fn rows_that_only_the_grid_counts(stream: &Stream) -> Outcome {
    const COLUMNS: usize = 13_001;
    let start = Vec::from_iter((0..3 * COLUMNS).map(|i| i as f32));
    let (mut x, bias) = (upload(stream, &start)?, upload(stream, &vec![0.5; COLUMNS])?);
    cpp::reverse::checked(stream, &mut x, None::<&CudaSlice<f32>>, COLUMNS, 3)?;
    let reversed = start.chunks(COLUMNS).flat_map(|row| row.iter().rev().copied());
    assert!(reversed.eq(download(stream, &x)?));
    cpp::reverse::checked(stream, &mut x, Some(&bias), COLUMNS, 3)?;
    assert!(start.iter().map(|x| x + 0.5).eq(download(stream, &x)?));
    Ok(())
}

fn from_ptx_and_from_a_bundle(stream: &Stream) -> Outcome {
    let mut out = stream.alloc_zeros(35)?;
    ptx::fill::checked(stream, &mut out, 4.0, 3)?;
    assert_eq!(download(stream, &out)?, [&[0.0; 3][..], &[5.0; 32]].concat());
    let mut stored = stream.alloc_zeros(1)?;
    v1::all::store_7::checked(stream, &mut stored)?;
    assert_eq!(download(stream, &stored)?, [7]);
    Ok(())
}
