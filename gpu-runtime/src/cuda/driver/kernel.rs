//! A kernel on one device: its attributes, and its function in each context.

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{CUcontext, CUdevice, CUfunction};
use cudarc::driver::{CudaContext, DriverError};

use super::answer;
use super::api::{Api, CUkernel, KernelAttribute};
use super::function::Function;
use super::rust::InRust;

/// In a device's contexts past this many, the function is looked up on each launch.
const REMEMBERED_CONTEXTS: usize = 4;

/// A kernel of a loaded library, on one device. It is valid in every context of that device.
pub struct KernelHandle {
    api: &'static Api,
    kernel: CUkernel,
    device: CUdevice,
    in_rust: Option<Box<InRust>>,
    has_large_shared_memory: AtomicBool,
    has_large_clusters: AtomicBool,
    /// The driver can launch a `CUkernel` too, but then looks its function up on every launch,
    /// which costs more than all of this crate's checks.
    functions: [OnceLock<Remembered>; REMEMBERED_CONTEXTS],
}

// SAFETY: the handles belong to the process, and the driver's calls on them are thread-safe.
unsafe impl Send for KernelHandle {}
// SAFETY: as for `Send`, and each function is set only once.
unsafe impl Sync for KernelHandle {}

struct Remembered {
    context: ContextKey,
    function: CUfunction,
}

/// A new context may get the handle of one that was destroyed, but never its ID.
#[derive(Clone, Copy, PartialEq)]
struct ContextKey {
    handle: CUcontext,
    id: u64,
}

impl KernelHandle {
    /// # Safety
    /// The kernel is one of a library that is never unloaded, and the device exists. `in_rust` is
    /// this kernel if gpu-build made it of a crate, and otherwise `None`.
    pub(super) unsafe fn new(
        api: &'static Api,
        kernel: CUkernel,
        device: CUdevice,
        in_rust: Option<Box<InRust>>,
    ) -> Self {
        let (has_large_shared_memory, has_large_clusters, functions) = Default::default();
        Self {
            api,
            kernel,
            device,
            in_rust,
            has_large_shared_memory,
            has_large_clusters,
            functions,
        }
    }

    pub(crate) fn attribute(&self, attribute: KernelAttribute) -> Result<u32, DriverError> {
        // SAFETY: `new` was promised that the kernel and the device are valid.
        let value = answer(|value| unsafe {
            self.api.cuKernelGetAttribute(value, attribute, self.kernel, self.device)
        })?;
        Ok(value as u32)
    }

    pub fn allow_shared_memory(&self, most: u32) -> Result<(), DriverError> {
        self.opt_in(&self.has_large_shared_memory, KernelAttribute::MaxDynamicSharedMemory, most)
    }

    pub fn allow_large_clusters(&self) -> Result<(), DriverError> {
        self.opt_in(&self.has_large_clusters, KernelAttribute::AllowLargeClusters, 1)
    }

    /// Raises an attribute once, to its maximum and for every context of the device. It is never lowered, so that
    /// threads which launch with different needs cannot undo each other.
    fn opt_in(
        &self,
        is_made: &AtomicBool,
        attribute: KernelAttribute,
        value: u32,
    ) -> Result<(), DriverError> {
        if !is_made.load(Ordering::Acquire) {
            // SAFETY: `new` was promised that the kernel and the device are valid.
            unsafe {
                self.api.cuKernelSetAttribute(attribute, value as i32, self.kernel, self.device)
            }?;
            is_made.store(true, Ordering::Release);
        }
        Ok(())
    }

    /// Makes the context current, and gives the kernel's function in it. It also reports an error
    /// that cudarc has left in the context.
    #[inline(always)]
    pub fn function<'a>(&self, context: &'a CudaContext) -> Result<Function<'a>, DriverError> {
        context.check_err()?;
        // One driver call shows both that the context is current and that it is the one remembered.
        let mut id = 0;
        // SAFETY: null asks about the current context, and to have none is only an error.
        let has_context = unsafe { self.api.cuCtxGetId(null_mut(), &mut id) }.is_ok();
        let function = match self.remembered(ContextKey { handle: context.cu_ctx(), id }) {
            Some(function) if has_context => function,
            _ => self.switch_and_look_up(context)?,
        };
        if let Some(in_rust) = self.in_rust.as_ref().filter(|in_rust| in_rust.checks_stack()) {
            in_rust.follow_limit(self.api, context)?;
        }
        // SAFETY: the function is that of the context, which the result borrows.
        Ok(unsafe { Function::new(self.api, function) })
    }

    #[inline]
    fn remembered(&self, context: ContextKey) -> Option<CUfunction> {
        for slot in &self.functions {
            // The slots are filled in order, so the first empty one ends the search.
            let remembered = slot.get()?;
            if remembered.context == context {
                return Some(remembered.function);
            }
        }
        None
    }

    #[cold]
    fn switch_and_look_up(&self, context: &CudaContext) -> Result<CUfunction, DriverError> {
        context.bind_to_thread()?;
        let handle = context.cu_ctx();
        // SAFETY: the context is alive.
        let id = answer(|id| unsafe { self.api.cuCtxGetId(handle, id) })?;
        let key = ContextKey { handle, id };
        if let Some(function) = self.remembered(key) {
            return Ok(function);
        }
        if let Some(in_rust) = &self.in_rust {
            let frame = self.attribute(KernelAttribute::LocalMemory)? as usize;
            // SAFETY: the promise made to `new`.
            unsafe { in_rust.prepare(self.api, context, id, frame) }?;
        }
        // SAFETY: the kernel's library is never unloaded, and a context is current.
        let function = answer(|found| unsafe { self.api.cuKernelGetFunction(found, self.kernel) })?;
        for slot in &self.functions {
            // Another thread may fill a slot first, for this context or for another.
            let remembered = slot.get_or_init(|| Remembered { context: key, function });
            if remembered.context == key {
                break;
            }
        }
        Ok(function)
    }
}
