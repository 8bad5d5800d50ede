//! A kernel in one context: launching it, and asking how much of a launch the device holds.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use cudarc::driver::sys::{CUfunction, CUstream};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use super::answer;
use super::api::{Api, LaunchAttribute, LaunchConfig};
use crate::backend::TiledMatrix;
use crate::dim::Dim;
use crate::shape::Shape;
use crate::types::TensorMap;

/// A kernel in a context that lives for `'a`. Its calls fail unless that context is current.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    api: &'static Api,
    handle: CUfunction,
    context: PhantomData<&'a CudaContext>,
}

impl Function<'_> {
    /// # Safety
    /// The handle is a function of a context that outlives the result.
    #[inline(always)]
    pub(super) unsafe fn new(api: &'static Api, handle: CUfunction) -> Self {
        Self { api, handle, context: PhantomData }
    }

    #[inline]
    pub fn raw(self) -> CUfunction {
        self.handle
    }

    /// Loads its code now, which the driver would otherwise put off until the first launch.
    pub fn load(self) -> Result<(), DriverError> {
        // SAFETY: the function's context is alive.
        unsafe { self.api.cuFuncLoad(self.handle) }
    }

    /// # Safety
    /// The stream is one of the function's context, `arguments` holds the address of a value for
    /// each parameter, and the kernel is sound with those values and this shape.
    #[inline(always)]
    pub unsafe fn launch(
        self,
        shape: Shape,
        stream: &CudaStream,
        arguments: *mut *mut c_void,
    ) -> Result<(), DriverError> {
        if shape.has_attributes() {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.launch_with_attributes(shape, stream, arguments) };
        }
        let [grid_x, grid_y, grid_z] = shape.grid.0;
        let [block_x, block_y, block_z] = shape.block.0;
        // SAFETY: the caller's promise is the same.
        unsafe {
            self.api.cuLaunchKernel(
                self.handle,
                grid_x,
                grid_y,
                grid_z,
                block_x,
                block_y,
                block_z,
                shape.shared_memory,
                stream.cu_stream(),
                arguments,
                null_mut(),
            )
        }
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline(never)]
    unsafe fn launch_with_attributes(
        self,
        shape: Shape,
        stream: &CudaStream,
        arguments: *mut *mut c_void,
    ) -> Result<(), DriverError> {
        let wanted = [
            shape.cluster.map(|cluster| LaunchAttribute::cluster(cluster.0)),
            shape.cooperative.then_some(LaunchAttribute::COOPERATIVE),
            shape.programmatic.then_some(LaunchAttribute::PROGRAMMATIC),
        ];
        let attributes = wanted.map(|attribute| attribute.unwrap_or(LaunchAttribute::IGNORED));
        let config = config(shape, stream.cu_stream(), &attributes);
        // SAFETY: the caller's promise, and the attributes outlive the call.
        unsafe { self.api.cuLaunchKernelEx(&config, self.handle, arguments, null_mut()) }
    }

    /// Encodes the map of one of its tiled matrices.
    pub fn tensor_map(self, matrix: &TiledMatrix) -> Result<TensorMap, DriverError> {
        super::tensor_map::encode(self.api, matrix)
    }

    /// How many multiprocessors its context has. A green context has only some of the device's.
    pub fn multiprocessors(self) -> Option<u32> {
        /// `CU_DEV_RESOURCE_TYPE_SM`, and where a `CUdevResource` has the count.
        const KIND: u32 = 1;
        const COUNT: usize = 24;
        let context = result::ctx::get_current().ok()??;
        let mut resource = [0; 36];
        // SAFETY: the array has that struct's size, and the context is alive.
        unsafe { self.api.cuCtxGetDevResource(context, &mut resource, KIND) }.ok()?;
        Some(resource[COUNT]).filter(|count| *count > 0)
    }

    /// How many blocks of such a launch one multiprocessor holds.
    pub fn blocks_per_multiprocessor(self, shape: Shape) -> Result<u32, DriverError> {
        let Self { api, handle, .. } = self;
        let threads = shape.threads_per_block() as i32;
        let shared_memory = shape.shared_memory as usize;
        // SAFETY: the function's context is alive.
        let blocks = answer(|blocks| unsafe {
            api.cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, handle, threads, shared_memory)
        })?;
        Ok(blocks as u32)
    }

    /// How many such clusters of the launch's blocks the whole device holds.
    pub fn resident_clusters(self, shape: Shape, cluster: Dim) -> Result<u32, DriverError> {
        let attributes = [LaunchAttribute::cluster(cluster.0)];
        // The answer does not depend on the grid, but the driver wants one that the
        // cluster divides.
        let one_cluster = Shape { grid: cluster, ..shape };
        let config = config(one_cluster, null_mut(), &attributes);
        // SAFETY: the function's context is alive, and the attributes outlive the call.
        let clusters = answer(|clusters| unsafe {
            self.api.cuOccupancyMaxActiveClusters(clusters, self.handle, &config)
        })?;
        Ok(clusters as u32)
    }

    /// The most blocks that a cluster of such a launch may have.
    pub fn largest_cluster(self, shape: Shape) -> Result<u32, DriverError> {
        let config = config(shape, null_mut(), &[]);
        // SAFETY: the function's context is alive.
        let blocks = answer(|blocks| unsafe {
            self.api.cuOccupancyMaxPotentialClusterSize(blocks, self.handle, &config)
        })?;
        Ok(blocks as u32)
    }

    /// The block size that fills the device best, with so many bytes of dynamic shared memory.
    pub fn best_block_size(self, shared_memory: u32) -> Result<u32, DriverError> {
        let Self { api, handle, .. } = self;
        let bytes = shared_memory as usize;
        let no_limit = 0;
        let mut grid = 0;
        // SAFETY: the function's context is alive, and both out-pointers are valid.
        let threads = answer(|threads| unsafe {
            api.cuOccupancyMaxPotentialBlockSize(&mut grid, threads, handle, None, bytes, no_limit)
        })?;
        Ok(threads as u32)
    }
}

fn config(shape: Shape, stream: CUstream, attributes: &[LaunchAttribute]) -> LaunchConfig {
    LaunchConfig {
        grid: shape.grid.0,
        block: shape.block.0,
        shared_memory: shape.shared_memory,
        stream,
        attributes: attributes.as_ptr(),
        attribute_count: attributes.len() as u32,
    }
}
