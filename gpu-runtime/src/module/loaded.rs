//! A kernel that a device has loaded: its limits, its opt-ins, and the checks that ask the driver.

use super::Kernel;
use crate::backend::{Backend, KernelLimits, about};
use crate::dim::Dim;
use crate::error::{Error, Limit};
use crate::shape::{Launch, Limits, Shape};

/// Clusters of more blocks than this need an opt-in, and not every device can run them.
const PORTABLE_CLUSTER: u64 = 8;

/// What a [`Kernel`] keeps for each device. It is valid in every context of that device.
pub(super) struct OnDevice<B: Backend> {
    handle: B::Kernel,
    limits: Limits,
}

impl<B: Backend> OnDevice<B> {
    /// Loads the kernel's module if need be, and asks the driver for the kernel's limits.
    pub fn look_up(kernel: &Kernel, context: &B::Context) -> Result<Self, Error> {
        B::make_current(context)?;
        let device = B::describe(context)?;
        let library = kernel.module().library::<B>(&device)?;

        // A kernel has a row only for the targets whose code has it.
        let target = kernel.module().select::<B>(&device).map(|(_, object)| object.target);
        let Some(row) = kernel.resources().iter().find(|row| Some(row.target) == target) else {
            return Err(kernel.unavailable(&device));
        };

        // SAFETY: whoever made the kernel promised the same.
        let found = unsafe { B::kernel(library, kernel.table.symbol, kernel.is_in_rust, context) };
        let (handle, own) = found.map_err(|fault| kernel.explain::<B>(fault, &device))?;
        let KernelLimits { max_threads, static_shared_memory, plain_shared_memory } = own;
        let limits = Limits {
            kernel: kernel.name(),
            max_threads,
            least_shared_memory: row.dynamic_shared_memory.unwrap_or(0),
            scratch_memory: row.scratch_memory.unwrap_or(0),
            plain_shared_memory,
            max_shared_memory: device.max_shared_memory.saturating_sub(static_shared_memory),
            required_block: row.block.map(Dim),
            required_cluster: row.cluster.map(Dim),
            grid_counts_clusters: row.grid_counts_clusters,
            device,
        };
        Ok(Self { handle, limits })
    }
}

/// How much of a launch the whole device holds at once.
pub(crate) struct Resident {
    pub blocks: u32,
    /// This is `None` for a launch without clusters.
    pub clusters: Option<u32>,
}

/// A kernel, with what it keeps for one device.
pub(crate) struct Loaded<'a, B: Backend> {
    kernel: &'a Kernel,
    on_device: &'a OnDevice<B>,
}

impl<'a, B: Backend> Loaded<'a, B> {
    #[inline(always)]
    pub(super) fn new(kernel: &'a Kernel, on_device: &'a OnDevice<B>) -> Self {
        Self { kernel, on_device }
    }

    #[inline(always)]
    pub fn limits(&self) -> &'a Limits {
        &self.on_device.limits
    }

    /// How many multiprocessors the function's context has.
    pub fn multiprocessors(&self, function: B::Function<'_>) -> u32 {
        B::multiprocessors(function).unwrap_or(self.limits().device.multiprocessors)
    }

    /// Makes the context current, and gives the kernel's function in it.
    #[inline(always)]
    pub fn function<'c>(&self, context: &'c B::Context) -> Result<B::Function<'c>, Error> {
        let function = B::function(&self.on_device.handle, context);
        function.map_err(|error| self.kernel.explain::<B>(error, &self.limits().device))
    }

    /// Checks the launch against every limit, and makes the opt-ins that it needs.
    #[inline(always)]
    pub fn admit(&self, function: B::Function<'_>, launch: &Launch) -> Result<Shape, Error> {
        let shape = self.limits().check(launch)?;
        let has_large_memory = shape.shared_memory > self.limits().plain_shared_memory;
        if has_large_memory || shape.cooperative || self.limits().cluster_of(shape).is_some() {
            self.admit_with_driver(function, shape)?;
        }
        Ok(shape)
    }

    /// The part of [`admit`](Self::admit) that a plain launch skips, and so need not hold inline.
    #[inline(never)]
    fn admit_with_driver(&self, function: B::Function<'_>, shape: Shape) -> Result<(), Error> {
        self.allow_shared_memory(shape.shared_memory)?;
        if let Some(cluster) = self.limits().cluster_of(shape)
            && cluster.count() > PORTABLE_CLUSTER
        {
            let largest = B::allow_large_clusters(&self.on_device.handle, function, shape);
            let largest = largest.map_err(about::<B>(self.kernel.name()))?;
            self.limits().within(Limit::ClusterBlocks, cluster.count(), largest)?;
        }
        if shape.cooperative {
            let blocks = self.limits().blocks_of(shape);
            let resident = self.resident(function, shape)?;
            self.limits().within(Limit::CooperativeBlocks, blocks, resident.blocks)?;
        }
        Ok(())
    }

    /// Makes the opt-in, if so many bytes of dynamic shared memory need it.
    pub fn allow_shared_memory(&self, bytes: u32) -> Result<(), Error> {
        if bytes <= self.limits().plain_shared_memory {
            return Ok(());
        }
        let most = self.limits().max_shared_memory;
        B::allow_shared_memory(&self.on_device.handle, most).map_err(about::<B>(self.kernel.name()))
    }

    /// How much of a launch like this one the whole device holds at once.
    pub fn resident(&self, function: B::Function<'_>, shape: Shape) -> Result<Resident, Error> {
        let about_kernel = about::<B>(self.kernel.name());
        match self.limits().cluster_of(shape) {
            None => {
                let each = B::blocks_per_multiprocessor(function, shape).map_err(about_kernel)?;
                let blocks = each * self.multiprocessors(function);
                Ok(Resident { blocks, clusters: None })
            }
            // A cluster must fit in one group of multiprocessors, so some of them may stay idle.
            Some(cluster) => {
                let clusters =
                    B::resident_clusters(function, shape, cluster).map_err(about_kernel)?;
                let blocks = clusters * cluster.count() as u32;
                Ok(Resident { blocks, clusters: Some(clusters) })
            }
        }
    }
}
