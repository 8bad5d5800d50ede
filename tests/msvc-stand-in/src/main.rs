//! A stand-in for Microsoft's build tools, which no package registry has.
//!
//! `cargo xtask windows` installs this program as `cl.exe`, `lib.exe`, `link.exe` and `vswhere.exe`, in the
//! folders that Visual Studio uses. LLVM's tools for the same jobs do the work. They come from Zig's wheel.

mod cl;

use std::env;
use std::process::{Command, ExitCode};

/// Where `cargo xtask windows` puts things.
const VISUAL_STUDIO: &str = r"C:\Program Files\Microsoft Visual Studio\2022\BuildTools";
const ZIG: &str = r"C:\zig";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<ExitCode> {
    let arguments = Vec::from_iter(env::args().skip(1));
    let program = env::current_exe()?;
    let name = program.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let has_succeeded = match name.as_str() {
        "cl" => cl::run(arguments)?,
        "lib" => llvm("lib").args(arguments).status()?.success(),
        "link" => llvm("lld-link").args(arguments).status()?.success(),
        "vswhere" => {
            println!("installationName: VisualStudio/17.14.0");
            println!("installationPath: {VISUAL_STUDIO}");
            println!("installationVersion: 17.14.0.0");
            true
        }
        _ => return Err(format!("this stands in for no tool called {name}").into()),
    };
    Ok(ExitCode::from(if has_succeeded { 0 } else { 2 }))
}

fn llvm(tool: &str) -> Command {
    let mut command = Command::new(format!(r"{ZIG}\zig.exe"));
    command.arg(tool);
    command
}
