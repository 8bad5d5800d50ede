//! Which of NVIDIA's objects a device runs, and what it means when the driver refuses one.

use std::sync::LazyLock;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

use super::driver::{self, CudaVersion};
use crate::device::Device;
use crate::object::{Format, Object};
use crate::target::Capability;

/// A prebuilt bundle wins over the local toolkit, so a rebuild alone would change nothing.
const PAST_A_BUNDLE: &str =
    "If the crate has a prebuilt bundle, rebuilding needs GPU_BUILD_PREBUILT=off";

/// The variable, if one is set, that makes the driver pass over machine code. A kernel's PTX may be for another
/// target, and need other shared memory or blocks.
pub(super) fn forces_ptx() -> Option<&'static str> {
    static VARIABLE: LazyLock<Option<&str>> = LazyLock::new(|| {
        let is_set = |name: &&str| std::env::var(name).is_ok_and(|value| value.trim() == "1");
        ["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"].into_iter().find(is_set)
    });
    *VARIABLE
}

/// Machine code is best if any fits, and then the nearest target. The driver chooses the same way inside a fatbin.
pub(super) fn fitness(object: &Object, device: Capability) -> Option<impl Ord + use<>> {
    let serves = match object.format {
        Format::Cubin => object.target.cubin_serves(device) && forces_ptx().is_none(),
        Format::Ptx => object.target.ptx_serves(device),
        _ => false,
    };
    serves.then(|| (object.format == Format::Cubin, object.target.rank()))
}

/// The driver loads lazily, so any call about a kernel or global may report a bad image.
pub(super) fn refusal(
    error: DriverError,
    device: &Device,
    toolkit: Option<(u32, u32)>,
) -> Option<String> {
    let machine_code = format!("GPU_BUILD_ARCHS={}", device.chip.target());
    Some(match error.0 {
        CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU => {
            format!("has no code for {device}. Rebuild with {machine_code}")
        }
        CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => format!(
            "has only PTX for {device}, and it is too new for the driver: {}. Update the \
                 driver, or rebuild with an older toolkit or with {machine_code}. {PAST_A_BUNDLE}",
            versions(toolkit)
        ),
        CUresult::CUDA_ERROR_JIT_COMPILATION_DISABLED
        | CUresult::CUDA_ERROR_JIT_COMPILER_NOT_FOUND => format!(
            "has only PTX for {device}, and the driver's PTX compiler is missing or \
                 switched off. Unset CUDA_DISABLE_PTX_JIT, or rebuild with {machine_code}"
        ),
        CUresult::CUDA_ERROR_INVALID_IMAGE | CUresult::CUDA_ERROR_INVALID_PTX => format!(
            "was refused for {device} with {:?}: {}. If the toolkit is the newer one, update \
                 the driver; otherwise rebuild with {machine_code} to see the compiler's message. \
                 {PAST_A_BUNDLE}",
            error.0,
            versions(toolkit)
        ),
        _ => return None,
    })
}

fn versions(toolkit: Option<(u32, u32)>) -> String {
    let built = match toolkit {
        Some((major, minor)) => {
            format!("it was built with CUDA {}", CudaVersion { major, minor })
        }
        None => "it was built elsewhere".to_owned(),
    };
    match driver::require() {
        Ok(driver) => format!("{built} and the driver supports CUDA {}", driver.version),
        Err(_) => built,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Scope::{Exact, Family, Plain};
    use crate::target::Target;

    #[test]
    fn machine_code_wins_then_the_nearest_target() {
        let objects = [
            (80, Plain, Format::Cubin),
            (86, Plain, Format::Ptx),
            (90, Exact, Format::Cubin),
            (90, Plain, Format::Cubin),
            (100, Family, Format::Cubin),
        ];
        let objects = objects.map(|(number, scope, format)| Object {
            target: Target::nvidia(number, scope),
            format,
            options: "",
        });
        let chosen = |major, minor| {
            let fitting = objects
                .iter()
                .filter_map(|one| Some((fitness(one, Capability { major, minor })?, one)));
            fitting.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, object)| object.to_string())
        };
        assert_eq!(chosen(7, 5), None);
        assert_eq!(chosen(8, 7).unwrap(), "compute_86");
        assert_eq!(chosen(10, 1).unwrap(), "compute_86");
        assert_eq!(chosen(8, 9).unwrap(), "sm_80");
        assert_eq!(chosen(9, 0).unwrap(), "sm_90a");
        assert_eq!(chosen(10, 3).unwrap(), "sm_100f");
        assert_eq!(chosen(12, 0).unwrap(), "compute_86");
    }
}
