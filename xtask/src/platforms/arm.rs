//! Runs the launch tests and a library as aarch64 programs, under qemu.

use std::path::PathBuf;
use std::process::Command;

use super::{
    ARM, apt_install, build_tests, cargo_for, folder, link, pip_install_for, with_packages,
};
use crate::toolkits::install_wheels;
use crate::{Result, installed, run};

const QEMU: &str = "qemu-aarch64";
const LIBRARIES: &str = "/usr/aarch64-linux-gnu";

pub fn cross() -> Result {
    apt_install(&["g++-aarch64-linux-gnu", "qemu-user"])?;
    let cargo = |subcommand| -> Result<Command> {
        let mut command = cargo_for(ARM, subcommand)?;
        command.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
        Ok(command)
    };
    let mut library = cargo("run")?;
    library
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", QEMU)
        .env("QEMU_LD_PREFIX", LIBRARIES);
    run(library.arg("--package=library-calls").env("CUDA_PATH", toolkit()?))?;

    // The host tests run builds, and so the toolkit's programs, which here are for this machine.
    let all = build_tests(with_packages(cargo("test")?))?;
    for tests in all.iter().filter(|tests| tests.name != "build") {
        println!("== {}", tests.name);
        let mut qemu = Command::new(QEMU);
        qemu.arg(&tests.program).current_dir(&tests.folder).env("QEMU_LD_PREFIX", LIBRARIES);
        run(qemu.env("GPU_BUILD_TEST_RUNNER", QEMU))?;
    }
    Ok(())
}

/// A toolkit for this machine, with the headers and libraries for Arm where NVIDIA's cross package puts them.
fn toolkit() -> Result<PathBuf> {
    let toolkit = install_wheels("13.0", &folder())?;
    let for_arm = installed(folder().join("arm-wheels"), |folder| {
        pip_install_for(
            "manylinux2014_aarch64",
            folder,
            &["cuda-toolkit[nvcc,crt,cccl,cudart]==13.0.2"],
        )
    })?;
    link(&for_arm.join("nvidia/cu13"), &toolkit.join("targets/sbsa-linux"))?;
    // Once that folder exists, nvcc looks there for this machine's too.
    for name in ["include", "lib"] {
        link(&toolkit.join(name), &toolkit.join("targets/x86_64-linux").join(name))?;
    }
    Ok(toolkit)
}
