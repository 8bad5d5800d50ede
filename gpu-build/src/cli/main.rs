//! The `gpu-build` command.

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use gpu_build::{__cli, Error};

/// Tools for crates that build GPU kernels with gpu-build.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Find or install a CUDA toolkit.
    #[command(subcommand)]
    Toolkit(Toolkit),
}

#[derive(Subcommand)]
enum Toolkit {
    /// Install CUDA 13.0 from NVIDIA's wheels into the user's cache folder, and print its root.
    Install,
    /// Show the toolkit that a build would use, and the managed ones. Fails if there is none.
    List,
}

fn run(command: Command) -> Result<(), Error> {
    match command {
        Command::Toolkit(Toolkit::Install) => println!("{}", __cli::install()?.display()),
        Command::Toolkit(Toolkit::List) => println!("{}", __cli::list()?.join("\n")),
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
