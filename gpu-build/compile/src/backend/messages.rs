//! Turns compilers' output into messages about the user's files.

use std::path::Path;

use formats::dry_run;
use model::error::{Error, Result};
use model::target::{Arch, Target, Targets};
use model::text::list;
use services::process::Finished;
use services::toolkit::components::component_for_header;

use crate::unit::Unit;

/// The messages of tools that accepted the code.
#[derive(Clone, Default)]
pub struct Diagnostics {
    pub warnings: Vec<String>,
    /// The lines that a flag such as `--verbose` asked for. They go into the report.
    pub log: Vec<String>,
}

model::codec!(struct Diagnostics { warnings, log });

impl Diagnostics {
    pub(crate) fn read(messages: &str) -> Self {
        let log = messages.lines().filter(|line| is_log(line)).map(str::to_owned);
        Self { warnings: warnings(&without_log(messages)), log: log.collect() }
    }

    /// The log without repeated commands. Figures may repeat, since they are for another kernel.
    pub fn log_for_report(&self) -> Vec<String> {
        let mut kept = Vec::new();
        for line in &self.log {
            if !(line.starts_with(dry_run::PREFIX) && kept.contains(line)) {
                kept.push(line.clone());
            }
        }
        kept
    }

    pub(crate) fn and(mut self, later: Self) -> Self {
        self.warnings.extend(later.warnings);
        self.log.extend(later.log);
        self
    }
}

/// Whether the line is a command that nvcc shows, or ptxas's figures. Its notes on performance have a code, such as `(C7510)`.
pub(crate) fn is_log(line: &str) -> bool {
    let is_figures = line.starts_with("ptxas info") && !line.contains(": (C");
    is_figures || line.contains("bytes stack frame") || line.starts_with(dry_run::PREFIX)
}

pub(crate) fn without_log(messages: &str) -> String {
    messages.lines().filter(|line| !is_log(line)).collect::<Vec<_>>().join("\n")
}

/// Removes the lines that are only about the files that wrap the user's source.
pub(crate) fn tidy(output: &str, scratch: &Path, root: &Path) -> String {
    let scratch = scratch.to_string_lossy();
    let root = format!("{}{}", root.display(), std::path::MAIN_SEPARATOR);
    let mut lines = Vec::new();
    for line in output.lines() {
        let is_noise = line.contains("detected in the compilation of")
            || line.starts_with("Remark: The warnings can be suppressed")
            || line.ends_with("from <command-line>:")
            || (line.contains("from ") && line.contains(&*scratch))
            || (cfg!(windows) && is_announcement(line));
        if is_noise {
            continue;
        }
        let line = line.strip_prefix(&root).unwrap_or(line).trim_start_matches("./");
        let is_command = line.starts_with(dry_run::PREFIX);
        lines.push(if is_command { line.replace(&*scratch, "$TMPDIR") } else { line.to_owned() });
    }
    lines.join("\n").trim().to_owned()
}

/// On Windows, standard output also has ptxas's banner, and the name of each file that MSVC starts on. No
/// such name has a colon, and every message does.
fn is_announcement(line: &str) -> bool {
    let is_banner = ["ptxas: NVIDIA (R)", "Built on "].iter().any(|start| line.starts_with(start));
    is_banner || !(line.is_empty() || line.contains(':') || line.starts_with(char::is_whitespace))
}

/// Splits the output into messages. Each is a line and the indented lines that follow it.
pub(crate) fn warnings(messages: &str) -> Vec<String> {
    let mut warnings: Vec<String> = Vec::new();
    for line in messages.lines().filter(|line| !line.trim().is_empty()) {
        match warnings.last_mut() {
            Some(open) if line.starts_with(char::is_whitespace) => {
                *open = format!("{open}\n{line}")
            }
            _ => warnings.push(line.to_owned()),
        }
    }
    // A `static` kernel is referenced by its launcher, which the compiler cannot see.
    warnings
        .retain(|warning| !(warning.contains("#177-D: function") && warning.contains("global")));
    warnings
}

/// The error for a tool that did not succeed: a breakdown if it crashed, and otherwise a refusal.
pub(crate) fn failure(
    unit: Unit,
    target: Option<Target>,
    tool: &str,
    finished: &Finished,
    messages: String,
) -> Error {
    match abnormal_end(tool, finished) {
        Some(hint) => unit.breakdown(target, messages, hint),
        None => unit.refusal(target, messages),
    }
}

/// Fails with the tool's own messages, unless it succeeded.
pub(crate) fn check(unit: Unit, target: Option<&Target>, tool: &str, run: &Finished) -> Result<()> {
    if run.status.success() {
        return Ok(());
    }
    Err(failure(unit, target.cloned(), tool, run, run.messages()))
}

/// Gives the hint for a tool that crashed or was killed.
pub(crate) fn abnormal_end(tool: &str, finished: &Finished) -> Option<String> {
    if finished.was_killed() {
        return Some(format!(
            "{tool} was killed, probably for lack of memory, and also when it ran alone. Give the build more memory, or divide the source"
        ));
    }
    let messages = finished.messages();
    // On Windows, a crash has a status with the top bit set.
    let has_crashed = finished.status.code().is_none_or(|code| code < -1);
    let is_silent =
        has_crashed || messages.trim().is_empty() || messages.contains("died due to signal");
    (is_silent && !finished.status.success())
        .then(|| format!("{tool} crashed or gave no reason ({})", finished.status))
}

/// Gives the hint for a missing header that is in a part of the toolkit which is installed separately.
pub fn component_hint(output: &str) -> Option<String> {
    // gcc and MSVC use the first wording, NVRTC the second and clang the third.
    let is_about_missing_file = |line: &&str| {
        ["No such file or directory", "open source file", "file not found"]
            .iter()
            .any(|words| line.contains(words))
    };
    let line = output.lines().find(is_about_missing_file)?;
    let mut words = line.split([' ', ':', '"', '\'']);
    let (header, component) = words.find_map(|word| Some((word, component_for_header(word)?)))?;
    Some(format!(
        "{header} is in a part of the toolkit that is not installed. For a managed toolkit, run `gpu-build toolkit install --with {component}`"
    ))
}

/// Gives the hint for a source that only the `working` ones of its targets can compile. `call` writes the module or
/// library as the build script would, with the setter that it is given.
pub(crate) fn target_hint(
    targets: &Targets,
    output: &str,
    working: &[Arch],
    call: &dyn Fn(&str) -> String,
) -> Option<String> {
    let Some(&lowest) = working.first() else {
        let needs_other =
            output.contains("not supported on .target") || output.contains("requires .target");
        let example = call("archs(\"90a\")");
        return needs_other.then(|| {
            format!("it uses instructions that these targets lack. Name the ones that have them, for example {example}")
        });
    };
    let mut from_lowest: Vec<_> = targets.built.keys().filter_map(Target::nvidia).collect();
    from_lowest.retain(|arch| *arch >= lowest);
    let setter = if from_lowest == working && lowest == Arch::plain(lowest.capability) {
        format!("min_arch(\"{lowest}\")")
    } else {
        format!("archs({:?})", list(working).replace(", ", ";"))
    };
    let names = list(working.iter().map(|arch| Target::Nvidia(*arch)));
    Some(format!("it compiles for {names}. To build it only for those, write {}", call(&setter)))
}
