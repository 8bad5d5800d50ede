//! Makes an object by one run of nvcc.
//!
//! On the plain route, the headers come from nvcc's dependency file, and the declarations from a second
//! run. Otherwise its dry run gives the commands to preprocess the source, and to describe its host code.

use std::path::PathBuf;
use std::process::Command;

use formats::cpp::marker::files_entered;
use formats::cpp::places::Places;
use formats::dry_run::{self, DryRun};
use formats::{host_object, ptx};
use model::error::Result;
use model::library::Declarations;
use model::options::Link;
use model::plan::Dialect;
use model::target::{Arch, Code};
use services::cache::{Entry, Reading};
use services::files;
use services::jobs::Stage;
use services::process::is_safe_to_forward;
use services::scratch::Scratch;

use super::arguments::{self, OUTPUT};
use super::declarations::{self, FOR_DEBUG_INFO};
use crate::backend::messages::Diagnostics;
use crate::backend::reading::without_scratch;
use crate::nvcc::arguments::{gencode, path_seed};
use crate::nvcc::driver::{Nvcc, NvccRun};
use crate::nvcc::plain;
use crate::nvcc::shortcuts::compact::Text;
use crate::unit::Seed;

#[derive(Clone)]
pub(super) struct Whole<'a> {
    pub nvcc: &'a Nvcc<'a>,
    pub options: Vec<String>,
    pub targets: Vec<(Arch, Code)>,
    pub is_plain: bool,
}

pub(super) struct Compiled {
    pub object: Entry<Diagnostics>,
    pub reading: Reading,
    /// What the host compiler was given. It is empty if nvcc kept no such file.
    pub host_text: Text,
    /// They are here if the files that nvcc kept made them cheap.
    pub declarations: Option<Declarations>,
}

impl<'a> Whole<'a> {
    pub fn new(nvcc: &'a Nvcc<'a>, targets: Vec<(Arch, Code)>, is_plain: bool) -> Result<Self> {
        let mut options = arguments::options(nvcc)?;
        if !is_plain || nvcc.accepts(&path_seed(Seed::STAND_IN)) {
            let seed = nvcc.unit.seed;
            options.push(path_seed(seed));
            options.extend(["-Xcudafe".into(), format!("--orig_src_path_name={seed}")]);
        }
        Ok(Self { nvcc, options, targets, is_plain })
    }

    fn is_cuda(&self) -> bool {
        self.nvcc.dialect == Dialect::Cuda
    }

    fn command(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = self.nvcc.command_on_source("", scratch)?;
        command.args(&self.options);
        Ok(command)
    }

    fn command_for_object(&self, scratch: &Scratch) -> Result<Command> {
        let mut command = self.command(scratch)?;
        if self.nvcc.unit.options.link == Link::Optimised {
            command.args(self.targets.iter().map(|(arch, _)| gencode(*arch, "lto")));
        } else {
            command.args(arguments::gencodes(&self.targets));
        }
        arguments::write_into(scratch, command.arg("-c"));
        Ok(command)
    }

    /// Gives what nvcc prints of the commands that it would run in this folder.
    pub fn dry_run(&self, scratch: &Scratch) -> Result<String> {
        Ok(self
            .nvcc
            .run(self.command_for_object(scratch)?.arg("--dryrun"), scratch)?
            .finished
            .stderr)
    }

