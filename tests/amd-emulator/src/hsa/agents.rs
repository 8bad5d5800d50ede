//! Describes a machine with one CPU and one small GPU.

use super::{Handle, Out, Visit, put, signals, visit_all};
use crate::{chip, is_gfx9};

const CPU: Handle = 1;
const GPU: Handle = 2;

/// The pools of memory. The first three are the CPU's.
const FINE_GRAINED: Handle = 10;
const ARGUMENTS: Handle = 11;
const COARSE_GRAINED: Handle = 12;
const DEVICE: Handle = 13;
const SHARED: Handle = 14;

const NANOSECONDS_PER_SECOND: u64 = 1_000_000_000;

/// # Safety
/// There is room for the text and a NUL.
unsafe fn put_text(out: Out, text: &str) {
    // SAFETY: the caller's promise.
    unsafe { out.cast::<u8>().copy_from(format!("{text}\0").as_ptr(), text.len() + 1) }
}

/// # Safety
/// There is room for the answer to this `hsa_agent_info_t`.
unsafe fn describe(agent: Handle, question: u32, out: Out) {
    /// HIP writes to the two registers that flush a cache.
    static mut FLUSH_REGISTERS: [u32; 2] = [0; 2];
    // SAFETY: the caller's promise.
    unsafe {
        match question {
            // The name, and the product's.
            0x00 | 0xa009 => put_text(out, chip()),
            // The lanes of a wavefront.
            0x06 => put(out, if is_gfx9() { 64u32 } else { 32 }),
            // The largest block on each axis, and in all; the largest queue.
            0x07 => put(out, [1024u16; 3]),
            0x08 | 0x0e => put(out, 1024u32),
            // The kind of device.
            0x11 => put(out, u32::from(agent == GPU)),
            // The sizes of the caches.
            0x12 => put(out, [32u32 << 10, 64 << 10, 0, 0]),
            // The extensions, and HSA's version.
            0x14 => put(out, [0u8; 128]),
            0x15 | 0x16 => put(out, 1u16),
            // The cache line, and the width of the memory.
            0xa001 | 0xa007 => put(out, 64u32),
            // The compute units, those for cooperative launches, and the engines for copies.
            0xa002 | 0xa014 | 0xa10a => put(out, 2u32),
            // The clocks.
            0xa003 | 0xa008 => put(out, 1000u32),
            // The wavefronts and the SIMDs of a compute unit.
            0xa00a => put(out, 32u32),
            0xa00b => put(out, if is_gfx9() { 4u32 } else { 2 }),
            0xa00e => put(out, [(&raw mut FLUSH_REGISTERS[0]), (&raw mut FLUSH_REGISTERS[1])]),
            // Whether it has cooperative queues, and whether the host reaches its memory.
            0xa010 => put(out, true),
            0xa013 => put(out, false),
            0xa011 => put_text(out, "GPU-0000000000000001"),
            // The free memory, and the ticks of its timestamps.
            0xa015 | 0xa016 => put(out, NANOSECONDS_PER_SECOND),
            0xa114 => put(out, 0u64),
            _ => put(out, 0u32),
        }
    }
}

export! {
    fn hsa_iterate_agents(visit: Visit, data: Out) -> u32 {
        visit_all(&[CPU, GPU], visit, data)
    }

    fn hsa_agent_get_info(agent: Handle, question: u32, out: Out) {
        describe(agent, question, out)
    }

    fn hsa_system_get_info(question: u32, out: Out) {
        const TIMESTAMP: u32 = 2;
        const TIMESTAMP_FREQUENCY: u32 = 3;
        match question {
            TIMESTAMP => put(out, signals::now()),
            TIMESTAMP_FREQUENCY => put(out, NANOSECONDS_PER_SECOND),
            _ => put(out, false),
        }
    }

    fn hsa_agent_iterate_isas(_agent: Handle, visit: Visit, data: Out) -> u32 {
        visit_all(&[1], visit, data)
    }

    fn hsa_isa_get_info_alt(_isa: Handle, question: u32, out: Out) {
        const NAME_LENGTH: u32 = 0;
        let name = format!("amdgcn-amd-amdhsa--{}{}", chip(), if is_gfx9() { ":sramecc+:xnack-" } else { "" });
        if question == NAME_LENGTH { put(out, name.len() as u32 + 1) } else { put_text(out, &name) }
    }

    fn hsa_amd_agent_iterate_memory_pools(agent: Handle, visit: Visit, data: Out) -> u32 {
        visit_all(if agent == CPU { &[FINE_GRAINED, ARGUMENTS, COARSE_GRAINED] } else { &[DEVICE, SHARED] }, visit, data)
    }

    fn hsa_amd_memory_pool_get_info(pool: Handle, question: u32, out: Out) {
        const SEGMENT: u32 = 0;
        const FLAGS: u32 = 1;
        const SIZE: u32 = 2;
        match (question, pool) {
            (SEGMENT, _) => put(out, if pool == SHARED { 3u32 } else { 0 }),
            (FLAGS, FINE_GRAINED) => put(out, 2u32),
            (FLAGS, ARGUMENTS) => put(out, 3u32),
            (FLAGS, _) => put(out, 4u32),
            (SIZE, SHARED) => put(out, 64usize << 10),
            (SIZE, _) => put(out, 1usize << 30),
            // The granule of an allocation.
            _ => put(out, 4096usize),
        }
    }

    // HIP prints from a kernel only over a link that has atomics.
    fn hsa_amd_agent_memory_pool_get_info(agent: Handle, pool: Handle, question: u32, out: Out) {
        const ACCESS: u32 = 0;
        const HOPS: u32 = 1;
        const PCIE_WITH_ATOMICS: [u32; 7] = [0, 0, 0, 0, 0x01_01_01, 2, 0];
        match question {
            ACCESS => put(out, u32::from(agent == GPU)),
            HOPS => put(out, u32::from((agent == GPU) != (pool >= DEVICE))),
            _ => put(out, PCIE_WITH_ATOMICS),
        }
    }
}
