//! PTX becomes a cubin, by ptxas or by nvPTXCompiler.

use std::collections::BTreeMap;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::diagnostics::{self, Said};
use super::nvptxcompiler;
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
use crate::toolkit::Tool;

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
    pub said: Said,
}

/// What nvcc would give ptxas for the module's options, for PTX that nvcc did not make.
pub(super) fn implied_options(plan: &ModulePlan) -> Vec<String> {
    let options = &plan.options;
    let debug: &[_] = match options.debug {
        DebugInfo::None if options.fast_compile => &["--Ofast-compile=max"],
        DebugInfo::None => &[],
        DebugInfo::Lines => &["--generate-line-info"],
        DebugInfo::Full => &["-g", "--dont-merge-basicblocks", "--return-at-end"],
    };
    debug.iter().map(ToString::to_string).chain(options.shared_with_ptxas.iter().cloned()).collect()
}

/// The module's own options and then the implied ones, which is nvcc's order.
pub(super) fn options(plan: &ModulePlan, implied: Vec<String>) -> Vec<String> {
    let options = &plan.options;
    let level = options.opt_level.filter(|_| options.debug != DebugInfo::Full);
    let level = level.map(|level| format!("-O{level}"));
    level.into_iter().chain(options.ptxas.iter().cloned()).chain(implied).collect()
}

pub(crate) fn is_verbose(option: &str) -> bool {
    option == "-v" || option == "--verbose"
}

pub(super) fn assemble(
    plan: &ModulePlan,
    arch: Arch,
    ptx: &Blob,
    options: &[String],
    output: Output,
    session: &Session,
) -> Result<Entry<Log>> {
    let toolkit = session.toolkit()?;
    let in_process = plan.options.nvptxcompiler;
    let kind = if output != Output::CheckOnly || in_process { "sm" } else { "compute" };
    // The figures are needed for spills. Without machine code there are none, and the ptxas of
    // CUDA 12.8 crashes if it is asked for them.
    let wants_figures = options.iter().any(|option| is_verbose(option));
    let mut args = vec![format!("--gpu-name={kind}_{arch}")];
    args.extend((!wants_figures && kind == "sm").then(|| "--verbose".into()));
    args.extend_from_slice(options);
    args.extend((output == Output::Relocatable).then(|| "--compile-only".into()));
    // Messages give lines of the user's file only if that is the PTX.
    let source = plan.source.path.display();
    let shown_as = if plan.source.language == Language::Ptx {
        source.to_string()
    } else {
        format!("(PTX of {source})")
    };
    let mut key =
        Key::new("assembled").with(&(toolkit.identity, &args, wants_figures, ptx, &shown_as));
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
            let is_large = ptx.len() >= LARGE_PTX_BYTES && toolkit.takes(Tool::Ptxas, "--split-compile") && !args.iter().any(|arg| arg.contains("split-compile"));
            let more_slots = session.jobs.idle_slots(if is_large { MAX_THREADS - 1 } else { 0 });
            command.args(is_large.then(|| format!("--split-compile={}", 1 + more_slots.len())));
            let finished = process::run(command.current_dir(scratch.path()).args(&args).args(["unit.ptx", "-o", "unit.cubin"]))?;
            let read = || if output == Output::CheckOnly { Ok(Vec::new()) } else { scratch.read_code("unit.cubin") };
            let cubin = finished.status.success().then(read).transpose()?;
            let cubin = cubin.map(|cubin| if is_large { without_thread_count(cubin) } else { cubin });
            Ok((cubin, format!("{}{}", String::from_utf8_lossy(&finished.stdout), finished.stderr), diagnostics::abnormal_end("ptxas", &finished)))
        })?;
        let log = log.replace("unit.ptx", &shown_as);
        let (figures, messages): (Vec<_>, Vec<_>) = log.lines().map(str::to_owned).partition(|line| diagnostics::is_log(line));
        let mut messages: Vec<_> = messages.into_iter().filter(|line| !line.is_empty()).collect();
        if let Some(cubin) = cubin {
            let warnings = diagnostics::ptxas_warnings(&messages, plan);
            let said = Said { warnings, log: if wants_figures { figures } else { Vec::new() } };
            return Ok(Entry::new(Log { spills: spills(&log), said }, cubin));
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
