//! Kernels in HIP, and each part of the runtime that launches them.

use std::time::Duration;

use amd_tests::kernels::{no_barrier, ops, types};
use gpu_runtime::{Error, Launch, Limit, Timer, Tuner, download, upload};

use crate::allocations;
use crate::vendor::{Outcome, Stream, assert_has, gpu_tests};

gpu_tests! {
    a_checked_launch_on_views,
    copies_and_fills,
    shared_memory_and_barriers,
    a_removed_barrier_gives_wrong_sums: emulator,
    dynamic_shared_memory_up_to_its_limit,
    parameters_with_gaps,
    globals,
    templates,
    a_cooperative_launch_within_its_occupancy,
    the_timer_and_the_tuner,
    a_warm_launch_allocates_nothing,
}

fn a_checked_launch_on_views(stream: &Stream) -> Outcome {
    let x = upload(stream, &Vec::from_iter((0..1000).map(|i| i as f32)))?;
    let mut y = upload(stream, &[1.0; 1000])?;
    ops::saxpy::checked(stream, 2.0, &x.slice(100..), &mut y.slice_mut(..900), 900)?;
    let expected = (0..1000).map(|i| if i < 900 { 2.0 * (i + 100) as f32 + 1.0 } else { 1.0 });
    assert_eq!(download(stream, &y)?, Vec::from_iter(expected));
    assert_has(
        ops::saxpy::checked(stream, 2.0, &x, &mut y, 1001).unwrap_err(),
        &["`x`", "1000", "1001"],
    );
    Ok(())
}

fn copies_and_fills(stream: &Stream) -> Outcome {
    let mut all = stream.clone_htod(&[1u16, 2, 3, 4, 5, 6])?;
    let copy = stream.clone_dtod(&all.slice(1..))?;
    let (mut first, mut second) = all.split_at_mut(3);
    stream.memcpy_dtod(&first, &mut second)?;
    stream.memset_zeros(&mut first.slice_mut(1..))?;
    stream.memcpy_htod(&[9], &mut second.slice_mut(2..))?;
    assert_eq!(stream.clone_dtoh(&all)?, [1, 0, 0, 1, 2, 9]);
    assert_eq!(stream.clone_dtoh(&copy)?, [2, 3, 4, 5, 6]);
    assert_has(
        stream.memcpy_dtod(&copy, &mut all).unwrap_err(),
        &["has 6 elements, and its source has 5"],
    );
    assert_has(stream.alloc_zeros::<u64>(usize::MAX).unwrap_err(), &["hipErrorOutOfMemory"]);
    Ok(())
}

fn numbers() -> Vec<i32> {
    (0..768).map(|i| i * 7919 % 101).collect()
}

fn sums_of_blocks() -> Vec<i32> {
    numbers().chunks(256).map(|block| block.iter().sum()).collect()
}

fn shared_memory_and_barriers(stream: &Stream) -> Outcome {
    let (x, mut totals) = (upload(stream, &numbers())?, stream.alloc_zeros(3)?);
    // SAFETY: each of the three blocks has 256 numbers and one total. The second launch is refused.
    unsafe {
        ops::sums(stream, Launch::new(3, 256), &x, &mut totals)?;
        assert_has(
            ops::sums(stream, Launch::new(1, 512), &x, &mut totals).unwrap_err(),
            &["256", "512"],
        );
    }
    assert_eq!(download(stream, &totals)?, sums_of_blocks());
    Ok(())
}

fn a_removed_barrier_gives_wrong_sums(stream: &Stream) -> Outcome {
    let (x, mut totals) = (upload(stream, &numbers())?, stream.alloc_zeros(3)?);
    // SAFETY: it stays in its buffers, and only the emulator runs its race.
    unsafe { no_barrier::sums(stream, Launch::new(3, 256), &x, &mut totals) }?;
    for (found, right) in download(stream, &totals)?.into_iter().zip(sums_of_blocks()) {
        assert_ne!(found, right);
    }
    Ok(())
}

fn dynamic_shared_memory_up_to_its_limit(stream: &Stream) -> Outcome {
    const BYTES: u32 = 64 << 10;
    let mut x = upload(stream, &Vec::from_iter(0..256))?;
    let mut rotate = |bytes| {
        // SAFETY: each thread has an element, and a word at the end of the shared memory.
        unsafe {
            ops::rotate(stream, Launch::new(2, 128).shared_memory(bytes), &mut x, BYTES / 4 - 128)
        }
    };
    rotate(BYTES)?;
    assert!(matches!(
        rotate(1 << 20),
        Err(Error::LimitExceeded { limit: Limit::SharedMemory, .. })
    ));
    assert_eq!(
        download(stream, &x)?,
        Vec::from_iter((0..256).map(|i| i / 128 * 128 + (i + 1) % 128))
    );
    Ok(())
}

