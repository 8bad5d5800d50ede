//! The languages. To add one, write its folder and put it in [`ALL`]; nothing else names a language.

pub(crate) mod cuda;
mod custom;
mod hip;
mod image;
mod ir;
mod mlir;
mod ptx;
mod rust;
mod triton;

use model::paths;
use model::plan::Source;
pub use rust::open as open_crate;

use crate::language::Language;

/// The languages whose sources are files. Messages list extensions in this order.
pub const ALL: &[&dyn Language] =
    &[&cuda::Cuda, &ptx::Ptx, &image::Image, &ir::LlvmIr, &mlir::Mlir, &hip::Hip, &triton::Triton];

/// The language of a source. A file's goes by its extension, and one of no language is left to
/// custom targets.
pub fn of(source: &Source) -> &'static dyn Language {
    if source.rust_crate.is_some() {
        return &rust::Rust;
    }
    let extension = paths::extension(&source.path);
    // Python is a common source for custom targets, and is Triton only if the module has none.
    if source.has_custom_target && triton::Triton.profile().named.contains(&&*extension) {
        return &custom::Custom;
    }
    let has_extension = |language: &&dyn Language| {
        let profile = language.profile();
        profile.scanned.contains(&&*extension) || profile.named.contains(&&*extension)
    };
    ALL.iter().copied().find(has_extension).unwrap_or(&custom::Custom)
}

/// The extensions that `dir` picks up.
pub fn scanned_extensions() -> Vec<&'static str> {
    ALL.iter().flat_map(|language| language.profile().scanned).copied().collect()
}
