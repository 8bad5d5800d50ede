//! Every kind of launch, and each limit.

use std::sync::Arc;

use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::{basic, launches};
use gpu_build_tests::{allocations, gpu_tests};
use gpu_runtime::cudarc::driver::{CudaStream, LaunchConfig};
use gpu_runtime::types::UInt3;
use gpu_runtime::{Error, Launch, Limit};

use crate::one_thread;

gpu_tests! {
    three_dimensions,
    for_len_respects_launch_bounds,
    nothing_runs_for_zero_elements,
    dynamic_shared_memory_past_48_kb,
    limits_name_the_kernel_the_value_and_the_limit,
    cooperative_grids_up_to_what_is_resident,
    clusters: AtLeast(9),
    programmatic_launches_overlap: AtLeast(9),
    occupancy_chooses_a_block_size,
    a_warm_launch_does_not_allocate,
    a_million_launches_leave_memory_flat: Tool(cfg!(target_os = "linux")),
}

#[track_caller]
pub fn exceeded(result: Result<(), Error>) -> (Limit, u64, u64) {
    match result {
        Err(Error::LimitExceeded { limit, value, max, .. }) => (limit, value, max),
        other => panic!("{other:?}"),
    }
}

fn three_dimensions(stream: &Arc<CudaStream>) -> Outcome {
    let mut out = stream.alloc_zeros::<UInt3>(8 * 9 * 10)?;
    // SAFETY: `out` has an element for each of the 720 threads.
    unsafe { launches::coordinates(stream, Launch::new((2, 3, 5), [4, 3, 2]), &mut out)? };
    let expected = (0..720).map(|index| UInt3::new(index % 8, index / 8 % 9, index / 72));
    assert!(expected.eq(stream.clone_dtoh(&out)?));
    Ok(())
}

fn for_len_respects_launch_bounds(stream: &Arc<CudaStream>) -> Outcome {
    let mut sizes = stream.alloc_zeros::<u32>(1000)?;
    // SAFETY: `sizes` has 1000 elements.
    unsafe { basic::bounded(stream, Launch::for_len(1000), &mut sizes, 1000)? };
    assert_eq!(stream.clone_dtoh(&sizes)?, [64; 1000]);
    let from_cudarc = LaunchConfig::for_num_elems(1000).into();
    // SAFETY: the launch is refused, so nothing runs.
    let refused = unsafe { basic::bounded(stream, from_cudarc, &mut sizes, 1000) };
    assert_eq!(exceeded(refused), (Limit::ThreadsPerBlock, 1024, 64));
    Ok(())
}

fn nothing_runs_for_zero_elements(stream: &Arc<CudaStream>) -> Outcome {
    let mut threads = stream.alloc_zeros::<u64>(1)?;
    for launch in [Launch::for_len(0), Launch::new((4, 0), 32), Launch::for_len(257)] {
        // SAFETY: every thread adds to the one element, atomically.
        unsafe { basic::count(stream, launch, &mut threads)? };
    }
    assert_eq!(stream.clone_dtoh(&threads)?, [512]);
    // SAFETY: every thread adds to the one element, atomically.
    let refused = unsafe { basic::count(stream, Launch::for_len(-1), &mut threads) };
    assert_has(refused.unwrap_err(), &["negative"]);
    // SAFETY: every thread adds to the one element, atomically.
    let refused = unsafe { basic::count(stream, Launch::new(1, 0), &mut threads) };
    assert_has(refused.unwrap_err(), &["no threads"]);
    Ok(())
}

fn dynamic_shared_memory_past_48_kb(stream: &Arc<CudaStream>) -> Outcome {
    let launch = |bytes| Launch::new(1, 256).shared_memory(bytes);
    let mut x = stream.alloc_zeros::<u32>(1)?;
    // SAFETY: the launch is refused, so nothing runs.
    let refused = unsafe { launches::reverse(stream, launch(1 << 20), &mut x, 1) };
    let (limit, value, max) = exceeded(refused);
    assert_eq!((limit, value), (Limit::SharedMemory, 1 << 20));
    // The static kilobyte counts, so 48 KB already needs the opt-in. A small launch must
    // not undo it.
    for bytes in [48 << 10, 16, max.min(64 << 10) as u32, max as u32] {
        let values: Vec<u32> = (0..bytes / 4).collect();
        let mut x = stream.clone_htod(&values)?;
        // SAFETY: `x` and the shared memory both have `bytes` bytes.
        unsafe { launches::reverse(stream, launch(bytes), &mut x, bytes / 4)? };
        assert!(values.into_iter().rev().eq(stream.clone_dtoh(&x)?));
    }
    Ok(())
}

