//! Runs ptxas: PTX to a cubin.

use std::collections::BTreeMap;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::diagnostics;
use crate::cache::{Blob, Entry, Key};
use crate::error::Result;
use crate::formats::ptx;
use crate::interface::SpillBytes;
use crate::jobs::Cost;
use crate::plan::{DebugInfo, Language, ModulePlan};
use crate::process;
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Arch, Target};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Cubin,
    /// For PTX that is embedded alone: bad inline assembly should fail the build, not the launch.
    CheckOnly,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Log {
    pub spills: BTreeMap<String, SpillBytes>,
    pub warnings: Vec<String>,
}

pub(super) fn options(plan: &ModulePlan) -> Vec<String> {
    let options = &plan.options;
    let debug = match options.debug {
        DebugInfo::None => &[][..],
        DebugInfo::Lines => &["--generate-line-info"],
        DebugInfo::Full => &["-g", "--dont-merge-basicblocks", "--return-at-end"],
    };
    let level = options
        .opt_level
        .filter(|_| options.debug != DebugInfo::Full)
        .map(|level| format!("-O{level}"));
    debug
        .iter()
        .map(ToString::to_string)
        .chain(level)
        .chain(options.ptxas.iter().cloned())
        .collect()
}

pub(super) fn assemble(
    plan: &ModulePlan,
    arch: Arch,
    ptx: &Blob,
    output: Output,
    session: &Session,
) -> Result<Entry<Log>> {
    let toolkit = session.toolkit()?;
    let mut args = vec![
        format!("-arch={}_{arch}", if output == Output::Cubin { "sm" } else { "compute" }),
        "-m64".into(),
        "-v".into(),
    ];
    args.extend(options(plan));
    // Messages give lines of the user's file only if that is the PTX.
    let source = plan.source.path.display();
    let shown_as = if plan.source.language == Language::Ptx {
        source.to_string()
    } else {
        format!("(PTX of {source})")
    };
    let key = Key::new("cubin").with(&(toolkit.identity, &args, ptx.digest, &shown_as));
    let target = Target::Nvidia(arch);
    session.cache.pure(key, || {
        session.job(plan.label(Some(&target)), Stage::Assemble, Cost(ptx.len() as u64), |scratch| {
            scratch.write("unit.ptx", &**ptx)?;
            let mut command = Command::new(&toolkit.ptxas);
            command.current_dir(scratch.path()).args(&args).args(["unit.ptx", "-o", "unit.cubin"]);
            let finished = process::run(&mut command)?;
            let log = format!("{}{}", finished.stdout, finished.stderr).replace("unit.ptx", &shown_as);
            let is_report = |line: &&str| (line.starts_with("ptxas info") && !line.contains(": (C")) || line.contains("bytes stack frame");
            let messages: Vec<_> = log.lines().filter(|line| !is_report(line)).map(str::to_owned).collect();
            if !finished.status.success() {
                let hint = ptx::header(ptx).ok().filter(|_| log.contains("Unsupported .version")).map(|header| {
                    format!("the PTX has version {}, which is newer than CUDA {} reads. Lower its `.version`, or use a newer toolkit", header.version, toolkit.release)
                });
                return Err(diagnostics::failure(plan, Some(&target), "ptxas", &finished, messages.join("\n"), hint));
            }
            let cubin = if output == Output::Cubin { scratch.read("unit.cubin")? } else { Vec::new() };
            Ok(Entry::new(Log { spills: spills(&log), warnings: diagnostics::ptxas_warnings(&messages, plan) }, cubin))
        })
    })
}

/// From `Function properties for NAME`, then `0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads`.
fn spills(log: &str) -> BTreeMap<String, SpillBytes> {
    let functions = log.split("Function properties for ").skip(1).filter_map(|text| {
        let mut lines = text.lines();
        let name = lines.next()?.trim().to_owned();
        let mut numbers =
            lines.next()?.split_whitespace().filter_map(|word| word.parse().ok()).skip(1);
        Some((name, SpillBytes { stores: numbers.next()?, loads: numbers.next()? }))
    });
    functions.collect()
}
