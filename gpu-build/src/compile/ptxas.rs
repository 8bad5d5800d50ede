//! PTX becomes a cubin, by ptxas or by nvPTXCompiler.

use std::collections::BTreeMap;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{diagnostics, nvptxcompiler};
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

/// Such PTX takes long enough to repay threads, which do not change the machine code.
const LARGE_PTX_BYTES: usize = 256 << 10;
/// One digit, for `without_thread_count`.
const MAX_THREADS: usize = 9;

/// ptxas repeats one error for every instruction.
const MAX_LINES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Cubin,
    /// For nvlink.
    Relocatable,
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
    let fast = (options.fast_compile && options.debug == DebugInfo::None)
        .then(|| "--Ofast-compile=max".into());
    debug
        .iter()
        .map(ToString::to_string)
        .chain(level)
        .chain(fast)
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
    let in_process = plan.options.nvptxcompiler;
    let kind = if output != Output::CheckOnly || in_process { "sm" } else { "compute" };
    let mut args =
        [vec![format!("--gpu-name={kind}_{arch}"), "--verbose".into()], options(plan)].concat();
    args.extend((output == Output::Relocatable).then(|| "--compile-only".into()));
    // Messages give lines of the user's file only if that is the PTX.
    let source = plan.source.path.display();
    let shown_as = if plan.source.language == Language::Ptx {
        source.to_string()
    } else {
        format!("(PTX of {source})")
    };
    let mut key = Key::new("cubin").with(&(toolkit.identity, &args, ptx, &shown_as));
    if in_process {
        key = key.with_stamp(&nvptxcompiler::archive(session)?);
    }
    let target = Target::Nvidia(arch);
    session.cache.pure(key, || {
        let library = in_process.then(|| nvptxcompiler::open(plan, session)).transpose()?;
        let (cubin, log, killed) = session.job(plan.label(Some(&target)), Stage::Assemble, Cost(ptx.len() as u64), |scratch| {
            if let Some(library) = library {
                return nvptxcompiler::assemble(library, ptx, &args).map(|(cubin, log)| (cubin, log, None));
            }
            scratch.write("unit.ptx", &**ptx)?;
            let mut command = Command::new(&toolkit.ptxas);
            let is_large = ptx.len() >= LARGE_PTX_BYTES && !args.iter().any(|arg| arg.contains("split-compile"));
            let more_slots = session.jobs.idle_slots(if is_large { MAX_THREADS - 1 } else { 0 });
            command.args(is_large.then(|| format!("--split-compile={}", 1 + more_slots.len())));
            let finished = process::run(command.current_dir(scratch.path()).args(&args).args(["unit.ptx", "-o", "unit.cubin"]))?;
            let read = || if output == Output::CheckOnly { Ok(Vec::new()) } else { scratch.read_code("unit.cubin") };
            let cubin = finished.status.success().then(read).transpose()?;
            let cubin = cubin.map(|cubin| if is_large { without_thread_count(cubin) } else { cubin });
            Ok((cubin, format!("{}{}", finished.stdout, finished.stderr), diagnostics::abnormal_end("ptxas", &finished)))
        })?;
        let log = log.replace("unit.ptx", &shown_as);
        let is_report = |line: &&str| (line.starts_with("ptxas info") && !line.contains(": (C")) || line.contains("bytes stack frame");
        let mut messages: Vec<_> = log.lines().filter(|line| !is_report(line) && !line.is_empty()).map(str::to_owned).collect();
        if let Some(cubin) = cubin {
            let warnings = diagnostics::ptxas_warnings(&messages, plan);
            return Ok(Entry::new(Log { spills: spills(&log), warnings }, cubin));
        }
        if let Some(more @ 1..) = messages.len().checked_sub(MAX_LINES) {
            messages.splice(MAX_LINES.., [format!("… and {more} more lines")]);
        }
        let too_new = ptx::header(ptx).ok().filter(|_| log.contains("Unsupported .version")).map(|header| {
            let (version, release) = (header.version, toolkit.release);
            format!("the PTX has version {version}, which is newer than CUDA {release} reads. Lower its version, or use a newer toolkit")
        });
        Err(plan.failure(Some(&target), messages.join("\n"), killed.or(too_new)))
    })
}

/// A cubin records its command line, and must not depend on how many slots happened to be idle.
fn without_thread_count(mut cubin: Vec<u8>) -> Vec<u8> {
    const OPTION: &[u8] = b"-split-compile ";
    let note = crate::formats::cubin::section_range(&cubin, ".note.nv.tkinfo").unwrap_or_default();
    if let Some(at) =
        cubin[note.clone()].windows(OPTION.len() + 1).position(|text| text.starts_with(OPTION))
    {
        cubin[note.start + at + OPTION.len()] = b'0';
    }
    cubin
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