fn limits_name_the_kernel_the_value_and_the_limit(stream: &Arc<CudaStream>) -> Outcome {
    let mut threads = stream.alloc_zeros::<u64>(1)?;
    // SAFETY: every thread adds to the one element, atomically.
    let mut run = |launch| unsafe { basic::count(stream, launch, &mut threads) };
    assert_eq!(exceeded(run(Launch::new(1, 2048))), (Limit::ThreadsPerBlock, 2048, 1024));
    assert_eq!(exceeded(run(Launch::new(1, (1, 1, 65)))), (Limit::BlockZ, 65, 64));
    assert_eq!(exceeded(run(Launch::for_len(u64::MAX))), (Limit::GridX, 1 << 56, (1 << 31) - 1));
    let message = run(Launch::new((1, 70_000), 1)).unwrap_err().to_string();
    assert_eq!(
        message,
        "cannot launch `count` with 70000 blocks in grid.y: its limit on this GPU is 65535"
    );
    Ok(())
}

fn cooperative_grids_up_to_what_is_resident(stream: &Arc<CudaStream>) -> Outcome {
    let blocks = launches::rotate::KERNEL.occupancy(stream.context(), 512, 0)?.resident_blocks;
    let mut written = stream.alloc_zeros::<u32>(blocks as usize)?;
    let mut read = stream.alloc_zeros::<u32>(blocks as usize)?;
    // SAFETY: the buffers have an element for each block that can be resident, and more
    // are refused.
    let mut run = |blocks| unsafe {
        launches::rotate(stream, Launch::new(blocks, 512).cooperative(), &mut written, &mut read)
    };
    run(blocks)?;
    assert_eq!(
        exceeded(run(blocks + 1)),
        (Limit::CooperativeBlocks, u64::from(blocks) + 1, blocks.into())
    );
    assert!((1..=blocks).map(|next| next % blocks * 3).eq(stream.clone_dtoh(&read)?));
    Ok(())
}

fn clusters(stream: &Arc<CudaStream>) -> Outcome {
    let neighbours = |size: u32| {
        (0..64).map(|block| block / size * size + (block + 1) % size).collect::<Vec<_>>()
    };
    let mut out = stream.alloc_zeros::<u32>(64)?;
    let launch = Launch::new(64, 1);
    // SAFETY: the launch is refused, so nothing runs.
    let refused = unsafe { launches::any_cluster(stream, launch.cluster(64), &mut out) };
    let (limit, _, largest) = exceeded(refused);
    assert_eq!(limit, Limit::ClusterBlocks);
    for size in [2, 8, largest as u32] {
        // SAFETY: `out` has an element for each of the 64 blocks.
        unsafe { launches::any_cluster(stream, launch.cluster(size), &mut out)? };
        assert_eq!(stream.clone_dtoh(&out)?, neighbours(size));
    }
    // SAFETY: as above.
    unsafe { launches::fixed_cluster(stream, launch, &mut out)? };
    assert_eq!(stream.clone_dtoh(&out)?, neighbours(4));
    // One block's worth of elements still makes a whole cluster.
    // SAFETY: as above, with fewer blocks.
    unsafe { launches::fixed_cluster(stream, Launch::for_len(1), &mut out)? };
    // SAFETY: the launch is refused, so nothing runs.
    let refused = unsafe { launches::fixed_cluster(stream, Launch::new(6, 1), &mut out) };
    assert_has(refused.unwrap_err(), &["(6, 1, 1) is not a multiple"]);
    // SAFETY: the launch is refused, so nothing runs.
    let refused = unsafe { launches::fixed_cluster(stream, launch.cluster(2), &mut out) };
    assert_has(refused.unwrap_err(), &["compiled for clusters of (4, 1, 1)"]);
    Ok(())
}

