//! PTX becomes a cubin, by ptxas or by nvPTXCompiler.

use std::collections::HashMap;
use std::process::Command;

use formats::{cubin, ptx};
use model::compiled::Compiled;
use model::digest::{Blob, Digest};
use model::error::{Error, Result, Verdict};
use model::interface::SpillBytes;
use model::options::{CompileOptions, DebugInfo, Link};
use model::plan::ModulePlan;
use model::target::{Arch, Code, Scope, Target};
use services::cache::{Entry, Key};
use services::jobs::{Cost, Job, Stage};
use services::process::Finished;
use services::scratch::Scratch;
use services::toolkit::Tool;

use super::messages::{self, Diagnostics};
use super::nvptxcompiler;
use super::product::Product;
use crate::context::Services;
use crate::unit::Unit;

/// Such PTX takes long enough to repay threads, which do not change the machine code.
const LARGE_PTX_BYTES: usize = 256 << 10;
/// The count must be one digit, so that `without_thread_count` can overwrite it in place.
const MAX_THREADS: usize = 9;

const INPUT: &str = "unit.ptx";
const OUTPUT: &str = "unit.cubin";

/// ptxas repeats one error for every instruction.
const MAX_LINES: usize = 12;

/// One run of the assembler.
#[derive(Clone, Copy)]
pub(crate) struct Assembly<'a> {
    pub unit: Unit<'a>,
    pub arch: Arch,
    pub ptx: &'a Blob,
    pub origin: Origin,
    /// As [`options`] gives them.
    pub options: &'a [String],
}

/// Messages give lines of the user's file only if that is the PTX.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Written,
    Generated,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Cubin,
    /// For nvlink.
    Relocatable,
    /// For nvlink too, but with the code of a whole program.
    Piece,
    /// For PTX that is embedded alone. Bad inline assembly should fail the build, not the launch.
    CheckOnly,
}

/// The assembler's report on code that it accepted.
pub(crate) struct Log {
    /// By symbol.
    pub spills: Vec<(String, SpillBytes)>,
    pub diagnostics: Diagnostics,
}

model::codec!(struct Log { spills, diagnostics });

impl Log {
    /// Its messages, with the source's name before each warning. The cache keeps them without it.
    pub fn diagnostics_of(&self, unit: Unit) -> Diagnostics {
        let source = unit.source.path.display();
        let warnings =
            self.diagnostics.warnings.iter().map(|text| format!("{source}: ptxas: {text}"));
        Diagnostics { warnings: warnings.collect(), log: self.diagnostics.log.clone() }
    }
}

/// How a run ended.
struct AssemblerRun {
    /// `None` if it failed.
    cubin: Option<Vec<u8>>,
    log: String,
    /// The hint for the error, if it crashed.
    crash: Option<String>,
}

impl AssemblerRun {
    fn new(cubin: Option<Vec<u8>>, finished: &Finished, scratch: &Scratch) -> Self {
        let log = format!("{}{}", String::from_utf8_lossy(&finished.stdout), finished.stderr);
        let log = log.replace(&*scratch.path().join("").to_string_lossy(), "");
        Self { cubin, log, crash: messages::abnormal_end("ptxas", finished) }
    }
}

/// Lists the options that nvcc would give ptxas, for PTX that nvcc did not make.
pub(crate) fn implied_options(options: &CompileOptions) -> Vec<String> {
    let debug: &[_] = match options.debug {
        DebugInfo::None if options.fast_compile => &["--Ofast-compile=max"],
        DebugInfo::None => &[],
        DebugInfo::Lines => &["--generate-line-info"],
        DebugInfo::Full => &["-g", "--dont-merge-basicblocks", "--return-at-end"],
    };
    let mut implied: Vec<_> = debug.iter().map(ToString::to_string).collect();
    implied.extend_from_slice(&options.shared_with_ptxas);
    implied
}

/// The module's own options and then the implied ones, which is nvcc's order.
pub(crate) fn options(options: &CompileOptions, implied: &[String]) -> Vec<String> {
    let level = options.opt_level.filter(|_| options.debug != DebugInfo::Full);
    let level = Vec::from_iter(level.map(|level| format!("-O{level}")));
    [&level[..], &options.ptxas[..], implied].concat()
}

pub(crate) fn is_verbose(option: &str) -> bool {
    option == "-v" || option == "--verbose"
}

