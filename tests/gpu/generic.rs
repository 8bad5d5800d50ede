//! Generic launchers reach the instance that their types and values name.

use std::sync::Arc;

use gpu_build_tests::gpu_tests;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::generic::{self, ops, ops_Rounding as Rounding};
use gpu_runtime::Launch;
use gpu_runtime::cudarc::driver::{CudaStream, DeviceRepr, ValidAsZeroBits};
use gpu_runtime::half::{bf16, f16};

use crate::one_thread;

gpu_tests!(
    every_instance_from_a_generic_function,
    two_types_an_enum_and_a_default,
    functors_tags_and_dependent_types,
    packs,
    specialisations_wrappers_and_overloads,
    families,
);

fn every_instance_from_a_generic_function(stream: &Arc<CudaStream>) -> Outcome {
    assert_eq!(shift_all(stream, |x| x)?, 4);
    assert_eq!(shift_all(stream, f16::from_f32)?, 4);
    assert_eq!(shift_all(stream, f64::from)?, 1);
    Ok(())
}

/// Gives the number of instances.
fn shift_all<T>(stream: &Arc<CudaStream>, of: fn(f32) -> T) -> Result<usize, gpu_runtime::Error>
where
    T: generic::shift::Types + DeviceRepr + ValidAsZeroBits + PartialEq,
{
    const N: i32 = 300;
    let x = stream.clone_htod(&Vec::from_iter((0..N).map(|i| of(i as f32))))?;
    let mut y = stream.alloc_zeros::<T>(x.len())?;
    let all = generic::shift::values::<T>();
    for &(tile, negate) in all {
        // SAFETY: both buffers hold N elements.
        unsafe {
            generic::shift(stream, Launch::for_len(N), (tile, negate), &x, &mut y, of(1.5), N)?
        };
        let by = if negate { -1.5 } else { 1.5 };
        let expected = (0..N).map(|i| of(i as f32 + if i < tile { by } else { 0.0 }));
        assert!(expected.eq(stream.clone_dtoh(&y)?), "{tile} {negate}");
    }
    Ok(all.len())
}

fn two_types_an_enum_and_a_default(stream: &Arc<CudaStream>) -> Outcome {
    let x = stream.clone_htod(&[0.25, 1.0].map(f16::from_f32))?;
    let offset = stream.clone_htod(&[0.25f32])?;
    let mut y = stream.alloc_zeros::<i32>(2)?;
    let cases = [(Rounding::Down, [0, 2]), (Rounding::Nearest, [1, 2]), (Rounding::Up, [1, 3])];
    for (rounding, expected) in cases {
        // SAFETY: each thread has an element in both buffers.
        unsafe { ops::convert(stream, Launch::new(1, 2), (rounding, 2), &x, &mut y, &offset)? };
        assert_eq!(stream.clone_dtoh(&y)?, expected);
    }
    Ok(())
}

fn functors_tags_and_dependent_types(stream: &Arc<CudaStream>) -> Outcome {
    let one = one_thread();
    let mut x = stream.clone_htod(&[3.0f32])?;
    let halves = stream.clone_htod(&[f16::ONE; 3])?;
    let mut out = stream.alloc_zeros::<i32>(4)?;
    let mut narrow = stream.alloc_zeros::<f32>(1)?;
    let mut wide = stream.alloc_zeros::<f64>(1)?;
    let two = generic::Weights_2::new([5, 6]);
    let three = generic::Weights_3::new([7, 8, 9]);
    // SAFETY: each kernel writes one element, and reads as many as it is told.
    unsafe {
        generic::apply(stream, one, generic::Double, &mut x)?;
        generic::apply(stream, one, generic::Add::new(0.5), &mut x)?;
        generic::stride::<generic::RowMajor>(stream, one, &mut out, 10, 20)?;
        generic::stride::<generic::ColumnMajor>(stream, one, &mut out.slice_mut(1..), 10, 20)?;
        generic::last_weight(stream, one, 2, two, &mut out.slice_mut(2..))?;
        generic::last_weight(stream, one, 3, three, &mut out.slice_mut(3..))?;
        generic::total(stream, one, &halves, &mut narrow, 3)?;
        generic::total(stream, one, &x, &mut wide, 1)?;
    }
    assert_eq!(stream.clone_dtoh(&out)?, [20, 10, 6, 9]);
    assert_eq!(stream.clone_dtoh(&narrow)?, [3.0]);
    assert_eq!(stream.clone_dtoh(&wide)?, [6.5]);
    Ok(())
}

