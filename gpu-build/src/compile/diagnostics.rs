//! Turns compilers' output into messages about the user's files.

use std::path::Path;

use crate::error::Error;
use crate::plan::ModulePlan;
use crate::process::Finished;
use crate::target::{Arch, Target, list};
use crate::toolkit::{Toolkit, host};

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

/// For errors that come from the host compiler or its headers.
pub(crate) fn host_hint(messages: &str, compiler: &Path, toolkit: &Toolkit) -> Option<String> {
    let first = messages.lines().find(|line| line.contains("error") || line.contains("fatal"))?;
    let signs = [
        "host_config.h",
        "unsupported GNU",
        "unsupported clang",
        "Microsoft Visual Studio",
        "host compiler",
        "cc1plus",
        "/bits/",
        "/include/c++/",
        "math_functions.h",
    ];
    let is_missing_header =
        first.contains("No such file or directory") && !first.contains("execvp");
    (signs.iter().any(|sign| first.contains(sign)) && !is_missing_header).then(|| {
        format!(
            "the host compiler {} or its C library may not work with CUDA {}. Set NVCC_CCBIN to one that does, such as an older g++",
            host::describe(compiler),
            toolkit.release
        )
    })
}

/// For a source that only some targets can compile.
pub(crate) fn target_hint(plan: &ModulePlan, output: &str, working: &[Arch]) -> Option<String> {
    let call = |setter: String| {
        format!(".module({:?}, |m| m.file({:?}).{setter})", plan.name, plan.source.path)
    };
    let Some(lowest) = working.first() else {
        let needs_other =
            output.contains("not supported on .target") || output.contains("requires .target");
        return needs_other.then(|| format!("it uses instructions that these targets lack. Name the ones that have them, for example {}", call("archs(\"90a\")".into())));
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
        call(setter)
    ))
}
