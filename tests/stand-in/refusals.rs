//! Launches that do not fit the kernel or the GPU. None of them may reach the driver, whose own
//! refusal would end a graph capture.

use driver_stand_in::KernelFacts;
use gpu_build_tests::clusters::{BUILT, STORED};
use gpu_build_tests::harness::{Outcome, assert_has};
use gpu_build_tests::kernels::{basic, plus_one};
use gpu_build_tests::v1::all::store_7;
use gpu_runtime::{Arg, Error, Kernel, Launch, Limit, Ptr};

use crate::buffers;
use crate::harness::cases;
use crate::machine::{Machine, launch_with_nulls};

cases! {
    each_axis_of_the_grid_has_its_limit,
    each_axis_of_the_block_has_its_limit,
    the_kernel_limits_threads_and_shared_memory,
    a_grid_of_clusters_is_limited_in_blocks,
    clusters_are_limited_by_the_gpu,
    a_cooperative_grid_must_be_resident,
    a_shape_that_makes_no_sense_is_invalid,
    a_shape_must_be_the_one_that_was_compiled,
    arguments_by_name_must_fit_the_signature,
    an_unknown_name_suggests_near_ones,
}

#[track_caller]
fn refusal(machine: Machine, kernel: &Kernel, launch: Launch) -> Error {
    machine.refused(|| launch_with_nulls(kernel, &machine.stream(), launch))
}

/// The limit that the launch exceeds, its value, and the most that is allowed.
#[track_caller]
fn exceeded(machine: Machine, kernel: &Kernel, launch: Launch) -> (Limit, u64, u64) {
    match refusal(machine, kernel, launch) {
        Error::LimitExceeded { kernel: name, limit, value, max, .. } => {
            assert_eq!(name, kernel.name());
            (limit, value, max)
        }
        other => panic!("{other}"),
    }
}

/// The reason why the launch is invalid.
#[track_caller]
fn invalid(error: Error) -> String {
    match error {
        Error::InvalidLaunch { reason, .. } => reason,
        other => panic!("{other}"),
    }
}

const MAX_GRID_X: u64 = i32::MAX as u64;

fn each_axis_of_the_grid_has_its_limit() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let over = |launch| exceeded(machine, &store_7::KERNEL, launch);
    assert_eq!(over(Launch::new(1 << 31, 1)), (Limit::GridX, 1 << 31, MAX_GRID_X));
    assert_eq!(over(Launch::new((1, 65_536), 1)), (Limit::GridY, 65_536, 65_535));
    assert_eq!(over(Launch::new((1, 1, 65_536), 1)), (Limit::GridZ, 65_536, 65_535));
    // Cut to 32 bits, this many blocks would be a grid of one.
    let blocks = (1 << 32) + 1;
    assert_eq!(over(Launch::for_len(blocks * 256)), (Limit::GridX, blocks, MAX_GRID_X));
    assert_eq!(
        refusal(machine, &store_7::KERNEL, Launch::new((1, 70_000), 1)).to_string(),
        "cannot launch `store_7` with 70000 blocks in grid.y: its limit on this GPU is 65535"
    );
    Ok(())
}

fn each_axis_of_the_block_has_its_limit() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    // On every real GPU the limit on threads comes before those on x and y, so it is lifted here.
    machine.describe(&store_7::KERNEL, KernelFacts { max_threads: 2048, ..Default::default() });
    let over = |launch| exceeded(machine, &store_7::KERNEL, launch);
    assert_eq!(over(Launch::new(1, 1025)), (Limit::BlockX, 1025, 1024));
    assert_eq!(over(Launch::new(1, (1, 1025))), (Limit::BlockY, 1025, 1024));
    assert_eq!(over(Launch::new(1, (1, 1, 65))), (Limit::BlockZ, 65, 64));
    Ok(())
}

fn the_kernel_limits_threads_and_shared_memory() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let facts = KernelFacts { max_threads: 64, static_shared_memory: 1024, ..Default::default() };
    machine.describe(&store_7::KERNEL, facts);
    let over = |launch| exceeded(machine, &store_7::KERNEL, launch);
    assert_eq!(over(Launch::new(1, (13, 5))), (Limit::ThreadsPerBlock, 65, 64));
    assert_eq!(over(Launch::new(1, [u32::MAX; 3])), (Limit::ThreadsPerBlock, u64::MAX, 64));

    let room = 99 << 10;
    let launch = Launch::new(1, 1).shared_memory(room + 1);
    assert_eq!(over(launch), (Limit::SharedMemory, u64::from(room) + 1, room.into()));
    let best = store_7::KERNEL.best_occupancy(machine.stream().context(), room + 1);
    assert!(matches!(best, Err(Error::LimitExceeded { limit: Limit::SharedMemory, .. })));
    Ok(())
}

fn a_grid_of_clusters_is_limited_in_blocks() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let pairs = STORED.kernel("pairs")?;
    let expected = (Limit::GridX, 1 << 31, MAX_GRID_X);
    assert_eq!(exceeded(machine, pairs, Launch::new(1 << 30, 128)), expected);
    assert_eq!(exceeded(machine, pairs, Launch::for_len(128u64 << 31)), expected);
    Ok(())
}

