//! Launches of kernels that assume something of their arguments or need scratch memory or tensor maps, as Triton's and
//! those with vectors or tiled matrices do.

use std::ffi::c_void;

use super::tensor_maps::TensorMaps;
use crate::backend::{Backend, about};
use crate::error::Error;
use crate::module::Kernel;
use crate::parameter::Parameter;
use crate::shape::{Limits, Shape};

static NULL: u64 = 0;

/// # Safety
/// As for [`submit`](super::submit), and the function is the kernel's in the stream's context.
#[inline(never)]
pub(super) unsafe fn launch<B: Backend>(
    kernel: &Kernel,
    limits: &Limits,
    function: B::Function<'_>,
    shape: Shape,
    stream: &B::Stream,
    slots: *mut *mut c_void,
) -> Result<(), Error> {
    let about_kernel = about::<B>(kernel.name());
    let parameters = kernel.parameters();
    // SAFETY: there is a slot for each parameter.
    let slots = unsafe { std::slice::from_raw_parts_mut(slots, parameters.len()) };
    for (parameter, slot) in parameters.iter().zip(&*slots).filter(|(one, _)| one.divisor() > 1) {
        // SAFETY: the slot points at an address or an integer of that size.
        let bytes = unsafe { std::slice::from_raw_parts(slot.cast(), parameter.size()) };
        check_multiple(kernel, parameter, bytes)?;
    }

    let mut maps = TensorMaps::<B>::new(stream);
    // SAFETY: the caller's promise.
    unsafe { maps.fill(kernel, limits, function, slots) }?;

    let bytes = limits.blocks_of(shape).saturating_mul(limits.scratch_memory.into());
    let memory = (bytes > 0).then(|| B::scratch(stream, bytes as usize));
    let memory = memory.transpose().map_err(about_kernel)?;
    // Any later one is for Triton's profiler.
    let mut address = memory.as_ref().map_or(&NULL, |(_, address)| address);
    for (_, slot) in parameters.iter().zip(&mut *slots).filter(|(one, _)| one.is_scratch()) {
        *slot = std::ptr::from_ref(address).cast_mut().cast();
        address = &NULL;
    }
    // SAFETY: the caller's promise, and the memory is freed only after the kernel, in the stream's order.
    unsafe { B::launch(function, shape, stream, slots.as_mut_ptr()) }.map_err(about_kernel)
}

/// The divisor is a power of two, so the sign of an integer makes no difference.
fn check_multiple(kernel: &Kernel, parameter: &Parameter, bytes: &[u8]) -> Result<(), Error> {
    let value = bytes.iter().rfold(0, |higher, byte| higher << 8 | u64::from(*byte));
    let divisor = parameter.divisor();
    let remainder = value % u64::from(divisor);
    if remainder == 0 {
        return Ok(());
    }
    let what = if parameter.is_pointer() { "the address of " } else { "" };
    let reason = format!(
        "its signature says that {what}`{}` is a multiple of {divisor}, but it leaves {remainder}",
        parameter.name()
    );
    Err(Error::invalid_launch(kernel.name(), reason))
}
