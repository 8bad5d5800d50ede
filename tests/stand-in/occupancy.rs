//! What the runtime makes of the driver's answers about occupancy.
//!
//! The stand-in's GPU has 10 multiprocessors of 2,048 threads, and clusters can use 8 of them.

use driver_stand_in::KernelFacts;
use gpu_build_tests::clusters::STORED;
use gpu_build_tests::harness::Outcome;
use gpu_build_tests::v1::all::store_7;

use crate::harness::cases;
use crate::machine::Machine;

cases! {
    blocks_fill_every_multiprocessor,
    clusters_leave_some_idle,
    the_best_block_is_the_driver_s_or_the_required_one,
}

fn blocks_fill_every_multiprocessor() -> Outcome {
    Machine::with_gpus(&[90]);
    let context = gpu_runtime::context(0)?;
    let full = store_7::KERNEL.occupancy(&context, (32, 16), 0)?;
    assert_eq!(full.block_size, 512);
    assert_eq!(full.blocks_per_multiprocessor, 4);
    assert_eq!(full.resident_blocks, 40);
    assert_eq!(full.resident_clusters, None);
    assert_eq!(full.fraction, 1.0);

    // Without the opt-in, the driver would answer that no block fits.
    let crowded = store_7::KERNEL.occupancy(&context, 512, 60 << 10)?;
    assert_eq!(crowded.resident_blocks, 10);
    assert_eq!(crowded.fraction, 0.25);
    Ok(())
}

fn clusters_leave_some_idle() -> Outcome {
    Machine::with_gpus(&[90]);
    let context = gpu_runtime::context(0)?;
    let asked_for = store_7::KERNEL.cluster_occupancy(&context, 512, (2, 2), 0)?;
    assert_eq!(asked_for.resident_clusters, Some(8));
    assert_eq!(asked_for.resident_blocks, 32);
    assert_eq!(asked_for.fraction, 0.8);

    let fixed = STORED.kernel("plain_pairs")?.occupancy(&context, 512, 0)?;
    assert_eq!(fixed.resident_clusters, Some(16));
    assert_eq!(fixed.resident_blocks, 32);
    Ok(())
}

fn the_best_block_is_the_driver_s_or_the_required_one() -> Outcome {
    let machine = Machine::with_gpus(&[90]);
    let context = gpu_runtime::context(0)?;
    machine.describe(&store_7::KERNEL, KernelFacts { max_threads: 768, ..Default::default() });
    assert_eq!(store_7::KERNEL.best_occupancy(&context, 60 << 10)?.block_size, 768);
    assert_eq!(STORED.kernel("pairs")?.best_occupancy(&context, 0)?.block_size, 128);
    Ok(())
}