fn packs(stream: &Arc<CudaStream>) -> Outcome {
    let one = one_thread();
    let mut sums = stream.clone_htod(&[-1.0f64; 3])?;
    let mut volumes = stream.alloc_zeros::<i32>(3)?;
    // SAFETY: each kernel writes one element.
    unsafe {
        generic::sum_of(stream, one, &mut sums, ())?;
        generic::sum_of(stream, one, &mut sums.slice_mut(1..), (7,))?;
        generic::sum_of(stream, one, &mut sums.slice_mut(2..), (0.5f32, 2, 0.25f64))?;
        generic::volume(stream, one, &[], &mut volumes)?;
        generic::volume(stream, one, &[5], &mut volumes.slice_mut(1..))?;
        generic::volume(stream, one, &[2, 3, 4], &mut volumes.slice_mut(2..))?;
    }
    assert_eq!(stream.clone_dtoh(&sums)?, [0.0, 7.0, 2.75]);
    assert_eq!(stream.clone_dtoh(&volumes)?, [1, 5, 24]);
    Ok(())
}

fn specialisations_wrappers_and_overloads(stream: &Arc<CudaStream>) -> Outcome {
    let one = one_thread();
    let mut out = stream.alloc_zeros::<i32>(5)?;
    let mut shorts = stream.alloc_zeros::<i16>(3)?;
    let value = stream.clone_htod(&[33.0f32])?;
    // SAFETY: each thread writes one element.
    unsafe {
        generic::size_of::<std::ffi::c_char>(stream, one, &mut out)?;
        generic::size_of::<f64>(stream, one, &mut out.slice_mut(1..))?;
        generic::mark_int_ptr(stream, one, &mut out.slice_mut(2..))?;
        generic::mark_int_ptr_longlong(stream, one, &mut out.slice_mut(3..), 22)?;
        generic::mark_int_ptr_T_const_ptr(stream, one, &mut out.slice_mut(4..), &value)?;
        generic::fill(stream, Launch::new(1, 3), &mut shorts, -4)?;
    }
    assert_eq!(stream.clone_dtoh(&out)?, [-1, 8, 1, 22, 33]);
    assert_eq!(stream.clone_dtoh(&shorts)?, [-4; 3]);
    Ok(())
}

fn families(stream: &Arc<CudaStream>) -> Outcome {
    let two = Launch::new(1, 2);
    let mut floats = stream.clone_htod(&[1.0f32, 2.0])?;
    let mut bytes = stream.clone_htod(&[3u8, 4])?;
    let mut rounded = stream.alloc_zeros::<bf16>(2)?;
    let mut out = stream.alloc_zeros::<i32>(1)?;
    // SAFETY: each thread has an element in each buffer that the kernel uses.
    unsafe {
        generic::affine(stream, two, 2, &mut floats, 1.5)?;
        generic::affine(stream, two, 2, &mut bytes, 10)?;
        generic::cast(stream, two, &floats, &mut rounded)?;
        generic::block_bytes::<generic::q8_0, _>(stream, one_thread(), &bytes, &mut out)?;
    }
    assert_eq!(stream.clone_dtoh(&bytes)?, [30, 40]);
    assert_eq!(stream.clone_dtoh(&rounded)?, [1.5, 3.0].map(bf16::from_f32));
    assert_eq!(stream.clone_dtoh(&out)?, [34]);
    Ok(())
}
