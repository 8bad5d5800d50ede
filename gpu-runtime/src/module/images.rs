//! Picks a module's image for a device, gives it to the driver once, and explains refusals.

use std::sync::{LazyLock, Mutex, PoisonError};

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

use super::Module;
use crate::device::Device;
use crate::driver::{self, CudaVersion, Library};
use crate::error::{Error, list};
use crate::object::{Format, Object};
use crate::target::Capability;

/// A prebuilt bundle wins over the local toolkit, so a rebuild alone would change nothing.
const PAST_A_BUNDLE: &str =
    "If the crate has a prebuilt bundle, rebuilding needs GPU_BUILD_PREBUILT=off";

/// The loaded images of one module, by image index. They are never unloaded.
pub(super) struct Libraries(Mutex<Vec<(usize, Library)>>);

impl Libraries {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }
}

/// The object that a device runs, and the image that holds it.
pub(super) struct Selected {
    image_index: usize,
    pub object: &'static Object,
}

/// The variable, if one is set, that makes the driver pass over machine code. A kernel's PTX may be for another
/// target, and need other shared memory or blocks.
fn forces_ptx() -> Option<&'static str> {
    static VARIABLE: LazyLock<Option<&str>> = LazyLock::new(|| {
        let is_set = |name: &&str| std::env::var(name).is_ok_and(|value| value.trim() == "1");
        ["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"].into_iter().find(is_set)
    });
    *VARIABLE
}

fn serves(object: &Object, device: Capability) -> bool {
    match object.format {
        Format::Cubin => object.target.cubin_serves(device) && forces_ptx().is_none(),
        Format::Ptx => object.target.ptx_serves(device),
        Format::Bitcode | Format::Hsaco | Format::OptixIr | Format::Custom => false,
    }
}

impl Module {
    /// What the device runs: machine code if any fits, and then the nearest target. The driver
    /// chooses the same way inside a fatbin.
    pub(super) fn select(&self, device: Capability) -> Option<Selected> {
        let mut candidates = Vec::new();
        for (image_index, image) in self.table.images.iter().enumerate() {
            for &object_index in image.objects {
                let object = &self.table.objects[object_index];
                if serves(object, device) {
                    candidates.push(Selected { image_index, object });
                }
            }
        }
        candidates.into_iter().max_by_key(|candidate| {
            let is_machine_code = candidate.object.format == Format::Cubin;
            (is_machine_code, candidate.object.target.rank())
        })
    }

    /// The loaded image for the device. Devices that select the same image share it.
    pub(crate) fn library(&self, device: &Device) -> Result<Library, Error> {
        let Some(Selected { image_index, .. }) = self.select(device.capability) else {
            return Err(self.no_image(device));
        };
        // The lock is held while the driver loads, so that racing threads load an image once.
        let mut loaded = self.libraries.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, library)) = loaded.iter().find(|(known, _)| *known == image_index) {
            return Ok(library);
        }
        let driver = driver::require()?;
        // SAFETY: whoever called `Module::new` promised the same of each image.
        let library = unsafe { Library::load(driver, self.table.images[image_index].bytes) };
        let library = library.map_err(|error| self.explain(self.name(), error, device))?;
        loaded.push((image_index, library));
        Ok(library)
    }

    /// The driver loads lazily, so any call about a kernel or global may report a bad image.
    pub(crate) fn explain(
        &self,
        subject: &'static str,
        error: DriverError,
        device: &Device,
    ) -> Error {
        let machine_code = format!("GPU_BUILD_ARCHS={}", device.capability.number());
        let reason = match error.0 {
            CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU => return self.no_image(device),
            CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => format!(
                "has only PTX for {device}, and it is too new for the driver: {}. Update the \
                 driver, or rebuild with an older toolkit or with {machine_code}. {PAST_A_BUNDLE}",
                self.versions()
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
                self.versions()
            ),
            _ => return Error::about(subject)(error),
        };
        Error::NoImage { module: self.name(), reason }
    }

    fn versions(&self) -> String {
        let built = match self.table.toolkit {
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

    fn no_image(&self, device: &Device) -> Error {
        let holds = match self.objects() {
            [] => "the build's target list left it with no target".to_owned(),
            objects => format!("it holds {}", list(objects)),
        };
        let number = device.capability.number();
        let cure = match (forces_ptx(), self.table.requirement) {
            (Some(variable), _) => format!(
                "With {variable}, the driver runs only PTX. Unset it, or rebuild with PTX for this GPU"
            ),
            (_, Some(needs)) => format!(
                "The module needs {needs}: run it on such a GPU, and keep that GPU in the \
                 build's list (`archs` or GPU_BUILD_ARCHS)"
            ),
            _ => format!(
                "Rebuild with {number} in the target list, for example GPU_BUILD_ARCHS={number}"
            ),
        };
        Error::NoImage {
            module: self.name(),
            reason: format!("has no code for {device}: {holds}. {cure}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::module::{Image, ModuleTable};
    use crate::target::Target;

    // SAFETY: it is never given to the driver.
    static MODULE: Module = unsafe {
        Module::new(ModuleTable {
            name: "mixed",
            toolkit: None,
            requirement: None,
            images: &[Image { bytes: &[], objects: &[0, 1, 2, 3, 4] }],
            objects: &[
                Object::new(Target::sm(80), Format::Cubin, ""),
                Object::new(Target::sm(86), Format::Ptx, ""),
                Object::new(Target::sm_a(90), Format::Cubin, ""),
                Object::new(Target::sm(90), Format::Cubin, ""),
                Object::new(Target::sm_f(100), Format::Cubin, ""),
            ],
            kernels: &[],
        })
    };

    #[test]
    fn machine_code_wins_then_the_nearest_target() {
        let chosen = |major, minor| {
            let selected = MODULE.select(Capability { major, minor })?;
            Some(selected.object.to_string())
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
