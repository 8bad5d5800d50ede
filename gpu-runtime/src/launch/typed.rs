//! Launches from generated launchers, whose arguments the compiler has checked.

use cudarc::driver::CudaStream;

use super::submit;
use crate::argument::{Arg, Bound, Order, Pending};
use crate::driver;
use crate::error::Error;
use crate::module::Kernel;
use crate::shape::Launch;
use crate::stream::Stream;

impl Kernel {
    /// What generated launchers call. The compiler has checked their arguments, and with a known
    /// count the binding becomes straight-line code, which matters because the driver's launch
    /// leaves the instruction cache cold.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), and there is one argument of the right type for
    /// each parameter. Any further arguments are not read.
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
        let mut is_quiet = !Order::uses_events_on(stream, launch.is_safe)
            && (!launch.is_safe || driver::is_default(stream));
        let mut previous = std::ptr::null_mut();
        for index in 0..N {
            match args[index].quiet_slot(previous) {
                Some(slot) => previous = slot,
                None => is_quiet = false,
            }
            slots[index] = previous;
        }
        if is_quiet {
            // SAFETY: the caller's promise. The slots point into `args`, or at what those borrow.
            unsafe { submit(self, stream, &launch, slots.as_mut_ptr()) }?;
            Order::end_without_events(stream).map_err(Error::about(self.name()))
        } else {
            // SAFETY: the caller's promise is the same.
            unsafe { launch_ordered(self, stream, &launch, args) }
        }
    }
}

/// Waits for the buffers' earlier users, launches, and records the launch as their latest user.
/// It is kept out of line, so that a launcher holds only the code for a quiet launch.
///
/// # Safety
/// As for `Kernel::__launch_exact`.
#[inline(never)]
unsafe fn launch_ordered<const N: usize>(
    kernel: &Kernel,
    stream: &CudaStream,
    launch: &Launch,
    args: [Arg<'_>; N],
) -> Result<(), Error> {
    let must_run_now = launch.is_safe && !launch.is_capturable;
    let order = Order::on(stream, launch.is_safe);
    if must_run_now && order.is_captured() {
        return Err(captured(kernel));
    }
    let mut addresses = [0u64; N];
    let mut slots = [std::ptr::null_mut(); N];
    let mut pending = [const { Pending::Nothing }; N];
    for (index, arg) in args.into_iter().enumerate() {
        slots[index] = match arg.bind(&order) {
            Bound::Value(value) => value.cast_mut(),
            Bound::Previous => slots[index - 1],
            Bound::Address(address, to_record) => {
                addresses[index] = address;
                pending[index] = to_record;
                (&raw mut addresses[index]).cast()
            }
        };
    }
    // SAFETY: the caller's promise, and `addresses` lives until this returns.
    unsafe { submit(kernel, stream, launch, slots.as_mut_ptr()) }?;
    // Another thread may have begun a capture meanwhile. To wait for its stream makes it fail.
    if must_run_now && driver::is_capturing(stream) {
        let _ = driver::wait_for(stream);
        return Err(captured(kernel));
    }
    pending
        .iter()
        .try_for_each(|one| order.record(one))
        .and(order.end())
        .map_err(Error::about(kernel.name()))
}

#[cold]
fn captured(kernel: &Kernel) -> Error {
    let reason = "the stream is being captured, and the graph could outlive the buffers. To promise \
                  that it does not, give the launch `unsafe { launch.capturable() }`. In place of `checked`, call \
                  the kernel's unsafe launcher";
    Error::invalid_launch(kernel.name(), reason.into())
}
