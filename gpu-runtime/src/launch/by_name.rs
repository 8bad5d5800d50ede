//! Launches whose arguments are checked against the kernel's parameters at run time.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use super::submit;
use crate::argument::{Arg, Bound};
use crate::backend::{Backend, about};
use crate::error::{Error, list};
use crate::module::Kernel;
use crate::parameter::{Given, Parameter};
use crate::shape::Launch;
use crate::stream::Stream;

/// Longer parameter lists than this make a launch by name allocate.
const INLINE_PARAMETERS: usize = 128;

/// The caller passes nothing for an empty struct, but the driver reads one byte for it.
static EMPTY_STRUCT: u8 = 0;

impl Kernel {
    /// Launches with arguments that are checked at run time, for a kernel found by name.
    ///
    /// ```no_run
    /// # use gpu_runtime::{*, cudarc::driver::*};
    /// fn scale<T: 'static>(
    ///     module: &Module, suffix: &str, stream: &CudaStream, x: &mut CudaSlice<T>, a: T,
    /// ) -> Result<(), Error> {
    ///     let n = x.len();
    ///     let kernel = module.kernel(&format!("scale_{suffix}"))?;
    ///     let args = [Arg::output(x), Arg::value(&a), Arg::value(&n)];
    ///     // SAFETY: the kernel touches `n` elements of `x`.
    ///     unsafe { kernel.launch(stream, Launch::for_len(n), args) }
    /// }
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidLaunch`] if the arguments do not match the signature,
    /// [`Error::LimitExceeded`], and the errors of [`preload`](Self::preload).
    ///
    /// # Safety
    /// With this launch shape and these arguments, the kernel stays inside the memory that it is
    /// given, has no data race, and writes only values that are valid for the Rust type of each
    /// buffer and variable: a `bool` is 0 or 1, and a Rust enum from `map_type` is a variant.
    #[inline]
    pub unsafe fn launch<'a, S: Stream>(
        &self,
        stream: &S,
        launch: Launch,
        args: impl IntoIterator<Item = Arg<'a>>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            launch_erased::<S::Backend>(self, stream.own_stream(), &launch, &mut args.into_iter())
        }
    }
}

/// The part of [`Kernel::launch`] that is compiled once for each vendor.
///
/// # Safety
/// As for [`Kernel::launch`].
unsafe fn launch_erased<B: Backend>(
    kernel: &Kernel,
    stream: &B::Stream,
    launch: &Launch,
    args: &mut dyn Iterator<Item = Arg<'_>>,
) -> Result<(), Error> {
    let count = kernel.parameters().len();
    let mut on_stack = [const { MaybeUninit::uninit() }; INLINE_PARAMETERS];
    let mut on_heap;
    let slots = if count <= INLINE_PARAMETERS {
        &mut on_stack[..count]
    } else {
        on_heap = vec![MaybeUninit::uninit(); count];
        &mut on_heap[..]
    };
    let order = B::begin_order(stream, launch, kernel.name())?;
    let mut call = Call::<B> { kernel, stream, order: &order, launch, slots };
    // SAFETY: the caller's promise is the same.
    unsafe { call.bind_from(0, args) }?;
    B::end_order(&order).map_err(about::<B>(kernel.name()))
}

/// A launch whose arguments are being collected.
struct Call<'a, 'o, B: Backend> {
    kernel: &'a Kernel,
    stream: &'a B::Stream,
    order: &'a B::Order<'o>,
    launch: &'a Launch,
    /// For each parameter, the address of its value.
    slots: &'a mut [MaybeUninit<*mut c_void>],
}

impl<B: Backend> Call<'_, '_, B> {
    /// Fills the slots from `start` on, then submits. Each pointer argument takes one stack
    /// frame, which holds its address and its event until the launch is queued; that keeps
    /// any number of buffers ordered without allocating.
    ///
    /// # Safety
    /// As for [`Kernel::launch`], and the slots before `start` are filled.
    unsafe fn bind_from(
        &mut self,
        start: usize,
        args: &mut dyn Iterator<Item = Arg<'_>>,
    ) -> Result<(), Error> {
        let parameters = self.kernel.parameters();
        for (index, parameter) in parameters.iter().enumerate().skip(start) {
            if parameter.is_empty() {
                self.slots[index].write((&raw const EMPTY_STRUCT).cast_mut().cast());
                continue;
            }
            let Some(arg) = args.next() else {
                let given = taking_arguments(&parameters[..index]).count();
                return Err(self.wrong_count(given));
            };
            if !parameter.accepts(arg.given()) {
                return Err(self.wrong_type(parameter, arg.given()));
            }
            match arg.bind::<B>(self.order) {
                Bound::Value(value) => {
                    self.slots[index].write(value.cast_mut());
                }
                Bound::Foreign(vendor) => {
                    return Err(self.kernel.mixed_vendors(index, vendor, B::VENDOR));
                }
                Bound::Previous => self.slots[index] = self.slots[index - 1],
                Bound::Address(mut address, pending) => {
                    self.slots[index].write((&raw mut address).cast());
                    // SAFETY: the slots up to `index` are filled, and `address` outlives the call.
                    unsafe { self.bind_from(index + 1, args) }?;
                    return B::record(self.order, &pending).map_err(about::<B>(self.kernel.name()));
                }
            }
        }
        if args.next().is_some() {
            let surplus = 1 + args.count();
            return Err(self.wrong_count(taking_arguments(parameters).count() + surplus));
        }
        B::check_waits(self.order).map_err(about::<B>(self.kernel.name()))?;
        // SAFETY: every slot is filled, and the caller vouches for what the kernel does.
        unsafe {
            submit::<B>(self.kernel, self.stream, self.launch, self.slots.as_mut_ptr().cast())
        }
    }

    #[cold]
    fn wrong_type(&self, parameter: &Parameter, given: Given) -> Error {
        let expected = parameter.expectation();
        let reason = format!("`{parameter}` takes {expected}, but was given {given}");
        Error::invalid_launch(self.kernel.name(), reason)
    }

    #[cold]
    fn wrong_count(&self, given: usize) -> Error {
        let parameters = self.kernel.parameters();
        let expected = taking_arguments(parameters).count();
        let signature = list(taking_arguments(parameters));
        let reason = format!("it takes {expected} arguments ({signature}), but was given {given}");
        Error::invalid_launch(self.kernel.name(), reason)
    }
}

/// The parameters for which the caller passes something.
fn taking_arguments(parameters: &[Parameter]) -> impl Iterator<Item = &Parameter> {
    parameters.iter().filter(|parameter| !parameter.is_empty())
}
