//! Runs the tests as Windows programs.

use std::process::Command;

use super::wine::Wine;
use super::{WINDOWS, build_tests, cargo_for, with_packages};
use crate::{Result, cargo, run};

/// The host tests that apply on Windows, by how their names start. The others need a shell, gcc, clang,
/// MLIR or Triton, or are about shortcuts, which Windows never takes.
const HOST_TESTS: [&str; 3] = ["rust::code::", "rust::rebuilds::", "windows::"];

/// Any further arguments name the host tests to run, and then no others run.
pub fn windows() -> Result {
    let chosen = Vec::from_iter(std::env::args().skip(2));
    let wine = if cfg!(windows) { None } else { Some(Wine::set_up()?) };
    let build = wine.as_ref().map_or(Ok(cargo("test")), |wine| wine.cargo("test"))?;
    let mut failed = Vec::new();
    for tests in build_tests(with_packages(build))? {
        let program = &tests.program;
        let mut command = wine.as_ref().map_or(Command::new(program), |wine| wine.command(program));
        match tests.name.as_str() {
            "build" if chosen.is_empty() => command.args(HOST_TESTS),
            "build" => command.args(&chosen),
            _ if chosen.is_empty() => &mut command,
            _ => continue,
        };
        println!("== {}", tests.name);
        if run(command.current_dir(&tests.folder)).is_err() {
            failed.push(tests.name);
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("{failed:?} failed on Windows").into()) }
}

/// Checks that the crates and their tests compile for Windows, with no warning. It needs no Wine.
pub fn check() -> Result {
    let mut clippy = with_packages(cargo_for(WINDOWS, "clippy")?);
    // Without LLVM, the tests' script leaves out its kernels in Rust, which this rustc would need minutes for.
    clippy.env("GPU_BUILD_LLVM", "none").env_remove("GPU_BUILD_REQUIRE_TOOLS");
    run(clippy.args(["--package=msvc-stand-in", "--all-targets", "--", "-D", "warnings"]))
}
