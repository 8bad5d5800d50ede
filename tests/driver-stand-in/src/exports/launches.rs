//! Launches, and how many of their blocks a GPU holds.

use super::{Out, require};
use crate::calls::{Attribute, Call, Handle, Launch};
use crate::state::{Gpu, State, recorded};
use crate::status::{self, Status};

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_memory: u32,
    stream: Handle,
    attributes: *const RawAttribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`, whose value is a union of 64 bytes.
#[repr(C, align(8))]
struct RawAttribute {
    id: u32,
    padding: [u8; 4],
    value: [u32; 16],
}

impl Config {
    /// # Safety
    /// `attributes` points at `attribute_count` of them.
    unsafe fn attributes(&self) -> Result<Vec<Attribute>, Status> {
        // These are values of `CUlaunchAttributeID`.
        const IGNORE: u32 = 0;
        const COOPERATIVE: u32 = 2;
        const CLUSTER_DIMENSION: u32 = 4;
        const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;
        let mut attributes = Vec::new();
        for index in 0..self.attribute_count as usize {
            // SAFETY: the index is below the count.
            let raw = unsafe { &*self.attributes.add(index) };
            let [x, y, z, ..] = raw.value;
            attributes.push(match raw.id {
                IGNORE => continue,
                COOPERATIVE if x == 1 => Attribute::Cooperative,
                CLUSTER_DIMENSION => Attribute::Cluster([x, y, z]),
                PROGRAMMATIC_STREAM_SERIALIZATION if x == 1 => Attribute::Programmatic,
                _ => return Err(status::INVALID_VALUE),
            });
        }
        Ok(attributes)
    }
}

fn cluster_blocks(attributes: &[Attribute]) -> Option<u32> {
    attributes.iter().find_map(|attribute| match attribute {
        Attribute::Cluster(shape) => Some(shape.iter().product()),
        _ => None,
    })
}

fn largest_cluster(state: &State, function: Handle) -> Result<u32, Status> {
    let opted_in = state.kernel_of(function)?.large_clusters.contains(&state.current_ordinal()?);
    Ok(if opted_in { Gpu::LARGEST_CLUSTER } else { 8 })
}

/// Threads and dynamic shared memory are all that limit it here.
fn blocks_per_multiprocessor(
    state: &State,
    function: Handle,
    threads: u32,
    shared_memory: u32,
) -> Result<u32, Status> {
    let kernel = state.kernel_of(function)?;
    let ordinal = state.current_ordinal()?;
    if shared_memory > state.dynamic_shared_memory(kernel, ordinal) {
        return Ok(0);
    }
    let by_threads = Gpu::THREADS_PER_MULTIPROCESSOR / threads;
    let by_memory = state.gpu(ordinal)?.shared_memory / shared_memory.max(1);
    Ok(by_threads.min(by_memory))
}

/// # Safety
/// The configuration is whole, and `arguments` has a value of each size in the kernel's facts.
unsafe fn launch(
    state: &mut State,
    config: &Config,
    function: Handle,
    arguments: *const *const u8,
) -> Result<(), Status> {
    let context = state.current_context()?;
    require(state.context_of_stream(config.stream)? == context, status::INVALID_HANDLE)?;
    let kernel = state.kernel_of(function)?;
    let allowed = state.dynamic_shared_memory(kernel, state.current_ordinal()?);
    require(config.shared_memory <= allowed, status::INVALID_VALUE)?;
    // SAFETY: the configuration is whole.
    let attributes = unsafe { config.attributes() }?;
    let cluster = cluster_blocks(&attributes).unwrap_or(1);
    require(cluster <= largest_cluster(state, function)?, status::INVALID_CLUSTER_SIZE)?;

    let mut values = Vec::new();
    for (index, size) in state.facts(kernel).parameter_sizes.into_iter().enumerate() {
        // SAFETY: the caller promises a value of this size for this parameter.
        let bytes = unsafe { std::slice::from_raw_parts(*arguments.add(index), size) };
        values.push(bytes.to_vec());
    }
    let launch = Launch {
        symbol: kernel.symbol.clone(),
        image: state.libraries[&kernel.library],
        context,
        stream: recorded(config.stream),
        grid: config.grid,
        block: config.block,
        shared_memory: config.shared_memory,
        attributes,
        arguments: values,
    };
    state.clock += state.duration_of.map_or(0.0, |duration_of| duration_of(&launch));
    state.calls.push(Call::Launch(launch));
    Ok(())
}

export! {
    fn cuLaunchKernel(
        state,
        function: Handle,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_memory: u32,
        stream: Handle,
        arguments: *const *const u8,
        extra: usize,
    ) {
        require(extra == 0, status::INVALID_VALUE)?;
        let config = Config {
            grid: [grid_x, grid_y, grid_z],
            block: [block_x, block_y, block_z],
            shared_memory,
            stream,
            attributes: std::ptr::null(),
            attribute_count: 0,
        };
        // SAFETY: there are no attributes, and cuda.h asks for a value for each parameter.
        unsafe { launch(state, &config, function, arguments) }?;
    }

    fn cuLaunchKernelEx(
        state,
        config: &Config,
        function: Handle,
        arguments: *const *const u8,
        extra: usize,
    ) {
        require(extra == 0, status::INVALID_VALUE)?;
        // SAFETY: cuda.h asks for a whole configuration, and a value for each parameter.
        unsafe { launch(state, config, function, arguments) }?;
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        state,
        blocks: Out<u32>,
        function: Handle,
        threads: u32,
        shared_memory: usize,
    ) {
        blocks.write(blocks_per_multiprocessor(state, function, threads, shared_memory as u32)?);
    }

    fn cuOccupancyMaxActiveClusters(state, clusters: Out<u32>, function: Handle, config: &Config) {
        // SAFETY: cuda.h asks for a whole configuration.
        let attributes = unsafe { config.attributes() }?;
        let cluster = cluster_blocks(&attributes).ok_or(status::INVALID_CLUSTER_SIZE)?;
        let threads = config.block.iter().product();
        let each = blocks_per_multiprocessor(state, function, threads, config.shared_memory)?;
        clusters.write(each * Gpu::CLUSTER_MULTIPROCESSORS / cluster);
    }

    fn cuOccupancyMaxPotentialClusterSize(
        state,
        blocks: Out<u32>,
        function: Handle,
        _config: &Config,
    ) {
        blocks.write(largest_cluster(state, function)?);
    }

    fn cuOccupancyMaxPotentialBlockSize(
        state,
        grid: Out<u32>,
        threads: Out<u32>,
        function: Handle,
        _shared_memory_of_block: usize,
        shared_memory: usize,
        _thread_limit: u32,
    ) {
        let most = state.facts(state.kernel_of(function)?).max_threads;
        let each = blocks_per_multiprocessor(state, function, most, shared_memory as u32)?;
        grid.write(each * Gpu::MULTIPROCESSORS);
        threads.write(if each == 0 { 0 } else { most });
    }
}
