//! The plain route for a module's source: whole nvcc, its dependency file, and DWARF.
//!
//! It reads no dry run and none of nvcc's intermediate files. The shortcuts are tested against it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use formats::cpp::declarations;
use formats::cpp::places::Places;
use formats::dep_info;
use model::digest::{Blob, Digest};
use model::error::Result;
use model::options::{DebugInfo, Link};
use model::target::{Arch, Target};
use services::cache::{Entry, Reading};
use services::jobs::{Job, Stage};
use services::scratch::Scratch;
use services::{files, process};

use super::arguments::{RELOCATABLE, forward, gencode, path_seed};
use super::driver::{KEEPS_PARAMETERS, NO_INPUT, Nvcc};
use super::per_arch::PerArch;
use super::preprocess;
use crate::backend::cuda::{CudaCompiler, Phase, code_options};
use crate::backend::messages::Diagnostics;
use crate::backend::ptxas::{self, Assembly, Log, Wanted};
use crate::backend::wrapper::{self, Holder};
use crate::unit::Seed;

const DEPENDENCIES: &str = "unit.d";
/// From sm_90 on, nvcc has ptxas check any PTX that it makes, which refuses an OptiX program. With this option
/// ptxas ends at once. It gets the real code later anyway.
const NO_CHECK: &str = "-Xptxas=--version";

/// Has nvcc write its dependency file. `-MP` gives each header a line of its own.
pub(super) fn ask_for_dependencies(command: &mut Command, scratch: &Scratch) {
    command.args(["-MP", "-MF"]).arg(scratch.path().join(DEPENDENCIES));
}

/// Reads the headers out of that file, but for gpu-build's own. A run that failed may have left none.
pub(super) fn dependencies(nvcc: &Nvcc, scratch: &Scratch) -> BTreeSet<PathBuf> {
    let Ok(text) = scratch.read(DEPENDENCIES) else { return BTreeSet::new() };
    let mut files = dep_info::parse(&String::from_utf8_lossy(&text)).files;
    files.retain(|file| !file.starts_with(scratch.path()));
    files.into_iter().chain([nvcc.unit.source.path.clone()]).collect()
}

pub(super) struct Plain<'a> {
    nvcc: &'a Nvcc<'a>,
    /// Whether the real compile has the source as its input, and does not include it.
    is_the_input: bool,
    /// Each target's preprocessed text. The cache compares it, since a list of files would miss a
    /// header that `__has_include` looks for.
    preprocessed: PerArch<(Arc<str>, Reading)>,
}

impl<'a> Plain<'a> {
    pub fn new(nvcc: &'a Nvcc<'a>) -> Self {
        let unit = nvcc.unit;
        let is_the_input = unit.instances.is_empty()
            && process::is_shell_safe(&unit.source.path)
            && nvcc.accepts(&path_seed(Seed::STAND_IN));
        Self { nvcc, is_the_input, preprocessed: PerArch::default() }
    }

    /// Names with internal linkage are made from the input's path, and each compile must give the same.
    fn command(&self, [head, tail]: [&str; 2], scratch: &Scratch) -> Result<Command> {
        let nvcc = self.nvcc;
        if !self.is_the_input {
            let mut command =
                nvcc.command_around_source([head, tail], NO_INPUT.as_ref(), scratch)?;
            // There the input is a file in the scratch folder.
            command.args(cfg!(windows).then(|| path_seed(nvcc.unit.seed)));
            return Ok(command);
        }
        let mut command = if tail.is_empty() {
            nvcc.command_on_source(head, scratch)?
        } else {
            let name = nvcc.unit.source.path.file_name().unwrap_or_default();
            let namesake = scratch.path().join("input").join(name);
            files::write(&namesake, b"")?;
            nvcc.command_around_source([head, tail], &namesake, scratch)?
        };
        command.arg(path_seed(nvcc.unit.seed));
        Ok(command)
    }

    fn preprocess(&self, arch: Arch, stage: Stage) -> Result<Arc<(Arc<str>, Reading)>> {
        let nvcc = self.nvcc;
        let unit = nvcc.unit;
        let work = |scratch: &Scratch| {
            let command =
                || self.command([&wrapper::head(unit), &wrapper::tail(unit.instances)], scratch);
            let (text, run) = preprocess::run(nvcc, command()?, arch, scratch)?;
            let mut listing = command()?;
            listing.args(["-M", &gencode(arch, "compute")]).args(code_options(unit.options));
            ask_for_dependencies(&mut listing, scratch);
            nvcc.run(&mut listing, scratch)?;
            let reading = nvcc.reading(&run, &text, dependencies(nvcc, scratch))?;
            Ok((String::from_utf8_lossy(&text).into(), reading))
        };
        let job = unit.job(Some(Target::Nvidia(arch)), stage);
        self.preprocessed.get_or_make(unit, arch, &|| nvcc.services.runner.run(job.clone(), work))
    }

    /// Makes the real code. `phase` is nvcc's option for its form, and `kind` is as for [`gencode`].
    fn build_as(&self, phase: &str, kind: &str, arch: Arch) -> Result<Entry<Diagnostics>> {
        let unit = self.nvcc.unit;
        let tail = wrapper::tail_with_holders(unit.instances, Holder::HostVariable);
        self.compile(unit.job(Some(Target::Nvidia(arch)), Stage::Compile), arch, &|scratch| {
            let mut command = self.command([&wrapper::head(unit), &tail], scratch)?;
            command.args(self.nvcc.build_options()).args([phase, &gencode(arch, kind), NO_CHECK]);
            Ok(command)
        })
    }

