//! `gpu-build doctor`: tries each thing that a build or a launch needs.

use std::ffi::c_int;

use jzon::object;
use model::error::{Error, Result};
use model::target::{Arch, Capability, Release};
use model::text::list;
use services::env::Env;
use services::scratch::Scratch;
use services::toolkit::shared_library::Library;
use services::toolkit::{self, Toolkit, gpus, host};

use super::{Outcome, cudarc, doctor_amd};
use crate::plan;
use crate::settings::{Build, Compiler};

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Ok,
    /// Some builds or all launches would fail, and the rest work.
    Warning,
    Fault,
}

struct Check {
    name: &'static str,
    status: Status,
    /// What was found; for anything but `Ok`, with its cure.
    detail: String,
}

impl Check {
    fn new(name: &'static str, if_not: Status, found: Result<String, String>) -> Self {
        match found {
            Ok(detail) => Self { name, status: Status::Ok, detail },
            Err(detail) => Self { name, status: if_not, detail },
        }
    }
}

pub(super) fn run() -> Result<Outcome> {
    let env = Env::new()?;
    let mut checks = Vec::new();
    let found = match toolkit::bad_temp_dir() {
        None => toolkit::find(&env, None, None).map_err(|error| ("toolkit", error)),
        Some(error) => Err(("TMPDIR", error)),
    };
    let of_amd = gpus::of_amd(&env);
    let is_amd_alone = !of_amd.is_empty() && gpus::local(&env).is_empty();
    match &found {
        Ok(toolkit) => {
            let detail = format!(
                "CUDA {} in {}\nIt comes from {}",
                toolkit.release,
                toolkit.root.display(),
                toolkit.origin
            );
            checks.push(Check { name: "toolkit", status: Status::Ok, detail });
            checks.extend(compilers(toolkit, &env));
            checks.push(Check::new("targets", Status::Fault, targets(&env)));
            checks.push(Check::new("Triton", Status::Warning, triton()));
        }
        Err(("toolkit", error)) if is_amd_alone => {
            let detail = format!("{error}\nBuilds for AMD's GPUs alone need none");
            checks.push(Check::new("toolkit", Status::Warning, Err(detail)));
        }
        Err((name, error)) => checks.push(Check::new(name, Status::Fault, Err(error.to_string()))),
    }
    let toolkit = found.ok();
    checks.push(Check::new("cudarc", Status::Warning, cudarc::check(toolkit.as_ref(), &env)));
    if !is_amd_alone {
        checks.push(Check::new("driver", Status::Warning, driver(toolkit.as_ref())));
        checks.push(Check::new("GPUs", Status::Warning, local_gpus(toolkit.as_ref(), &env)));
    }
    if !of_amd.is_empty() {
        checks.push(Check::new("AMD GPUs", Status::Warning, Ok(list(&of_amd))));
        checks.push(Check::new("AMD compiler", Status::Warning, doctor_amd::try_kernel(&of_amd)));
        checks.push(Check::new("HIP", Status::Warning, doctor_amd::hip(&env)));
    }
    Ok(outcome(&checks))
}

fn outcome(checks: &[Check]) -> Outcome {
    // A detail's later lines start in the column of its first.
    let line_break = format!("\n{:24}", "");
    let mut text = String::new();
    let mut rows = Vec::new();
    for Check { name, status, detail } in checks {
        let word = match status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Fault => "FAULT",
        };
        text += &format!("{word:<8} {name:<14} {}\n", detail.replace('\n', &line_break));
        rows.push(object! { name: *name, status: word.to_lowercase(), detail: detail.as_str() });
    }
    let has_failed = checks.iter().any(|check| check.status == Status::Fault);
    Outcome { has_failed, ..Outcome::new(text, rows.into()) }
}

