//! A kernel's description, and the way from it to the kernel as a device has loaded it.

use std::any::Any;
use std::ffi::CStr;
use std::fmt;
use std::sync::OnceLock;

use super::Module;
use super::loaded::{Loaded, OnDevice};
use crate::backend::{Backend, about};
use crate::device::Device;
use crate::error::{Error, list};
use crate::parameter::Parameter;
use crate::resources::Resources;
use crate::stream::Context;
use crate::target::{Target, Vendor};

/// One kernel. Each launcher `f` has one as `f::KERNEL`, and [`Module::kernel`] finds one by name.
pub struct Kernel {
    pub(super) table: KernelTable,
    pub(super) is_in_rust: bool,
    /// Whether a parameter is scratch memory or a tensor map, or has a divisor.
    pub(crate) has_demands: bool,
    /// For each vendor, the [`Slots`] of its back end.
    devices: [OnceLock<Box<dyn Any + Send + Sync>>; Vendor::COUNT],
}

/// One slot for each device, by ordinal.
type Slots<B> = Vec<OnceLock<OnDevice<B>>>;

#[allow(missing_docs, reason = "only generated code uses it")]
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
    pub(crate) const fn new(table: KernelTable, is_in_rust: bool) -> Self {
        let mut has_demands = false;
        let mut rest = table.parameters;
        while let [parameter, later @ ..] = rest {
            has_demands |= parameter.is_scratch()
                || parameter.tile_copy().is_some()
                || parameter.divisor() > 1;
            rest = later;
        }
        Self { table, is_in_rust, has_demands, devices: [const { OnceLock::new() }; Vendor::COUNT] }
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
    pub fn preload<C: Context>(&self, context: &C) -> Result<(), Error> {
        let context = context.own_context();
        let function = self.on::<C::Backend>(context)?.function(context)?;
        C::Backend::preload(function).map_err(about::<C::Backend>(self.name()))
    }

    /// The kernel on the context's device, which is loaded at the first call.
    #[inline]
    pub(crate) fn on<B: Backend>(&self, context: &B::Context) -> Result<Loaded<'_, B>, Error> {
        let slot = self.slots::<B>().and_then(|slots| slots.get(B::ordinal(context)));
        let on_device = match slot.and_then(OnceLock::get) {
            Some(on_device) => on_device,
            None => self.load(context)?,
        };
        Ok(Loaded::new(self, on_device))
    }

    #[inline(always)]
    fn slots<B: Backend>(&self) -> Option<&Slots<B>> {
        let slots: *const (dyn Any + Send + Sync) = &**self.devices[B::VENDOR as usize].get()?;
        // SAFETY: each vendor has one back end, for which `load` made them. To check would cost each launch a call.
        Some(unsafe { &*slots.cast() })
    }

    /// A failure is not remembered, because it may pass, as a lack of memory does.
    #[cold]
    fn load<B: Backend>(&self, context: &B::Context) -> Result<&OnDevice<B>, Error> {
        let (vendor, ordinal, count) = (B::VENDOR, B::ordinal(context), B::device_count()?);
        let empty = || Slots::<B>::from_iter((0..count).map(|_| OnceLock::new()));
        self.devices[vendor as usize].get_or_init(|| Box::new(empty()));
        let slot = self.slots::<B>().and_then(|slots| slots.get(ordinal));
        let slot = slot.ok_or(Error::NoDevice { vendor, ordinal, count })?;
        let on_device = OnDevice::look_up(self, context)?;
        Ok(slot.get_or_init(|| on_device))
    }

    /// Turns the driver's refusal of a call about this kernel into advice, where there is any.
    pub(super) fn explain<B: Backend>(&self, fault: B::Fault, device: &Device) -> Error {
        match B::is_not_found(fault) {
            true => self.unavailable(device),
            false => self.module().explain::<B>(self.name(), fault, device),
        }
    }

    pub(super) fn unavailable(&self, device: &Device) -> Error {
        let targets = self.table.targets;
        let could_serve =
            |target: &Target| device.chip.capability().is_some_and(|gpu| target.ptx_serves(gpu));
        let cure = if targets.iter().any(could_serve) {
            format!("Rebuild with {} in the target list", device.chip.target())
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
