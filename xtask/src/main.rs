//! The project's own commands. `cargo xtask` lists them.

mod amd;
mod bench;
mod bundle;
mod fuzz;
#[path = "../../examples/mistral/package.rs"]
mod package;
mod packages;
mod platforms;
mod shared;
mod tests;
mod toolkits;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const HELP: &str = "\
cargo xtask demo     build the saxpy example, show what it embeds, and run it if there is a GPU
cargo xtask test     run the quick tests; `slow` and `slowest` run the rest, and `all` also those of others' kernels. Those that need a GPU show as ignored without one
cargo xtask bless    rewrite the snapshots of generated code and of rustc's errors
cargo xtask lint     rustfmt, clippy and rustdoc, with warnings as errors
cargo xtask bench    time builds beside cudaforge and nvcc; names choose rows, and `pack` only fills dist/bench
cargo xtask bundle   pack the GPU tests and examples into dist/, for a machine without Rust

cargo xtask candle   build examples/candle, which takes many minutes, and run it if there is a GPU
cargo xtask mistral  the same for examples/mistral, and count its kernels that have launchers
cargo xtask ports    the same for examples/ports: risc0-sys and a part of tfhe-cuda-backend
cargo xtask candle-op  the same for examples/candle-op, with a toolkit that has cuBLAS and cuRAND
cargo xtask packages use the packaged crates and the git URL from a crate outside the checkout
cargo xtask toolkits run the core of the tests on CUDA 12.4, 12.6, 12.8, 12.9, 13.0 and the newest 13.x, or on those named
cargo xtask nvcc     compare our instructions with plain nvcc's, and our types with debug info's; then how many generated sources (100)
cargo xtask shared   test and time builds through sccache, with Redis and two build servers; with `test`, only test
cargo xtask amd      run the tests for AMD, on an emulator if there is no such GPU; with `quick`, those that CI runs
cargo xtask windows  run the tests that apply on Windows, or the host tests named, under Wine on Linux; with `check`, only compile them
cargo xtask cross    run the launch tests and a library for aarch64, under qemu
cargo xtask faults   kill 200 builds at random moments, and fill disks of many sizes
cargo xtask fuzz     run each reader under libFuzzer; then seconds for each (180), then names of readers
Each installs CUDA 13.0 from NVIDIA's wheels into the user's cache folder if no toolkit is found.
CUDA 12, HIP, sccache, Redis and Rust for other platforms come from conda-forge, and need micromamba.
Wine and qemu come from Debian, through apt-get.";

/// Without a GPU, kernels are built for this target in place of the default list, unless GPU_BUILD_ARCHS
/// is set. Tests that are about targets name their own.
const ONE_TARGET: &str = "90";
/// The tests of others' kernels, which take minutes for each target.
const THIRD_PARTY: &str = "third-party-tests";
const CANDLE: &str = "candle";
const MISTRAL: &str = "mistral";
const PORTS: &str = "ports";
/// Its kernels need clang, MLIR, Triton and the ROCm device libraries.
const AMD: &str = "amd-tests";
/// It has no tests, and its kernels are for one GPU.
const KERNEL_BENCH: &str = "kernel-bench";
/// It is outside the workspace.
const CANDLE_OP: &str = "--manifest-path=examples/candle-op/Cargo.toml";

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let task: fn() -> Result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["demo"] => || run(cargo("run").args(["--package", "saxpy"])),
        ["test"] => tests::quick,
        ["test", "slow"] => tests::slow,
        ["test", "slowest"] => tests::slowest,
        ["test", "all"] => tests::all,
        ["bless"] => {
            || run(ours("test").args(["--test", "build", "snapshots"]).env("GPU_BUILD_BLESS", "1"))
        }
        ["lint"] => lint,
        ["bench", ..] => bench::bench,
        ["bundle"] => bundle::bundle,
        ["candle"] => {
            || run(theirs(if has_gpu() { "run" } else { "build" }, CANDLE).arg("--release"))
        }
        ["mistral"] => mistral,
        ["ports"] => ports,
        ["candle-op"] => candle_op,
        ["packages"] => packages::packages,
        ["toolkits", ..] => toolkits::toolkits,
        ["nvcc"] | ["nvcc", _] => differential,
        ["shared"] | ["shared", "test"] => shared::shared,
        ["amd"] | ["amd", "quick"] => amd::amd,
        ["faults"] => faults,
        ["fuzz", ..] => fuzz::fuzz,
        ["cross"] => platforms::arm::cross,
        ["windows", "check"] => platforms::windows::check,
        ["windows", ..] => platforms::windows::windows,
        [] | ["help" | "--help" | "-h"] => {
            println!("{HELP}");
            return ExitCode::SUCCESS;
        }
        _ => {
            eprintln!("error: unknown command `{}`\n\n{HELP}", args.join(" "));
            return ExitCode::from(2);
        }
    };
    match ensure_toolkit().and_then(|()| task()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root()).arg(subcommand);
    command
}

fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn has_gpu() -> bool {
    Command::new("nvidia-smi").output().is_ok_and(|output| output.status.success())
}

/// A Cargo command for the packages that need only a CUDA toolkit, and compile none of others' kernels.
fn ours(subcommand: &str) -> Command {
    ours_and(subcommand, &[])
}

/// The same with some of the other packages. Dependencies get the same features either way, so they are compiled once.
fn ours_and(subcommand: &str, others: &[&str]) -> Command {
    let mut command = for_one_target(cargo(subcommand));
    let left_out = [AMD, KERNEL_BENCH, THIRD_PARTY, CANDLE, MISTRAL, PORTS]
        .into_iter()
        .filter(|package| !others.contains(package));
    command.arg("--workspace").args(left_out.map(|package| format!("--exclude={package}")));
    command
}

/// A Cargo command for one of those. With a GPU, an unoptimised build narrows itself to that GPU.
fn theirs(subcommand: &str, package: &str) -> Command {
    let mut command = for_one_target(cargo(subcommand));
    command.args(["--package", package]);
    command
}

fn for_one_target(mut command: Command) -> Command {
    if !has_gpu() {
        command.env("CUDAARCHS", ONE_TARGET);
    }
    command
}

/// The `gpu-build` command of this checkout, which `ensure_toolkit` has built.
fn the_command(args: &[&str]) -> Command {
    let mut command = Command::new(target_dir().join("debug/gpu-build"));
    command.current_dir(root()).args(args);
    command
}

fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("could not run {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed ({status})").into()) }
}

/// Runs a command that must succeed, and gives what it printed.
fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{command:?} failed ({})", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Cargo's message about each executable that this build makes.
fn executables(mut build: Command) -> Result<Vec<serde_json::Value>> {
    let output = output_of(build.arg("--message-format=json-render-diagnostics"))?;
    let messages = serde_json::Deserializer::from_str(&output).into_iter::<serde_json::Value>();
    Ok(messages.flatten().filter(|message| message["executable"].is_string()).collect())
}

/// Has `install` fill the folder, unless an earlier run did.
fn installed(folder: PathBuf, install: impl FnOnce(&Path) -> Result) -> Result<PathBuf> {
    let done = folder.join("installed");
    if !done.exists() {
        install(&folder)?;
        std::fs::write(done, "")?;
    }
    Ok(folder)
}

/// A command that installs the packages which it is then given.
fn conda(prefix: &Path) -> Command {
    let mut create = Command::new("micromamba");
    create.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(prefix);
    create
}

fn conda_install(prefix: &Path, packages: &[&str]) -> Result {
    run(conda(prefix).args(packages))
}

/// A command that unpacks the wheels which it is then given.
fn pip(folder: &Path) -> Command {
    let mut install = Command::new("python3");
    install.args(["-m", "pip", "install", "--quiet", "--no-compile", "--target"]).arg(folder);
    install
}

/// Unpacks one wheel, without its dependencies.
fn pip_install(folder: &Path, requirement: &str) -> Result {
    run(pip(folder).args(["--upgrade", "--no-deps", requirement]))
}

fn ensure_toolkit() -> Result {
    let toolkit = |action| the_command(&["toolkit", action]);
    run(ours("build").arg("--bin=gpu-build"))?;
    if toolkit("list").stderr(Stdio::null()).status()?.success() {
        return Ok(());
    }
    // A variable that points at no toolkit would still win, so the search runs again.
    run(&mut toolkit("install")).and_then(|()| run(&mut toolkit("list")))
}