fn parameters_with_gaps(stream: &Stream) -> Outcome {
    let mixed = types::Mixed { small: -3, scale: 0.5, offsets: [1, 2, 300] };
    let mut out = stream.alloc_zeros(6 * 10)?;
    // SAFETY: there is an element for each thread.
    unsafe {
        ops::mix(stream, Launch::new((2, 3), (5, 2)), -20, mixed, 4000, 50_000 << 32, &mut out)
    }?;
    let expected = (0..60)
        .map(|at| 0.5 * f64::from(-20 - 3 + 300 + 4000 + 50_000 + at / 10) + f64::from(at % 10));
    assert_eq!(download(stream, &out)?, Vec::from_iter(expected));
    Ok(())
}

fn globals(stream: &Stream) -> Outcome {
    assert_eq!(ops::globals::bias.read(stream)?, 7);
    ops::globals::bias.write(stream, &-2)?;
    let mut x = upload(stream, &[10, 20])?;
    // SAFETY: there is an element for each thread.
    unsafe { ops::add_bias(stream, Launch::new(1, 2), &mut x) }?;
    assert_eq!(download(stream, &x)?, [8, 18]);
    Ok(())
}

fn templates(stream: &Stream) -> Outcome {
    let (mut whole, mut real) = (stream.alloc_zeros::<i32>(3)?, stream.alloc_zeros::<f64>(3)?);
    // SAFETY: there is an element for each thread.
    unsafe {
        ops::stamp(stream, Launch::new(1, 3), 3, &mut whole)?;
        ops::stamp(stream, Launch::new(1, 3), 5, &mut real)?;
    }
    assert_eq!(
        (download(stream, &whole)?, download(stream, &real)?),
        (vec![0, 3, 6], vec![0.0, 5.0, 10.0])
    );
    Ok(())
}

fn a_cooperative_launch_within_its_occupancy(stream: &Stream) -> Outcome {
    let blocks = ops::meet::KERNEL.occupancy(stream, 256, 0)?.resident_blocks;
    let best = ops::meet::KERNEL.best_occupancy(stream, 0)?;
    assert!(
        blocks > 1 && best.block_size >= 32 && best.fraction > 0.0 && best.fraction <= 1.0,
        "{best:?}"
    );
    let (mut arrived, mut seen) = (stream.alloc_zeros(1)?, stream.alloc_zeros(blocks as usize)?);
    // SAFETY: there is an element for each block, unless the launch is refused.
    let mut meet = |blocks| unsafe {
        ops::meet(stream, Launch::new(blocks, 256).cooperative(), &mut arrived, &mut seen)
    };
    meet(blocks)?;
    assert!(matches!(meet(blocks + 1), Err(Error::LimitExceeded { .. })));
    assert_eq!(download(stream, &seen)?, vec![blocks; blocks as usize]);
    Ok(())
}

fn the_timer_and_the_tuner(stream: &Stream) -> Outcome {
    let (x, mut y) = (upload(stream, &[1.0; 512])?, stream.alloc_zeros(512)?);
    let timer = Timer::new().warm_up(Duration::ZERO).measure_for(Duration::ZERO).flush_l2(true);
    let mut launches = 0.0;
    let timing = timer.time(stream, || {
        launches += 1.0;
        ops::saxpy::checked(stream, 1.0, &x, &mut y, 512)
    })?;
    assert!(timing.min > Duration::ZERO && timing.min <= timing.median, "{timing:?}");
    assert_eq!(download(stream, &y)?, [launches; 512]);

    // SAFETY: the kernel checks its index against the length.
    let run = |block, y: &mut _| unsafe {
        ops::saxpy(stream, Launch::new(512 / block + 1, block), 1.0, &x, y, 512)
    };
    let best = Tuner::new("saxpy", &[]).choose(stream, 512, &[64u32, 256, 2048], &y, run)?;
    assert_ne!(best, 2048, "no GPU takes such a block");
    assert_eq!(download(stream, &y)?, [launches; 512], "the tuner works on copies");
    Ok(())
}

fn a_warm_launch_allocates_nothing(stream: &Stream) -> Outcome {
    let other = stream.context().new_stream()?;
    let (x, mut y) = (upload(stream, &[1.0; 8])?, stream.alloc_zeros(8)?);
    let mut on_both = || {
        [stream, &other].into_iter().try_for_each(|on| ops::saxpy::checked(on, 1.0, &x, &mut y, 8))
    };
    on_both()?;
    let before = allocations::so_far();
    (0..70).try_for_each(|_| on_both())?;
    assert_eq!(allocations::so_far(), before);
    assert_eq!(download(stream, &y)?, [142.0; 8]);
    Ok(())
}
