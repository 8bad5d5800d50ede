//! A kernel's description, and its look-up on each device.

use std::ffi::CStr;
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, DriverError};

use crate::device::Device;
use crate::driver::{Api, KernelAttribute, KernelHandle};
use crate::functions::Functions;
use crate::load::{list, symbol_text};
use crate::{Dim, Error, Module, Parameter, Resources, Target, driver};

/// One kernel. Each launcher `f` has one as `f::KERNEL`, and [`Module::kernel`] finds one by name.
pub struct Kernel {
    table: KernelTable,
    /// One slot for each device, by ordinal.
    devices: OnceLock<Box<[OnceLock<Loaded>]>>,
}

#[doc(hidden)]
pub struct KernelTable {
    pub module: &'static Module,
    pub name: &'static str,
    pub symbol: &'static CStr,
    /// The demangled symbol, without a return type; empty if the symbol is not mangled.
    pub demangled: &'static str,
    pub parameters: &'static [Parameter],
    /// The declared targets whose code has this kernel, built or not.
    pub targets: &'static [Target],
    pub resources: &'static [Resources],
}

/// A kernel on one device. It is valid in every context of that device.
pub(crate) struct Loaded {
    pub api: &'static Api,
    pub handle: KernelHandle,
    pub device: Device,
    pub max_threads: u32,
    /// The most dynamic shared memory without, and with, the opt-in.
    pub plain_shared_memory: u32,
    pub max_shared_memory: u32,
    pub required_block: Option<Dim>,
    pub required_cluster: Option<Dim>,
    pub grid_counts_clusters: bool,
    pub large_shared_memory: OptIn,
    pub large_clusters: OptIn,
    pub functions: Functions,
}

// SAFETY: a kernel handle belongs to the process, and the driver's calls on it are thread-safe.
unsafe impl Send for Loaded {}
// SAFETY: as for `Send`; the other fields are immutable or atomic.
unsafe impl Sync for Loaded {}

/// An attribute that is raised once to its maximum and never lowered, so that threads launching
/// with different needs cannot undo each other.
pub(crate) struct OptIn {
    attribute: KernelAttribute,
    value: u32,
    done: AtomicBool,
}

impl OptIn {
    fn new(attribute: KernelAttribute, value: u32) -> Self {
        let done = AtomicBool::new(false);
        Self { attribute, value, done }
    }

    pub fn ensure(&self, kernel: &Loaded, context: &CudaContext) -> Result<(), DriverError> {
        if !self.done.load(Ordering::Acquire) {
            let value = self.value as i32;
            let device = context.cu_device();
            // SAFETY: the kernel's library is never unloaded, and the device is a live context's.
            unsafe {
                kernel.api.cuKernelSetAttribute(self.attribute, value, kernel.handle, device)
            }?;
            self.done.store(true, Ordering::Release);
        }
        Ok(())
    }
}

impl Kernel {
    /// # Safety
    /// The parameters and resources are those of that symbol in the module's code. A launch by
    /// name trusts them for the size of each argument and the number of threads.
    #[doc(hidden)]
    pub const unsafe fn new(table: KernelTable) -> Self {
        Self { table, devices: OnceLock::new() }
    }