/// nvcc, its host compiler and NVRTC. A failure is put on the one whose fault it is.
fn compilers(toolkit: &Toolkit, env: &Env) -> [Check; 3] {
    const WORKS: &str = "it compiles a kernel";
    let by_nvcc = try_kernel(Compiler::Nvcc);
    let by_nvrtc = try_kernel(Compiler::Nvrtc);
    let program = plan::host_compiler_from_env(env)
        .and_then(|chosen| host::find(env, toolkit, None, chosen.as_ref()))
        .map(|host| host.program);
    let choice = env.choices().into_iter().find(|choice| choice.subject.contains("host compiler"));
    let with_origin = |detail: String| match &choice {
        Some(choice) => format!("{detail}\nIt comes from {}", choice.origin),
        None => detail,
    };

    let host = match (&by_nvcc, program) {
        (Ok(()), Ok(program)) => Ok(format!("{} works with nvcc", host::describe(&program))),
        (_, Err(missing)) => Err(missing.to_string()),
        (Err(failure), Ok(_)) if comes_from_host(failure) => Err(failure.to_string()),
        (Err(_), Ok(program)) => Ok(format!("{} is not why nvcc fails", host::describe(&program))),
    };
    let nvcc = match by_nvcc {
        Ok(()) => Ok(WORKS.into()),
        // A build's hint suspects the host compiler, which has been cleared.
        Err(Error::Compile { output, .. }) if host.is_ok() => {
            Err(format!("{output}\nReinstall the toolkit, or check any wrapper around nvcc"))
        }
        Err(failure) if host.is_ok() => Err(failure.to_string()),
        Err(_) => Err("it has no fit host compiler".into()),
    };
    let nvrtc = by_nvrtc
        .map(|()| WORKS.into())
        .map_err(|error| format!("{error}\nOnly builds that ask for it need it"));
    [
        Check::new("nvcc", Status::Fault, nvcc),
        Check::new("host compiler", Status::Fault, host.map(with_origin).map_err(with_origin)),
        Check::new("NVRTC", Status::Warning, nvrtc),
    ]
}

/// Whether nvcc's messages are about running the host compiler, its version, or its headers.
fn comes_from_host(failure: &Error) -> bool {
    const SIGNS: [&str; 7] = [
        "host compiler",
        "cc1plus",
        "Microsoft Visual Studio",
        "host_config.h",
        "math_functions.h",
        "/bits/",
        "/include/c++/",
    ];
    let Error::Compile { output, .. } = failure else { return false };
    let mut errors = output.lines().filter(|line| line.contains("error") || line.contains("fatal"));
    errors.any(|line| SIGNS.iter().any(|sign| line.contains(sign)))
}

fn try_kernel(compiler: Compiler) -> Result<()> {
    let scratch = Scratch::new(&std::env::temp_dir())?;
    // The folder's name is new each time. With it in the code, no cache can answer for the compiler.
    let folder = scratch.path().file_name().unwrap_or_default().to_string_lossy();
    let source = format!(
        "#include <cuda_fp16.h>\n\
         __device__ char folder[] = {folder:?};\n\
         __global__ void k(__half* x) {{ *x = sinf(*x); }}"
    );
    let mut build = Build::new();
    build.out_dir(scratch.path()).archs("80").compiler(compiler).source("check.cu", source);
    build.compile().map(drop)
}

/// Reads the list of a build that names no targets.
fn targets(env: &Env) -> Result<String, String> {
    let resolve = || Build::new().out_dir(Scratch::new(&std::env::temp_dir())?.path()).resolve();
    let targets = list(resolve().map_err(|error| error.to_string())?.targets());
    Ok(match plan::archs_from_env(None, env) {
        Some((name, text)) => format!("{targets}\nThey come from {name}={text}"),
        None => format!("{targets}\nThey are the default, which a build script may replace"),
    })
}