fn clusters_are_limited_by_the_gpu() -> Outcome {
    let machine = Machine::with_gpus(&[89, 90]);
    let before_hopper = exceeded(machine, &store_7::KERNEL, Launch::new(2, 1).cluster(2));
    assert_eq!(before_hopper, (Limit::ClusterBlocks, 2, 1));

    let hopper = gpu_runtime::context(1)?.default_stream();
    let launch = Launch::new(17, 1).cluster(17);
    let error = machine.refused(|| launch_with_nulls(&store_7::KERNEL, &hopper, launch));
    assert_has(error, &["with 17 blocks per cluster: its limit on this GPU is 16"]);
    Ok(())
}

/// The stand-in's GPU holds 40 blocks of 512 threads, or 32 in clusters.
fn a_cooperative_grid_must_be_resident() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let stream = machine.stream();
    let grid_of = |steps: u32| Launch::new(steps, 512).cooperative();
    let kernel = &store_7::KERNEL;
    machine.launched(|| launch_with_nulls(kernel, &stream, grid_of(40)));
    assert_eq!(exceeded(machine, kernel, grid_of(41)), (Limit::CooperativeBlocks, 41, 40));

    let in_eights = (Limit::CooperativeBlocks, 40, 32);
    assert_eq!(exceeded(machine, kernel, grid_of(40).cluster(8)), in_eights);
    assert_eq!(exceeded(machine, BUILT[0].kernel("rotate_eights")?, grid_of(40)), in_eights);

    // This kernel's grid counts clusters, each of two blocks of 128 threads.
    let pairs = STORED.kernel("pairs")?;
    machine.launched(|| launch_with_nulls(pairs, &stream, Launch::new(64, 128).cooperative()));
    let one_more = Launch::new(65, 128).cooperative();
    assert_eq!(exceeded(machine, pairs, one_more), (Limit::CooperativeBlocks, 130, 128));
    Ok(())
}

fn a_shape_that_makes_no_sense_is_invalid() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let reason = |launch| invalid(refusal(machine, &store_7::KERNEL, launch));
    assert_eq!(reason(Launch::for_len(-1)), "the length is negative");
    assert_eq!(reason(Launch::new(1, (4, 0))), "the block (4, 0, 1) has no threads");
    assert_eq!(reason(Launch::new(1, 1).cluster(0)), "the cluster (0, 1, 1) has no blocks");
    assert_eq!(reason(Launch::for_len(1).cluster(0)), "the cluster (0, 1, 1) has no blocks");
    assert_eq!(
        reason(Launch::new((4, 3), 1).cluster((2, 2))),
        "the grid (4, 3, 1) is not a multiple of the cluster (2, 2, 1)"
    );
    Ok(())
}

fn a_shape_must_be_the_one_that_was_compiled() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let pairs = STORED.kernel("pairs")?;
    let plain_pairs = STORED.kernel("plain_pairs")?;
    assert_eq!(
        invalid(refusal(machine, pairs, Launch::new(1, 64))),
        "it was compiled for blocks of (128, 1, 1), not (64, 1, 1)"
    );
    assert_eq!(
        invalid(refusal(machine, plain_pairs, Launch::new(4, 64).cluster(4))),
        "it was compiled for clusters of (2, 1, 1), not (4, 1, 1)"
    );
    assert_eq!(
        invalid(refusal(machine, plain_pairs, Launch::new(3, 64))),
        "the grid (3, 1, 1) is not a multiple of the cluster (2, 1, 1)"
    );
    Ok(())
}

fn arguments_by_name_must_fit_the_signature() -> Outcome {
    let machine = Machine::for_module(&basic::MODULE);
    let stream = machine.stream();
    let kernel = basic::MODULE.kernel("scale_f32")?;
    let reason = |args: Vec<Arg>| {
        // SAFETY: the stand-in runs no kernel.
        invalid(machine.refused(|| unsafe { kernel.launch(&stream, Launch::new(1, 1), args) }))
    };
    let floats = buffers::device::<f32>(&stream, 1);
    let mut ints = buffers::device::<i32>(&stream, 1);
    let x = || Arg::output(Ptr::of(&floats));
    let a = || Arg::value(&1f32);
    let n = || Arg::value(&1usize);
    assert_eq!(
        reason(vec![Arg::output(&mut ints), a(), n()]),
        "`float* x` takes an output of f32, but was given an output of i32"
    );
    assert_eq!(
        reason(vec![Arg::input(&floats), a(), n()]),
        "`float* x` takes an output of f32, but was given an input of f32"
    );
    assert_eq!(
        reason(vec![Arg::value(&0u64), a(), n()]),
        "`float* x` takes an output of f32, but was given a value of type u64"
    );
    assert_eq!(
        reason(vec![x(), Arg::value(&1u32), n()]),
        "`float a` takes a value of type f32, but was given a value of type u32"
    );
    assert_eq!(
        reason(vec![x(), a()]),
        "it takes 3 arguments (float* x, float a, size_t n), but was given 2"
    );
    assert_eq!(
        reason(vec![x(), a(), n(), n(), n()]),
        "it takes 3 arguments (float* x, float a, size_t n), but was given 5"
    );
    Ok(())
}

fn an_unknown_name_suggests_near_ones() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let similar = |error| match error {
        Error::UnknownKernel { similar, .. } => similar,
        other => panic!("{other}"),
    };
    assert_eq!(similar(machine.refused(|| basic::MODULE.kernel("scale_f33")))[0], "scale_f32");
    assert_eq!(similar(machine.refused(|| basic::MODULE.kernel("zzz"))), [""; 0]);
    // A name that several overloads answer to is refused with all of them.
    assert_eq!(similar(machine.refused(|| plus_one::MODULE.kernel("store"))).len(), 2);
    assert_eq!(machine.entered(), [""; 0]);
    Ok(())
}
