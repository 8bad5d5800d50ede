//! The project's own commands. `cargo xtask` lists them.

mod bench;
mod bundle;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const HELP: &str = "\
cargo xtask demo     build the saxpy example, show what it embeds, and run it if there is a GPU
cargo xtask test     run every test; those that need a GPU show as ignored without one
cargo xtask bless    rewrite the snapshots of generated code
cargo xtask lint     rustfmt, clippy and rustdoc, with warnings as errors
cargo xtask bench    time builds beside cudaforge and nvcc; names choose rows, and `pack` only fills dist/bench
cargo xtask bundle   pack the GPU tests and examples into dist/, for a machine without Rust

Each installs CUDA 13.0 from NVIDIA's wheels into the user's cache folder if no toolkit is found.";

/// The tests of others' kernels take minutes for each target, so they are built for one unless
/// GPU_BUILD_ARCHS is set. Their launchers still cover the portable set.
const THIRD_PARTY: &str = "third-party-tests";
const THIRD_PARTY_ARCHS: &str = "90";

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let task: fn() -> Result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["demo"] => || run(cargo("run").args(["--package", "saxpy"])),
        ["test"] => test,
        ["bless"] => {
            || run(cargo("test").args(["--test", "build", "snapshots"]).env("GPU_BUILD_BLESS", "1"))
        }
        ["lint"] => lint,
        ["bench", ..] => bench::bench,
        ["bundle"] => bundle::bundle,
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

/// A Cargo command for the workspace's default members, then one for the third-party tests.
fn cargo_for_all(subcommand: &str) -> [Command; 2] {
    let [mut ours, mut theirs] = [cargo(subcommand), cargo(subcommand)];
    ours.args(["--workspace", "--exclude", THIRD_PARTY]);
    theirs.args(["--package", THIRD_PARTY]);
    // With a GPU, the build narrows itself to that GPU.
    if std::env::var_os("GPU_BUILD_ARCHS").is_none() && Command::new("nvidia-smi").output().is_err()
    {
        theirs.env("GPU_BUILD_ARCHS", THIRD_PARTY_ARCHS);
    }
    [ours, theirs]
}

fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("could not run {command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed ({status})").into()) }
}

fn ensure_toolkit() -> Result {
    let toolkit = |action| {
        let mut command = cargo("run");
        command.args(["--package", "gpu-build", "--features", "cli", "--", "toolkit", action]);
        command
    };
    run(cargo("build").args(["--package", "gpu-build", "--features", "cli"]))?;
    if toolkit("list").stderr(Stdio::null()).status()?.success() {
        return Ok(());
    }
    // A variable that points at no toolkit would still win, so the search runs again.
    run(&mut toolkit("install")).and_then(|()| run(&mut toolkit("list")))
}

fn test() -> Result {
    cargo_for_all("test").iter_mut().try_for_each(run)
}

fn lint() -> Result {
    run(cargo("fmt").args(["--all", "--check"]))?;
    for mut clippy in cargo_for_all("clippy") {
        run(clippy.args(["--all-targets", "--all-features", "--", "-D", "warnings"]))?;
    }
    for mut doc in cargo_for_all("doc") {
        run(doc.args(["--no-deps", "--all-features"]).env("RUSTDOCFLAGS", "-D warnings"))?;
    }
    Ok(())
}
