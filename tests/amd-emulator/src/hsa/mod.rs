//! The functions of HSA that HIP calls, with the numbers and layouts of `hsa.h` and `hsa_ext_amd.h`.
//!
//! Any that is missing here is the real library's, which has not been started, and so returns an error.
#![allow(clippy::missing_safety_doc, reason = "each function's contract is that of the headers")]

/// Exports functions whose bodies may rely on the headers' contracts. Each returns success unless it says otherwise.
macro_rules! export {
    ($(fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        export!(@one $name ($($parameter: $ty),*) ($($result)?) $body);
    )*};
    (@one $name:ident ($($parameter:ident: $ty:ty),*) () $body:block) => {
        export!(@one $name ($($parameter: $ty),*) (u32) { $body; 0 });
    };
    (@one $name:ident ($($parameter:ident: $ty:ty),*) ($result:ty) $body:block) => {
        #[unsafe(no_mangle)]
        #[allow(unsafe_op_in_unsafe_fn)]
        pub unsafe extern "C" fn $name($($parameter: $ty),*) -> $result $body
    };
}

mod agents;
mod executables;
mod queues;
mod signals;

use std::ffi::c_void;

use crate::machine::memory;

/// An agent, a pool, a signal or the like.
type Handle = u64;
/// Where an answer goes, whose type depends on the question.
type Out = *mut c_void;
/// Is called for each item of a list, until it returns other than success.
type Visit = unsafe extern "C" fn(Handle, Out) -> u32;

/// # Safety
/// There is room for the value.
unsafe fn put<T>(out: Out, value: T) {
    // SAFETY: the caller's promise.
    unsafe { out.cast::<T>().write_unaligned(value) }
}

/// # Safety
/// The function and its data belong together.
unsafe fn visit_all(items: &[Handle], visit: Visit, data: Out) -> u32 {
    // SAFETY: the caller's promise.
    items.iter().map(|item| unsafe { visit(*item, data) }).find(|status| *status != 0).unwrap_or(0)
}

export! {
    fn hsa_init() {
        queues::start_gpu()
    }

    fn hsa_amd_memory_pool_allocate(_pool: Handle, bytes: usize, _flags: u32, address: *mut u64) {
        *address = memory::allocate(bytes, memory::UNWRITTEN)
    }

    fn hsa_amd_memory_pool_free(address: u64) {
        if address != 0 { memory::free(address) }
    }

    fn hsa_memory_copy(to: *mut u8, from: *const u8, bytes: usize) {
        to.copy_from(from, bytes)
    }

    // With no host memory pinned, HIP copies through its own buffers, whose bounds are known.
    fn hsa_amd_memory_lock_to_pool() -> u32 {
        const OUT_OF_RESOURCES: u32 = 0x1008;
        OUT_OF_RESOURCES
    }

    // The second word is the kind of pointer, where zero is "unknown".
    fn hsa_amd_pointer_info(_pointer: Out, info: *mut [u32; 2]) {
        (*info)[1] = 0
    }

    fn hsa_shut_down() {}
    fn hsa_agent_extension_supported() {}
    fn hsa_system_extension_supported() {}
    fn hsa_system_get_major_extension_table() {}
    fn hsa_amd_agents_allow_access() {}
    fn hsa_amd_coherency_set_type() {}
    fn hsa_amd_profiling_async_copy_enable() {}
    fn hsa_amd_profiling_set_profiler_enabled() {}
    fn hsa_amd_queue_set_priority() {}
    fn hsa_memory_register() {}
    fn hsa_memory_deregister() {}
}
