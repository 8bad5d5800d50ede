//! CUDA arrays, and the texture objects that read them. The structs are those of cuda.h.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream, DriverError};

use super::api::Api;
use super::memory::wait_for;
use super::{answer, require};
use crate::error::Error;

pub(super) type CUarray = *mut c_void;

/// `CUDA_ARRAY3D_DESCRIPTOR`. An axis that the array lacks has the size 0.
#[repr(C)]
pub(crate) struct ArrayDescription {
    pub size: [usize; 3],
    /// A value of `CUarray_format`.
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// `CUDA_TEXTURE_DESC`.
#[derive(Default)]
#[repr(C)]
pub(crate) struct TextureDescription {
    pub address_modes: [u32; 3],
    pub filter_mode: u32,
    pub flags: u32,
    /// The settings of mipmaps, the border's colour, and reserved space.
    pub unused: [u32; 21],
}

/// `CUDA_RESOURCE_DESC`, for an array.
#[repr(C)]
pub(super) struct ResourceDescription {
    kind: u32,
    array: CUarray,
    unused: [u32; 32],
}

/// One end of a `CUDA_MEMCPY3D`.
#[repr(C)]
struct CopyEnd {
    start_and_level: [usize; 4],
    /// A value of `CUmemorytype`.
    memory_type: u32,
    host: *const c_void,
    device: u64,
    array: CUarray,
    reserved: *const c_void,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub(super) struct Copy3d {
    source: CopyEnd,
    destination: CopyEnd,
    /// The width is in bytes.
    size: [usize; 3],
}

/// An array with a texture object on it.
pub(crate) struct TextureArray {
    api: &'static Api,
    context: Arc<CudaContext>,
    array: CUarray,
    /// It is 0 until the object has been made.
    pub object: u64,
}

// SAFETY: the handles belong to the context, and nothing changes them before the drop.
unsafe impl Send for TextureArray {}
// SAFETY: as for `Send`.
unsafe impl Sync for TextureArray {}

impl TextureArray {
    /// Fills a new array from packed rows of `row_bytes`, and waits for the copy.
    ///
    /// # Safety
    /// The address has the texels of such an array, and the stream's context is current.
    pub unsafe fn new(
        stream: &CudaStream,
        (address, row_bytes): (u64, usize),
        array: &ArrayDescription,
        texture: &TextureDescription,
    ) -> Result<Self, Error> {
        /// Two values of `CUmemorytype`. The driver finds out what kind of memory a unified address is.
        const ARRAY: u32 = 3;
        const UNIFIED: u32 = 4;
        let api = &require()?.api;
        let mut handle = null_mut();
        // SAFETY: the description is valid, and a context is current.
        unsafe { api.cuArray3DCreate_v2(&mut handle, array) }?;
        let mut this = Self { api, context: stream.context().clone(), array: handle, object: 0 };

        let [_, height, depth] = array.size.map(|size| size.max(1));
        let end = |memory_type, device, array| CopyEnd {
            start_and_level: [0; 4],
            memory_type,
            host: null(),
            device,
            array,
            reserved: null(),
            pitch: row_bytes,
            height,
        };
        let (source, destination) = (end(UNIFIED, address, null_mut()), end(ARRAY, 0, handle));
        let copy = Copy3d { source, destination, size: [row_bytes, height, depth] };
        // SAFETY: the caller's promise, and the copy ends before this returns.
        unsafe { api.cuMemcpy3DAsync_v2(&copy, stream.cu_stream()) }?;
        wait_for(stream)?;

        let resource = ResourceDescription { kind: 0, array: handle, unused: [0; 32] };
        // SAFETY: the array is alive, and the view may be null.
        this.object =
            answer(|object| unsafe { api.cuTexObjectCreate(object, &resource, texture, null()) })?;
        Ok(this)
    }

    /// A kernel on any stream may still be reading it.
    fn destroy(&self) -> Result<(), DriverError> {
        self.context.synchronize()?;
        // SAFETY: the context is current, no kernel runs, and nothing else has the handles.
        unsafe {
            if self.object != 0 {
                self.api.cuTexObjectDestroy(self.object)?;
            }
            self.api.cuArrayDestroy(self.array)
        }
    }
}

impl Drop for TextureArray {
    fn drop(&mut self) {
        self.context.record_err(self.destroy());
    }
}

const _: () = assert!(size_of::<TextureDescription>() == 104);
#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<ResourceDescription>() == 144 && size_of::<Copy3d>() == 200);
