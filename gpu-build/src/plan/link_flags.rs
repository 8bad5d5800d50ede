//! The flags that concern the link of the program. rustc runs that link, and a crate can pass on only
//! libraries and folders to it.

use model::options::{HostLink, Linkage};
use model::text::is_library_name;

pub(super) const FOR_LINKER: &str = "rustc links the program, and a crate can pass on only libraries \
    and folders to it. Use `link`, `-l` and `-L`. For other options, print `cargo:rustc-link-arg` in \
    the build script of the program";
pub(super) const FOR_ARCHIVER: &str =
    "nvcc does not make the archive. Name the archiver in AR, and its options in ARFLAGS";
pub(super) const ALWAYS_STATIC: &str = "a library is a static archive, whose device code is linked if \
    it is relocatable. For a shared library, give the crate `crate-type = [\"cdylib\"]`";

/// Adds what `-l` names. As with nvcc, naming a CUDA runtime chooses that one.
pub(super) fn add_library(link: &mut HostLink, name: &str) -> Result<(), &'static str> {
    match name {
        "cudart" => link.runtime = Some(Some(Linkage::Shared)),
        "cudart_static" => link.runtime = Some(Some(Linkage::Static)),
        _ if is_library_name(name.strip_prefix(':').unwrap_or(name)) => {
            link.libraries.push(name.to_owned());
        }
        _ => return Err("give a name such as `cublas`, and its folder with `flag(\"-L…\")`"),
    }
    Ok(())
}

/// Reads the value of `--cudart`.
pub(super) fn runtime(value: &str) -> Result<Option<Linkage>, &'static str> {
    match value {
        "none" => Ok(None),
        "shared" => Ok(Some(Linkage::Shared)),
        "static" => Ok(Some(Linkage::Static)),
        _ => Err("the value is `none`, `shared` or `static`"),
    }
}

/// Whether a host compiler only hands this option on to the linker.
pub(super) fn is_for_linker(option: &str) -> bool {
    // nvcc splits the value of `-Xcompiler` at its commas.
    option.split(',').next() == Some("-Wl")
        || option.starts_with("-fuse-ld=")
        || option == "-Xlinker"
}
