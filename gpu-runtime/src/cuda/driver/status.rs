//! Turns the driver's status codes into cudarc's errors.
//!
//! cudarc's `CUresult` is a Rust enum with the codes of one CUDA release. A newer driver has more,
//! and to take one of those for a `CUresult` would be undefined behaviour.

use cudarc::driver::DriverError;
use cudarc::driver::sys::{CUDA_VERSION, CUresult};

#[inline(always)]
pub(super) fn result(code: u32) -> Result<(), DriverError> {
    if code == 0 { Ok(()) } else { Err(error(code)) }
}

#[cold]
fn error(code: u32) -> DriverError {
    if first_release_with(code).is_some_and(|release| release <= CUDA_VERSION) {
        // SAFETY: the enum is `repr(u32)`, and has every code of its release and the earlier ones.
        DriverError(unsafe { std::mem::transmute::<u32, CUresult>(code) })
    } else {
        DriverError(CUresult::CUDA_ERROR_UNKNOWN)
    }
}

/// The first CUDA release that has the code, written as 12040 for 12.4.
///
/// Older codes count as CUDA 11.4's, which is the oldest release that cudarc has bindings for.
fn first_release_with(code: u32) -> Option<u32> {
    Some(match code {
        1..=8 | 34 | 100..=102 | 200..=202 | 205..=224 | 300..=304 | 400 | 401 | 500 | 600 => 11040,
        700..=705 | 708..=720 | 800..=809 | 900..=911 | 999 => 11040,
        46 => 11070,
        810 | 912 => 11080,
        811 | 812 => 12000,
        225 => 12010,
        402 => 12030,
        913..=915 => 12040,
        226 | 721 | 916 => 12080,
        36 => 13000,
        917 => 13010,
        918 => 13030,
        47 | 227 | 919 => 13040,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_that_cudarc_lacks_is_an_unknown_error() {
        let name = |code| result(code).err().map(|error| error.0);
        assert_eq!(name(0), None);
        assert_eq!(name(500), Some(CUresult::CUDA_ERROR_NOT_FOUND));
        assert_eq!(name(720), Some(CUresult::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE));
        for code in [9, 706, 998, u32::MAX] {
            assert_eq!(name(code), Some(CUresult::CUDA_ERROR_UNKNOWN), "{code}");
        }
    }
}