    pub fn compile(&self) -> Result<Compiled> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let (preprocessed, text) = self.preprocess_unless_cuda(Stage::Preprocess)?.unzip();
        services.runner.run(unit.job(None, Stage::Compile), |scratch| {
            // nvcc can use one thread for each target. It then sends each one's output to a file in the
            // scratch folder, whose path it does not quote for the shell.
            let is_safe = |path: &str| is_safe_to_forward(path) && !path.contains(' ');
            let can_use_threads = self.is_cuda() && scratch.path().to_str().is_some_and(is_safe);
            let wanted_slots = if can_use_threads { self.targets.len() - 1 } else { 0 };
            let more_slots = services.runner.idle_slots(unit.owner, wanted_slots);

            let mut command = self.command_for_object(scratch)?;
            command.arg(format!("--threads={}", more_slots.threads()));
            let (diagnostics, reading) = self.run(command, preprocessed.as_ref(), scratch)?;
            drop(more_slots);
            let object = Entry::new(diagnostics, scratch.read_code(OUTPUT)?);
            let is_cheap = self.is_cuda() && !self.is_plain;
            let is_needed =
                unit.options.has_launchers && host_object::may_have_c_functions(&object.blob);
            // After a failure here, `describe` tries the plain way.
            let declarations =
                (is_cheap && is_needed).then(|| self.describe_kept(&reading, scratch)).flatten();
            let host_text = Text::exact(&text.clone().unwrap_or_else(|| kept_host_text(scratch)));
            Ok(Compiled { object, reading, host_text, declarations })
        })
    }

    /// Runs a compile, and says what it read unless `preprocessed` does.
    fn run(
        &self,
        mut command: Command,
        preprocessed: Option<&Reading>,
        scratch: &Scratch,
    ) -> Result<(Diagnostics, Reading)> {
        if self.is_plain && self.is_cuda() {
            plain::ask_for_dependencies(command.arg("-MD"), scratch);
        }
        let run = self.nvcc.run_traced(&mut command, scratch)?;
        let diagnostics = self.nvcc.check(&run, None)?;
        let reading =
            preprocessed.cloned().map_or_else(|| self.reading_of_kept(&run, scratch), Ok)?;
        self.nvcc.add_hidden_inputs(&run, &reading.inputs);
        Ok((diagnostics, reading))
    }

    /// Finds the C functions by another run of nvcc, with debug info.
    pub fn describe(&self) -> Result<(Declarations, Reading)> {
        let Nvcc { unit, services, .. } = *self.nvcc;
        let (preprocessed, text) = self.preprocess_unless_cuda(Stage::Preprocess)?.unzip();
        services.runner.run(unit.job(None, Stage::Reflect), |scratch| {
            let compile = |flags: &str| {
                let mut command = self.command(scratch)?;
                // Host code is the same for every target, so one is enough.
                command.args(self.targets.last().map(|(arch, _)| gencode(*arch, "compute")));
                let flags = FOR_DEBUG_INFO.split(' ').chain(flags.split_whitespace());
                command.args(flags.map(|flag| format!("-Xcompiler={flag}")));
                arguments::write_into(scratch, command.arg("-c"));
                self.run(command, preprocessed.as_ref(), scratch)
            };
            let ((_, reading), convention) =
                declarations::compile_described(&unit.options.flags, &compile)?;
            let text = text.clone().unwrap_or_else(|| kept_host_text(scratch));
            let mut object = declarations::parse(self.nvcc, &scratch.read(OUTPUT)?, &text)?;
            // nvcc gives each kernel a host function of its name.
            for path in kept_files(scratch, "ptx") {
                let kernels = ptx::parse(&files::read(&path)?).unwrap_or_default().entries;
                object.functions.retain(|name| kernels.iter().all(|kernel| kernel.symbol != *name));
            }
            let declarations = declarations::read(
                self.nvcc,
                object,
                convention,
                &Places::default(),
                &reading.inputs,
            );
            Ok((declarations, reading))
        })
    }

    /// Runs nvcc's last step again, with debug info and into a file of its own.
    fn describe_kept(&self, reading: &Reading, scratch: &Scratch) -> Option<Declarations> {
        const DESCRIBED: &str = "described.o";
        let nvcc = self.nvcc;
        let dry_run = self.dry_run(scratch).ok()?;
        let steps = DryRun::read(&dry_run);
        let (before, after) =
            steps.commands.iter().rfind(|line| line.contains(OUTPUT))?.rsplit_once(OUTPUT)?;
        let command = format!("{before}{DESCRIBED}{after} {FOR_DEBUG_INFO}");
        // The stub defines a host function for each kernel, and holds all the device code.
        let words = dry_run::words(steps.command_of("cudafe++")?);
        scratch
            .write(words.iter().skip_while(|word| *word != "--stub_file_name").nth(1)?, "")
            .ok()?;
        let compile = |flags: &str| {
            let run = nvcc.run_shown(
                &steps,
                &[format!("{command} {flags}")],
                &nvcc.services.env.root,
                scratch,
            )?;
            nvcc.check(&run, None)
        };
        let (_, convention) =
            declarations::compile_described(&dry_run::words(&command), &compile).ok()?;
        let object = declarations::parse(nvcc, &scratch.read(DESCRIBED).ok()?, &[]).ok()?;
        Some(declarations::read(nvcc, object, convention, &Places::default(), &reading.inputs))
    }

    /// nvcc gives plain C++ to the host compiler in one step, which keeps no preprocessed text.
    fn preprocess_unless_cuda(&self, stage: Stage) -> Result<Option<(Reading, Vec<u8>)>> {
        let nvcc = self.nvcc;
        if self.is_cuda() {
            return Ok(None);
        }
        nvcc.services.runner.run(nvcc.unit.job(None, stage), |scratch| {
            let (text, run) = nvcc.run_preprocessor(&mut self.command(scratch)?, scratch)?;
            nvcc.check(&run, None)?;
            Ok(Some((nvcc.reading(&run, &text, files_entered(&text))?, text)))
        })
    }

    /// Lists what a compile would read now. `None` for CUDA on the plain route: `nvcc -E` has no host
    /// pass, so only the commands of the dry run can tell.
    pub fn preprocess(&self, stage: Stage) -> Result<Option<Reading>> {
        let nvcc = self.nvcc;
        if !self.is_cuda() || self.is_plain {
            return Ok(self.preprocess_unless_cuda(stage)?.map(|(reading, _)| reading));
        }
        nvcc.services.runner.run(nvcc.unit.job(None, stage), |scratch| {
            let dry_run = self.dry_run(scratch)?;
            let steps = DryRun::read(&dry_run);
            let commands: Vec<_> = steps.preprocessors().map(str::to_owned).collect();
            let run = nvcc.run_shown(&steps, &commands, &nvcc.services.env.root, scratch)?;
            nvcc.check(&run, None)?;
            self.reading_of_kept(&run, scratch).map(Some)
        })
    }

    /// Reads the preprocessor's output for the host and for every target.
    fn reading_of_kept(&self, run: &NvccRun, scratch: &Scratch) -> Result<Reading> {
        let mut text = Vec::new();
        for path in kept_files(scratch, "ii") {
            text.extend(without_scratch(&files::read(&path)?, scratch));
        }
        let files = match self.is_plain {
            true => plain::dependencies(self.nvcc, scratch),
            false => files_entered(&text),
        };
        self.nvcc.reading(run, &text, files)
    }
}

/// What the preprocessor made of a CUDA source for the host. It is empty if nvcc kept no such file.
fn kept_host_text(scratch: &Scratch) -> Vec<u8> {
    let is_for_host = |path: &PathBuf| path.to_string_lossy().ends_with(".cpp4.ii");
    let kept = kept_files(scratch, "ii").into_iter().find(is_for_host);
    kept.and_then(|path| files::read(&path).ok()).unwrap_or_default()
}

/// Lists the files with this extension that nvcc has kept, in order.
fn kept_files(scratch: &Scratch, extension: &str) -> Vec<PathBuf> {
    let mut kept: Vec<_> =
        files::entries(scratch.path()).iter().map(|entry| entry.path()).collect();
    kept.retain(|path| path.extension().is_some_and(|own| own == extension));
    kept.sort();
    kept
}
