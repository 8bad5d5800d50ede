//! A launch resolved for one kernel on one device, and checked against its limits.
//!
//! Checks come before the driver call: a refused call would end a graph capture, and says only
//! "invalid value".

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::{CudaContext, DriverError, sys};

use super::config::{Dim, Extent, Launch};
use crate::driver::{self, Api, LaunchAttribute, LaunchConfig};
use crate::kernel::Loaded;
use crate::{Error, Kernel, Limit};

const DEFAULT_BLOCK: u32 = 256;
/// Larger clusters need an opt-in, and not every device can run them.
const PORTABLE_CLUSTER: u64 = 8;
const GRID_LIMITS: [Limit; 3] = [Limit::GridX, Limit::GridY, Limit::GridZ];

// The rare paths take it by value, so that a plain launch can keep it in registers.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// As the driver takes it: in blocks, or for some kernels in clusters.
    grid: Dim,
    block: Dim,
    shared_memory: u32,
    /// The cluster that the driver must be told of, since the kernel does not fix it.
    cluster: Option<Dim>,
    cooperative: bool,
    programmatic: bool,
}

impl Kernel {
    #[inline]
    fn within(
        &self,
        limit: Limit,
        value: impl Into<u64>,
        max: impl Into<u64>,
    ) -> Result<(), Error> {
        let (value, max) = (value.into(), max.into());
        if value <= max {
            return Ok(());
        }
        Err(self.exceeded(limit, value, max))
    }

    #[cold]
    fn exceeded(&self, limit: Limit, value: u64, max: u64) -> Error {
        Error::LimitExceeded { kernel: self.name(), limit, value, max }
    }
}

/// The grid that has at least so many blocks, and no part of a cluster.
#[inline(never)]
fn in_whole_clusters(
    kernel: &Kernel,
    loaded: &Loaded,
    blocks: u64,
    cluster: Dim,
) -> Result<u64, Error> {
    let width = u64::from(cluster.0[0].max(1));
    let clusters = blocks.div_ceil(width);
    let blocks = clusters.saturating_mul(width);
    kernel.within(Limit::GridX, blocks, loaded.device.max_grid.0[0])?;
    Ok(if loaded.grid_counts_clusters { clusters } else { blocks })
}

#[cold]
fn wrong_block(kernel: &Kernel, loaded: &Loaded, block: Dim) -> Error {
    kernel.invalid(match loaded.required_block {
        Some(required) if block.count() > 0 => {
            format!("it was compiled for blocks of {required:?}, not {block:?}")
        }
        _ => format!("the block {block:?} has no threads"),
    })
}

impl Shape {
    /// Also makes the opt-ins that the launch needs. The context is current.
    #[inline(always)]
    pub fn checked(
        kernel: &Kernel,
        loaded: &Loaded,
        context: &CudaContext,
        launch: &Launch,
    ) -> Result<Self, Error> {
        let device = &loaded.device;
        let cluster = launch.cluster.or(loaded.required_cluster);
        let (grid, block) = match launch.extent {
            Extent::Grid { grid, block } => (grid, block),
            Extent::Len(None) => return Err(kernel.invalid("the length is negative".into())),
            Extent::Len(Some(len)) => {
                let threads = DEFAULT_BLOCK.min(loaded.max_threads);
                let block = loaded.required_block.unwrap_or(threads.into());
                let blocks = len.div_ceil(block.0[0].into());
                let steps = match cluster {
                    Some(cluster) => in_whole_clusters(kernel, loaded, blocks, cluster)?,
                    None => blocks,
                };
                kernel.within(Limit::GridX, steps, device.max_grid.0[0])?;
                (Dim::from(steps as u32), block)
            }
        };
        if block.count() == 0 || loaded.required_block.is_some_and(|required| required != block) {
            return Err(wrong_block(kernel, loaded, block));
        }
        kernel.within(Limit::ThreadsPerBlock, block.count(), loaded.max_threads)?;
        let block_limits = [Limit::BlockX, Limit::BlockY, Limit::BlockZ];
        for axis in 0..3 {
            kernel.within(GRID_LIMITS[axis], grid.0[axis], device.max_grid.0[axis])?;
            kernel.within(block_limits[axis], block.0[axis], device.max_block.0[axis])?;
        }
        kernel.allow_shared_memory(loaded, context, launch.shared_memory)?;
        let shape = Self {
            grid,
            block,
            shared_memory: launch.shared_memory,
            // Left to the driver where the kernel fixes it, which keeps the plain launch call.
            cluster: (launch.cluster)
                .filter(|_| loaded.required_cluster.is_none() && device.is_hopper_or_later()),
            cooperative: launch.cooperative,
            programmatic: launch.programmatic && device.is_hopper_or_later(),
        };
        if let Some(cluster) = cluster {
            shape.check_cluster(kernel, loaded, context, cluster)?;
        }
        if launch.cooperative {
            shape.check_cooperative(kernel, loaded, context)?;
        }
        Ok(shape)
    }

