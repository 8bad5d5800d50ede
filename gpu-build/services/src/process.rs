//! Runs a tool and collects what it said.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use model::error::{self, Result};

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Result<Finished> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(error::io("run", Path::new(command.get_program())))?;
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Ok(Finished { status: output.status, stdout: output.stdout, stderr })
}

/// The standard output of a query that succeeded, or why it did not.
pub fn query(program: &Path, args: &[&str]) -> Result<String, String> {
    let finished = run(Command::new(program).args(args)).map_err(|error| error.to_string())?;
    if finished.status.success() {
        return Ok(String::from_utf8_lossy(&finished.stdout).into_owned());
    }
    Err(format!(
        "`{} {}` failed ({}): {}",
        program.display(),
        args.join(" "),
        finished.status,
        finished.stderr.trim()
    ))
}

/// Whether nvcc can be given this path or value. It splits some at commas, and pastes all into a
/// shell's command line between double quotes.
pub fn is_shell_safe(text: &Path) -> bool {
    let is_safe = |c: char| {
        !c.is_ascii()
            || c.is_ascii_alphanumeric()
            || "_-+./:=@~ ()".contains(c)
            || (cfg!(windows) && c == '\\')
    };
    text.to_str().is_some_and(|text| text.chars().all(is_safe))
}

/// As `is_shell_safe`, for what nvcc forwards to another tool, which it does not even quote.
pub fn is_safe_to_forward(text: &str) -> bool {
    is_shell_safe(text.as_ref()) && !text.contains(['(', ')'])
}

impl Finished {
    /// Whether the tool, or one that it ran through a shell, got SIGKILL.
    pub fn was_killed(&self) -> bool {
        #[cfg(unix)]
        if std::os::unix::process::ExitStatusExt::signal(&self.status) == Some(9) {
            return true;
        }
        self.status.code() == Some(128 + 9) || self.stderr.contains("died due to signal 9")
    }
}

/// glibc would keep all that NVRTC and the readers have freed, for each thread that they ran on.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is its type in malloc.h, and it has no preconditions.
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