/// Its build scripts choose their sources by the target list, so that is never the portable one.
fn for_mistral(subcommand: &str) -> Command {
    let mut command = theirs(subcommand, MISTRAL);
    if std::env::var_os("GPU_BUILD_ARCHS").is_none() && has_gpu() {
        command.env("GPU_BUILD_ARCHS", "native");
    }
    command
}

fn mistral() -> Result {
    let with_corpus = |subcommand| {
        let mut command = for_mistral(subcommand);
        command.args(["--release", "--features=corpus"]);
        command
    };
    run(with_corpus("test").args(["--", "--nocapture"]))?;
    run(with_corpus("clippy").args(["--all-targets", "--", "-D", "warnings"]))?;
    run(with_corpus("doc").args(["--no-deps", "--lib"]).env("RUSTDOCFLAGS", "-D warnings"))?;
    run(&mut with_corpus(if has_gpu() { "run" } else { "build" }))
}

fn ports() -> Result {
    run(theirs("test", PORTS).arg("--release"))?;
    run(theirs(if has_gpu() { "run" } else { "build" }, PORTS).arg("--release"))
}

/// candle's own build runs the nvcc on `PATH`, and its programs link cuBLAS and cuRAND.
fn candle_op() -> Result {
    let folder = output_of(&mut the_command(&["toolkit", "install", "--with", "cublas,curand"]))?;
    let toolkit = Path::new(folder.trim());
    let with_toolkit = |subcommand| -> Result<Command> {
        let mut command = cargo(subcommand);
        command.args([CANDLE_OP, "--target-dir"]).arg(target_dir().join("candle-op"));
        for (variable, folder) in [("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")] {
            let earlier = std::env::var_os(variable).unwrap_or_default();
            let folders = [toolkit.join(folder)].into_iter().chain(std::env::split_paths(&earlier));
            command.env(variable, std::env::join_paths(folders)?);
        }
        command.env("CUDA_PATH", toolkit);
        if !has_gpu() && std::env::var_os("CUDA_COMPUTE_CAP").is_none() {
            command.env("CUDA_COMPUTE_CAP", ONE_TARGET);
        }
        Ok(command)
    };
    run(with_toolkit("clippy")?.args(["--", "-D", "warnings"]))?;
    run(&mut with_toolkit(if has_gpu() { "run" } else { "build" })?)
}

fn faults() -> Result {
    let disks = (1..=24).map(|step| step * 4).chain((1..=24).map(|step| step * 160));
    let disks: Vec<_> = disks.map(|kilobytes| kilobytes.to_string()).collect();
    let mut test = ours("test");
    test.args(["--test", "build", "--", "faults::", "--nocapture"]);
    run(test.env("GPU_BUILD_TEST_KILLS", "200").env("GPU_BUILD_TEST_DISKS", disks.join(" ")))
}

fn differential() -> Result {
    let rounds = std::env::args().nth(2).unwrap_or("100".into());
    let mut test = ours("test");
    test.args([
        "--test",
        "build",
        "--",
        "differential::",
        "lowered::random",
        "split::after_random",
        "--nocapture",
    ]);
    run(test.env("GPU_BUILD_TEST_ROUNDS", rounds))
}

fn lint() -> Result {
    run(cargo("fmt").args(["--all", "--check"]))?;
    run(cargo("fmt").args([CANDLE_OP, "--all", "--check"]))?;
    // As on docs.rs, the examples' static libraries are only declared, since nothing is linked. The
    // one feature of `mistral` only adds generated code, which `cargo xtask mistral` checks.
    let mut clippy = cargo("clippy");
    clippy.args([
        "--workspace",
        "--all-targets",
        "--keep-going",
        "--features=candle/cutile",
        "--",
        "-D",
        "warnings",
    ]);
    run(clippy.env("DOCS_RS", "1").env("CUDAARCHS", ONE_TARGET))?;
    run(ours("doc").arg("--no-deps").env("RUSTDOCFLAGS", "-D warnings"))
}
