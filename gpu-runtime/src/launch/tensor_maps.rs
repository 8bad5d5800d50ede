//! Describes a Rust kernel's tiled matrices to the copy engine.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::backend::{Backend, TiledMatrix, about};
use crate::error::Error;
use crate::module::Kernel;
use crate::shape::Limits;
use crate::types::TensorMap;

/// The most maps that a kernel has, at two for each matrix. gpu-build knows this number.
const MOST: usize = 16;
/// Each row starts at a multiple of this.
const ALIGN: u64 = 16;
/// The engine counts places in signed numbers of 32 bits, and a pitch in 40.
const SIDE_LIMIT: u64 = 1 << 31;
const PITCH_LIMIT: u64 = 1 << 40;

/// Room for a launch's maps.
pub(super) struct TensorMaps<'s, B: Backend> {
    maps: [MaybeUninit<TensorMap>; MOST],
    stream: &'s B::Stream,
    /// The engine touches a matrix's address even for a tile outside it. So an empty matrix, which has no memory, gets this.
    stand_in: Option<(B::Scratch<'s>, u64)>,
}

impl<'s, B: Backend> TensorMaps<'s, B> {
    #[inline]
    pub fn new(stream: &'s B::Stream) -> Self {
        Self { maps: [const { MaybeUninit::uninit() }; MOST], stream, stand_in: None }
    }

    /// Checks each matrix, and points its map's slot into `self`. Every GPU has the same checks, so that a program which works
    /// on one works on all.
    ///
    /// # Safety
    /// The slots of the matrices point at their values.
    pub unsafe fn fill(
        &mut self,
        kernel: &Kernel,
        limits: &Limits,
        function: B::Function<'_>,
        slots: &mut [*mut c_void],
    ) -> Result<(), Error> {
        let parameters = kernel.parameters();
        let maps = parameters
            .iter()
            .enumerate()
            .filter_map(|(index, one)| Some((index, one.tile_copy()?)));
        for ((index, copy), room) in maps.zip(&mut self.maps) {
            // SAFETY: the caller's promise.
            let [address, rows, columns, pitch] = [0, 1, 2, 3]
                .map(|later| unsafe { slots[copy.matrix + later].cast::<u64>().read_unaligned() });
            let (name, element_bytes) =
                (parameters[copy.matrix].name(), parameters[copy.matrix].element_size() as u64);
            let mut matrix = TiledMatrix {
                address,
                rows,
                columns,
                pitch_bytes: pitch.saturating_mul(element_bytes),
                element_bytes,
                copy,
            };
            if let Some(problem) = problem(&matrix, pitch) {
                return Err(Error::invalid_launch(kernel.name(), format!("`{name}` {problem}")));
            }
            if rows == 0 || columns == 0 {
                let memory = match &mut self.stand_in {
                    Some(memory) => memory,
                    none => none.insert(
                        B::scratch(self.stream, ALIGN as usize)
                            .map_err(about::<B>(kernel.name()))?,
                    ),
                };
                matrix = TiledMatrix {
                    address: memory.1,
                    rows: 1,
                    columns: 1,
                    pitch_bytes: ALIGN,
                    ..matrix
                };
            }
            let map = B::tensor_map(function, &limits.device, &matrix)
                .map_err(about::<B>(kernel.name()))?;
            slots[index] = std::ptr::from_mut(room.write(map)).cast();
        }
        Ok(())
    }
}

fn problem(
    &TiledMatrix { address, rows, columns, pitch_bytes, element_bytes, .. }: &TiledMatrix,
    pitch: u64,
) -> Option<String> {
    if rows >= SIDE_LIMIT || columns >= SIDE_LIMIT || pitch_bytes >= PITCH_LIMIT {
        Some(format!(
            "has {rows} rows of {columns}, with a pitch of {pitch}. A tiled matrix has sides under 2³¹, and a pitch under 2⁴⁰ bytes"
        ))
    } else if !address.is_multiple_of(ALIGN) {
        Some(format!(
            "starts {} bytes after a multiple of {ALIGN}, and a tiled matrix must start at one",
            address % ALIGN
        ))
    } else if !pitch_bytes.is_multiple_of(ALIGN) {
        let padded = pitch.next_multiple_of(ALIGN / element_bytes);
        Some(format!(
            "has rows that are {pitch_bytes} bytes apart, and those of a tiled matrix must be a multiple of {ALIGN} apart. Pad \
             them, and pass `(&buffer, {columns}, {padded})`"
        ))
    } else {
        None
    }
}
