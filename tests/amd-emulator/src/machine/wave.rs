//! One wavefront's registers, and reading and writing operands in them.

use half::f16;

use super::instruction::Place;
use super::meanings::Kind;
use super::{Result, memory};

/// The numbers of the scalar registers that have names.
pub const VCC: usize = 106;
pub const M0: usize = 125;
pub const EXEC: usize = 126;
/// The accumulation registers come after so many vector registers.
pub const ACCUMULATORS: usize = 256;
const UNWRITTEN: u32 = u32::from_ne_bytes([memory::UNWRITTEN; 4]);

pub struct Wave {
    /// The address of its next instruction.
    pub next: u64,
    pub lanes: usize,
    pub scc: bool,
    pub scalars: [u32; 128],
    /// Each register's value in each lane. It grows as registers are written.
    vectors: Vec<[u32; 64]>,
    /// Each lane's private memory.
    pub private: Vec<Vec<u8>>,
}

impl Wave {
    /// `threads` has each lane's place in its block, as the first vector register holds it.
    pub fn new(
        entry: u64,
        lanes: usize,
        first_scalars: &[u32],
        threads: &[u32],
        private_bytes: usize,
    ) -> Self {
        // A function may save a register for all lanes, even those that have no thread.
        let private = vec![vec![memory::UNWRITTEN; private_bytes]; lanes];
        let (scalars, vectors) = ([UNWRITTEN; 128], vec![[UNWRITTEN; 64]]);
        let mut wave = Self { next: entry, lanes, scc: false, scalars, vectors, private };
        wave.scalars[..first_scalars.len()].copy_from_slice(first_scalars);
        wave.vectors[0][..threads.len()].copy_from_slice(threads);
        let active = u64::MAX >> (64 - threads.len());
        [wave.scalars[EXEC], wave.scalars[EXEC + 1]] = [active as u32, (active >> 32) as u32];
        wave
    }

    /// The place of a mask with a bit for each lane, such as [`EXEC`].
    pub fn mask_at(&self, first: usize) -> Place {
        Place::Scalar { first, count: self.lanes / 32 }
    }

    pub fn mask(&self, place: Place) -> u64 {
        self.read(place, Kind::Unsigned(64), 0) & (u64::MAX >> (64 - self.lanes))
    }

    pub fn exec(&self) -> u64 {
        self.mask(self.mask_at(EXEC))
    }

    pub fn register(&self, number: usize, lane: usize) -> u32 {
        self.vectors.get(number).map_or(UNWRITTEN, |lanes| lanes[lane])
    }

    pub fn register_mut(&mut self, number: usize, lane: usize) -> &mut u32 {
        self.vectors.resize(self.vectors.len().max(number + 1), [UNWRITTEN; 64]);
        &mut self.vectors[number][lane]
    }

    /// The bits of up to two registers, or of a constant as an operand of this kind.
    pub fn read(&self, place: Place, kind: Kind, lane: usize) -> u64 {
        let join = |count: usize, word: &dyn Fn(usize) -> u32| {
            u64::from(word(0)) | if count > 1 { u64::from(word(1)) << 32 } else { 0 }
        };
        match (place, kind) {
            (Place::Scalar { first, count }, _) => {
                join(count, &|index| self.scalars[first + index])
            }
            (Place::Vector { first, count, .. }, _) => {
                join(count, &|index| self.register(first + index, lane))
            }
            (Place::Integer(value), _) => value as u64,
            (Place::Literal(bits), Kind::Float(64)) => u64::from(bits) << 32,
            (Place::Literal(bits), Kind::Signed(64)) => bits as i32 as u64,
            (Place::Literal(bits), _) => bits.into(),
            (Place::Float(value), _) if kind.bits() == 16 => f16::from_f64(value).to_bits().into(),
            (Place::Float(value), _) if kind.bits() == 32 => (value as f32).to_bits().into(),
            (Place::Float(value), _) => value.to_bits(),
            (Place::Nothing, _) => 0,
        }
    }

    /// Writes up to two registers.
    pub fn write(&mut self, place: Place, lane: usize, bits: u64) -> Result {
        let words = [bits as u32, (bits >> 32) as u32];
        match place {
            Place::Scalar { first, count: count @ ..=2 } => {
                self.scalars[first..][..count].copy_from_slice(&words[..count])
            }
            Place::Vector { first, count: count @ ..=2, .. } => {
                (0..count).for_each(|index| *self.register_mut(first + index, lane) = words[index]);
            }
            Place::Nothing => {}
            _ => return Err("that operand cannot be written".into()),
        }
        Ok(())
    }
}

/// The lanes whose bits are set.
pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |lane| mask >> lane & 1 == 1)
}