fn programmatic_launches_overlap(stream: &Arc<CudaStream>) -> Outcome {
    launches::MODULE.preload(stream.context())?;
    let result = |launch| {
        let mut sign = stream.alloc_zeros::<i32>(1)?;
        let mut saw_sign = stream.alloc_zeros::<i32>(1)?;
        let mut out = stream.alloc_zeros::<i32>(1)?;
        // SAFETY: each buffer has its one element, and the flag is volatile.
        unsafe { launches::primary(stream, one_thread(), &mut sign, &mut saw_sign)? };
        // SAFETY: as above; it waits for the first kernel before it reads `saw_sign`.
        unsafe { launches::secondary(stream, launch, &mut sign, &saw_sign, &mut out)? };
        Ok::<_, Error>(stream.clone_dtoh(&out)?[0])
    };
    // The result is 11 only if the second kernel started while the first one ran.
    assert_eq!(result(one_thread())?, 10);
    assert_eq!(result(one_thread().programmatic())?, 11);
    Ok(())
}

fn occupancy_chooses_a_block_size(stream: &Arc<CudaStream>) -> Outcome {
    let context = stream.context();
    let kernel = &basic::count::KERNEL;
    let best = kernel.best_occupancy(context, 0)?;
    assert_eq!(best.fraction, 1.0);
    assert!(kernel.occupancy(context, 32, 60 << 10)?.fraction < 0.2);
    assert!(basic::bounded::KERNEL.best_occupancy(context, 0)?.block_size <= 64);
    let mut threads = stream.alloc_zeros::<u64>(1)?;
    // SAFETY: every thread adds to the one element, atomically.
    unsafe {
        basic::count(stream, Launch::new(best.resident_blocks, best.block_size), &mut threads)?
    };
    assert_eq!(stream.clone_dtoh(&threads)?, [u64::from(best.resident_blocks * best.block_size)]);
    Ok(())
}

fn a_warm_launch_does_not_allocate(default: &Arc<CudaStream>) -> Outcome {
    let a = default.alloc_zeros::<f32>(1)?;
    let mut sum = default.alloc_zeros::<f32>(1)?;
    let mut allocations_on = |stream: &Arc<CudaStream>| {
        // SAFETY: each buffer has one element.
        unsafe { basic::add(stream, one_thread(), &a, &a, &mut sum, 1)? };
        let before = allocations::so_far();
        // SAFETY: as above.
        unsafe { basic::add(stream, one_thread(), &a, &a, &mut sum, 1)? };
        let made = allocations::so_far() - before;
        stream.synchronize().map(|()| made).map_err(Error::from)
    };
    assert_eq!(allocations_on(default)?, 0);
    assert_eq!(allocations_on(&default.context().new_stream()?)?, 0);
    Ok(())
}

fn a_million_launches_leave_memory_flat(default: &Arc<CudaStream>) -> Outcome {
    // A second stream turns on cudarc's events, which could leak too.
    let stream = default.context().new_stream()?;
    let mut threads = stream.alloc_zeros::<u64>(1)?;
    let mut used_after = |launches| -> Result<_, Box<dyn std::error::Error>> {
        for _ in 0..launches {
            // SAFETY: every thread adds to the one element, atomically.
            unsafe { basic::count(&stream, one_thread(), &mut threads)? };
        }
        stream.synchronize()?;
        let statm = std::fs::read_to_string("/proc/self/statm")?;
        let resident_pages: u64 = statm.split(' ').nth(1).ok_or("no size")?.parse()?;
        let (free, total) = gpu_runtime::cudarc::driver::result::mem_get_info()?;
        Ok([resident_pages * 4096, (total - free) as u64])
    };
    let [host_before, device_before] = used_after(50_000)?;
    let [host_after, device_after] = used_after(1_000_000)?;
    println!("host bytes: {host_before}, then {host_after}");
    println!("device bytes: {device_before}, then {device_after}");
    // This allows for less than two bytes a launch.
    assert!(host_after < host_before + 2_000_000);
    assert!(device_after <= device_before);
    assert_eq!(stream.clone_dtoh(&threads)?, [1_050_000]);
    Ok(())
}
