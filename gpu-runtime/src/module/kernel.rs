//! A kernel's description, and the way from it to the kernel as a device has loaded it.

use std::ffi::CStr;
use std::fmt;
use std::sync::OnceLock;

use cudarc::driver::sys::{CUfunction, CUresult};
use cudarc::driver::{CudaContext, DriverError};

use super::Module;
use super::loaded::{Loaded, OnDevice};
use crate::device::Device;
use crate::driver;
use crate::error::{Error, list};
use crate::parameter::Parameter;
use crate::resources::Resources;
use crate::target::Target;

/// One kernel. Each launcher `f` has one as `f::KERNEL`, and [`Module::kernel`] finds one by name.
pub struct Kernel {
    pub(super) table: KernelTable,
    pub(super) is_in_rust: bool,
    /// Whether a parameter is scratch memory or has a divisor.
    pub(crate) has_demands: bool,
    /// One slot for each device, by ordinal.
    devices: OnceLock<Box<[OnceLock<OnDevice>]>>,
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

impl Kernel {
    /// # Safety
    /// The parameters and resources are those of that symbol in the module's code. A launch by
    /// name trusts them for the size of each argument and the number of threads.
    #[doc(hidden)]
    pub const unsafe fn new(table: KernelTable) -> Self {
        Self::of(table, false)
    }

    /// # Safety
    /// As for [`new`](Self::new), and the module has a variable for the address of a panic's record.
    #[doc(hidden)]
    pub const unsafe fn new_in_rust(table: KernelTable) -> Self {
        Self::of(table, true)
    }

    const fn of(table: KernelTable, is_in_rust: bool) -> Self {
        let mut has_demands = false;
        let mut rest = table.parameters;
        while let [parameter, later @ ..] = rest {
            has_demands |= parameter.is_scratch() || parameter.divisor() > 1;
            rest = later;
        }
        Self { table, is_in_rust, has_demands, devices: OnceLock::new() }
    }

    /// The name given to `instantiate`, or else its qualified name in the source. An overload's name ends
    /// with its parameter types.
    pub fn name(&self) -> &'static str {
        self.table.name
    }

    /// The name that the driver and profilers know, which may be mangled.
    pub fn symbol(&self) -> &'static str {
        // A generated symbol is an identifier, so it is always text.
        self.table.symbol.to_str().unwrap_or_default()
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
        let function = self.on(context)?.function(context)?;
        function.load().map_err(Error::about(self.name()))
    }

    /// The driver's handle in this context, for calls that this crate does not wrap. It is valid
    /// while the context lives. The context is left current on this thread.
    ///
    /// # Errors
    /// As for [`preload`](Self::preload).
    #[inline]
    pub fn function(&self, context: &CudaContext) -> Result<CUfunction, Error> {
        let function = self.on(context)?.function(context)?;
        Ok(function.raw())
    }

    /// The kernel on the context's device, which is loaded at the first call.
    #[inline]
    pub(crate) fn on(&self, context: &CudaContext) -> Result<Loaded<'_>, Error> {
        let slot = self.devices.get().and_then(|slots| slots.get(context.ordinal()));
        let on_device = match slot.and_then(OnceLock::get) {
            Some(on_device) => on_device,
            None => self.load(context)?,
        };
        Ok(Loaded::new(self, on_device))
    }

    /// A failure is not remembered, because it may pass, as a lack of memory does.
    #[cold]
    fn load(&self, context: &CudaContext) -> Result<&OnDevice, Error> {
        let ordinal = context.ordinal();
        let count = driver::require()?.device_count;
        let slots = self.devices.get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        let slot = slots.get(ordinal).ok_or(Error::NoDevice { ordinal, count })?;
        let on_device = OnDevice::look_up(self, context)?;
        Ok(slot.get_or_init(|| on_device))
    }

    /// Turns the driver's refusal of a call about this kernel into advice, where there is any.
    pub(super) fn explain(&self, error: DriverError, device: &Device) -> Error {
        match error.0 {
            CUresult::CUDA_ERROR_NOT_FOUND => self.unavailable(device),
            _ => self.module().explain(self.name(), error, device),
        }
    }

    pub(super) fn unavailable(&self, device: &Device) -> Error {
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