    #[inline(never)]
    fn check_cluster(
        self,
        kernel: &Kernel,
        loaded: &Loaded,
        context: &CudaContext,
        cluster: Dim,
    ) -> Result<(), Error> {
        if cluster.count() == 0 {
            return Err(kernel.invalid(format!("the cluster {cluster:?} has no blocks")));
        }
        if let Some(required) = loaded.required_cluster.filter(|required| *required != cluster) {
            let reason = format!("it was compiled for clusters of {required:?}, not {cluster:?}");
            return Err(kernel.invalid(reason));
        }
        if loaded.grid_counts_clusters {
            for (axis, limit) in GRID_LIMITS.into_iter().enumerate() {
                let blocks = u64::from(self.grid.0[axis]) * u64::from(cluster.0[axis]);
                kernel.within(limit, blocks, loaded.device.max_grid.0[axis])?;
            }
        } else if !(0..3).all(|axis| self.grid.0[axis].is_multiple_of(cluster.0[axis])) {
            let grid = self.grid;
            let reason = format!("the grid {grid:?} is not a multiple of the cluster {cluster:?}");
            return Err(kernel.invalid(reason));
        }
        if !loaded.device.is_hopper_or_later() {
            return kernel.within(Limit::ClusterBlocks, cluster.count(), 1u32);
        }
        if cluster.count() <= PORTABLE_CLUSTER {
            return Ok(());
        }
        let about = Error::about(kernel.name());
        loaded.large_clusters.ensure(loaded, context).map_err(about)?;
        let function = kernel.function_of(loaded, context)?;
        let config = self.config(null_mut(), &[]);
        // SAFETY: the function is the current context's, and the configuration is whole.
        let max = unsafe {
            driver::output(|max| {
                loaded.api.cuOccupancyMaxPotentialClusterSize(max, function, &config)
            })
        };
        kernel.within(Limit::ClusterBlocks, cluster.count(), max.map_err(about)? as u32)
    }

    #[inline(never)]
    fn check_cooperative(
        self,
        kernel: &Kernel,
        loaded: &Loaded,
        context: &CudaContext,
    ) -> Result<(), Error> {
        let step = loaded.required_cluster.filter(|_| loaded.grid_counts_clusters);
        let blocks = self.grid.count().saturating_mul(step.map_or(1, Dim::count));
        let resident = self.resident(kernel, loaded, context)?;
        kernel.within(Limit::CooperativeBlocks, blocks, resident.blocks)
    }

    pub fn threads_per_block(&self) -> u32 {
        self.block.count() as u32
    }

