//! A loaded code object, and the kernels and variables in it.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use super::api::{Answer, answer, api, code, pointer};
use super::context::{Context, Stream, lock};
use super::declarations::Handle;
use crate::backend::KernelLimits;
use crate::error::panic::{self, Record};
use crate::shape::Shape;
use crate::target::Vendor;

/// A code object that one GPU has loaded. It is never unloaded.
#[derive(Clone, Copy, PartialEq)]
pub struct Library(Handle);

/// A kernel of a [`Library`]. Its calls need that one's GPU to be current.
#[derive(Clone, Copy)]
pub struct Function(Handle);

// SAFETY: HIP's calls on these handles are thread-safe.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Library {
    /// # Safety
    /// The image is a whole code object.
    pub(super) unsafe fn load(image: &'static [u8]) -> Answer<Self> {
        // SAFETY: the caller's promise, and HIP only reads it.
        answer(|module| unsafe {
            api().hipModuleLoadData(module, image.as_ptr().cast_mut().cast())
        })
        .map(Self)
    }

    /// The address and the size of a variable.
    pub(super) fn variable(self, symbol: &CStr) -> Answer<(u64, usize)> {
        let mut size = 0;
        // SAFETY: the module is never unloaded, and the symbol ends in a NUL.
        let address = answer(|address| unsafe {
            api().hipModuleGetGlobal(address, &mut size, self.0, symbol.as_ptr().cast())
        })?;
        Ok((address.expose_provenance() as u64, size))
    }

    pub(super) fn function(self, symbol: &CStr) -> Answer<Function> {
        // SAFETY: the module is never unloaded, and the symbol ends in a NUL.
        answer(|function| unsafe {
            api().hipModuleGetFunction(function, self.0, symbol.as_ptr().cast())
        })
        .map(Function)
    }

    /// Gives a kernel in Rust a place to report a panic, and the stack that its calls need.
    ///
    /// # Safety
    /// gpu-build made the library of a crate, and the context is its current one.
    pub(super) unsafe fn prepare_for_rust(
        self,
        symbol: &CStr,
        function: Function,
        context: &Context,
    ) -> Answer {
        static WITH_RECORD: Mutex<Vec<Library>> = Mutex::new(Vec::new());
        let mut with_record = lock(&WITH_RECORD);
        if !with_record.contains(&self) {
            // SAFETY: the caller's promise.
            unsafe { self.give_record(context) }?;
            with_record.push(self);
        }
        let name =
            CString::new([panic::STACK_PREFIX, symbol.to_bytes()].concat()).unwrap_or_default();
        match self.variable(&name) {
            Ok((_, uncounted @ 2..)) => {
                let frame = function.attribute(code::HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?;
                context.raise_stack(frame as usize + uncounted)
            }
            _ => Ok(()),
        }
    }

    /// # Safety
    /// As for [`prepare_for_rust`](Self::prepare_for_rust).
    unsafe fn give_record(self, context: &Context) -> Answer {
        let (variable, _) = self.variable(panic::RECORD)?;
        // SAFETY: the memory is a page that is never freed, and zeros are an empty record. The variable is a pointer,
        // and the GPU reaches coherent host memory at the host's own address.
        unsafe {
            let flags = code::hipHostMallocCoherent;
            let record = answer(|memory| api().hipHostMalloc(memory, size_of::<Record>(), flags))?
                .cast::<Record>();
            record.write_bytes(0, 1);
            (*record).register(Vendor::Amd, context.ordinal());
            let (source, null_stream) = ((&raw const record).cast_mut().cast(), null_mut());
            api().hipMemcpyHtoDAsync(
                pointer(variable),
                source,
                size_of_val(&record),
                null_stream,
            )?;
            api().hipStreamSynchronize(null_stream)
        }
    }
}

impl Function {
    fn attribute(self, attribute: u32) -> Answer<u32> {
        // SAFETY: its module is never unloaded.
        answer(|value| unsafe { api().hipFuncGetAttribute(value, attribute, self.0) })
    }

    pub(super) fn limits(self, context: &Context) -> Answer<KernelLimits> {
        let static_shared_memory = self.attribute(code::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        Ok(KernelLimits {
            max_threads: self.attribute(code::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            static_shared_memory,
            plain_shared_memory: context
                .device
                .max_shared_memory
                .saturating_sub(static_shared_memory),
        })
    }

    pub(super) fn blocks_per_multiprocessor(self, shape: Shape) -> Answer<u32> {
        let (threads, bytes) = (shape.threads_per_block(), shape.shared_memory as usize);
        // SAFETY: its module is never unloaded.
        answer(|blocks| unsafe {
            api().hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks, self.0, threads, bytes)
        })
    }

    pub(super) fn best_block_size(self, shared_memory: u32) -> Answer<u32> {
        let (bytes, most) = (
            shared_memory as usize,
            self.attribute(code::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        );
        // SAFETY: its module is never unloaded, and both pointers are valid.
        answer(|threads| unsafe {
            api().hipModuleOccupancyMaxPotentialBlockSize(&mut 0, threads, self.0, bytes, most)
        })
    }

    /// # Safety
    /// The stream is one of its GPU, `arguments` holds the address of a value for each parameter, and the kernel is
    /// sound with those values and this shape.
    #[inline]
    pub(super) unsafe fn launch(
        self,
        shape: Shape,
        stream: &Stream,
        arguments: *mut *mut c_void,
    ) -> Answer {
        let ([gx, gy, gz], [bx, by, bz]) = (shape.grid.0, shape.block.0);
        let (bytes, stream) = (shape.shared_memory, stream.hip_stream());
        // SAFETY: the caller's promise is the same.
        unsafe {
            match shape.cooperative {
                true => api().hipModuleLaunchCooperativeKernel(
                    self.0, gx, gy, gz, bx, by, bz, bytes, stream, arguments,
                ),
                false => api().hipModuleLaunchKernel(
                    self.0,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    bytes,
                    stream,
                    arguments,
                    null_mut(),
                ),
            }
        }
    }
}
