//! A kernel that a device has loaded: its limits, its opt-ins, and the checks that ask the driver.

use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::{CudaContext, DriverError};

use super::Kernel;
use crate::dim::Dim;
use crate::driver::{self, Function, KernelAttribute, KernelHandle};
use crate::error::{Error, Limit};
use crate::shape::{Launch, Limits, Shape};

/// Clusters of more blocks than this need an opt-in, and not every device can run them.
const PORTABLE_CLUSTER: u64 = 8;

/// What a [`Kernel`] keeps for each device. It is valid in every context of that device.
pub(super) struct OnDevice {
    handle: KernelHandle,
    limits: Limits,
    large_shared_memory: OptIn,
    large_clusters: OptIn,
}

impl OnDevice {
    /// Loads the kernel's module if need be, and asks the driver for the kernel's limits.
    pub fn look_up(kernel: &Kernel, context: &CudaContext) -> Result<Self, Error> {
        driver::make_current(context)?;
        let device = driver::describe_device(context)?;
        let library = kernel.module().library(&device)?;

        // A kernel has a row only for the targets whose code has it.
        let target = kernel.module().select(device.capability).map(|chosen| chosen.object.target);
        let Some(row) = kernel.resources().iter().find(|row| Some(row.target) == target) else {
            return Err(kernel.unavailable(&device));
        };

        let explain = |error| kernel.explain(error, &device);
        // SAFETY: `Kernel::new_in_rust` was promised the same.
        let handle = unsafe { library.kernel(kernel.table.symbol, kernel.is_in_rust, context) };
        let handle = handle.map_err(explain)?;
        let get = |attribute| handle.attribute(attribute).map_err(explain);
        let static_shared_memory = get(KernelAttribute::StaticSharedMemory)?;
        let max_shared_memory = device.max_shared_memory.saturating_sub(static_shared_memory);
        let limits = Limits {
            kernel: kernel.name(),
            max_threads: get(KernelAttribute::MaxThreadsPerBlock)?,
            least_shared_memory: row.dynamic_shared_memory.unwrap_or(0),
            scratch_memory: row.scratch_memory.unwrap_or(0),
            plain_shared_memory: get(KernelAttribute::MaxDynamicSharedMemory)?,
            max_shared_memory,
            required_block: row.block.map(Dim),
            required_cluster: row.cluster.map(Dim),
            grid_counts_clusters: row.grid_counts_clusters,
            device,
        };
        let large_shared_memory =
            OptIn::new(KernelAttribute::MaxDynamicSharedMemory, max_shared_memory);
        let large_clusters = OptIn::new(KernelAttribute::AllowLargeClusters, 1);
        Ok(Self { handle, limits, large_shared_memory, large_clusters })
    }
}

/// An attribute that is raised once to its maximum and never lowered, so that threads launching
/// with different needs cannot undo each other.
struct OptIn {
    attribute: KernelAttribute,
    value: u32,
    is_made: AtomicBool,
}

impl OptIn {
    fn new(attribute: KernelAttribute, value: u32) -> Self {
        Self { attribute, value, is_made: AtomicBool::new(false) }
    }

    fn ensure(&self, handle: &KernelHandle) -> Result<(), DriverError> {
        if !self.is_made.load(Ordering::Acquire) {
            handle.set_attribute(self.attribute, self.value)?;
            self.is_made.store(true, Ordering::Release);
        }
        Ok(())
    }
}

/// How much of a launch the whole device holds at once.
pub(crate) struct Resident {
    pub blocks: u32,
    /// This is `None` for a launch without clusters.
    pub clusters: Option<u32>,
}

/// A kernel, with what it keeps for one device.
#[derive(Clone, Copy)]
pub(crate) struct Loaded<'a> {
    kernel: &'a Kernel,
    on_device: &'a OnDevice,
}

impl<'a> Loaded<'a> {
    #[inline(always)]
    pub(super) fn new(kernel: &'a Kernel, on_device: &'a OnDevice) -> Self {
        Self { kernel, on_device }
    }

    #[inline(always)]
    pub fn limits(self) -> &'a Limits {
        &self.on_device.limits
    }

    /// How many multiprocessors the function's context has.
    pub fn multiprocessors(self, function: Function<'_>) -> u32 {
        function.multiprocessors().unwrap_or(self.limits().device.multiprocessors)
    }

    /// Makes the context current, and gives the kernel's function in it.
    #[inline(always)]
    pub fn function(self, context: &CudaContext) -> Result<Function<'_>, Error> {
        let function = self.on_device.handle.function(context);
        function.map_err(|error| self.kernel.explain(error, &self.limits().device))
    }

    /// Checks the launch against every limit, and makes the opt-ins that it needs.
    #[inline(always)]
    pub fn admit(self, function: Function<'_>, launch: &Launch) -> Result<Shape, Error> {
        let shape = self.limits().check(launch)?;
        let has_large_memory = shape.shared_memory > self.limits().plain_shared_memory;
        if has_large_memory || shape.cooperative || self.limits().cluster_of(shape).is_some() {
            self.admit_with_driver(function, shape)?;
        }
        Ok(shape)
    }

    /// The part of [`admit`](Self::admit) that a plain launch skips, and so need not hold inline.
    #[inline(never)]
    fn admit_with_driver(self, function: Function<'_>, shape: Shape) -> Result<(), Error> {
        self.allow_shared_memory(shape.shared_memory)?;
        if let Some(cluster) = self.limits().cluster_of(shape)
            && cluster.count() > PORTABLE_CLUSTER
        {
            self.allow_large_cluster(function, shape, cluster)?;
        }
        if shape.cooperative {
            let blocks = self.limits().blocks_of(shape);
            let resident = self.resident(function, shape)?;
            self.limits().within(Limit::CooperativeBlocks, blocks, resident.blocks)?;
        }
        Ok(())
    }

    /// Makes the opt-in, if so many bytes of dynamic shared memory need it.
    pub fn allow_shared_memory(self, bytes: u32) -> Result<(), Error> {
        if bytes <= self.limits().plain_shared_memory {
            return Ok(());
        }
        let OnDevice { handle, large_shared_memory, .. } = self.on_device;
        large_shared_memory.ensure(handle).map_err(Error::about(self.kernel.name()))
    }

    fn allow_large_cluster(
        self,
        function: Function<'_>,
        shape: Shape,
        cluster: Dim,
    ) -> Result<(), Error> {
        let about_kernel = Error::about(self.kernel.name());
        // The opt-in comes first, because the driver's answer depends on it.
        let OnDevice { handle, large_clusters, .. } = self.on_device;
        large_clusters.ensure(handle).map_err(about_kernel)?;
        let largest = function.largest_cluster(shape).map_err(about_kernel)?;
        self.limits().within(Limit::ClusterBlocks, cluster.count(), largest)
    }

    /// How much of a launch like this one the whole device holds at once.
    pub fn resident(self, function: Function<'_>, shape: Shape) -> Result<Resident, Error> {
        let about_kernel = Error::about(self.kernel.name());
        match self.limits().cluster_of(shape) {
            None => {
                let each = function.blocks_per_multiprocessor(shape).map_err(about_kernel)?;
                let blocks = each * self.multiprocessors(function);
                Ok(Resident { blocks, clusters: None })
            }
            // A cluster must fit in one group of multiprocessors, so some of them may stay idle.
            Some(cluster) => {
                let clusters = function.resident_clusters(shape, cluster).map_err(about_kernel)?;
                let blocks = clusters * cluster.count() as u32;
                Ok(Resident { blocks, clusters: Some(clusters) })
            }
        }
    }
}