impl Assembly<'_> {
    /// The target's PTX, with a cubin if the module embeds one for it.
    pub fn product(&self, plan: &ModulePlan, code: Code, services: Services) -> Result<Product> {
        self.product_by(plan, code, &|wanted| self.run(wanted, services))
    }

    /// As [`product`](Self::product), with another way to assemble.
    pub fn product_by(
        &self,
        plan: &ModulePlan,
        code: Code,
        assemble: &dyn Fn(Wanted) -> Result<Entry<Log>>,
    ) -> Result<Product> {
        let wants_cubin = code.has_cubin() && plan.embeds_cubins();
        let wanted = match (wants_cubin, self.unit.options.link) {
            (true, _) => Wanted::Cubin,
            (false, Link::None) => Wanted::CheckOnly,
            (false, _) => Wanted::Relocatable,
        };
        // OptiX's functions are known only to its own compiler, so ptxas refuses a call of one.
        let assembled = match assemble(wanted) {
            Err(error) if error.refusal_output().is_some_and(|text| text.contains("'_optix_")) => {
                if plan.embeds_cubins() {
                    return Err(error.with_hint(
                        "only OptiX can load an OptiX program. Give its module `formats([Format::Ptx])` or `formats([Format::OptixIr])`",
                    ));
                }
                Entry::new(
                    Log { spills: Vec::new(), diagnostics: Diagnostics::default() },
                    Vec::new(),
                )
            }
            assembled => assembled?,
        };
        let diagnostics = assembled.facts.diagnostics_of(self.unit);
        let compiled = Compiled {
            ptx: Some(self.ptx.clone()),
            cubin: wants_cubin.then_some(assembled.blob),
            cubin_options: self.options.to_vec(),
            spills: HashMap::from_iter(assembled.facts.spills),
            ..Compiled::new(Target::Nvidia(self.arch), code)
        };
        Ok(Product::new(compiled, diagnostics))
    }

    pub fn key(&self, wanted: Wanted, services: Services) -> Result<Key> {
        let toolkit = services.cuda()?;
        let key = Key::new("cubin")
            .with(&toolkit.identity)
            .with(&self.arguments(wanted))
            .with(&self.wants_figures())
            .with(self.ptx);
        if !self.unit.options.nvptxcompiler {
            return Ok(key);
        }
        Ok(key.with(&services.watch_tool(&nvptxcompiler::archive(toolkit)?)))
    }

    /// Runs ptxas, or nvPTXCompiler if the script asks for that.
    pub fn run(&self, wanted: Wanted, services: Services) -> Result<Entry<Log>> {
        let in_process = self.unit.options.nvptxcompiler;
        let arguments = self.arguments(wanted);
        services.cache.pure(self.key(wanted, services)?, || {
            let library =
                in_process.then(|| nvptxcompiler::open(self.unit, services)).transpose()?;
            let run = services.runner.run(self.job(), |scratch| match library {
                Some(library) => {
                    let (cubin, log) = nvptxcompiler::assemble(library, self.ptx, &arguments)?;
                    Ok(AssemblerRun { cubin, log, crash: None })
                }
                None => self.run_program(&arguments, wanted, scratch, services),
            })?;
            self.conclude(run, services)
        })
    }

    /// Has another program run ptxas, with `--verbose`. `command` makes its command, which is given the
    /// input and the output, and `tool` stands for it in the cache.
    pub fn run_through(
        &self,
        tool: Digest,
        command: &dyn Fn(&Scratch) -> Result<Command>,
        wanted: Wanted,
        services: Services,
    ) -> Result<Entry<Log>> {
        services.cache.pure(self.key(wanted, services)?.with(&tool), || {
            let run = services.runner.run(self.job(), |scratch| {
                let mut command = command(scratch)?;
                command.arg(scratch.write(INPUT, &**self.ptx)?);
                command.arg("-o").arg(scratch.path().join(OUTPUT));
                let finished = services.run_step(&mut command, scratch)?;
                let cubin = finished.status.success().then(|| scratch.read_code(OUTPUT));
                Ok(AssemblerRun::new(cubin.transpose()?, &finished, scratch))
            })?;
            self.conclude(run, services)
        })
    }

    fn job(&self) -> Job<'_> {
        let job = self.unit.job(Some(Target::Nvidia(self.arch)), Stage::Assemble);
        Job { cost: Cost(self.ptx.len() as u64), ..job }
    }

    /// Whether the user asked to see the figures, which are otherwise read only for the spills.
    fn wants_figures(&self) -> bool {
        self.options.iter().any(|option| is_verbose(option))
    }

    fn arguments(&self, wanted: Wanted) -> Vec<String> {
        // For a `compute_` target ptxas only checks the PTX. The library has no such mode, and CUDA 12
        // has none for a target such as 90a.
        let can_check = !self.unit.options.nvptxcompiler && self.arch.scope == Scope::Plain;
        let makes_code = wanted != Wanted::CheckOnly || !can_check;
        let kind = if makes_code { "sm" } else { "compute" };
        let mut arguments = vec![format!("--gpu-name={kind}_{}", self.arch)];
        // Without machine code there are no figures, and CUDA 12.8's ptxas crashes if it is asked.
        if makes_code && !self.wants_figures() {
            arguments.push("--verbose".into());
        }
        arguments.extend_from_slice(self.options);
        match wanted {
            Wanted::Relocatable => arguments.push("--compile-only".into()),
            Wanted::Piece => arguments.push("--extensible-whole-program".into()),
            Wanted::Cubin | Wanted::CheckOnly => {}
        }
        arguments
    }

    fn run_program(
        &self,
        arguments: &[String],
        wanted: Wanted,
        scratch: &Scratch,
        services: Services,
    ) -> Result<AssemblerRun> {
        let toolkit = services.cuda()?;
        let uses_threads = self.ptx.len() >= LARGE_PTX_BYTES
            && toolkit.takes(Tool::Ptxas, "--split-compile")
            && !arguments.iter().any(|argument| argument.contains("split-compile"));
        // sccache keys on the command line, so keep the thread count fixed.
        let wanted_slots =
            if uses_threads && !services.wrapper.is_set() { MAX_THREADS - 1 } else { 0 };
        let more_slots = services.runner.idle_slots(self.unit.owner, wanted_slots);

        scratch.write(INPUT, &**self.ptx)?;
        let mut command = Command::new(&toolkit.ptxas);
        if uses_threads {
            command.arg(format!("--split-compile={}", more_slots.threads()));
        }
        command.current_dir(scratch.path()).args(arguments).args([INPUT, "-o", OUTPUT]);
        let finished = match wanted {
            Wanted::CheckOnly => services.run_step(&mut command, scratch)?,
            _ => {
                let is_whole = || scratch.read_code(OUTPUT).is_ok();
                services.run_shared_step(&mut command, toolkit.identity, &is_whole, scratch)?
            }
        };

        let cubin = match wanted {
            _ if !finished.status.success() => None,
            Wanted::CheckOnly => Some(Vec::new()),
            _ if uses_threads => Some(without_thread_count(scratch.read_code(OUTPUT)?)),
            _ => Some(scratch.read_code(OUTPUT)?),
        };
        Ok(AssemblerRun::new(cubin, &finished, scratch))
    }

    fn conclude(&self, run: AssemblerRun, services: Services) -> Result<Entry<Log>> {
        let source = self.unit.source.path.display();
        let shown_as = match self.origin {
            Origin::Written => source.to_string(),
            Origin::Generated => format!("(PTX of {source})"),
        };
        let log = run.log.replace(INPUT, &shown_as);
        let (figures, lines): (Vec<_>, Vec<_>) =
            log.lines().filter(|line| !line.is_empty()).partition(|line| messages::is_log(line));
        let cubin = run.cubin.ok_or_else(|| self.failure(&lines, run.crash, services))?;
        // The PTX's line number is left out, since it would make one warning look like one for each target.
        let warnings =
            lines.iter().filter_map(|line| Some(line.split_once(" : ")?.1.trim().into()));
        let figures = figures.into_iter().filter(|_| self.wants_figures()).map(str::to_owned);
        let diagnostics = Diagnostics { warnings: warnings.collect(), log: figures.collect() };
        Ok(Entry::new(Log { spills: spills(&log), diagnostics }, cubin))
    }

    fn failure(&self, lines: &[&str], crash: Option<String>, services: Services) -> Error {
        let target = Some(Target::Nvidia(self.arch));
        let mut output = lines[..lines.len().min(MAX_LINES)].join("\n");
        if lines.len() > MAX_LINES {
            output += &format!("\n… and {} more lines", lines.len() - MAX_LINES);
        }
        if let Some(hint) = crash {
            return self.unit.breakdown(target, output, hint);
        }
        self.unit.refusal(target, output).with_hint_from(&|output| {
            output.find("Unsupported .version")?;
            let version = ptx::header(self.ptx).ok()?.version;
            let release = services.cuda().ok()?.release;
            Some(format!(
                "the PTX has version {version}, which is newer than CUDA {release} reads. Lower its version, or use a newer toolkit"
            ))
        })
    }
}

/// A cubin records its command line, and must not depend on how many slots happened to be idle.
fn without_thread_count(mut cubin: Vec<u8>) -> Vec<u8> {
    const OPTION: &[u8] = b"-split-compile ";
    let note = cubin::section_range(&cubin, ".note.nv.tkinfo").unwrap_or_default();
    let mut places = cubin[note.clone()].windows(OPTION.len() + 1);
    if let Some(at) = places.position(|text| text.starts_with(OPTION)) {
        cubin[note.start + at + OPTION.len()] = b'0';
    }
    cubin
}

/// For each function the log has `Function properties for NAME`, and on the next line
/// `0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads`.
fn spills(log: &str) -> Vec<(String, SpillBytes)> {
    let read = |text: &str| {
        let mut lines = text.lines();
        let name = lines.next()?.trim().to_owned();
        let mut numbers = lines.next()?.split_whitespace().filter_map(|word| word.parse().ok());
        let _stack_frame = numbers.next()?;
        Some((name, SpillBytes { stores: numbers.next()?, loads: numbers.next()? }))
    };
    log.split("Function properties for ").skip(1).filter_map(read).collect()
}