fn triton() -> Result<String, String> {
    const SOURCE: &str = "import triton\nimport triton.language as tl\n\n@triton.jit\ndef k(x):\n    tl.store(x, 1.0)\n";
    let try_kernel = || {
        let scratch = Scratch::new(&std::env::temp_dir())?;
        let mut build = Build::new();
        build.out_dir(scratch.path()).archs("80");
        build
            .module("check", |m| m.source("check.py", SOURCE).signature("k", "x: *mut f32"))
            .compile()
    };
    match try_kernel() {
        Ok(report) => {
            Ok(format!("a kernel is compiled {}", report.outcome.summaries[0].notes.join(", ")))
        }
        Err(error) => Err(format!("{error}\nOnly builds of Triton files need it")),
    }
}

fn driver(toolkit: Option<&Toolkit>) -> Result<String, String> {
    const STUB_LIBRARY: c_int = 34;
    const NO_DEVICE: c_int = 100;
    let (status, release) = start_driver().map_err(|error| {
        format!(
            "{error}\nBuilds need none. \
             To launch, install the NVIDIA driver, or give the container access to the GPU"
        )
    })?;
    let built = toolkit.map_or(release, |toolkit| toolkit.release);
    match status {
        STUB_LIBRARY => Err(
            "it is the toolkit's link-time stub. Remove the `stubs` folder from the library path"
                .into(),
        ),
        0 | NO_DEVICE if release < Release::OLDEST => Err(format!(
            "it supports CUDA {release}, and {} is the oldest that works. Update it",
            Release::OLDEST
        )),
        0 | NO_DEVICE if release.major < built.major => Err(format!(
            "it supports CUDA {release}, and cannot load what CUDA {built} builds. \
             Update it, or use an older toolkit"
        )),
        0 | NO_DEVICE if release < built => Err(format!(
            "it supports CUDA {release}, so it loads CUDA {built}'s machine code but not its PTX. \
             Update it, or keep your GPU in the target list"
        )),
        0 | NO_DEVICE => Ok(format!("it supports CUDA {release}")),
        _ => Err(format!(
            "cuInit failed with error {status}. \
             Check that `nvidia-smi` works; after a driver update, reboot"
        )),
    }
}

/// What `cuInit` returned, and the newest CUDA that the driver supports.
fn start_driver() -> Result<(c_int, Release)> {
    type GetVersion = unsafe extern "system" fn(*mut c_int) -> c_int;
    type Init = unsafe extern "system" fn(u32) -> c_int;
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    let library = Library::open(name.as_ref())?;
    let mut version = 0;
    // SAFETY: the types are those in cuda.h, and the pointer is valid.
    let status = unsafe {
        library.function::<GetVersion>("cuDriverGetVersion")?(&mut version);
        library.function::<Init>("cuInit")?(0)
    };
    // The driver gives 12.4 as 12040.
    let version = version as u32;
    Ok((status, Release { major: version / 1000, minor: version % 1000 / 10 }))
}

fn local_gpus(toolkit: Option<&Toolkit>, env: &Env) -> Result<String, String> {
    let gpus = gpus::local(env);
    if gpus.is_empty() {
        return Err(
            "`nvidia-smi` is missing or sees none. Builds need none. To launch, check the driver"
                .into(),
        );
    }
    if let Some(toolkit) = toolkit {
        gpus.iter().try_for_each(|gpu| check_machine_code(toolkit, *gpu))?;
    }
    Ok(list(gpus.iter().map(|gpu| format!("sm_{}", gpu.0))))
}

/// Fails if the toolkit has no target whose machine code runs on the GPU.
fn check_machine_code(toolkit: &Toolkit, gpu: Capability) -> Result<(), String> {
    let known = &toolkit.capabilities;
    if known.iter().any(|capability| Arch::plain(*capability).cubin_serves(gpu)) {
        return Ok(());
    }
    let was_dropped = gpu < known[0];
    let was_renamed = gpu == Capability::THOR_IN_CUDA_12 && known.contains(&Capability::THOR);
    let cure = if was_dropped || was_renamed { "an older" } else { "a newer" };
    Err(format!(
        "CUDA {} has no machine code for sm_{}. Use {cure} toolkit",
        toolkit.release, gpu.0
    ))
}
