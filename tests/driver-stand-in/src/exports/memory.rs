//! Memory, which is the host's, and copies, which end at once.

use std::ptr::with_exposed_provenance_mut;

use super::{Out, require};
use crate::calls::{Call, Handle};
use crate::state::State;
use crate::status::{self, Status};

/// Records a copy, and gives its device side if that lies inside one allocation.
fn start_copy(
    state: &mut State,
    address: u64,
    size: usize,
    stream: Handle,
) -> Result<*mut u8, Status> {
    state.context_of_stream(stream)?;
    state.allocation(address, size)?;
    state.calls.push(Call::Copy { stream, address, size });
    Ok(with_exposed_provenance_mut(address as usize))
}

export! {
    fn cuMemAlloc_v2(state, address: Out<u64>, size: usize) {
        state.current_context()?;
        address.write(state.allocate(size, false));
    }

    fn cuMemAllocManaged(state, address: Out<u64>, size: usize, _flags: u32) {
        state.current_context()?;
        address.write(state.allocate(size, true));
    }

    fn cuMemFree_v2(state, address: u64) {
        state.allocation(address, 0)?;
    }

    fn cuMemAllocAsync(state, address: Out<u64>, size: usize, stream: Handle) {
        state.context_of_stream(stream)?;
        let allocated = *address.write(state.allocate(size, false));
        state.calls.push(Call::Allocate { address: allocated, size });
    }

    fn cuMemFreeAsync(state, address: u64, _stream: Handle) {
        state.allocation(address, 0)?;
        state.calls.push(Call::Free(address));
    }

    fn cuMemcpyDtoDAsync_v2(state, to: u64, from: u64, size: usize, stream: Handle) {
        let source = start_copy(state, from, size, stream)?;
        let destination = start_copy(state, to, size, stream)?;
        // SAFETY: both sides were checked.
        unsafe { destination.copy_from(source, size) };
    }

    fn cuMemHostRegister_v2(state, _memory: u64, _size: usize, _flags: u32) {
        state.current_context()?;
    }

    fn cuMemHostGetDevicePointer_v2(_state, address: Out<u64>, memory: u64, _flags: u32) {
        address.write(memory);
    }

    fn cuStreamAttachMemAsync(state, stream: Handle, address: u64, size: usize, _flags: u32) {
        state.context_of_stream(stream)?;
        require(state.allocation(address, size)?.is_managed, status::INVALID_VALUE)?;
    }

    fn cuPointerGetAttribute(state, value: Out<u32>, attribute: u32, address: u64) {
        const IS_MANAGED: u32 = 8;
        require(attribute == IS_MANAGED, status::INVALID_VALUE)?;
        value.write(state.allocation(address, 1)?.is_managed.into());
    }

    fn cuMemcpyHtoDAsync_v2(state, address: u64, host: *const u8, size: usize, stream: Handle) {
        let device = start_copy(state, address, size, stream)?;
        // SAFETY: the device side was checked, and the caller vouches for the host side.
        unsafe { device.copy_from(host, size) };
    }

    fn cuMemcpyDtoHAsync_v2(state, host: *mut u8, address: u64, size: usize, stream: Handle) {
        let device = start_copy(state, address, size, stream)?;
        // SAFETY: the device side was checked, and the caller vouches for the host side.
        unsafe { device.copy_to(host, size) };
    }
}
