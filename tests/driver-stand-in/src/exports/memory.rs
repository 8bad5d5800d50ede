//! Memory, which is the host's, and copies, which end at once.

use std::ptr::with_exposed_provenance_mut;

use super::{Out, require};
use crate::calls::{Call, Handle};
use crate::state::{State, recorded};
use crate::status::{self, Status};

/// Records a copy, and gives its device side if that lies inside one allocation.
fn start_copy(
    state: &mut State,
    address: u64,
    size: usize,
    stream: Handle,
    is_write: bool,
) -> Result<*mut u8, Status> {
    state.context_of_stream(stream)?;
    state.allocation(address, size)?;
    state.calls.push(Call::Copy { stream: recorded(stream), address, size, is_write });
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
        state.calls.push(Call::Allocate { stream: recorded(stream), address: allocated, size });
    }

    fn cuMemFreeAsync(state, address: u64, stream: Handle) {
        state.allocation(address, 0)?;
        state.calls.push(Call::Free { stream: recorded(stream), address });
    }

    fn cuMemcpyDtoDAsync_v2(state, to: u64, from: u64, size: usize, stream: Handle) {
        let source = start_copy(state, from, size, stream, false)?;
        let destination = start_copy(state, to, size, stream, true)?;
        // SAFETY: both sides were checked.
        unsafe { destination.copy_from(source, size) };
    }

    fn cuMemsetD8Async(state, address: u64, value: u8, size: usize, stream: Handle) {
        let device = start_copy(state, address, size, stream, true)?;
        // SAFETY: the range was checked.
        unsafe { device.write_bytes(value, size) };
    }

    fn cuTensorMapEncodeTiled(
        state,
        map: Out<[u64; 16]>,
        _element: u32,
        rank: u32,
        address: u64,
        sides: &[u64; 3],
        strides: &[u64; 2],
        tile: &[u32; 3],
        _steps: &[u32; 3],
        _interleave: u32,
        _swizzle: u32,
        _promotion: u32,
        _fill: u32,
    ) {
        state.current_context()?;
        state.allocation(address, 1)?;
        require(rank == 3 && !sides.contains(&0) && strides.iter().all(|bytes| bytes % 16 == 0), status::INVALID_VALUE)?;
        let given = [&[address][..], sides, strides, &tile.map(u64::from)].concat();
        map.write([0; 16])[..given.len()].copy_from_slice(&given);
    }

    fn cuPointerGetAttributes(state, count: u32, attributes: &[u32; 2], values: &[*mut u64; 2], address: u64) {
        const RANGE_START_AND_SIZE: [u32; 2] = [11, 12];
        require(count == 2 && *attributes == RANGE_START_AND_SIZE, status::INVALID_VALUE)?;
        let range = state.allocation(address, 1).map_or([0; 2], |one| [one.address, one.size as u64]);
        for (value, number) in values.iter().zip(range) {
            // SAFETY: cuda.h asks for room for each attribute.
            unsafe { value.write(number) };
        }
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
        let device = start_copy(state, address, size, stream, true)?;
        // SAFETY: the device side was checked, and the caller vouches for the host side.
        unsafe { device.copy_from(host, size) };
    }

    fn cuMemcpyDtoHAsync_v2(state, host: *mut u8, address: u64, size: usize, stream: Handle) {
        let device = start_copy(state, address, size, stream, false)?;
        // SAFETY: the device side was checked, and the caller vouches for the host side.
        unsafe { device.copy_to(host, size) };
    }
}
