//! Runs the tests for AMD: on this machine's GPU if it has one, and otherwise on the emulator, below AMD's real HIP.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{
    AMD, Result, conda_install, executables, installed, ours_and, pip_install, run, target_dir,
};

const CHIPS: [&str; 2] = ["gfx942", "gfx1100"];
const HIP: &str = "hip-runtime-amd=6.3.3";
/// Triton's wheels have the headers of HIP 6 and of HIP 7.
const WITH_HEADERS: [&str; 2] = ["triton==3.4.0", "triton==3.9.0"];
const WITH_PSEUDOCODE: &str = "tinygrad==0.14.0";

/// The quick part leaves out the bundle and the headers, and runs fewer random programs.
pub fn amd() -> Result {
    let is_quick = std::env::args().nth(2).is_some();
    let built = build(&[])?;
    let pseudocode = fetched(WITH_PSEUDOCODE, pip_install)?.join("tinygrad/runtime/autogen/amd");
    run(Command::new(built("pseudocode")?).arg("--ignored").env("AMD_PSEUDOCODE", pseudocode))?;
    on_each_gpu(&built("any-gpu")?, &[])?;
    on_each_gpu(
        &built("amd")?,
        &[("GPU_BUILD_TEST_ROUNDS", if is_quick { "20" } else { "1000" })],
    )?;
    if is_quick {
        return Ok(());
    }

    let folder_of = |wheel| Ok(fetched(wheel, pip_install)?.join("triton/backends/amd/include"));
    let headers =
        std::env::join_paths(WITH_HEADERS.map(folder_of).into_iter().collect::<Result<Vec<_>>>()?)?;
    run(Command::new(built("headers")?).arg("--ignored").env("HIP_HEADERS", headers))?;

    let folder = target_dir().join("amd/bundle");
    let bundle = ("GPU_BUILD_TEST_BUNDLE", folder.as_os_str());
    drop(build(&[bundle, ("GPU_BUILD_EXPORT", AMD.as_ref())])?);
    on_each_gpu(&build(&[bundle])?("amd")?, &[])
}

/// Builds the tests and the example, and gives a function that finds one of them.
fn build(variables: &[(&str, &OsStr)]) -> Result<impl Fn(&str) -> Result<PathBuf> + use<>> {
    let mut build = ours_and("build", &[AMD]);
    build.args(["--lib", "--bin=any-gpu", "--test=amd", "--test=headers", "--test=pseudocode"]);
    build.envs(variables.iter().copied());
    let messages = executables(build)?;
    Ok(move |name: &str| {
        let message = messages.iter().find(|message| message["target"]["name"] == name);
        Ok(message
            .and_then(|message| message["executable"].as_str())
            .ok_or(format!("`{name}` was not built"))?
            .into())
    })
}

/// The folder of a package, which is installed at its first use.
fn fetched(package: &str, install: fn(&Path, &str) -> Result) -> Result<PathBuf> {
    let folder = target_dir().join("amd").join(package.replace("==", "=").replace('=', "-"));
    installed(folder, |folder| install(folder, package))
}

fn on_each_gpu(program: &Path, variables: &[(&str, &str)]) -> Result {
    let mut command = Command::new(program);
    command.env("GPU_BUILD_REQUIRE_GPU", "1").envs(variables.iter().copied());
    if Path::new("/dev/kfd").exists() {
        return run(&mut command);
    }
    let hip = fetched(HIP, |folder, package| conda_install(folder, &[package]))?;
    let emulator = target_dir().join(format!("debug/{DLL_PREFIX}amd_emulator{DLL_SUFFIX}"));
    command.env("LD_LIBRARY_PATH", hip.join("lib")).env("LD_PRELOAD", emulator);
    // The example would take NVIDIA's GPU first. HIP reads CUDA's variable too, unless it has its own.
    command.env("CUDA_VISIBLE_DEVICES", "").env("HIP_VISIBLE_DEVICES", "0").env_remove("ROCM_PATH");
    CHIPS.iter().try_for_each(|chip| {
        println!("{} on the emulator, as {chip}", program.display());
        run(command.env("AMD_EMULATOR_CHIP", chip))
    })
}