    /// Tile kernels leave no debug info. So this command compiles the preprocessed source with each as an
    /// ordinary kernel that has no body. The result is checked against the real code.
    fn with_ordinary_kernels(
        &self,
        source: Command,
        arch: Arch,
        scratch: &Scratch,
    ) -> Result<Command> {
        let (text, _) = preprocess::run(self.nvcc, source, arch, scratch)?;
        let text = declarations::tile_kernels_as_ordinary(&String::from_utf8_lossy(&text));
        let mut command = self.nvcc.command(scratch)?;
        command.arg(path_seed(self.nvcc.unit.seed)).arg(scratch.write("unit.cup", text)?);
        Ok(command)
    }

    /// Runs a command that compiles the source, and gives its one output.
    fn compile(
        &self,
        job: Job,
        arch: Arch,
        command: &dyn Fn(&Scratch) -> Result<Command>,
    ) -> Result<Entry<Diagnostics>> {
        let nvcc = self.nvcc;
        let known = self.reading(arch, Stage::Preprocess)?.inputs;
        nvcc.services.runner.run(job, |scratch| {
            let mut command = command(scratch)?;
            let run =
                nvcc.run_traced(command.arg("-o").arg(scratch.path().join("unit.out")), scratch)?;
            let diagnostics = nvcc.check(&run, Some(arch))?;
            nvcc.add_hidden_inputs(&run, &known);
            // OptiX-IR has no known end to check.
            let is_ir = command.get_args().any(|argument| argument == "--optix-ir");
            let output =
                if is_ir { scratch.read("unit.out") } else { scratch.read_code("unit.out") };
            Ok(Entry::new(diagnostics, output?))
        })
    }
}

impl CudaCompiler for Plain<'_> {
    fn identity(&self) -> Digest {
        self.nvcc.identity
    }

    fn reading(&self, arch: Arch, stage: Stage) -> Result<Reading> {
        Ok(self.preprocess(arch, stage)?.1.clone())
    }

    fn text(&self, arch: Arch) -> Result<Arc<str>> {
        Ok(self.preprocess(arch, Stage::Preprocess)?.0.clone())
    }

    fn build(&self, arch: Arch) -> Result<Entry<Diagnostics>> {
        match self.nvcc.unit.options.link {
            Link::Optimised => self.build_as("-fatbin", "lto", arch),
            Link::None | Link::Separate => self.build_as("-ptx", "compute", arch),
        }
    }

    fn build_other(&self, arch: Arch, phase: Phase) -> Result<Entry<Diagnostics>> {
        match phase {
            Phase::OptixIr => self.build_as("--optix-ir", "compute", arch),
            Phase::TileCubin => self.build_as("--tilecubin", "sm", arch),
        }
    }

    fn ptxas_options(&self, _: Arch) -> Result<Vec<String>> {
        let options = self.nvcc.unit.options;
        let mut implied = ptxas::implied_options(options);
        let asks_for_figures = |flag: &String| matches!(&**flag, "-res-usage" | "--resource-usage");
        implied.extend(options.flags.iter().any(asks_for_figures).then(|| "--verbose".into()));
        Ok(ptxas::options(options, &implied))
    }

    /// nvcc takes PTX as its input too, and knows which of the flags are for ptxas.
    fn assemble(&self, assembly: &Assembly, wanted: Wanted) -> Result<Entry<Log>> {
        let nvcc = self.nvcc;
        let options = nvcc.unit.options;
        if wanted == Wanted::CheckOnly || options.nvptxcompiler {
            return assembly.run(wanted, nvcc.services);
        }
        let mut for_ptxas = ptxas::options(options, &[]);
        if !assembly.options.iter().any(|option| ptxas::is_verbose(option)) {
            for_ptxas.push("--verbose".into());
        }
        let mut arguments = code_options(options);
        forward("ptxas", &for_ptxas, &mut arguments)?;
        let command = |scratch: &Scratch| {
            // PTX that has been linked already must not be made relocatable again.
            let is_kept = |option: &&OsString| wanted != Wanted::Cubin || *option != RELOCATABLE;
            let mut command = nvcc.bare_command(scratch)?;
            command.args(&nvcc.arguments.seed).args(nvcc.arguments.options.iter().filter(is_kept));
            command.args(&arguments).args(["-cubin", &gencode(assembly.arch, "sm")]);
            Ok(command)
        };
        assembly.run_through(nvcc.tools, &command, wanted, nvcc.services)
    }

    fn debug(&self, arch: Arch, probe: &str) -> Result<(Blob, Places)> {
        let nvcc = self.nvcc;
        let unit = nvcc.unit;
        let head = wrapper::head(unit) + &wrapper::after_head_for_debug_info();
        let tail = wrapper::tail_with_holders(unit.instances, Holder::DeviceVariable);
        let tail = tail + &wrapper::probe_after_source(probe);
        let mut options =
            vec!["-ptx".into(), gencode(arch, "compute"), "-G".into(), NO_CHECK.into()];
        options.extend(nvcc.accepts(KEEPS_PARAMETERS).then(|| KEEPS_PARAMETERS.into()));
        // A probe's warnings would look like its errors.
        options.extend((!probe.is_empty()).then(|| "-w".into()));
        // `-G` defines this macro, and a struct could depend on it.
        options
            .extend((unit.options.debug != DebugInfo::Full).then(|| "-U__CUDACC_DEBUG__".into()));
        let compiled = self.compile(unit.debug_job(Target::Nvidia(arch)), arch, &|scratch| {
            let mut command = self.command([&head, &tail], scratch)?;
            if unit.options.tile.is_built() {
                command = self.with_ordinary_kernels(command, arch, scratch)?;
            }
            nvcc.drop_optimiser_level(command.args(&options));
            Ok(command)
        })?;
        Ok((compiled.blob, Places::default()))
    }
}