    /// The name given to `instantiate`, or else the qualified C++ name. An overload's name ends
    /// with its parameter types.
    pub fn name(&self) -> &'static str {
        self.table.name
    }

    /// The name that the driver and profilers know, which may be mangled.
    pub fn symbol(&self) -> &'static str {
        symbol_text(self.table.symbol)
    }

    /// The module that holds its code.
    pub fn module(&self) -> &'static Module {
        self.table.module
    }

    /// Its parameters in order, empty tag structs included.
    pub fn parameters(&self) -> &'static [Parameter] {
        self.table.parameters
    }

    /// One row for each built target that has this kernel.
    pub fn resources(&self) -> &'static [Resources] {
        self.table.resources
    }

    /// Loads the kernel into the context now, so that its first launch does not wait.
    ///
    /// # Errors
    /// [`Error::NoImage`] or [`Error::Unavailable`] if it cannot run on the context's device,
    /// which makes this the way to choose between a specialised kernel and a portable one.
    pub fn preload(&self, context: &CudaContext) -> Result<(), Error> {
        let loaded = self.on(context)?;
        let function = self.function_of(loaded, context)?;
        // SAFETY: the function belongs to the context that has just been made current.
        unsafe { loaded.api.cuFuncLoad(function) }.map_err(Error::about(self.name()))
    }

    /// The driver's handle in this context, for calls that this crate does not wrap. It is valid
    /// while the context lives. The context is left current on this thread.
    ///
    /// # Errors
    /// As for [`preload`](Self::preload).
    #[inline]
    pub fn function(&self, context: &CudaContext) -> Result<sys::CUfunction, Error> {
        self.function_of(self.on(context)?, context)
    }

    #[inline(always)]
    pub(crate) fn function_of(
        &self,
        loaded: &Loaded,
        context: &CudaContext,
    ) -> Result<sys::CUfunction, Error> {
        let function = loaded.functions.bind(loaded.api, loaded.handle, context);
        function.map_err(|error| self.explain(error, &loaded.device))
    }

    pub(crate) fn answers_to(&self, name: &str) -> bool {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        let (name, demangled) = (squeeze(name), squeeze(self.table.demangled));
        let rest = demangled.strip_prefix(&name).filter(|_| !name.is_empty());
        name == self.symbol() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
    }

    #[inline]
    pub(crate) fn on(&self, context: &CudaContext) -> Result<&Loaded, Error> {
        let slot = self.devices.get().and_then(|all| all.get(context.ordinal()));
        match slot.and_then(OnceLock::get) {
            Some(loaded) => Ok(loaded),
            None => self.load(context),
        }
    }

    /// Failures are not remembered: one may be passing, such as a lack of memory.
    #[cold]
    fn load(&self, context: &CudaContext) -> Result<&Loaded, Error> {
        let (ordinal, count) = (context.ordinal(), driver::require()?.device_count);
        let slots = (self.devices).get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        let slot = slots.get(ordinal).ok_or(Error::NoDevice { ordinal, count })?;
        context.bind_to_thread()?;
        let loaded = self.look_up(context, Device::of(context)?)?;
        Ok(slot.get_or_init(|| loaded))
    }

    fn look_up(&self, context: &CudaContext, device: Device) -> Result<Loaded, Error> {
        let library = self.module().library(&device)?;
        let row = (self.module().select(device.capability))
            .and_then(|(_, object)| self.resources().iter().find(|r| r.target == object.target))
            .ok_or_else(|| self.unavailable(&device))?;
        let api = &driver::require()?.api;
        let symbol = self.table.symbol.as_ptr();
        // SAFETY: the library is never unloaded, and the symbol is NUL-terminated.
        let handle = unsafe { driver::output(|k| api.cuLibraryGetKernel(k, library, symbol)) }
            .map_err(|error| self.explain(error, &device))?;
        let get = |attribute| {
            let on = context.cu_device();
            // SAFETY: the handle was just made, and the device is a live context's.
            unsafe {
                driver::output(|value| api.cuKernelGetAttribute(value, attribute, handle, on))
            }
            .map(|value| value as u32)
            .map_err(|error| self.explain(error, &device))
        };
        let dynamic_shared = KernelAttribute::MaxDynamicSharedMemory;
        let static_shared = get(KernelAttribute::StaticSharedMemory)?;
        let max_shared_memory = device.max_shared_memory.saturating_sub(static_shared);
        Ok(Loaded {
            api,
            handle,
            functions: Functions::default(),
            max_threads: get(KernelAttribute::MaxThreadsPerBlock)?,
            plain_shared_memory: get(dynamic_shared)?,
            max_shared_memory,
            required_block: row.block.map(Dim),
            required_cluster: row.cluster.map(Dim),
            grid_counts_clusters: row.grid_counts_clusters,
            large_shared_memory: OptIn::new(dynamic_shared, max_shared_memory),
            large_clusters: OptIn::new(KernelAttribute::AllowLargeClusters, 1),
            device,
        })
    }

    fn explain(&self, error: DriverError, device: &Device) -> Error {
        match error.0 {
            CUresult::CUDA_ERROR_NOT_FOUND => self.unavailable(device),
            _ => self.module().explain(self.name(), error, device),
        }
    }

    fn unavailable(&self, device: &Device) -> Error {
        let targets = self.table.targets;
        let cure = if targets.iter().any(|target| target.ptx_serves(device.capability)) {
            format!("Rebuild with {} in the target list", device.capability.number())
        } else {
            "Run it on such a GPU, or check with `KERNEL.preload` and use another kernel".into()
        };
        Error::Unavailable {
            name: self.name(),
            reason: format!(
                "is not in the code that module `{}` has for {device}: its source defines it \
                 only for {}. {cure}",
                self.module().name(),
                list(targets)
            ),
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("module", &self.module().name())
            .field("name", &self.name())
            .field("parameters", &self.parameters())
            .finish()
    }
}
