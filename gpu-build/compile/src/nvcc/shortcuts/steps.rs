//! Shortcut: run the commands that nvcc's dry run shows one by one, so that each is cached on its own.
//! Every other shortcut builds on this one.

use formats::dry_run::DryRun;
use formats::ptx;
use model::codec;
use model::error::{self, Result};
use model::target::Arch;
use services::cache::Key;
use services::process;

use crate::nvcc::arguments::{gencode, path_seed, random_seed};
use crate::nvcc::driver::Nvcc;
use crate::nvcc::invocation::Invocation;
use crate::unit::Seed;

/// cicc's files, in its working folder. sccache finds the input by this extension.
pub(crate) const INPUT: &str = "unit.cpp1.ii";
pub(crate) const PTX: &str = "unit.ptx";
pub(crate) const LOWERED: &str = "unit.cudafe1.gpu";
pub(crate) const STUB: &str = "unit.cudafe1.stub.c";
/// The stub includes this file.
pub(crate) const FATBIN_AS_C: &str = "unit.fatbin.c";
pub(crate) const MODULE_ID: &str = "unit.module_id";

/// nvcc takes a file with this extension for preprocessed CUDA.
const INPUT_OF_DRY_RUN: &str = "unit.cup";

/// How nvcc would make a cubin of preprocessed text.
pub(crate) struct Steps {
    pub cicc: Invocation,
    pub ptxas_options: Vec<String>,
}

codec!(struct Steps { cicc, ptxas_options });

impl Steps {
    /// `options` are nvcc's, beyond the user's flags.
    pub fn new(nvcc: &Nvcc, arch: Arch, options: &[String]) -> Result<Self> {
        let key = Key::new("steps").with(&nvcc.tools).with(&arch).with(&options);
        let mut steps: Self =
            nvcc.services.cache.derived(key, || Self::ask(nvcc, arch, options))?;
        let [stand_in, seed] = [Seed::STAND_IN, nvcc.unit.seed].map(|seed| seed.to_string());
        for argument in &mut steps.cicc.arguments {
            *argument = argument.replace(&stand_in, &seed);
        }
        // Names with internal linkage are made from these.
        steps.cicc.set("--orig_src_path_name", &seed);
        steps.cicc.set("--orig_src_file_name", "unit.cu");
        Ok(steps)
    }

    fn ask(nvcc: &Nvcc, arch: Arch, options: &[String]) -> Result<Self> {
        let scratch = nvcc.services.runner.scratch()?;
        let mut command = nvcc.bare_command(&scratch)?;
        command.arg(path_seed(Seed::STAND_IN)).args(random_seed(Seed::STAND_IN, nvcc.toolkit));
        command.args(&nvcc.arguments.options).args(options);
        command.args(["--dryrun", "--keep", "-cubin", &gencode(arch, "sm"), INPUT_OF_DRY_RUN]);
        if options != nvcc.build_options() {
            nvcc.drop_optimiser_level(&mut command);
        }
        let run = nvcc.run(&mut command, &scratch)?;
        nvcc.check(&run, Some(arch))?;
        Self::read(&DryRun::read(&run.finished.stderr)).ok_or_else(|| {
            error::in_source(
                &nvcc.unit.source.path,
                "`nvcc --dryrun` shows no run of cicc and ptxas",
            )
        })
    }

    fn read(run: &DryRun) -> Option<Self> {
        let mut cicc = Invocation::read(run.command_of("cicc")?, run)?;
        // sccache takes the word before `-o` for the input. From CUDA 13.3, nvcc has an option there.
        let arguments = &mut cicc.arguments;
        arguments.remove(arguments.iter().rposition(|word| word == INPUT_OF_DRY_RUN)?);
        arguments.insert(arguments.iter().rposition(|word| word == "-o")?, INPUT.into());
        let mut ptxas_options = run.ptxas_options()?;
        // Whether the code is linked is decided where ptxas is run.
        ptxas_options.retain(|option| option != "--compile-only");
        Some(Self { cicc, ptxas_options })
    }
}

/// Tries the steps on a small kernel, and says why they do not work as expected.
pub(super) fn obstacle(nvcc: &Nvcc, arch: Arch) -> Option<&'static str> {
    let options = nvcc.build_options();
    let Ok(steps) = Steps::new(nvcc, arch, &options) else {
        return Some("nvcc's dry run is not as expected");
    };
    let try_cicc = || {
        let scratch = nvcc.services.runner.scratch()?;
        let global = formats::cpp::attribute("global");
        scratch.write(INPUT, format!("extern \"C\" {global} void k() {{}}\n"))?;
        process::run(steps.cicc.command().current_dir(scratch.path()))?;
        scratch.read(STUB)?;
        let is_ptx = ptx::parse(&scratch.read_code(PTX)?).is_ok_and(|ptx| ptx.entries.len() == 1);
        is_ptx.then_some(()).ok_or_else(|| error::in_source(PTX.as_ref(), "it lacks the kernel"))
    };
    let key = Key::new("trial of cicc").with(&nvcc.tools).with(&arch).with(&options);
    nvcc.services.cache.derived(key, try_cicc).err().map(|_| "cicc's files are not as expected")
}
