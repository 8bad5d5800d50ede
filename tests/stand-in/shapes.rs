//! The grid and block that the driver is given.

use driver_stand_in::KernelFacts;
use gpu_build_tests::clusters::{BUILT, STORED};
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::kernels::inputs;
use gpu_build_tests::v1::all::store_7;
use gpu_runtime::cudarc::driver::LaunchConfig;
use gpu_runtime::{Kernel, Launch, Module, Ptr};

use crate::harness::cases;
use crate::machine::{Machine, launch_with_nulls};

cases! {
    a_grid_and_a_block_arrive_axis_by_axis,
    for_len_rounds_up_to_whole_blocks,
    for_len_keeps_to_the_kernel_s_most_threads,
    for_len_takes_the_block_that_a_kernel_requires,
    for_len_rounds_up_to_whole_clusters,
    a_stored_bundle_s_grid_counts_clusters,
    a_grid_counts_clusters_from_every_input if cfg!(has_block_size),
    an_empty_launch_loads_and_launches_nothing,
}

/// The grid and the block.
#[track_caller]
fn shape(machine: Machine, kernel: &Kernel, launch: Launch) -> ([u32; 3], [u32; 3]) {
    let launched = machine.launched(|| launch_with_nulls(kernel, &machine.stream(), launch));
    (launched.grid, launched.block)
}

fn a_grid_and_a_block_arrive_axis_by_axis() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let stream = machine.stream();
    let config = LaunchConfig { grid_dim: (7, 8, 9), block_dim: (3, 2, 1), shared_mem_bytes: 0 };
    let largest = [i32::MAX as u32, 65_535, 65_535];
    let expectations = [
        (Launch::new(5, 64), [5, 1, 1], [64, 1, 1]),
        (Launch::new((2, 3), [4, 5]), [2, 3, 1], [4, 5, 1]),
        (Launch::new((2, 3, 5), [4, 6, 7]), [2, 3, 5], [4, 6, 7]),
        (Launch::new((2, 3, 5), [4, 6, 7]).programmatic(), [2, 3, 5], [4, 6, 7]),
        (Launch::new(largest, (4, 4, 64)), largest, [4, 4, 64]),
        (Launch::from(config), [7, 8, 9], [3, 2, 1]),
    ];
    for (launch, grid, block) in expectations {
        // SAFETY: the stand-in runs no kernel.
        let launched = machine.launched(|| unsafe { store_7(&stream, launch, Ptr::null()) });
        assert_eq!(launched.grid, grid, "{launch:?}");
        assert_eq!(launched.block, block, "{launch:?}");
    }
    Ok(())
}

fn for_len_rounds_up_to_whole_blocks() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    for (len, blocks) in [(1u64, 1), (256, 1), (257, 2), (1 << 33, 1 << 25)] {
        let given = shape(machine, &store_7::KERNEL, Launch::for_len(len));
        assert_eq!(given, ([blocks, 1, 1], [256, 1, 1]), "{len}");
    }
    Ok(())
}

fn for_len_keeps_to_the_kernel_s_most_threads() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    machine.describe(&store_7::KERNEL, KernelFacts { max_threads: 64, ..Default::default() });
    assert_eq!(shape(machine, &store_7::KERNEL, Launch::for_len(1000)), ([16, 1, 1], [64, 1, 1]));
    Ok(())
}

fn for_len_takes_the_block_that_a_kernel_requires() -> Outcome {
    let machine = Machine::for_module(&inputs::hand::MODULE);
    let stream = machine.stream();
    let launch = Launch::for_len(65);
    // SAFETY: the stand-in runs no kernel.
    let launched = machine.launched(|| unsafe { inputs::hand::fill(&stream, launch, 0, 1.0, 0) });
    assert_eq!(launched.grid, [3, 1, 1]);
    assert_eq!(launched.block, [32, 1, 1]);
    Ok(())
}

fn for_len_rounds_up_to_whole_clusters() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let asked_for = shape(machine, &store_7::KERNEL, Launch::for_len(1025).cluster(4));
    assert_eq!(asked_for, ([8, 1, 1], [256, 1, 1]));
    let fixed = shape(machine, STORED.kernel("plain_pairs")?, Launch::for_len(513));
    assert_eq!(fixed, ([4, 1, 1], [256, 1, 1]));
    Ok(())
}

/// `pairs` has clusters of two blocks of 128 threads, and its grid counts the clusters.
fn check_pairs(machine: Machine, module: &Module) -> Outcome {
    let pairs = module.kernel("pairs")?;
    let expectations =
        [(Launch::for_len(1024), 4), (Launch::for_len(1025), 5), (Launch::new(3, 128), 3)];
    for (launch, clusters) in expectations {
        assert_eq!(shape(machine, pairs, launch), ([clusters, 1, 1], [128, 1, 1]), "{module:?}");
    }
    Ok(())
}

fn a_stored_bundle_s_grid_counts_clusters() -> Outcome {
    check_pairs(Machine::with_gpus(&[90]), STORED)
}

fn a_grid_counts_clusters_from_every_input() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    BUILT.iter().try_for_each(|module| check_pairs(machine, module))
}

fn an_empty_launch_loads_and_launches_nothing() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let stream = machine.stream();
    for launch in [Launch::for_len(0), Launch::new(0, 32), Launch::new((4, 4, 0), 32)] {
        // SAFETY: the stand-in runs no kernel.
        machine.calls(|| unsafe { store_7(&stream, launch, Ptr::null()) });
        assert_eq!(machine.entered(), ["cuCtxGetCurrent"], "{launch:?}");
    }
    Ok(())
}
