//! Launching: [`Kernel::launch`] checks the arguments and the shape, orders the stream after the
//! buffers' earlier users, and calls the driver. Generated launchers skip the first check.

mod arg;
mod config;
mod order;
mod shape;

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cudarc::driver::CudaStream;

pub use arg::Arg;
pub use config::{Dim, Launch};
use order::{Order, Pending};
pub(crate) use shape::Shape;

use crate::{Error, Kernel, Stream};

/// Longer parameter lists than this make a launch by name allocate.
const INLINE_PARAMETERS: usize = 128;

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
    pub unsafe fn launch<'a>(
        &self,
        stream: &impl Stream,
        launch: Launch,
        args: impl IntoIterator<Item = Arg<'a>>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.launch_erased(stream.cuda(), &launch, &mut args.into_iter()) }
    }

    /// What generated launchers call. The compiler has checked their arguments, and with a known
    /// count the binding becomes straight-line code, which matters because the driver's launch
    /// leaves the instruction cache cold.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), and there is one argument of the right type for each parameter.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn __launch_exact<const N: usize>(
        &self,
        stream: &impl Stream,
        launch: Launch,
        args: [Arg<'_>; N],
    ) -> Result<(), Error> {
        let stream = stream.cuda();
        let mut slots = [std::ptr::null_mut(); N];
        let mut is_quiet = !stream.context().is_managing_stream_synchronization();
        let mut previous = std::ptr::null_mut();
        for index in 0..N {
            match args[index].quiet_slot(previous) {
                Some(slot) => previous = slot,
                None => is_quiet = false,
            }
            slots[index] = previous;
        }
        // SAFETY: the caller's promise. The slots point into `args`, or at what those borrow.
        unsafe {
            if is_quiet {
                self.submit(stream, &launch, slots.as_mut_ptr())
            } else {
                self.launch_ordered(stream, &launch, args)
            }
        }
    }

    /// # Safety
    /// As for `__launch_exact`.
    #[inline(never)]
    unsafe fn launch_ordered<const N: usize>(
        &self,
        stream: &CudaStream,
        launch: &Launch,
        args: [Arg<'_>; N],
    ) -> Result<(), Error> {
        let order = Order::on(stream);
        let mut addresses = [0u64; N];
        let mut slots = [std::ptr::null_mut(); N];
        let mut pending = [const { Pending::Nothing }; N];
        for (index, arg) in args.into_iter().enumerate() {
            slots[index] = match arg.bind(&order) {
                arg::Bound::Value(value) => value.cast_mut(),
                arg::Bound::Previous => slots[index - 1],
                arg::Bound::Address(address, to_record) => {
                    addresses[index] = address;
                    pending[index] = to_record;
                    (&raw mut addresses[index]).cast()
                }
            };
        }
        // SAFETY: the caller's promise, and `addresses` lives until this returns.
        unsafe { self.submit(stream, launch, slots.as_mut_ptr()) }?;
        pending.iter().try_for_each(Pending::record).map_err(Error::about(self.name()))
    }

    /// # Safety
    /// As for [`launch`](Self::launch), and each slot points at a live value of its parameter's size.
    unsafe fn submit(
        &self,
        stream: &CudaStream,
        launch: &Launch,
        slots: *mut *mut c_void,
    ) -> Result<(), Error> {
        let context = stream.context();
        if launch.is_empty() {
            return context.check_err().map_err(Error::about(self.name()));
        }
        let loaded = self.on(context)?;
        // After the buffers were acquired, so that it reports a wait that failed.
        let function = self.function_of(loaded, context)?;
        let shape = Shape::checked(self, loaded, context, launch)?;
        // SAFETY: the stream's context is current, and the rest is the caller's promise.
        unsafe { shape.submit(loaded.api, function, stream.cu_stream(), slots) }
            .map_err(Error::about(self.name()))
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn launch_erased(
        &self,
        stream: &CudaStream,
        launch: &Launch,
        args: &mut dyn Iterator<Item = Arg<'_>>,
    ) -> Result<(), Error> {
        let count = self.parameters().len();
        let mut inline = [const { MaybeUninit::uninit() }; INLINE_PARAMETERS];
        let mut spilled = Vec::new();
        let slots = inline.get_mut(..count).unwrap_or_else(|| {
            spilled.resize(count, MaybeUninit::uninit());
            &mut spilled
        });
        let order = Order::on(stream);
        let mut call = Call { kernel: self, stream, order: &order, launch, slots };
        // SAFETY: the caller's promise is the same.
        unsafe { call.bind_from(0, args) }
    }

    #[cold]
    pub(crate) fn invalid(&self, reason: String) -> Error {
        Error::InvalidLaunch { kernel: self.name(), reason }
    }
}

/// A launch whose arguments are being collected.
struct Call<'a> {
    kernel: &'a Kernel,
    stream: &'a CudaStream,
    order: &'a Order<'a>,
    launch: &'a Launch,
    /// For each parameter, the address of its value.
    slots: &'a mut [MaybeUninit<*mut c_void>],
}

impl Call<'_> {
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
        /// The driver reads one byte for an empty struct.
        static EMPTY: u8 = 0;
        for (index, parameter) in self.kernel.parameters().iter().enumerate().skip(start) {
            if parameter.is_empty() {
                self.slots[index].write((&raw const EMPTY).cast_mut().cast());
                continue;
            }
            let Some(arg) = args.next() else {
                return Err(self.wrong_count(self.arguments_before(index)));
            };
            if !parameter.accepts(arg.given()) {
                let (expected, given) = (parameter.expectation(), arg.given());
                let reason = format!("`{parameter}` takes {expected}, but was given {given}");
                return Err(self.kernel.invalid(reason));
            }
            match arg.bind(self.order) {
                arg::Bound::Value(value) => _ = self.slots[index].write(value.cast_mut()),
                arg::Bound::Previous => self.slots[index] = self.slots[index - 1],
                arg::Bound::Address(mut address, pending) => {
                    self.slots[index].write((&raw mut address).cast());
                    // SAFETY: the slots up to `index` are filled, and `address` outlives the call.
                    unsafe { self.bind_from(index + 1, args) }?;
                    return pending.record().map_err(Error::about(self.kernel.name()));
                }
            }
        }
        if args.next().is_some() {
            let given = self.arguments_before(self.slots.len()) + 1 + args.count();
            return Err(self.wrong_count(given));
        }
        // SAFETY: every slot is filled, and the caller vouches for what the kernel does.
        unsafe { self.kernel.submit(self.stream, self.launch, self.slots.as_mut_ptr().cast()) }
    }

    fn arguments_before(&self, index: usize) -> usize {
        let parameters = &self.kernel.parameters()[..index];
        parameters.iter().filter(|p| !p.is_empty()).count()
    }

    #[cold]
    fn wrong_count(&self, given: usize) -> Error {
        let expected = self.arguments_before(self.slots.len());
        let list = crate::load::list(self.kernel.parameters().iter().filter(|p| !p.is_empty()));
        (self.kernel)
            .invalid(format!("it takes {expected} arguments ({list}), but was given {given}"))
    }
}
