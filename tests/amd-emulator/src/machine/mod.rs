//! Runs a kernel's wavefronts, one instruction at a time.
//!
//! A wavefront runs until it reaches a barrier, ends or has had its turn. So one that does not wait where it should is
//! far ahead of the others, and reads what they have not written.

mod access;
pub(crate) mod code;
mod instruction;
mod lanes;
pub mod meanings;
pub(crate) mod memory;
mod scalar;
mod vector;
mod wave;

use code::Decoder;
use instruction::Instruction;
use wave::Wave;

/// The upper halves of the flat addresses of a block's shared memory, and of a thread's private memory.
pub(crate) const SHARED_APERTURE: u32 = 0x1_0000;
pub(crate) const PRIVATE_APERTURE: u32 = 0x2_0000;
/// How many instructions a wavefront runs before the next one's turn.
const TURN: usize = 5000;

type Result<T = ()> = std::result::Result<T, String>;

/// Why a wavefront has stopped.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    ItsTurnIsOver,
    AtBarrier,
    Ended,
}

/// `hsa_kernel_dispatch_packet_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Packet {
    header: [u16; 2],
    block: [u16; 4],
    /// It counts threads.
    grid: [u32; 3],
    private_bytes: u32,
    shared_bytes: u32,
    descriptor: u64,
    arguments: u64,
}

/// The kernel's descriptor, which says how its registers start.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor {
    sizes: [u32; 4],
    entry_offset: i64,
    unread: [u32; 7],
    resources_2: u32,
    properties: u16,
    preload: u16,
}

struct Block {
    shared: Vec<u8>,
    waves: Vec<(Wave, Pause)>,
}

#[derive(Default)]
pub(crate) struct Gpu {
    decoder: Decoder,
}

impl Gpu {
    /// Runs the launch that the packet at this address describes. Blocks start one after another, and those that have
    /// not ended take turns, so they can wait for each other.
    pub fn dispatch(&mut self, address: u64) -> Result {
        let packet: Packet = memory::read(address)?;
        let descriptor: Descriptor = memory::read(packet.descriptor)?;
        let [x, y, z] = [0, 1, 2].map(|axis| packet.grid[axis].div_ceil(packet.block[axis].into()));
        let mut places =
            (0..z).flat_map(|z| (0..y).flat_map(move |y| (0..x).map(move |x| [x, y, z])));
        let mut resident = Vec::new();
        loop {
            resident.extend(
                places
                    .next()
                    .map(|place| Block::new(address, packet, descriptor, place))
                    .transpose()?,
            );
            if resident.is_empty() {
                return Ok(());
            }
            resident.iter_mut().try_for_each(|block| self.take_turns(block))?;
            resident.retain(|block| !block.waves.is_empty());
        }
    }

    fn take_turns(&mut self, Block { shared, waves }: &mut Block) -> Result {
        loop {
            for (wave, pause) in waves.iter_mut().filter(|(_, pause)| *pause != Pause::AtBarrier) {
                *pause = self.run(wave, shared)?;
            }
            // A barrier does not wait for wavefronts that have ended.
            waves.retain(|(_, pause)| *pause != Pause::Ended);
            if waves.is_empty() || waves.iter().any(|(_, pause)| *pause != Pause::AtBarrier) {
                return Ok(());
            }
            waves.iter_mut().for_each(|(_, pause)| *pause = Pause::ItsTurnIsOver);
        }
    }

    fn run(&mut self, wave: &mut Wave, shared: &mut [u8]) -> Result<Pause> {
        for _ in 0..TURN {
            let line = self.decoder.at(wave.next)?;
            wave.next += line.bytes;
            match execute(&line.parts, wave, shared) {
                Ok(None) => {}
                Ok(Some(pause)) => return Ok(pause),
                Err(problem) => {
                    return Err(format!("at `{}` in {}: {problem}", line.text, line.function));
                }
            }
        }
        Ok(Pause::ItsTurnIsOver)
    }
}

/// A dual instruction has two parts, which both read before either writes.
fn execute(parts: &[Instruction], wave: &mut Wave, shared: &mut [u8]) -> Result<Option<Pause>> {
    match parts {
        [one] if one.name.starts_with("s_") => return scalar::execute(one, wave),
        [one] if one.name.starts_with("v_") => vector::execute(one, wave)?,
        [one] => access::execute(one, wave, shared)?,
        [first, second] => {
            let results = [vector::compute(first, wave)?, vector::compute(second, wave)?];
            results.into_iter().try_for_each(|result| result.write(wave))?;
        }
        _ => return Err("it has too many parts".into()),
    }
    Ok(None)
}

impl Block {
    fn new(address: u64, packet: Packet, descriptor: Descriptor, place: [u32; 3]) -> Result<Self> {
        const HAS_32_LANES: u16 = 1 << 10;
        // What each bit of the properties asks for, and how many registers that has. The scratch memory needs no
        // setting up on these chips, so the values for that stay zero.
        let offers = [
            (0, 4),
            (address, 2),
            (0, 2),
            (packet.arguments, 2),
            (0, 2),
            (0, 2),
            (packet.private_bytes.into(), 1),
        ];
        let mut scalars = Vec::new();
        for (_, (value, count)) in
            offers.into_iter().enumerate().filter(|(bit, _)| descriptor.properties >> bit & 1 == 1)
        {
            scalars.extend([value as u32, (value >> 32) as u32, 0, 0].into_iter().take(count));
        }
        let (preloaded, first_preloaded) =
            (u64::from(descriptor.preload & 0x7f), u64::from(descriptor.preload >> 7));
        for word in first_preloaded..first_preloaded + preloaded {
            scalars.push(memory::read(packet.arguments + 4 * word)?);
        }
        scalars.resize((descriptor.resources_2 >> 1 & 31) as usize, 0);
        scalars.extend(
            (0..3)
                .filter(|axis| descriptor.resources_2 >> (7 + axis) & 1 == 1)
                .map(|axis| place[axis]),
        );
        // The first 256 bytes load the same arguments, for firmware that does not.
        let entry = packet.descriptor.wrapping_add_signed(descriptor.entry_offset)
            + if preloaded > 0 { 256 } else { 0 };

        let [x, y, z] = [0, 1, 2].map(|axis| {
            let size = u32::from(packet.block[axis]);
            size.min(packet.grid[axis] - place[axis] * size)
        });
        let threads = Vec::from_iter(
            (0..x * y * z).map(|at| (at % x) | (at / x % y) << 10 | (at / (x * y)) << 20),
        );
        let lanes = if descriptor.properties & HAS_32_LANES != 0 { 32 } else { 64 };
        let start = |threads| {
            (
                Wave::new(entry, lanes, &scalars, threads, packet.private_bytes as usize),
                Pause::ItsTurnIsOver,
            )
        };
        Ok(Self {
            shared: vec![memory::UNWRITTEN; packet.shared_bytes as usize],
            waves: threads.chunks(lanes).map(start).collect(),
        })
    }
}
