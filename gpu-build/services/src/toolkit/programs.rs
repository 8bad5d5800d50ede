//! The tools beyond CUDA's: mlir-opt, clang, a linker for AMD, and the ROCm device libraries.

use std::path::{Path, PathBuf};

use model::error::Result;

use super::places::{first, newest_first};
use crate::env::{Env, executable};
use crate::process;

/// Every program of this name, and every one whose name adds a release, as `clang-22` does.
pub fn releases_of(name: &str, env: &Env) -> Vec<PathBuf> {
    let numbered = format!("{name}-[0-9][0-9]");
    let mut found = env.programs(name);
    for folder in env.program_folders() {
        found.extend(newest_first(&folder, &numbered));
    }
    found.extend(newest_first("/usr/lib".as_ref(), &format!("llvm-*/bin/{name}")));
    found
}

/// From a line such as `Debian clang version 22.1.8`.
fn release_of(tool: &Path) -> Option<u32> {
    let banner = process::query(tool, &["--version"]).ok()?;
    banner.split_once("version ")?.1.split('.').next()?.parse().ok()
}

/// If there is none, a made-up path that says so in the list of places that were tried.
fn on_path(name: &str, env: &Env) -> PathBuf {
    env.program(name).unwrap_or(format!("{name} on PATH").into())
}

/// A program that writes bitcode, for the LLVM whose major version is `reader` to read.
struct BitcodeWriter<'a> {
    name: &'a str,
    reader: u32,
    /// It comes before a program on `PATH` that has no release in its name.
    preferred: Option<PathBuf>,
    cure: String,
}

impl BitcodeWriter<'_> {
    fn find(&self, explicit: Option<&Path>, env: &Env) -> Result<PathBuf> {
        let places = match explicit {
            Some(path) if path.components().count() == 1 && !path.is_file() => {
                vec![on_path(&path.to_string_lossy(), env)]
            }
            Some(path) => vec![env.root.join(path)],
            None => self.usual_places(env),
        };
        let found = first(self.name, places, Path::is_file, &self.cure)?;
        env.watch_file(&found);
        Ok(found)
    }

    /// The reader's own release, else the first that is not newer. If all are newer the first is
    /// taken, so that reading its output gives the error that names both.
    fn usual_places(&self, env: &Env) -> Vec<PathBuf> {
        let Self { name, reader, .. } = *self;
        let mut places = vec![
            on_path(&format!("{name}-{reader}"), env),
            format!("/usr/lib/llvm-{reader}/bin/{name}").into(),
        ];
        if places.iter().any(|place| place.is_file()) {
            return places;
        }
        let mut others = Vec::from_iter(self.preferred.clone());
        others.extend(releases_of(name, env));
        let is_readable =
            |tool: &&PathBuf| release_of(tool).is_some_and(|release| release <= reader);
        places.extend(others.iter().find(is_readable).cloned());
        places.extend(others);
        places.push(on_path(name, env));
        places
    }
}

/// `reader` is the major version of the LLVM that will read its output.
pub fn mlir_opt(env: &Env, explicit: Option<&Path>, reader: u32) -> Result<PathBuf> {
    let cure = format!(
        "Install release {reader} or older (Debian's mlir-{reader}-tools, conda-forge's mlir), or name yours with `mlir_opt(path)`."
    );
    BitcodeWriter { name: "mlir-opt", reader, preferred: None, cure }.find(explicit, env)
}

/// `reader` is the major version of the LLVM that will read its output.
pub fn clang(
    env: &Env,
    explicit: Option<&Path>,
    rocm: Option<&Path>,
    reader: u32,
) -> Result<PathBuf> {
    let preferred =
        rocm_roots(env, rocm).first().map(|root| executable(&root.join("llvm/bin"), "clang"));
    let cure = format!(
        "Install release {reader} or older (Debian's clang-{reader}), or name yours with `clang(path)`."
    );
    BitcodeWriter { name: "clang", reader, preferred, cure }.find(explicit, env)
}

/// The folder of the Rust toolchain, which ships an LLVM and a linker.
pub fn rust_sysroot() -> Option<PathBuf> {
    let rustc = Env::from_cargo("RUSTC").unwrap_or("rustc".into());
    Some(process::query(rustc.as_ref(), &["--print", "sysroot"]).ok()?.trim().into())
}

/// rustc ships one, so nothing needs installing. Any release can link a code object.
pub fn lld(env: &Env) -> Result<PathBuf> {
    let shipped = rust_sysroot()
        .and_then(|root| newest_first(&root, "lib/rustlib/*/bin/rust-lld*").into_iter().next());
    if let Some(shipped) = shipped {
        return Ok(shipped);
    }
    let mut places = releases_of("ld.lld", env);
    places.push(on_path("ld.lld", env));
    let found =
        first("ld.lld", places, Path::is_file, "Install it (Debian's or conda-forge's lld).")?;
    env.watch_file(&found);
    Ok(found)
}

/// Lists the folders that may hold ROCm. If the user chose one, it is the only one.
pub fn rocm_roots(env: &Env, explicit: Option<&Path>) -> Vec<PathBuf> {
    let from_env = || env.var_os("ROCM_PATH").map(PathBuf::from);
    if let Some(root) = explicit.map(Path::to_owned).or_else(from_env) {
        return vec![root];
    }
    let mut roots = vec![PathBuf::from("/opt/rocm")];
    roots.extend(env.var_os("CONDA_PREFIX").map(PathBuf::from));
    roots.push("/usr".into());
    roots
}

/// The libraries of math, of work-item functions and of HIP's own.
pub fn device_libraries(env: &Env, explicit: Option<&Path>) -> Result<Vec<PathBuf>> {
    let places = match env.var_os("HIP_DEVICE_LIB_PATH").filter(|_| explicit.is_none()) {
        Some(folder) => vec![folder.into()],
        None => bitcode_folders(&rocm_roots(env, explicit)),
    };
    let cure = "Install them (Debian's or conda-forge's rocm-device-libs), or set ROCM_PATH or HIP_DEVICE_LIB_PATH.";
    let has_math = |folder: &Path| folder.join("ocml.bc").is_file();
    let folder = first("ocml.bc, of the ROCm device libraries,", places, has_math, cure)?;
    let mut libraries = vec![folder.join("ocml.bc"), folder.join("ockl.bc"), folder.join("hip.bc")];
    libraries.retain(|path| path.is_file());
    Ok(libraries)
}

/// Where AMD's, Debian's and conda's packages put the device libraries.
fn bitcode_folders(roots: &[PathBuf]) -> Vec<PathBuf> {
    const LAYOUTS: [&str; 5] = [
        "lib",
        "lib/*-linux-gnu",
        "lib/llvm/lib/clang/*",
        "lib/llvm-*/lib/clang/*",
        "lib*/clang/*",
    ];
    let mut folders = Vec::new();
    for root in roots {
        folders.push(root.join("amdgcn/bitcode"));
        for layout in LAYOUTS {
            folders.extend(newest_first(root, &format!("{layout}/amdgcn/bitcode")));
        }
    }
    folders
}
