//! Grids that count clusters, and how many clusters a device holds. The driver is the reference.

use std::error::Error as StdError;
use std::sync::Arc;

use gpu_build_tests::harness::{Needs, Outcome, assert_has};
use gpu_build_tests::kernels::clusters;
use gpu_build_tests::{clusters as routes, gpu_tests};
use gpu_runtime::cudarc::driver::{CudaStream, DriverError, sys};
use gpu_runtime::{Arg, Error, Kernel, Launch, Limit, Module, Ptr};

use crate::launches::exceeded;

const BLOCK_SIZE: Needs = if cfg!(has_block_size) { Needs::Exactly(9) } else { Needs::Tool(false) };

gpu_tests! {
    a_grid_counts_clusters_from_every_input: BLOCK_SIZE,
    a_stored_bundle_s_grid_counts_clusters: Exactly(9),
    clusters_of_any_shape_are_counted: BLOCK_SIZE,
    occupancy_counts_whole_clusters: AtLeast(9),
    cooperative_clusters_up_to_what_is_resident: AtLeast(9),
    a_cooperative_grid_of_clusters: BLOCK_SIZE,
    refusal_by_the_driver_starts_at_our_cooperative_limit: AtLeast(9),
}

/// How many threads a launch runs.
fn threads(kernel: &Kernel, stream: &Arc<CudaStream>, launch: Launch) -> Result<u32, Error> {
    let mut count = stream.alloc_zeros::<u32>(1)?;
    // SAFETY: every thread adds to the one element, atomically.
    unsafe { kernel.launch(stream, launch, [Arg::output(&mut count)])? };
    Ok(stream.clone_dtoh(&count)?[0])
}

fn check_pairs(module: &Module, stream: &Arc<CudaStream>) -> Outcome {
    let name = module.name();
    let pairs = module.kernel("pairs")?;
    assert_eq!(threads(pairs, stream, Launch::for_len(1024))?, 1024, "{name}");
    assert_eq!(threads(pairs, stream, Launch::for_len(1025))?, 1280, "{name}");
    assert_eq!(threads(pairs, stream, Launch::new(3, 128))?, 3 * 2 * 128, "{name}");
    assert_eq!(threads(pairs, stream, Launch::new(3, 128).cluster(2))?, 3 * 2 * 128, "{name}");
    assert_eq!(threads(pairs, stream, Launch::new(3, 128).programmatic())?, 3 * 2 * 128, "{name}");

    let plain = module.kernel("plain_pairs")?;
    assert_eq!(threads(plain, stream, Launch::for_len(1024))?, 1024, "{name}");
    assert_has(threads(plain, stream, Launch::new(3, 128)).unwrap_err(), &["not a multiple"]);
    Ok(())
}

fn a_grid_counts_clusters_from_every_input(stream: &Arc<CudaStream>) -> Outcome {
    routes::BUILT.iter().try_for_each(|module| check_pairs(module, stream))
}

fn a_stored_bundle_s_grid_counts_clusters(stream: &Arc<CudaStream>) -> Outcome {
    check_pairs(routes::STORED, stream)
}

fn clusters_of_any_shape_are_counted(stream: &Arc<CudaStream>) -> Outcome {
    let singles = clusters::MODULE.kernel("singles")?;
    assert_eq!(threads(singles, stream, Launch::for_len(129))?, 256);
    let sixteens = clusters::MODULE.kernel("sixteens")?;
    assert_eq!(threads(sixteens, stream, Launch::new(3, 32))?, 3 * 16 * 32);

    let squares = clusters::MODULE.kernel("squares")?;
    assert_eq!(threads(squares, stream, Launch::new((3, 5), (32, 2)))?, 15 * 4 * 64);
    assert_eq!(threads(squares, stream, Launch::grid((3, 5)))?, 15 * 4 * 64);
    // Driver 580 refuses more than 16,383 here, as if it counted the cluster's height twice.
    assert_eq!(threads(squares, stream, Launch::new((1, 16_000), (32, 2)))?, 16_000 * 4 * 64);
    let too_tall = threads(squares, stream, Launch::new((1, 32_768), (32, 2)));
    assert_eq!(exceeded(too_tall.map(drop)), (Limit::GridY, 65_536, 65_535));
    let no_blocks = threads(squares, stream, Launch::new(1, (32, 2)).cluster(0));
    assert_has(no_blocks.unwrap_err(), &["has no blocks"]);
    Ok(())
}

/// A launch in the driver's own terms, with blocks of 512 threads in clusters of 8.
struct RawLaunch([sys::CUlaunchAttribute; 2]);

