//! The tools beyond CUDA's: mlir-opt, clang, a linker for AMD, and the ROCm device libraries.

use std::path::{Path, PathBuf};

use super::first;
use super::search::newest_first;
use crate::env::{Env, executable};
use crate::error::Result;
use crate::process;

/// Every program of this name, and every one whose name adds a release, as `clang-22` does.
pub(crate) fn releases_of(name: &str, env: &Env) -> Vec<PathBuf> {
    let numbered = format!("{name}-[0-9][0-9]");
    let mut found = env.programs(name);
    found.extend(env.path_list("PATH").iter().flat_map(|folder| newest_first(folder, &numbered)));
    found.extend(newest_first("/usr/lib".as_ref(), &format!("llvm-*/bin/{name}")));
    found
}

/// From a line such as `Debian clang version 22.1.8`.
fn release_of(tool: &Path) -> Option<u32> {
    let banner = process::query(tool, &["--version"]).ok()?;
    banner.split_once("version ")?.1.split('.').next()?.parse().ok()
}

fn on_path(name: &str, env: &Env) -> PathBuf {
    env.programs(name).into_iter().next().unwrap_or(format!("{name} on PATH").into())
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
    /// The user's choice, else the reader's own release, else the first that is not newer. If all
    /// are newer the first is taken, so that reading its output gives the error that names both.
    fn find(self, explicit: Option<&Path>, env: &Env) -> Result<PathBuf> {
        let Self { name, reader, preferred, cure } = self;
        let places = match explicit {
            Some(path) if path.components().count() == 1 && !path.is_file() => {
                vec![on_path(&path.to_string_lossy(), env)]
            }
            Some(path) => vec![env.root.join(path)],
            None => {
                let mut places = vec![
                    on_path(&format!("{name}-{reader}"), env),
                    format!("/usr/lib/llvm-{reader}/bin/{name}").into(),
                ];
                if !places.iter().any(|place| place.is_file()) {
                    let mut others = Vec::from_iter(preferred);
                    others.extend(releases_of(name, env));
                    let is_readable =
                        |tool: &&PathBuf| release_of(tool).is_some_and(|release| release <= reader);
                    places.extend(others.iter().find(is_readable).cloned());
                    places.extend(others);
                    places.push(on_path(name, env));
                }
                places
            }
        };
        let found = first(name, places, Path::is_file, &cure)?;
        env.watch_file(&found);
        Ok(found)
    }
}

/// `reader` is the major version of the LLVM that will read its output.
pub(crate) fn mlir_opt(env: &Env, explicit: Option<&Path>, reader: u32) -> Result<PathBuf> {
    let cure = format!(
        "Install release {reader} or older (Debian's mlir-{reader}-tools, conda-forge's mlir), or name yours with `mlir_opt(path)`."
    );
    BitcodeWriter { name: "mlir-opt", reader, preferred: None, cure }.find(explicit, env)
}

/// `reader` is the major version of the LLVM that will read its output.
pub(crate) fn clang(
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
pub(crate) fn rust_sysroot() -> Option<PathBuf> {
    let rustc = Env::from_cargo("RUSTC").unwrap_or("rustc".into());
    Some(process::query(rustc.as_ref(), &["--print", "sysroot"]).ok()?.trim().into())
}

/// rustc ships one, so nothing needs installing. Any release can link a code object.
pub(crate) fn lld(env: &Env) -> Result<PathBuf> {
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

/// The user's choice alone, if there is one.
pub(crate) fn rocm_roots(env: &Env, explicit: Option<&Path>) -> Vec<PathBuf> {
    match explicit.map(Path::to_owned).or_else(|| env.var_os("ROCM_PATH").map(PathBuf::from)) {
        Some(root) => vec![root],
        None => ["/opt/rocm".into()]
            .into_iter()
            .chain(env.var_os("CONDA_PREFIX").map(PathBuf::from))
            .chain(["/usr".into()])
            .collect(),
    }
}

/// The libraries of math, of work-item functions and of HIP's own.
pub(crate) fn device_libraries(env: &Env, explicit: Option<&Path>) -> Result<Vec<PathBuf>> {
    let below = |root: &PathBuf| {
        let layouts = [
            "lib",
            "lib/*-linux-gnu",
            "lib/llvm/lib/clang/*",
            "lib/llvm-*/lib/clang/*",
            "lib*/clang/*",
        ];
        let found = layouts
            .iter()
            .flat_map(|layout| newest_first(root, &format!("{layout}/amdgcn/bitcode")));
        [root.join("amdgcn/bitcode")].into_iter().chain(found).collect::<Vec<_>>()
    };
    let places = match env.var_os("HIP_DEVICE_LIB_PATH").filter(|_| explicit.is_none()) {
        Some(folder) => vec![folder.into()],
        None => rocm_roots(env, explicit).iter().flat_map(below).collect(),
    };
    let cure = "Install them (Debian's or conda-forge's rocm-device-libs), or set ROCM_PATH or HIP_DEVICE_LIB_PATH.";
    let folder = first(
        "ocml.bc, of the ROCm device libraries,",
        places,
        |folder| folder.join("ocml.bc").is_file(),
        cure,
    )?;
    Ok(["ocml.bc", "ockl.bc", "hip.bc"]
        .map(|name| folder.join(name))
        .into_iter()
        .filter(|path| path.is_file())
        .collect())
}
