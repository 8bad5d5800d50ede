//! `gpu-build doctor`: tries each thing that a build or a launch needs.

use std::ffi::c_int;

use serde::Serialize;

use super::Outcome;
use crate::env::Env;
use crate::error::Result;
use crate::files::Scratch;
use crate::target::list;
use crate::toolkit::libraries::Library;
use crate::toolkit::{self, OLDEST, Release, Toolkit, gpus, host};
use crate::{Build, Compiler};

/// The newest release of nvcc that the oldest cudarc which gpu-runtime accepts knows.
const NEWEST_FOR_CUDARC: Release = Release { major: 13, minor: 4 };

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// Some builds or all launches would fail, and the rest work.
    Warning,
    Fault,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    /// What was found; for anything but `Ok`, with its cure.
    detail: String,
}

impl Check {
    fn new(name: &'static str, if_not: Status, found: Result<String, String>) -> Self {
        let status = if found.is_ok() { Status::Ok } else { if_not };
        Self { name, status, detail: found.unwrap_or_else(|problem| problem) }
    }
}

pub(super) fn run() -> Result<Outcome> {
    let env = Env::new()?;
    let toolkit = toolkit::find(&env, None);
    let found = toolkit
        .as_ref()
        .map(|toolkit| format!("CUDA {} in {}", toolkit.release, toolkit.root.display()));
    let mut checks = vec![Check::new("toolkit", Status::Fault, found.map_err(ToString::to_string))];
    let toolkit = toolkit.ok();
    if let Some(toolkit) = &toolkit {
        let by_nvrtc = try_kernel(Compiler::Nvrtc).map(|()| "it compiles a kernel".into());
        let by_nvcc = try_kernel(Compiler::Nvcc).and_then(|()| host_compiler(toolkit, &env));
        let without_nvcc = if by_nvrtc.is_ok() { Status::Warning } else { Status::Fault };
        checks.push(Check::new("NVRTC", Status::Warning, by_nvrtc));
        checks.push(Check::new("host compiler", without_nvcc, by_nvcc));
        checks.push(Check::new("cudarc", Status::Warning, cudarc(toolkit, &env)));
    }
    checks.push(Check::new("driver", Status::Warning, driver(toolkit.as_ref())));
    checks.push(Check::new("GPUs", Status::Warning, local_gpus(toolkit.as_ref(), &env)));
    let lines = checks.iter().map(|Check { name, status, detail }| {
        let status = match status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Fault => "FAULT",
        };
        format!("{status:<8} {name:<14} {}\n", detail.replace('\n', &format!("\n{:24}", "")))
    });
    let has_failed = checks.iter().any(|check| check.status == Status::Fault);
    Ok(Outcome { has_failed, ..Outcome::new(lines.collect::<String>(), &checks) })
}

fn try_kernel(compiler: Compiler) -> Result<(), String> {
    let attempt = || {
        let scratch = Scratch::new(&std::env::temp_dir())?;
        let source = "#include <cuda_fp16.h>\n__global__ void k(__half* x) { *x = sinf(*x); }";
        // The folder is new and in the cache's key, so the compiler really runs.
        Build::new()
            .out_dir(scratch.path())
            .archs("80")
            .compiler(compiler)
            .source("check.cu", source)
            .compile()
    };
    attempt().map(drop).map_err(|error| error.to_string())
}

fn host_compiler(toolkit: &Toolkit, env: &Env) -> Result<String, String> {
    let program = host::find(env, toolkit, None, None).map_err(|error| error.to_string())?.program;
    Ok(format!("{} works with nvcc", host::describe(&program)))
}

/// cudarc asks the nvcc on `PATH` for its release.
fn cudarc(toolkit: &Toolkit, env: &Env) -> Result<String, String> {
    if let Some(version) = env.var("CUDARC_CUDA_VERSION") {
        return Ok(format!("CUDARC_CUDA_VERSION={version}"));
    }
    if toolkit.release <= NEWEST_FOR_CUDARC {
        return Ok(format!("it knows CUDA {}", toolkit.release));
    }
    let Release { major, minor } = NEWEST_FOR_CUDARC;
    Err(format!(
        "its build script panics if the nvcc on PATH is newer than it knows, as CUDA {} may be. If it does, set CUDARC_CUDA_VERSION={major}0{minor}0",
        toolkit.release
    ))
}

fn driver(toolkit: Option<&Toolkit>) -> Result<String, String> {
    const STUB_LIBRARY: c_int = 34;
    const NO_DEVICE: c_int = 100;
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let ask = || {
        let (library, mut version) = (Library::open(name.as_ref())?, 0);
        // SAFETY: the types are those in cuda.h, and the pointer is valid.
        let status = unsafe {
            library
                .function::<unsafe extern "system" fn(*mut c_int) -> c_int>("cuDriverGetVersion")?(
                &mut version,
            );
            library.function::<unsafe extern "system" fn(u32) -> c_int>("cuInit")?(0)
        };
        Result::<_>::Ok((
            status,
            Release { major: version as u32 / 1000, minor: version as u32 % 1000 / 10 },
        ))
    };
    let (status, release) = ask().map_err(|error| {
        format!("{error}\nBuilds need none. To launch, install the NVIDIA driver, or give the container access to the GPU")
    })?;
    let built = toolkit.map_or(release, |toolkit| toolkit.release);
    match status {
        STUB_LIBRARY => Err(
            "it is the toolkit's link-time stub. Remove the `stubs` folder from the library path"
                .into(),
        ),
        0 | NO_DEVICE if release < OLDEST => Err(format!(
            "it supports CUDA {release}, and {OLDEST} is the oldest that works. Update it"
        )),
        0 | NO_DEVICE if release.major < built.major => Err(format!(
            "it supports CUDA {release}, and cannot load what CUDA {built} builds. Update it, or use an older toolkit"
        )),
        0 | NO_DEVICE if release < built => Err(format!(
            "it supports CUDA {release}, so it loads CUDA {built}'s machine code but not its PTX. Update it, or keep your GPU in the target list"
        )),
        0 | NO_DEVICE => Ok(format!("it supports CUDA {release}")),
        _ => Err(format!(
            "cuInit failed with error {status}. Check that `nvidia-smi` works; after a driver update, reboot"
        )),
    }
}

fn local_gpus(toolkit: Option<&Toolkit>, env: &Env) -> Result<String, String> {
    let gpus = gpus::local(env);
    if gpus.is_empty() {
        return Err(
            "`nvidia-smi` is missing or sees none. Builds need none. To launch, check the driver"
                .into(),
        );
    }
    let unknown = toolkit.and_then(|toolkit| {
        let gpu = gpus.iter().find(|gpu| !toolkit.capabilities.contains(gpu))?;
        let cure = if *gpu < toolkit.capabilities[0] { "an older" } else { "a newer" };
        Some(format!(
            "CUDA {} has no machine code for sm_{}. Use {cure} toolkit",
            toolkit.release, gpu.0
        ))
    });
    unknown.map_or(Ok(list(gpus.iter().map(|gpu| format!("sm_{}", gpu.0)))), Err)
}
