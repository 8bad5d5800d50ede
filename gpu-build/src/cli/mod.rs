//! The `gpu-build` command: its arguments, and how results and failures are shown.

mod cache;
mod compile;
mod compile_commands;
mod cudarc;
mod doctor;
mod doctor_amd;
mod inspect;
mod install;
#[cfg(unix)]
mod linkable;
mod toolkit;
mod workspace;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use jzon::{JsonValue, object};
use model::error::Result;

/// Tools for crates that build GPU kernels with gpu-build.
#[derive(Parser)]
#[command(name = "gpu-build", version)]
#[command(
    after_help = "Exit codes: 0 for success, 1 for a failure, a fault found or a kernel that grew, 2 for wrong usage."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON value on standard output, for a failure too: {"error": "…"}.
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Find or install a CUDA toolkit.
    #[command(subcommand)]
    Toolkit(toolkit::Command),
    /// Check the toolkit, host compiler, driver and GPUs, and say how to mend each fault.
    Doctor,
    /// Compile kernels and generate their launchers, without Cargo.
    Compile(Box<compile::Arguments>),
    /// Write the compile_commands.json from which editors learn how a workspace's kernels are compiled.
    CompileCommands(compile_commands::Arguments),
    /// List the kernels of a crate, executable, bundle or image; show one's code; or compare two builds.
    Inspect(inspect::Arguments),
    /// Show or clear the shared cache.
    #[command(subcommand)]
    Cache(cache::Command),
}

/// What a command found, in both forms.
struct Outcome {
    text: String,
    json: JsonValue,
    has_failed: bool,
}

impl Outcome {
    fn new(text: impl Display, json: JsonValue) -> Self {
        Self { text: text.to_string().trim_end().to_owned(), json, has_failed: false }
    }
}

fn run(command: Command) -> Result<Outcome> {
    if matches!(command, Command::Toolkit(_) | Command::Compile(_))
        && let Some(error) = services::toolkit::bad_temp_dir()
    {
        return Err(error);
    }
    match command {
        Command::Toolkit(command) => toolkit::run(command),
        Command::Doctor => doctor::run(),
        Command::Compile(arguments) => compile::run(*arguments),
        Command::CompileCommands(arguments) => compile_commands::run(arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Cache(command) => cache::run(command),
    }
}

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    let outcome = run(command).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        Outcome { has_failed: true, ..Outcome::new("", object! { error: error.to_string() }) }
    });
    let text = if json { outcome.json.pretty(2) } else { outcome.text };
    let written = if text.is_empty() { Ok(()) } else { writeln!(std::io::stdout(), "{text}") };
    match written {
        // A reader such as `head` has had enough.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            eprintln!("error: could not write the result: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::from(u8::from(outcome.has_failed)),
    }
}
