//! Encodes the map by which the copy engine (TMA) reads a tiled matrix.

use cudarc::driver::DriverError;

use super::api::Api;
use crate::backend::TiledMatrix;
use crate::types::TensorMap;

/// One copy moves panels whose rows have this many bytes, in the swizzle of that size. gpu-device relies on both.
const ROW_BYTES: u64 = 128;
/// Values of `CUtensorMapInterleave`, `CUtensorMapSwizzle`, `CUtensorMapL2promotion` and `CUtensorMapFloatOOBfill`.
const NOT_INTERLEAVED: u32 = 0;
const SWIZZLE_128: u32 = 3;
const PROMOTE_128: u32 = 2;
const FILL_WITH_ZEROS: u32 = 0;

pub(super) fn encode(api: &Api, matrix: &TiledMatrix) -> Result<TensorMap, DriverError> {
    // The unsigned integers among the values of `CUtensorMapDataType`.
    let element = match matrix.element_bytes {
        1 => 0,
        2 => 1,
        4 => 2,
        _ => 4,
    };
    let sides = [matrix.columns, matrix.rows, matrix.copy.panels.into()];
    // The third side steps from panel to panel, and so overlaps the first.
    let strides = [matrix.pitch_bytes, ROW_BYTES];
    let tile = [(ROW_BYTES / matrix.element_bytes) as u32, matrix.copy.rows, matrix.copy.panels];
    let mut map = TensorMap::default();
    // SAFETY: each array has the length that three dimensions need, and the driver reads no device memory.
    unsafe {
        api.cuTensorMapEncodeTiled(
            &mut map,
            element,
            3,
            matrix.address,
            &sides,
            &strides,
            &tile,
            &[1; 3],
            NOT_INTERLEAVED,
            SWIZZLE_128,
            PROMOTE_128,
            FILL_WITH_ZEROS,
        )
    }?;
    Ok(map)
}
