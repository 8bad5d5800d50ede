//! Launches from generated launchers, whose arguments the compiler has checked.

use super::submit;
use crate::argument::{Arg, Bound};
use crate::backend::{Backend, about};
use crate::error::Error;
use crate::module::Kernel;
use crate::shape::Launch;

/// With a known count of arguments the binding becomes straight-line code, which matters because the driver's
/// launch leaves the instruction cache cold.
///
/// # Safety
/// As for [`Kernel::launch`], and there is one argument of the right type for each parameter. Any further
/// arguments are not read.
#[inline(always)]
pub(crate) unsafe fn launch<B: Backend, const N: usize>(
    kernel: &Kernel,
    stream: &B::Stream,
    launch: Launch,
    args: [Arg<'_>; N],
) -> Result<(), Error> {
    let mut slots = [std::ptr::null_mut(); N];
    let mut is_quiet = B::can_be_quiet(stream, &launch);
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
        unsafe { submit::<B>(kernel, stream, &launch, slots.as_mut_ptr()) }?;
        B::end_quietly(stream).map_err(about::<B>(kernel.name()))
    } else {
        // SAFETY: the caller's promise is the same.
        unsafe { launch_ordered::<B, N>(kernel, stream, &launch, args) }
    }
}

/// Waits for the buffers' earlier users, launches, and records the launch as their latest user.
/// It is kept out of line, so that a launcher holds only the code for a quiet launch.
///
/// # Safety
/// As for [`launch`].
#[inline(never)]
unsafe fn launch_ordered<B: Backend, const N: usize>(
    kernel: &Kernel,
    stream: &B::Stream,
    launch: &Launch,
    args: [Arg<'_>; N],
) -> Result<(), Error> {
    let order = B::begin_order(stream, launch, kernel.name())?;
    let mut addresses = [0u64; N];
    let mut slots = [std::ptr::null_mut(); N];
    let mut pending: [_; N] = std::array::from_fn(|_| B::Pending::default());
    for (index, arg) in args.into_iter().enumerate() {
        slots[index] = match arg.bind::<B>(&order) {
            Bound::Value(value) => value.cast_mut(),
            Bound::Previous => slots[index - 1],
            Bound::Foreign(vendor) => return Err(kernel.mixed_vendors(index, vendor, B::VENDOR)),
            Bound::Address(address, to_record) => {
                addresses[index] = address;
                pending[index] = to_record;
                (&raw mut addresses[index]).cast()
            }
        };
    }
    B::check_waits(&order).map_err(about::<B>(kernel.name()))?;
    // SAFETY: the caller's promise, and `addresses` lives until this returns.
    unsafe { submit::<B>(kernel, stream, launch, slots.as_mut_ptr()) }?;
    B::confirm(&order, launch, kernel.name())?;
    let recorded = pending.iter().try_for_each(|one| B::record(&order, one));
    recorded.and(B::end_order(&order)).map_err(about::<B>(kernel.name()))
}
