//! Builds the tests for other platforms, and runs them on emulators.

pub mod arm;
pub mod windows;
mod wine;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::packages::PARTS;
use crate::{ONE_TARGET, Result, conda, executables, installed, pip, root, run, target_dir};

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const ARM: &str = "aarch64-unknown-linux-gnu";
/// conda-forge has this release with the standard library of both.
const RUST: &str = "1.94.0";
/// Keeps the blake3 crate from asking for Microsoft's assembler.
const WITHOUT_ASSEMBLY: &str = "CARGO_FEATURE_PURE";

/// The packages whose tests are built, beside gpu-build's parts. The others have kernels of their own, or are only for Linux.
const PACKAGES: [&str; 4] = ["gpu-build", "gpu-build-tests", "gpu-device", "gpu-runtime"];

fn folder() -> PathBuf {
    target_dir().join("cross")
}

/// Installs Rust for this machine, with the standard libraries of the others.
fn rust() -> Result<PathBuf> {
    installed(folder().join(format!("rust-{RUST}")), |prefix| {
        let triples = ["x86_64-unknown-linux-gnu", WINDOWS, ARM];
        let libraries = triples.map(|triple| format!("rust-std-{triple}={RUST}"));
        run(conda(prefix).arg("--no-deps").arg(format!("rust={RUST}")).args(libraries))
    })
}

/// A Cargo command of that toolchain.
fn cargo_for(triple: &str, subcommand: &str) -> Result<Command> {
    let bin = rust()?.join("bin");
    // Cargo would prefer rustup's Clippy to the one beside it.
    let program = if subcommand == "clippy" { "cargo-clippy" } else { "cargo" };
    let mut command = Command::new(bin.join(program));
    command.env("CARGO", bin.join("cargo"));
    command.current_dir(root()).args([subcommand, "--target", triple]);
    command.env("RUSTC", bin.join("rustc")).env("CARGO_TARGET_DIR", folder().join("target"));
    command.env("CUDAARCHS", ONE_TARGET);
    command.env(WITHOUT_ASSEMBLY, "1");
    Ok(command)
}

fn with_packages(mut command: Command) -> Command {
    command.args(PACKAGES.iter().chain(&PARTS).map(|package| format!("--package={package}")));
    command
}

/// A program of tests.
struct Tests {
    name: String,
    program: PathBuf,
    /// Its package's folder, in which Cargo would run it.
    folder: PathBuf,
}

fn build_tests(mut cargo_test: Command) -> Result<Vec<Tests>> {
    cargo_test.arg("--no-run");
    let read = |message: &serde_json::Value| {
        message["profile"]["test"].as_bool().filter(|is_test| *is_test)?;
        Some(Tests {
            name: message["target"]["name"].as_str()?.to_owned(),
            program: message["executable"].as_str()?.into(),
            folder: Path::new(message["manifest_path"].as_str()?).parent()?.to_owned(),
        })
    };
    Ok(executables(cargo_test)?.iter().filter_map(read).collect())
}

/// Installs those of Debian's packages that are missing.
fn apt_install(packages: &[&str]) -> Result {
    let is_missing = |package: &&&str| {
        let mut query = Command::new("dpkg");
        query.args(["--status", package]).stdout(Stdio::null()).stderr(Stdio::null());
        !query.status().is_ok_and(|status| status.success())
    };
    let missing = Vec::from_iter(packages.iter().filter(is_missing));
    if missing.is_empty() {
        return Ok(());
    }
    let is_root = Command::new("id").arg("-u").output()?.stdout == b"0\n";
    let apt = |action| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["apt-get", action, "--yes", "--quiet"]);
        command
    };
    println!("Installing Debian's packages {missing:?}.");
    run(&mut apt("update"))?;
    run(apt("install").arg("--no-install-recommends").args(missing))
}

/// Unpacks wheels for another platform into a folder.
fn pip_install_for(platform: &str, folder: &Path, requirements: &[&str]) -> Result {
    run(pip(folder).args(["--only-binary=:all:", "--platform", platform]).args(requirements))
}

/// Makes a link, or replaces one.
fn link(target: &Path, link: &Path) -> Result {
    std::fs::create_dir_all(link.parent().ok_or("a link needs a folder")?)?;
    run(Command::new("ln").arg("-sfn").arg(target).arg(link))
}