    pub fn blocks_per_multiprocessor(
        &self,
        kernel: &Kernel,
        loaded: &Loaded,
        context: &CudaContext,
    ) -> Result<u32, Error> {
        let function = kernel.function_of(loaded, context)?;
        let threads = self.threads_per_block() as i32;
        let shared = self.shared_memory as usize;
        // SAFETY: the function is the current context's.
        let blocks = unsafe {
            driver::output(|blocks| {
                loaded
                    .api
                    .cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared)
            })
        };
        Ok(blocks.map_err(Error::about(kernel.name()))? as u32)
    }

    /// How much of a launch like this one the whole device holds at once.
    pub fn resident(
        &self,
        kernel: &Kernel,
        loaded: &Loaded,
        context: &CudaContext,
    ) -> Result<Resident, Error> {
        let Some(cluster) = self.cluster.or(loaded.required_cluster) else {
            let each = self.blocks_per_multiprocessor(kernel, loaded, context)?;
            return Ok(Resident { blocks: each * loaded.device.multiprocessors, clusters: None });
        };
        // A cluster must fit in one group of multiprocessors, so some of them may stay idle.
        let function = kernel.function_of(loaded, context)?;
        let attributes = [LaunchAttribute::cluster(cluster.0)];
        let config = LaunchConfig { grid: cluster.0, ..self.config(null_mut(), &attributes) };
        // SAFETY: the function is the current context's, and the attributes outlive the call.
        let clusters = unsafe {
            driver::output(|count| {
                loaded.api.cuOccupancyMaxActiveClusters(count, function, &config)
            })
        };
        let clusters = clusters.map_err(Error::about(kernel.name()))? as u32;
        Ok(Resident { blocks: clusters * cluster.count() as u32, clusters: Some(clusters) })
    }

    fn config(&self, stream: sys::CUstream, attributes: &[LaunchAttribute]) -> LaunchConfig {
        LaunchConfig {
            grid: self.grid.0,
            block: self.block.0,
            shared_memory: self.shared_memory,
            stream,
            attributes: attributes.as_ptr(),
            attribute_count: attributes.len() as u32,
        }
    }

    /// # Safety
    /// `arguments` point at the kernel's arguments, the stream's context is current, and the
    /// kernel is sound with them.
    #[inline]
    pub unsafe fn submit(
        &self,
        api: &Api,
        function: sys::CUfunction,
        stream: sys::CUstream,
        arguments: *mut *mut c_void,
    ) -> Result<(), DriverError> {
        if self.cluster.is_none() && !self.cooperative && !self.programmatic {
            let [gx, gy, gz] = self.grid.0;
            let [bx, by, bz] = self.block.0;
            let shared = self.shared_memory;
            // SAFETY: the caller's promise.
            return unsafe {
                api.cuLaunchKernel(
                    function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared,
                    stream,
                    arguments,
                    null_mut(),
                )
            };
        }
        // SAFETY: the caller's promise is the same.
        unsafe { self.submit_with_attributes(api, function, stream, arguments) }
    }

    /// # Safety
    /// As for `submit`.
    #[inline(never)]
    unsafe fn submit_with_attributes(
        self,
        api: &Api,
        function: sys::CUfunction,
        stream: sys::CUstream,
        arguments: *mut *mut c_void,
    ) -> Result<(), DriverError> {
        let wanted = [
            self.cluster.map(|cluster| LaunchAttribute::cluster(cluster.0)),
            self.cooperative.then_some(LaunchAttribute::COOPERATIVE),
            self.programmatic.then_some(LaunchAttribute::PROGRAMMATIC),
        ];
        let attributes = wanted.map(|attribute| attribute.unwrap_or(LaunchAttribute::IGNORED));
        let config = self.config(stream, &attributes);
        // SAFETY: the caller's promise; the attributes outlive the call.
        unsafe { api.cuLaunchKernelEx(&config, function, arguments, null_mut()) }
    }
}

pub(crate) struct Resident {
    pub blocks: u32,
    /// `None` for a launch without clusters.
    pub clusters: Option<u32>,
}

impl Kernel {
    #[inline]
    pub(crate) fn allow_shared_memory(
        &self,
        loaded: &Loaded,
        context: &CudaContext,
        bytes: u32,
    ) -> Result<(), Error> {
        if bytes > loaded.plain_shared_memory {
            self.within(Limit::SharedMemory, bytes, loaded.max_shared_memory)?;
            let opt_in = loaded.large_shared_memory.ensure(loaded, context);
            opt_in.map_err(Error::about(self.name()))?;
        }
        Ok(())
    }
}
