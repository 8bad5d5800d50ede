//! Devices and contexts.

use std::ffi::c_char;

use super::{Out, require};
use crate::calls::{Call, Handle};
use crate::state::{CURRENT_CONTEXT, Gpu};
use crate::status::{self, Status};

/// `CU_LIMIT_STACK_SIZE`.
const STACK_SIZE: u32 = 0;

/// The answer to a `CUdevice_attribute`.
fn attribute_of(gpu: Gpu, attribute: u32) -> Result<u32, Status> {
    const MAX_BLOCK_DIM_X: u32 = 2;
    const MAX_BLOCK_DIM_Y: u32 = 3;
    const MAX_BLOCK_DIM_Z: u32 = 4;
    const MAX_GRID_DIM_X: u32 = 5;
    const MAX_GRID_DIM_Y: u32 = 6;
    const MAX_GRID_DIM_Z: u32 = 7;
    const MULTIPROCESSOR_COUNT: u32 = 16;
    const MAX_THREADS_PER_MULTIPROCESSOR: u32 = 39;
    const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
    const COMPUTE_CAPABILITY_MINOR: u32 = 76;
    const MANAGED_MEMORY: u32 = 83;
    const CONCURRENT_MANAGED_ACCESS: u32 = 89;
    const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;
    Ok(match attribute {
        MAX_BLOCK_DIM_X | MAX_BLOCK_DIM_Y => 1024,
        MAX_BLOCK_DIM_Z => 64,
        MAX_GRID_DIM_X => i32::MAX as u32,
        MAX_GRID_DIM_Y | MAX_GRID_DIM_Z => 65_535,
        MULTIPROCESSOR_COUNT => Gpu::MULTIPROCESSORS,
        MAX_THREADS_PER_MULTIPROCESSOR => Gpu::THREADS_PER_MULTIPROCESSOR,
        COMPUTE_CAPABILITY_MAJOR => gpu.capability / 10,
        COMPUTE_CAPABILITY_MINOR => gpu.capability % 10,
        MANAGED_MEMORY | CONCURRENT_MANAGED_ACCESS => 1,
        MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => gpu.shared_memory,
        _ => return Err(status::INVALID_VALUE),
    })
}

/// A primary context that is made again gets the handle of the old one, as a real one may.
fn primary_context(ordinal: u32) -> Handle {
    0x100 + ordinal as usize
}

export! {
    fn cuInit(state, _flags: u32) {
        require(!state.gpus.is_empty(), status::NO_DEVICE)?;
    }

    fn cuDriverGetVersion(state, version: Out<i32>) {
        version.write(state.version);
    }

    fn cuGetErrorString(_state, _status: Status, text: Out<*const c_char>) {
        text.write(c"an error from the stand-in".as_ptr());
    }

    fn cuDeviceGetCount(state, count: Out<u32>) {
        count.write(state.gpus.len() as u32);
    }

    fn cuDeviceGet(state, device: Out<u32>, ordinal: u32) {
        state.gpu(ordinal as usize)?;
        device.write(ordinal);
    }

    fn cuDeviceGetName(state, name: *mut u8, room: u32, device: u32) {
        let gpu = state.gpu(device as usize)?;
        let text = format!("Stand-in {}\0", gpu.capability);
        require(text.len() <= room as usize, status::INVALID_VALUE)?;
        // SAFETY: the caller has room for that many bytes.
        unsafe { name.copy_from(text.as_ptr(), text.len()) };
    }

    fn cuDeviceGetAttribute(state, value: Out<u32>, attribute: u32, device: u32) {
        let gpu = state.gpu(device as usize)?;
        const MEMORY_POOLS_SUPPORTED: u32 = 115;
        value.write(match attribute {
            MEMORY_POOLS_SUPPORTED => state.has_memory_pools.into(),
            other => attribute_of(gpu, other)?,
        });
    }

    fn cuDevicePrimaryCtxRetain(state, context: Out<Handle>, device: u32) {
        let handle = primary_context(device);
        match state.contexts.get_mut(&handle) {
            Some(known) => known.users = known.users.map(|users| users + 1),
            None => state.add_context(handle, device as usize, Some(1)),
        }
        context.write(handle);
    }

    fn cuDevicePrimaryCtxRelease_v2(state, device: u32) {
        let handle = primary_context(device);
        let context = state.contexts.get_mut(&handle).ok_or(status::INVALID_CONTEXT)?;
        context.users = context.users.map(|users| users - 1);
        if context.users == Some(0) {
            state.contexts.remove(&handle);
        }
    }

    fn cuCtxDestroy_v2(state, context: Handle) {
        state.contexts.remove(&context).ok_or(status::INVALID_CONTEXT)?;
    }

    fn cuCtxGetCurrent(_state, context: Out<Handle>) {
        context.write(CURRENT_CONTEXT.get());
    }

    fn cuCtxSetCurrent(_state, context: Handle) {
        CURRENT_CONTEXT.set(context);
    }

    fn cuCtxGetId(state, context: Handle, id: Out<u64>) {
        let handle = if context == 0 { state.current_context()? } else { context };
        let context = state.contexts.get(&handle).ok_or(status::INVALID_CONTEXT)?;
        id.write(context.id);
    }

    fn cuCtxGetDevResource(state, _context: Handle, resource: &mut [u32; 36], kind: u32) {
        const MULTIPROCESSORS: u32 = 1;
        const COUNT_OFFSET: usize = 96;
        require(kind == MULTIPROCESSORS, status::INVALID_VALUE)?;
        resource[0] = kind;
        resource[COUNT_OFFSET / 4] = state.green_multiprocessors.unwrap_or(Gpu::MULTIPROCESSORS);
    }

    fn cuCtxGetLimit(state, value: Out<usize>, limit: u32) {
        require(limit == STACK_SIZE, status::INVALID_VALUE)?;
        value.write(state.stack_limit);
    }

    fn cuCtxSetLimit(state, limit: u32, value: usize) {
        require(limit == STACK_SIZE, status::INVALID_VALUE)?;
        state.stack_limit = value;
    }

    fn cuCtxSynchronize(state) {
        state.current_context()?;
        state.calls.push(Call::SynchronizeContext);
    }
}
