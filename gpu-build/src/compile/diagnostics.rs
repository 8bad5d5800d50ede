//! Turns compilers' output into messages about the user's files.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::formats::dry_run;
use crate::plan::ModulePlan;
use crate::process::Finished;
use crate::target::{Arch, Target, list};
use crate::toolkit::components::component_for_header;

/// What the tools said about code that they accepted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Said {
    pub warnings: Vec<String>,
    /// The lines that a flag such as `--verbose` asked for. They go into the report.
    pub log: Vec<String>,
}

impl Said {
    pub fn read(messages: &str) -> Self {
        let log = messages.lines().filter(|line| is_log(line)).map(str::to_owned);
        Self { warnings: warnings(&without_log(messages)), log: log.collect() }
    }

    pub fn and(mut self, later: Self) -> Self {
        self.warnings.extend(later.warnings);
        self.log.extend(later.log);
        self
    }
}

/// A command that nvcc shows, or ptxas's figures. Its notes on performance have a code, such as `(C7510)`.
pub(crate) fn is_log(line: &str) -> bool {
    let is_figures = line.starts_with("ptxas info") && !line.contains(": (C");
    is_figures || line.contains("bytes stack frame") || line.starts_with(dry_run::PREFIX)
}

pub(crate) fn without_log(messages: &str) -> String {
    messages.lines().filter(|line| !is_log(line)).collect::<Vec<_>>().join("\n")
}

/// Leaves out what speaks only of the files that we put around the source.
pub(crate) fn tidy(output: &str, scratch: &Path, root: &Path) -> String {
    let (scratch, root) =
        (scratch.to_string_lossy(), format!("{}{}", root.display(), std::path::MAIN_SEPARATOR));
    let is_noise = |line: &&str| {
        line.contains("detected in the compilation of")
            || line.starts_with("Remark: The warnings can be suppressed")
            || line.ends_with("from <command-line>:")
            || (line.contains("from ") && line.contains(&*scratch))
    };
    let lines = output.lines().filter(|line| !is_noise(line));
    let lines: Vec<_> = lines
        .map(|line| line.strip_prefix(&root).unwrap_or(line).trim_start_matches("./"))
        .map(|line| {
            if line.starts_with(dry_run::PREFIX) {
                line.replace(&*scratch, "$TMPDIR")
            } else {
                line.to_owned()
            }
        })
        .collect();
    lines.join("\n").trim().to_owned()
}

/// One item for each message: a line, and the indented lines that follow it.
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

/// Without PTX line numbers, which would make one warning look like one for each target.
pub(crate) fn ptxas_warnings(lines: &[String], plan: &ModulePlan) -> Vec<String> {
    let message = |line: &str| line.split_once(" : ").map(|(_, message)| message.trim().to_owned());
    let messages = lines.iter().filter_map(|line| message(line));
    messages.map(|message| format!("{}: ptxas: {message}", plan.source.path.display())).collect()
}

pub(crate) fn failure(
    plan: &ModulePlan,
    target: Option<&Target>,
    tool: &str,
    finished: &Finished,
    messages: String,
    hint: Option<String>,
) -> Error {
    plan.failure(target, messages, abnormal_end(tool, finished).or(hint))
}

/// What to say of a tool that failed without being able to say why.
pub(crate) fn abnormal_end(tool: &str, finished: &Finished) -> Option<String> {
    if finished.was_killed() {
        return Some(format!(
            "{tool} was killed, probably for lack of memory. Build with fewer jobs, such as `cargo build -j2`"
        ));
    }
    let is_silent = finished.stderr.trim().is_empty()
        || finished.status.code().is_none()
        || finished.stderr.contains("died due to signal");
    (is_silent && !finished.status.success())
        .then(|| format!("{tool} crashed or gave no reason ({})", finished.status))
}

/// For a header that is in a part of the toolkit which is installed separately.
pub(crate) fn component_hint(output: &str) -> Option<String> {
    // As gcc and NVRTC word it, and as clang and MSVC do.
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

/// For a source that only some targets can compile. `call` writes the module or library with a setter.
pub(crate) fn target_hint(
    plan: &ModulePlan,
    output: &str,
    working: &[Arch],
    call: impl Fn(&str) -> String,
) -> Option<String> {
    let Some(lowest) = working.first() else {
        let needs_other =
            output.contains("not supported on .target") || output.contains("requires .target");
        return needs_other.then(|| format!("it uses instructions that these targets lack. Name the ones that have them, for example {}", call("archs(\"90a\")")));
    };
    let above = plan.targets.built.keys().filter_map(Target::nvidia).filter(|arch| arch >= lowest);
    let setter = if above.eq(working.iter().copied()) && *lowest == Arch::plain(lowest.capability) {
        format!("min_arch(\"{lowest}\")")
    } else {
        format!("archs({:?})", list(working).replace(", ", ";"))
    };
    Some(format!(
        "it compiles for {}. To build it only for those, write {}",
        list(working.iter().map(|arch| Target::Nvidia(*arch))),
        call(&setter)
    ))
}
