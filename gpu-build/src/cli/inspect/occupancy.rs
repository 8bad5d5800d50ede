//! How many blocks of a kernel one multiprocessor holds, worked out without a GPU.

use model::target::{Capability, Target};

use super::read::Kernel;

const WARP: u32 = 32;
/// A multiprocessor has four parts, and a warp's registers are all in one.
const PARTS: u32 = 4;
const REGISTERS_PER_PART: u32 = 16 << 10;
/// A warp's registers are given out in multiples of this.
const REGISTER_UNIT: u32 = 256;

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub threads: u32,
    /// The dynamic shared memory.
    pub shared_bytes: u32,
}

pub(super) struct Occupancy {
    pub blocks: u32,
    /// The share of a multiprocessor's warps that those blocks fill.
    pub percent: u32,
    /// The resource that allows no more blocks. It is `bounds` if the launch bounds refuse the block.
    pub limit: &'static str,
}

/// Returns the threads, blocks and kilobytes of shared memory that one multiprocessor holds.
fn multiprocessor(capability: Capability) -> Option<(u32, u32, u32)> {
    Some(match capability.0 {
        70 | 72 => (2048, 32, 96),
        75 => (1024, 16, 64),
        80 => (2048, 32, 164),
        86 => (1536, 16, 100),
        87 => (1536, 16, 164),
        89 | 120 | 121 => (1536, 24, 100),
        90 | 100 | 103 => (2048, 32, 228),
        101 | 110 => (1536, 24, 228),
        _ => return None,
    })
}

impl Occupancy {
    /// `None` without machine code, and for a GPU whose limits are not known here.
    pub fn of(kernel: &Kernel, target: &Target, block: Block) -> Option<Self> {
        let capability = target.nvidia()?.capability;
        let (max_threads, max_blocks, shared_kilobytes) = multiprocessor(capability)?;
        let usage = kernel.usage.as_ref()?;
        let bounds = &kernel.bounds;
        let warps = block.threads.div_ceil(WARP);

        let required = bounds.block.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul));
        let is_allowed = required.is_none_or(|threads| threads == block.threads)
            && bounds.max_threads.is_none_or(|most| block.threads <= most);
        let registers = usage.registers.clamp(1, REGISTERS_PER_PART) * WARP;
        let warps_with_registers =
            REGISTERS_PER_PART / registers.next_multiple_of(REGISTER_UNIT) * PARTS;
        // From Ampere on, the driver keeps a kilobyte for each block.
        let (reserved, unit) = if capability.major() >= 8 { (1024, 128) } else { (0, 256) };
        let dynamic = block.shared_bytes.max(bounds.dynamic_shared_bytes.unwrap_or(0));
        let shared =
            (u64::from(usage.shared_bytes) + u64::from(dynamic) + reserved).next_multiple_of(unit);

        let limits = [
            (if is_allowed { u32::MAX } else { 0 }, "bounds"),
            (max_threads / WARP / warps, "threads"),
            (max_blocks, "blocks"),
            (warps_with_registers / warps, "registers"),
            ((u64::from(shared_kilobytes << 10) / shared.max(1)) as u32, "shared"),
        ];
        let (blocks, limit) = limits.into_iter().min_by_key(|(blocks, _)| *blocks)?;
        Some(Self { blocks, percent: 100 * blocks * warps * WARP / max_threads, limit })
    }
}