impl RawLaunch {
    fn cooperative() -> Self {
        use sys::CUlaunchAttributeID as Id;
        let zeroed = |id| {
            let value = sys::CUlaunchAttributeValue { pad: [0; 64] };
            sys::CUlaunchAttribute { id, pad: [0; 4], value }
        };
        let mut cluster = zeroed(Id::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
        cluster.value.clusterDim.x = 8;
        cluster.value.clusterDim.y = 1;
        cluster.value.clusterDim.z = 1;
        let mut cooperative = zeroed(Id::CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
        cooperative.value.cooperative = 1;
        Self([cluster, cooperative])
    }

    fn config(&mut self, blocks: u32) -> sys::CUlaunchConfig {
        sys::CUlaunchConfig {
            gridDimX: blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: 512,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            hStream: std::ptr::null_mut(),
            attrs: self.0.as_mut_ptr(),
            numAttrs: 2,
        }
    }
}

fn resident_clusters(kernel: &Kernel, stream: &CudaStream) -> Result<u32, Box<dyn StdError>> {
    let function = kernel.function(stream.context())?;
    let mut launch = RawLaunch::cooperative();
    let mut count = 0;
    // SAFETY: the function is the current context's, and the attributes outlive the call.
    unsafe { sys::cuOccupancyMaxActiveClusters(&mut count, function, &launch.config(8)) }
        .result()?;
    Ok(count.try_into()?)
}

fn occupancy_counts_whole_clusters(stream: &Arc<CudaStream>) -> Outcome {
    let context = stream.context();
    let fixed = &clusters::rotate_eights::KERNEL;
    let any = &clusters::rotate_any::KERNEL;
    let cases = [
        (fixed, fixed.occupancy(context, 512, 0)?),
        (any, any.cluster_occupancy(context, 512, 8, 0)?),
    ];
    let unclustered = any.occupancy(context, 512, 0)?;
    assert_eq!(unclustered.resident_clusters, None);
    for (kernel, occupancy) in cases {
        let expected = resident_clusters(kernel, stream)?;
        assert_eq!(occupancy.resident_clusters, Some(expected));
        assert_eq!(occupancy.resident_blocks, expected * 8);
        assert!(occupancy.fraction <= unclustered.fraction);
        println!("{} blocks, and {} without clusters", expected * 8, unclustered.resident_blocks);
    }
    assert!(fixed.best_occupancy(context, 0)?.resident_blocks.is_multiple_of(8));
    Ok(())
}

/// `launch` gives a cooperative launch of so many clusters of 8 blocks.
fn check_cooperative_limit(
    kernel: &Kernel,
    stream: &Arc<CudaStream>,
    launch: impl Fn(u32) -> Launch,
) -> Outcome {
    let clusters = resident_clusters(kernel, stream)?;
    let blocks = clusters * 8;
    let mut written = stream.alloc_zeros::<u32>(blocks as usize)?;
    let mut read = stream.alloc_zeros::<u32>(blocks as usize)?;
    // SAFETY: the buffers have an element for each block that can be resident, and more
    // are refused.
    let mut run = |clusters| unsafe {
        kernel.launch(stream, launch(clusters), [Arg::output(&mut written), Arg::output(&mut read)])
    };
    run(clusters)?;
    let limit = u64::from(blocks);
    assert_eq!(exceeded(run(clusters + 1)), (Limit::CooperativeBlocks, limit + 8, limit));
    assert!((1..=blocks).map(|next| next % blocks * 3).eq(stream.clone_dtoh(&read)?));
    Ok(())
}

fn cooperative_clusters_up_to_what_is_resident(stream: &Arc<CudaStream>) -> Outcome {
    let launch = |clusters: u32| Launch::new(clusters * 8, 512).cooperative();
    check_cooperative_limit(&clusters::rotate_eights::KERNEL, stream, launch)?;
    check_cooperative_limit(&clusters::rotate_any::KERNEL, stream, |n| launch(n).cluster(8))
}

fn a_cooperative_grid_of_clusters(stream: &Arc<CudaStream>) -> Outcome {
    let kernel = clusters::MODULE.kernel("rotate_sized")?;
    let occupancy = kernel.best_occupancy(stream.context(), 0)?;
    assert_eq!(occupancy.resident_clusters, Some(resident_clusters(kernel, stream)?));
    check_cooperative_limit(kernel, stream, |clusters| Launch::new(clusters, 512).cooperative())
}

fn refusal_by_the_driver_starts_at_our_cooperative_limit(stream: &Arc<CudaStream>) -> Outcome {
    let kernel = &clusters::rotate_any::KERNEL;
    let blocks = kernel.cluster_occupancy(stream.context(), 512, 8, 0)?.resident_blocks + 8;
    let written = stream.alloc_zeros::<u32>(blocks as usize)?;
    let read = stream.alloc_zeros::<u32>(blocks as usize)?;
    let mut addresses = [Ptr::of(&written), Ptr::of(&read)];
    let mut slots = addresses.each_mut().map(|address| std::ptr::from_mut(address).cast());
    let function = kernel.function(stream.context())?;
    let mut launch = RawLaunch::cooperative();
    // SAFETY: the buffers have an element for each block.
    let status = unsafe {
        sys::cuLaunchKernelEx(
            &launch.config(blocks),
            function,
            slots.as_mut_ptr(),
            std::ptr::null_mut(),
        )
    };
    let too_large = DriverError(sys::CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    assert_eq!(status.result(), Err(too_large));
    Ok(())
}
