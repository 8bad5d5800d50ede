//! Runs NVRTC for PTX, in this process. It starts in milliseconds and needs no host compiler.

mod program;
pub(crate) mod prune;
mod std_headers;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use formats::appended::{INSTANCE_PREFIX, kernel_pointer};
use formats::cpp::marker::files_entered;
use formats::cpp::places::Places;
use model::digest::{Blob, Digest};
use model::error::{self, Result, Verdict};
use model::options::DebugInfo;
use model::target::{Arch, Target};
use services::cache::{Entry, Key, Reading};
use services::jobs::{Job, Stage};
use services::scratch::Scratch;
use services::toolkit::shared_library::Library;
use services::toolkit::{NvrtcFiles, variables};
use services::{files, lock};

use crate::backend::cuda::{CudaCompiler, code_options};
use crate::backend::messages::{self, Diagnostics};
use crate::backend::ptxas::{self, Assembly, Log, Wanted};
use crate::backend::reading::PreprocessorRun;
use crate::backend::wrapper;
use crate::context::Services;
use crate::unit::Unit;
use program::{Compiled, HEAD, Program};

/// nvcc's flags that have no effect on the device code that NVRTC accepts.
const NEEDLESS_FLAGS: [&str; 13] = [
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "--expt-relaxed-constexpr",
    "-expt-relaxed-constexpr",
    "--expt-extended-lambda",
    "-expt-extended-lambda",
    "--extended-lambda",
    "-extended-lambda",
    "--allow-unsupported-compiler",
    "-allow-unsupported-compiler",
    "-m64",
];

pub(super) struct Nvrtc<'a> {
    unit: Unit<'a>,
    services: Services<'a>,
    files: &'a NvrtcFiles,
    /// Where it searches for headers.
    folders: Vec<PathBuf>,
    options: Vec<String>,
    /// What is read for each target.
    readings: Mutex<Vec<(Arch, Reading)>>,
    /// A file that is written after this may not be the one that some run read.
    started: SystemTime,
    identity: Digest,
}

/// One run of NVRTC.
struct NvrtcRun {
    /// `None` if it refused the source.
    compiled: Option<Compiled>,
    log: String,
    /// It names the files that were read.
    listing: Vec<u8>,
}

impl<'a> Nvrtc<'a> {
    pub fn new(unit: Unit<'a>, services: Services<'a>) -> Result<Self> {
        let env = services.env;
        let own = unit.options;
        let toolkit = services.cuda()?;
        let files = toolkit.nvrtc()?;
        env.watch_file(&files.builtins);
        env.watch_file(&files.compiler);

        // This is the order in which nvcc's preprocessor would search them.
        let mut folders = own.includes.clone();
        folders.extend(variables::HEADER_FOLDERS.iter().flat_map(|name| env.path_list(name)));
        folders.extend_from_slice(&own.system_includes);
        folders.extend_from_slice(&files.include_dirs);

        let mut options = vec![format!("--pre-include={HEAD}"), "--device-int128".into()];
        options.extend(env.other_char_sign().map(|sign| format!("-Xcudafe=--{sign}_chars")));
        options.extend(own.summary());
        options.extend_from_slice(&own.flags);
        options.retain(|option| !NEEDLESS_FLAGS.contains(&option.as_str()));
        options.extend(folders.iter().map(|one| format!("--include-path={}", one.display())));
        // Debug info has absolute paths.
        let root = (own.debug != DebugInfo::None).then_some(&env.root);
        let identity = Key::new("nvrtc")
            .with(&[&files.compiler, &files.builtins].map(|file| services.cache.digest_of(file)))
            .with(&toolkit.identity)
            .with(&options)
            .with(&code_options(own))
            .with(&own.macros)
            .with(&root)
            .with(&unit.seed)
            .with(&unit.source.path)
            .with(&unit.source.content)
            .digest();
        let (readings, started) = (Mutex::default(), SystemTime::now());
        Ok(Self { unit, services, files, folders, options, readings, started, identity })
    }

    /// NVRTC runs in this process, where it cannot be traced.
    fn record(&self, arch: Arch, run: &NvrtcRun) -> Result<Reading> {
        let Self { unit, services, started, .. } = *self;
        let installed = &services.cuda()?.own_folders();
        let (text, folders) = (&run.listing[..], &self.folders[..]);
        let files = files_entered(text);
        let run = PreprocessorRun { started, text, files, folders, installed, trace: None };
        let reading = run.record(unit, services.env)?;
        for header in reading.inputs.own.iter().filter(|path| **path != unit.source.path) {
            check_line_ends(header)?;
        }
        lock(&self.readings).push((arch, reading.clone()));
        Ok(reading)
    }

    fn real_program(&self, arch: Arch) -> Program {
        let unit = self.unit;
        let mut program = self.program(arch);
        program.options.extend(code_options(unit.options));
        // `__FILE__` must not depend on where the output folder is. Debug info needs the true path.
        if let Some(path) = self.services.out_dir.below(&unit.source.path)
            && unit.options.debug == DebugInfo::None
        {
            program.text.insert_str(0, &format!("#line 1 {:?}\n", Path::new("OUT_DIR").join(path)));
        }
        program
    }

    fn program(&self, arch: Arch) -> Program {
        let unit = self.unit;
        let mut options = self.options.clone();
        options.push(format!("--gpu-architecture=compute_{arch}"));
        // nvcc's own header includes these two before every source.
        let macros = unit.options.macros.directives();
        let head =
            format!("{macros}#include <math.h>\n#include <assert.h>\n{}", wrapper::head(unit));
        Program {
            text: formats::text(&unit.source.content).trim_start_matches('\u{feff}').to_owned(),
            name: unit.source.path.display().to_string(),
            head,
            expressions: unit.instances.iter().map(|one| kernel_pointer(&one.expression)).collect(),
            options,
        }
    }

