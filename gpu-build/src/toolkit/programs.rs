//! The tools beyond CUDA's: mlir-opt, clang, a linker for AMD, and the ROCm device libraries.

use std::path::{Path, PathBuf};

use super::first;
use super::search::newest_first;
use crate::env::{Env, executable};
use crate::error::Result;
use crate::process;

/// Bitcode from a later release could not be read.
const LLVM_MAJOR: u32 = 22;

/// The user's choice, else the release that matches the linked LLVM, else any.
fn llvm_tool(
    name: &str,
    explicit: Option<&Path>,
    more: Vec<PathBuf>,
    cure: &str,
    env: &Env,
) -> Result<PathBuf> {
    let on_path = |name: &str| {
        env.programs(name).into_iter().next().unwrap_or(format!("{name} on PATH").into())
    };
    let places = match explicit {
        Some(path) if path.components().count() == 1 && !path.is_file() => {
            vec![on_path(&path.to_string_lossy())]
        }
        Some(path) => vec![env.root.join(path)],
        None => {
            let versioned = [
                on_path(&format!("{name}-{LLVM_MAJOR}")),
                format!("/usr/lib/llvm-{LLVM_MAJOR}/bin/{name}").into(),
            ];
            versioned.into_iter().chain(more).chain([on_path(name)]).collect()
        }
    };
    let found = first(name, places, Path::is_file, cure)?;
    env.watch_file(&found);
    Ok(found)
}

pub(crate) fn mlir_opt(env: &Env, explicit: Option<&Path>) -> Result<PathBuf> {
    let cure = "Install it (Debian's mlir-22-tools), or name yours with `mlir_opt(path)`.";
    llvm_tool("mlir-opt", explicit, Vec::new(), cure, env)
}

pub(crate) fn clang(env: &Env, explicit: Option<&Path>, rocm: Option<&Path>) -> Result<PathBuf> {
    let in_rocm = rocm_roots(env, rocm)
        .iter()
        .take(1)
        .map(|root| executable(&root.join("llvm/bin"), "clang"))
        .collect();
    llvm_tool(
        "clang",
        explicit,
        in_rocm,
        "Install it (Debian's clang-22), or name yours with `clang(path)`.",
        env,
    )
}

/// rustc ships one, so nothing needs installing.
pub(crate) fn lld(env: &Env) -> Result<PathBuf> {
    let rustc = Env::from_cargo("RUSTC").unwrap_or("rustc".into());
    let sysroot = process::query(rustc.as_ref(), &["--print", "sysroot"]).unwrap_or_default();
    let shipped =
        newest_first(sysroot.trim().as_ref(), "lib/rustlib/*/bin/rust-lld*").into_iter().next();
    shipped.map_or_else(
        || llvm_tool("ld.lld", None, Vec::new(), "Install it (Debian's lld-22).", env),
        Ok,
    )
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
