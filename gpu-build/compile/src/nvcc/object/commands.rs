//! The commands with which nvcc would make an object, from its dry run, with none of this machine's
//! folders in what they produce.

use std::path::{Path, PathBuf};

use formats::dry_run::{self, DryRun};
use model::target::Arch;

use crate::nvcc::invocation::Invocation;
use crate::nvcc::shortcuts::steps::{FATBIN_AS_C, MODULE_ID, STUB};
use crate::unit::Seed;

/// The names of files in a step's scratch folder.
pub(super) const HOST_TEXT: &str = "unit.ii";
pub(super) const HOST_CODE: &str = "unit.cudafe1.cpp";
pub(super) const OBJECT: &str = "unit.o";

/// With one of these, the host compiler records places in the source, or reads more files.
const NEEDS_THE_SOURCE: [&str; 9] = [
    "-g",
    "-fsanitize",
    "-fprofile",
    "-ftest-coverage",
    "--coverage",
    "-include",
    "-imacros",
    "-M",
    "@",
];

pub(super) struct Commands {
    /// Where the preprocessor writes the text for the host.
    pub host_text: PathBuf,
    pub targets: Vec<TargetFiles>,
    /// The target whose functions for launching kernels go into the host code.
    pub stub_from: Arch,
    /// It takes the device code out of the host's text.
    pub front_end: Invocation,
    pub fatbinary: Invocation,
    pub host_compiler: Invocation,
}

pub(super) struct TargetFiles {
    pub arch: Arch,
    /// Where the preprocessor writes its text.
    pub text: PathBuf,
    /// The names under which fatbinary expects its code.
    pub ptx: String,
    pub cubin: Option<String>,
}

impl Commands {
    /// `folder` is where the dry run keeps its files. `None` if it has a step that is not known here.
    pub fn read(run: &DryRun, folder: &Path, seed: Seed) -> Option<Self> {
        let folder = format!("{}/", folder.to_str()?);
        let preprocessors: Vec<_> = run.preprocessors().collect();
        let mut steps = Vec::new();
        for line in run.commands.iter().filter(|line| !preprocessors.contains(line)) {
            steps.push(Invocation::read(line, run)?);
        }
        let host_compiler = for_host_code(steps.pop()?, &folder)?;
        let mut fatbinary = steps.pop().filter(|step| step.is("fatbinary"))?;
        let (front_end, device_steps) =
            steps.split_first().filter(|(step, _)| step.is("cudafe++"))?;

        let mut targets: Vec<TargetFiles> = Vec::new();
        let mut stub_from = None;
        let name_of_output = |step: &Invocation| Some(step.value_of("-o")?.replace(&folder, ""));
        for step in device_steps {
            if step.is("ptxas") {
                // Without an output, it only checks the PTX.
                let target = targets.last_mut()?;
                target.cubin = name_of_output(step).or(target.cubin.take());
                continue;
            }
            let arch = Arch::parse(step.value_of("-arch").filter(|_| step.is("cicc"))?)?;
            let text = step.arguments.iter().rfind(|argument| argument.ends_with(".ii"))?.into();
            targets.push(TargetFiles { arch, text, ptx: name_of_output(step)?, cubin: None });
            let stub = file_name(step.value_of("--stub_file_name")?);
            if stub == file_name(front_end.value_of("--stub_file_name")?) {
                stub_from = Some(arch);
            }
        }

        for argument in &mut fatbinary.arguments {
            *argument = match argument.starts_with("--embedded-fatbin=") {
                true => format!("--embedded-fatbin={FATBIN_AS_C}"),
                false => argument.replace(&folder, ""),
            };
        }
        Some(Self {
            host_text: dry_run::words(preprocessors.first()?).pop()?.into(),
            targets,
            stub_from: stub_from?,
            front_end: with_fixed_names(front_end.clone(), seed)?,
            fatbinary,
            host_compiler,
        })
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn with_fixed_names(mut front_end: Invocation, seed: Seed) -> Option<Invocation> {
    front_end.arguments.retain(|argument| argument != "--gen_module_id_file");
    *front_end.arguments.last_mut()? = HOST_TEXT.into();
    front_end.set("--orig_src_file_name", "unit.cu");
    front_end.set("--orig_src_path_name", &seed.to_string());
    front_end.set("--module_id_file_name", MODULE_ID);
    front_end.set("--gen_c_file_name", HOST_CODE);
    front_end.set("--stub_file_name", STUB);
    Some(front_end)
}

/// The code has been preprocessed, so the files that gpu-build gave the preprocessor are left out.
fn for_host_code(mut compiler: Invocation, folder: &str) -> Option<Invocation> {
    let mut arguments = Vec::new();
    for argument in std::mem::take(&mut compiler.arguments) {
        if !argument.contains(folder) {
            arguments.push(argument);
        } else if argument.ends_with(".cudafe1.cpp") {
            arguments.push(HOST_CODE.into());
        } else if arguments.last().is_some_and(|option| option == "-o") {
            arguments.push(OBJECT.into());
        } else if arguments.last().is_some_and(|option| option == "-include") {
            arguments.pop();
        }
    }
    arguments.retain(|argument| !argument.starts_with("-fmacro-prefix-map="));
    let needs_the_source =
        |argument: &String| NEEDS_THE_SOURCE.iter().any(|start| argument.starts_with(start));
    if arguments.iter().any(needs_the_source) {
        return None;
    }
    compiler.arguments = arguments;
    Some(compiler)
}