    fn run(&self, program: Program, job: Job) -> Result<NvrtcRun> {
        self.services.runner.run(job, |scratch| self.compile(program.clone(), scratch))
    }

    fn conclude(&self, run: NvrtcRun, arch: Arch) -> Result<(Compiled, Diagnostics)> {
        let log = messages::tidy(&run.log, Path::new(HEAD), &self.services.env.root);
        match run.compiled {
            Some(compiled) => Ok((compiled, Diagnostics::read(&log))),
            None => Err(self.unit.refusal(Some(Target::Nvidia(arch)), log)),
        }
    }

    fn compile(&self, mut program: Program, scratch: &Scratch) -> Result<NvrtcRun> {
        Library::open(&self.files.builtins)?;
        let nvrtc = Library::open(&self.files.compiler)?;
        // NVRTC's own cache would start the GPU driver.
        program.add_if_known("--no-cache".into(), nvrtc)?;
        program.add_if_known(format!("-frandom-seed=0x{}", self.unit.seed), nvrtc)?;
        // NVRTC has no option for the files that it reads, but its front end can list them. If no
        // listing comes, the result is not cached.
        let listing = scratch.path().join("listing");
        program.options.push(format!("-Xcudafe=--list={}", listing.display()));
        let (compiled, log) = program.compile(nvrtc)?;
        let mut listing = scratch.read("listing").unwrap_or_default();
        if cfg!(windows) {
            // Its markers do not escape a backslash.
            listing = formats::replace(&listing, "\\", "/");
        }
        Ok(NvrtcRun { compiled, log, listing })
    }
}

impl CudaCompiler for Nvrtc<'_> {
    fn identity(&self) -> Digest {
        self.identity
    }

    /// NVRTC's preprocessed text is not kept, so this is the source itself.
    fn text(&self, _: Arch) -> Result<Arc<str>> {
        Ok(formats::text(&self.unit.source.content).into())
    }

    fn ptxas_options(&self, _: Arch) -> Result<Vec<String>> {
        Ok(ptxas::options(self.unit.options, &ptxas::implied_options(self.unit.options)))
    }

    fn assemble(&self, assembly: &Assembly, wanted: Wanted) -> Result<Entry<Log>> {
        assembly.run(wanted, self.services)
    }

    fn build(&self, arch: Arch) -> Result<Entry<Diagnostics>> {
        let job = self.unit.job(Some(Target::Nvidia(arch)), Stage::Compile);
        let run = self.run(self.real_program(arch), job)?;
        self.record(arch, &run)?;
        let (compiled, diagnostics) = self.conclude(run, arch)?;
        Ok(Entry::new(diagnostics, prune::without_unused_constants(compiled.ptx)))
    }

    fn debug(&self, arch: Arch, probe: &str) -> Result<(Blob, Places)> {
        let mut program = self.program(arch);
        program.options.push("-G".into());
        // Without it, debug info leaves out an unused parameter of more than 128 bytes.
        program.options.push("-Xcudafe=--no-opt-byval".into());
        // `-G` defines this macro, and a struct could depend on it.
        if self.unit.options.debug != DebugInfo::Full {
            program.options.push("-U__CUDACC_DEBUG__".into());
        }
        // A probe's warnings would look like its errors.
        if !probe.is_empty() {
            program.options.push("-w".into());
        }
        program.head += &wrapper::after_head_for_debug_info();
        program.text += &wrapper::probe_after_source(probe);

        let run = self.run(program, self.unit.debug_job(Target::Nvidia(arch)))?;
        let (Compiled { mut ptx, symbols }, _) =
            self.conclude(run, arch).map_err(|error| error.with_hint_from(&broken_module_hint))?;
        // The instances' symbols are read from these variables, which nvcc's text has already.
        for (index, symbol) in symbols.iter().enumerate() {
            let variable = format!("\n.global .u64 {INSTANCE_PREFIX}{index} = {symbol};\n");
            ptx.extend_from_slice(variable.as_bytes());
        }
        Ok((prune::without_unused_constants(ptx).into(), Places::default()))
    }

    /// Unless the target has been built, the preprocessor alone runs.
    fn reading(&self, arch: Arch, stage: Stage) -> Result<Reading> {
        if let Some((_, known)) = lock(&self.readings).iter().find(|(own, _)| *own == arch) {
            return Ok(known.clone());
        }
        let job = self.unit.job(Some(Target::Nvidia(arch)), stage);
        let run = self.services.runner.run(job, |scratch| {
            let mut program = self.real_program(arch);
            let text = scratch.path().join("text");
            program.options.push("-Xcudafe=--preprocess".into());
            program.options.push(format!("-Xcudafe=--output={}", text.display()));
            self.compile(program, scratch)
        })?;
        self.record(arch, &run)
    }
}

fn broken_module_hint(output: &str) -> Option<String> {
    let hint = "before CUDA 12.8, NVRTC cannot make debug info, which launchers need, for a kernel that a \
                macro defines and that calls a function. Use nvcc, or a newer toolkit";
    output.contains("Broken module found").then(|| hint.into())
}

/// NVRTC reads headers itself, and takes a carriage return for no line end.
fn check_line_ends(header: &Path) -> Result<()> {
    let text = files::read(header)?;
    if text.contains(&b'\r') && text.windows(2).any(|pair| pair[0] == b'\r' && pair[1] != b'\n') {
        let problem = "a line ends in CR alone, which NVRTC misreads. Save it with LF or CRLF";
        return Err(error::in_source(header, problem));
    }
    Ok(())
}
