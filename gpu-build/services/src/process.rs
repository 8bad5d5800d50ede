//! Runs a tool and collects what it said.

use std::cell::Cell;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use model::error::{self, Result};

use crate::code_page;

thread_local! {
    static WAS_KILLED: Cell<bool> = const { Cell::new(false) };
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Result<Finished> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(error::io("run", Path::new(command.get_program())))?;
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let finished = Finished { status: output.status, stdout: output.stdout, stderr };
    WAS_KILLED.set(WAS_KILLED.get() || finished.was_killed());
    Ok(finished)
}

/// Whether a tool that this thread ran has been killed, since the last call.
pub(crate) fn take_was_killed() -> bool {
    WAS_KILLED.replace(false)
}

/// The most memory that any tool has had, of those that have ended. It is 0 except on Linux.
pub(crate) fn largest_child_bytes() -> u64 {
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    {
        const RUSAGE_CHILDREN: std::ffi::c_int = -1;
        // SAFETY: this is its type in sys/resource.h, where `struct rusage` is 18 of these numbers.
        unsafe extern "C" {
            safe fn getrusage(who: std::ffi::c_int, usage: &mut [u64; 18]) -> std::ffi::c_int;
        }
        let mut usage = [0; 18];
        getrusage(RUSAGE_CHILDREN, &mut usage);
        // `ru_maxrss` follows two times, and counts KiB.
        usage[4] << 10
    }
    #[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
    0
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
        finished.messages().trim()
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
    let can_encode = |text: &str| text.is_ascii() || code_page::encode(text).is_some();
    text.to_str().is_some_and(|text| text.chars().all(is_safe) && can_encode(text))
}

/// Whether nvcc can keep its temporary files in this folder. On Windows it does not quote their paths.
pub fn suits_nvcc(folder: &Path) -> bool {
    is_shell_safe(folder) && !(cfg!(windows) && folder.to_string_lossy().contains(' '))
}

/// As `is_shell_safe`, for what nvcc forwards to another tool, which it does not even quote.
pub fn is_safe_to_forward(text: &str) -> bool {
    is_shell_safe(text.as_ref()) && !text.contains(['(', ')'])
}

impl Finished {
    /// The errors, warnings and dry run of one of NVIDIA's tools or a host compiler. On Windows they print
    /// most of those on standard output.
    pub fn messages(&self) -> String {
        if cfg!(unix) {
            return self.stderr.clone();
        }
        (String::from_utf8_lossy(&self.stdout) + &*self.stderr).replace("\r\n", "\n")
    }

    /// Whether the tool, or one that it ran through a shell, got SIGKILL.
    pub fn was_killed(&self) -> bool {
        #[cfg(unix)]
        if std::os::unix::process::ExitStatusExt::signal(&self.status) == Some(9) {
            return true;
        }
        // The words are nvcc's and gcc's.
        let reports = ["died due to signal 9", "Killed signal terminated program"];
        self.status.code() == Some(128 + 9)
            || reports.iter().any(|words| self.stderr.contains(words))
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
