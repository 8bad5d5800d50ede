//! Searches for LLVM's shared library.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use services::env::Env;
use services::files::real_path;
use services::toolkit::{newest_first, programs};

/// The libraries to try, best first, and the places that had none.
pub(super) struct Candidates {
    pub files: Vec<PathBuf>,
    pub empty_places: Vec<PathBuf>,
}

/// Lists the libraries, newest first, because LLVM reads IR from older releases but not from newer
/// ones. An installed mlir-opt or clang comes with a library of its own release.
pub(super) fn candidates(env: &Env) -> Candidates {
    let places = match env.var_os("GPU_BUILD_LLVM") {
        Some(chosen) => vec![env.root.join(chosen)],
        None => folders(env),
    };
    let mut files = Vec::new();
    let mut empty_places = Vec::new();
    for place in places {
        let found = libraries_at(&place);
        if found.is_empty() && !empty_places.contains(&place) {
            empty_places.push(place);
        }
        for file in found {
            if !files.contains(&file) {
                files.push(file);
            }
        }
    }
    // The sort is stable, so rustc's wins among libraries of one release.
    files.sort_by_key(|file| Reverse(release_in_name(file)));
    Candidates { files, empty_places }
}

fn folders(env: &Env) -> Vec<PathBuf> {
    let mut prefixes = Vec::from_iter(programs::rust_sysroot());
    for name in ["llvm-config", "mlir-opt", "clang"] {
        prefixes.extend(programs::releases_of(name, env).iter().filter_map(|tool| prefix_of(tool)));
    }
    prefixes.extend(env.var_os("CONDA_PREFIX").map(PathBuf::from));
    if cfg!(windows) {
        // conda's folders are below `Library`.
        return prefixes
            .iter()
            .flat_map(|prefix| ["bin", "Library/bin"].map(|bin| prefix.join(bin)))
            .collect();
    }
    let mut folders: Vec<_> = prefixes.iter().map(|prefix| prefix.join("lib")).collect();
    if cfg!(target_os = "macos") {
        folders.extend(["/opt/homebrew/opt/llvm/lib", "/usr/local/opt/llvm/lib"].map(Into::into));
    } else {
        folders.extend(newest_first("/usr/lib".as_ref(), "llvm-*/lib"));
        folders.push(format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH).into());
        folders.extend(["/usr/lib64", "/usr/lib", "/usr/local/lib"].map(Into::into));
    }
    folders
}

/// Returns a tool's install prefix: `<prefix>` for `<prefix>/bin/clang`.
fn prefix_of(tool: &Path) -> Option<PathBuf> {
    let real = real_path(tool)?;
    Some(real.parent()?.parent()?.to_owned())
}

/// Lists the libraries at `place`, which is a library or a folder.
fn libraries_at(place: &Path) -> Vec<PathBuf> {
    let pattern = match std::env::consts::OS {
        "windows" => "LLVM-C.dll",
        "macos" => "libLLVM.dylib",
        _ => "libLLVM.so.*",
    };
    let files = if place.is_file() { vec![place.to_owned()] } else { newest_first(place, pattern) };
    files.iter().filter_map(|file| real_path(file)).collect()
}

/// Reads the major version from a file name, to sort the files without opening them. The real
/// version is checked when a library is opened.
fn release_in_name(file: &Path) -> Option<u32> {
    let version = file.file_name()?.to_str()?.strip_prefix("libLLVM.so.")?;
    version.split('.').next()?.parse().ok()
}

/// Finds the shared LLVM that the program itself links, if any.
#[cfg(unix)]
pub(super) fn linked_by_program() -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: the name ends in a NUL, all zeros are a valid `Dl_info`, and its file name is read
    // only after `dladdr` has set it to a C string.
    unsafe {
        // RTLD_NEXT passes over our own forwarder of this name.
        let function = libc::dlsym(libc::RTLD_NEXT, c"LLVMContextCreate".as_ptr());
        let mut info: libc::Dl_info = std::mem::zeroed();
        if function.is_null() || libc::dladdr(function, &mut info) == 0 {
            return None;
        }
        Some(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// On Windows a program cannot link one, since this crate defines its functions.
#[cfg(not(unix))]
pub(super) fn linked_by_program() -> Option<PathBuf> {
    None
}
