//! Asks nvcc and the host compiler which libraries they would link into a program, with a source's flags.

use std::path::PathBuf;
use std::process::Command;

use formats::dry_run::{self, DryRun};
use model::error::Result;
use services::process;

use crate::nvcc::driver::Nvcc;

/// A library on the host compiler's command for the linker.
pub(crate) struct Needed {
    /// As for `-l`.
    pub name: String,
    /// Whether a flag asks for its archive, as `-static-libstdc++` does.
    pub is_static: bool,
    /// The folders that the linker is given.
    pub folders: Vec<PathBuf>,
}

/// With gcc or clang, a C++ runtime is always among them, even where the host compiler does not answer.
pub(crate) fn needed(nvcc: &Nvcc) -> Result<Vec<Needed>> {
    // MSVC's objects name their own runtimes.
    if cfg!(windows) {
        return Ok(Vec::new());
    }
    let words = linker_command(nvcc)?.unwrap_or_default();
    let folders =
        Vec::from_iter(words.iter().filter_map(|word| word.strip_prefix("-L")).map(PathBuf::from));
    let mut needed = Vec::new();
    let mut add = |name: &str, is_static| {
        needed.push(Needed { name: name.to_owned(), is_static, folders: folders.clone() });
    };
    let mut is_static = false;
    for word in &words {
        match word.as_str() {
            "-Bstatic" => is_static = true,
            "-Bdynamic" => is_static = false,
            _ => word.strip_prefix("-l").into_iter().for_each(|name| add(name, is_static)),
        }
    }
    // A driver for C, such as `clang`, names none.
    if !words.iter().any(|word| word == "-lstdc++" || word == "-lc++") {
        let has_libcxx = nvcc.unit.options.flags.iter().any(|flag| flag.contains("-stdlib=libc++"));
        add(if has_libcxx { "c++" } else { "stdc++" }, false);
    }
    Ok(needed)
}

/// nvcc's dry run ends with a command for the host compiler, which then shows its own for the linker.
fn linker_command(nvcc: &Nvcc) -> Result<Option<Vec<String>>> {
    let scratch = nvcc.services.runner.scratch()?;
    let mut dry_run = nvcc.command(&scratch)?;
    dry_run.args(["--dryrun", "--cudart=none", "--cudadevrt=none", "--no-device-link"]);
    let shown = process::run(dry_run.arg(scratch.write("unit.o", "")?))?.stderr;
    let steps = DryRun::read(&shown);
    let words = steps.commands.last().map(|line| dry_run::words(line)).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else { return Ok(None) };
    let mut command = Command::new(program);
    command.args(arguments).arg("-###").envs(steps.variables.iter().copied());
    let Ok(finished) = process::run(&mut command) else { return Ok(None) };
    Ok(finished.stderr.lines().rfind(|line| line.starts_with(' ')).map(dry_run::words))
}
