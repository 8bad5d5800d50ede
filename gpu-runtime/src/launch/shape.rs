//! A launch resolved for one kernel on one device, and checked against its limits.
//!
//! Checks come before the driver call: a refused call would end a graph capture, and says only
//! "invalid value".

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUlaunchAttributeID as Id};
use cudarc::driver::{CudaContext, DriverError};

use super::config::{Dim, Extent, Launch};
use crate::kernel::Loaded;
use crate::{Error, Kernel, Limit, driver};

const DEFAULT_BLOCK: u32 = 256;
/// Larger clusters need an opt-in, and not every device can run them.
const PORTABLE_CLUSTER: u64 = 8;

pub(crate) struct Shape {
    grid: Dim,
    block: Dim,
    shared_memory: u32,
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
                let step = cluster.map_or(1, |cluster| cluster.0[0].max(1).into());
                let blocks = len.div_ceil(block.0[0].into()).div_ceil(step).saturating_mul(step);
                kernel.within(Limit::GridX, blocks, device.max_grid.0[0])?;
                (Dim::from(blocks as u32), block)
            }
        };
        if block.count() == 0 {
            return Err(kernel.invalid(format!("the block {block:?} has no threads")));
        }
        if let Some(required) = loaded.required_block.filter(|required| *required != block) {
            let reason = format!("it was compiled for blocks of {required:?}, not {block:?}");
            return Err(kernel.invalid(reason));
        }
        kernel.within(Limit::ThreadsPerBlock, block.count(), loaded.max_threads)?;
        let grid_limits = [Limit::GridX, Limit::GridY, Limit::GridZ];
        let block_limits = [Limit::BlockX, Limit::BlockY, Limit::BlockZ];
        for axis in 0..3 {
            kernel.within(grid_limits[axis], grid.0[axis], device.max_grid.0[axis])?;
            kernel.within(block_limits[axis], block.0[axis], device.max_block.0[axis])?;
        }
        kernel.allow_shared_memory(loaded, context, launch.shared_memory)?;
        let shape = Self {
            grid,
            block,
            shared_memory: launch.shared_memory,
            // Left to the driver where the kernel fixes it, which keeps the plain launch call.
            cluster: launch.cluster.filter(|one| one.count() > 1 || device.is_hopper_or_later()),
            cooperative: launch.cooperative,
            programmatic: launch.programmatic && device.is_hopper_or_later(),
        };
        if let Some(cluster) = cluster {
            shape.check_cluster(kernel, loaded, context, cluster)?;
        }
        if launch.cooperative {
            let resident =
                shape.blocks_per_multiprocessor(kernel, context)? * device.multiprocessors;
            kernel.within(Limit::CooperativeBlocks, grid.count(), resident)?;
        }
        Ok(shape)
    }

    #[inline(never)]
    fn check_cluster(
        &self,
        kernel: &Kernel,
        loaded: &Loaded,
        context: &CudaContext,
        cluster: Dim,
    ) -> Result<(), Error> {
        if let Some(required) = loaded.required_cluster.filter(|required| *required != cluster) {
            let reason = format!("it was compiled for clusters of {required:?}, not {cluster:?}");
            return Err(kernel.invalid(reason));
        }
        if !(0..3).all(|axis| self.grid.0[axis].is_multiple_of(cluster.0[axis])) {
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
        loaded.large_clusters.ensure(loaded.handle, context).map_err(about)?;
        let (function, config) = (kernel.function(context)?, self.config(null_mut(), &mut []));
        // SAFETY: the function is the current context's, and the configuration is whole.
        let max = unsafe {
            driver::output(|max| sys::cuOccupancyMaxPotentialClusterSize(max, function, &config))
        };
        kernel.within(Limit::ClusterBlocks, cluster.count(), max.map_err(about)? as u32)
    }

    pub fn threads_per_block(&self) -> u32 {
        self.block.count() as u32
    }

    pub fn blocks_per_multiprocessor(
        &self,
        kernel: &Kernel,
        context: &CudaContext,
    ) -> Result<u32, Error> {
        let function = kernel.function(context)?;
        let (threads, shared) = (self.threads_per_block() as i32, self.shared_memory as usize);
        // SAFETY: the function is the current context's.
        let blocks = unsafe {
            driver::output(|blocks| {
                sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared)
            })
        };
        Ok(blocks.map_err(Error::about(kernel.name()))? as u32)
    }

    fn config(
        &self,
        stream: sys::CUstream,
        attributes: &mut [sys::CUlaunchAttribute],
    ) -> sys::CUlaunchConfig {
        sys::CUlaunchConfig {
            gridDimX: self.grid.0[0],
            gridDimY: self.grid.0[1],
            gridDimZ: self.grid.0[2],
            blockDimX: self.block.0[0],
            blockDimY: self.block.0[1],
            blockDimZ: self.block.0[2],
            sharedMemBytes: self.shared_memory,
            hStream: stream,
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        }
    }

    /// # Safety
    /// `arguments` point at the kernel's arguments, the stream's context is current, and the
    /// kernel is sound with them.
    #[inline]
    pub unsafe fn submit(
        &self,
        function: sys::CUfunction,
        stream: sys::CUstream,
        arguments: *mut *mut c_void,
    ) -> Result<(), DriverError> {
        if self.cluster.is_none() && !self.cooperative && !self.programmatic {
            let ([gx, gy, gz], [bx, by, bz], shared) =
                (self.grid.0, self.block.0, self.shared_memory);
            // SAFETY: the caller's promise.
            return unsafe {
                sys::cuLaunchKernel(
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
            }
            .result();
        }
        let wanted = [
            (self.cluster).map(|cluster| (Id::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, cluster.0)),
            (self.cooperative).then_some((Id::CU_LAUNCH_ATTRIBUTE_COOPERATIVE, [1, 0, 0])),
            (self.programmatic)
                .then_some((Id::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, [1, 0, 0])),
        ];
        let mut attributes = wanted.map(|wanted| {
            let (id, [x, y, z]) = wanted.unwrap_or((Id::CU_LAUNCH_ATTRIBUTE_IGNORE, [0; 3]));
            let mut value = sys::CUlaunchAttributeValue { pad: [0; 64] };
            // A flag is an `int` at the start of the same union.
            (value.clusterDim.x, value.clusterDim.y, value.clusterDim.z) = (x, y, z);
            sys::CUlaunchAttribute { id, pad: [0; 4], value }
        });
        let config = self.config(stream, &mut attributes);
        // SAFETY: the caller's promise; the attributes outlive the call.
        unsafe { sys::cuLaunchKernelEx(&config, function, arguments, null_mut()) }.result()
    }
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
            let opt_in = loaded.large_shared_memory.ensure(loaded.handle, context);
            opt_in.map_err(Error::about(self.name()))?;
        }
        Ok(())
    }
}
