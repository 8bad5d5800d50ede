//! HIP, and CUDA that is built for AMD, become LLVM bitcode by clang.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use formats::preprocessor::Verbose;
use model::error::{self, Result};
use model::inputs::Inputs;
use model::language::FlagStyle;
use model::plan::ModulePlan;
use model::target::Target;
use services::cache::{Entry, Key, Reading};
use services::env::Env;
use services::jobs::Stage;
use services::scratch::Scratch;
use services::toolkit::{installed_folders, programs, variables};
use services::trace::Trace;

use super::reading::{PreprocessorRun, without_scratch};
use super::{llvm, messages, wrapper};
use crate::context::Services;
use crate::unit::Unit;

/// LLVM's passes run later, with the libraries linked. Debug info is for the launchers.
const FIXED_ARGUMENTS: &str = "-x hip --cuda-device-only -nogpulib -O3 -Xclang -disable-llvm-passes \
    -g -fstandalone-debug -fdebug-compilation-dir=. -fuse-cuid=none -fno-color-diagnostics \
    -include hip/hip_runtime.h";

/// The bitcode with clang's warnings, and the files that it was made from.
pub(crate) fn to_bitcode(
    plan: &ModulePlan,
    target: &Target,
    services: Services,
) -> Result<(Entry<Vec<String>>, Inputs)> {
    let env = services.env;
    let reader = llvm::get(env)?.identity().version.major;
    let program = programs::clang(env, plan.ir.clang.as_deref(), plan.ir.rocm.as_deref(), reader)?;
    let hip = find_hip(plan.ir.rocm.as_deref(), env)?;
    let clang = Clang {
        unit: Unit::of_module(plan),
        target,
        services,
        arguments: arguments(plan, target, &hip, env),
        head: plan.options.macros.directives(),
        tail: wrapper::tail_with_holders(&plan.instances, wrapper::Holder::DeviceVariable),
        program,
        hip,
    };
    let key = Key::new("hip")
        .with(&services.toolkit.identity_of(&clang.program).here)
        .with(&clang.arguments)
        .with(&clang.head)
        .with(&clang.tail)
        .with(&plan.source().content)
        .with(&env.values_of(&variables::OF_HOST_COMPILER));
    services.cache.tracked(key, &|| clang.preprocess(Stage::Check).ok(), &|| clang.compile())
}

/// The folder that holds HIP's `include`.
fn find_hip(explicit: Option<&Path>, env: &Env) -> Result<PathBuf> {
    let roots = programs::rocm_roots(env, explicit);
    if let Some(root) = roots.iter().find(|root| root.join("include/hip/hip_runtime.h").is_file()) {
        return Ok(root.clone());
    }
    let tried = roots.iter().map(|root| root.join("include").display().to_string()).collect();
    let cure = "Install HIP's headers (ROCm, Debian's libamdhip64-dev or conda-forge's hip-runtime-amd), or set ROCM_PATH.";
    Err(error::not_found("hip/hip_runtime.h", tried, cure))
}

struct Clang<'a> {
    unit: Unit<'a>,
    target: &'a Target,
    services: Services<'a>,
    program: PathBuf,
    hip: PathBuf,
    arguments: Vec<OsString>,
    /// The text before the source, and the text after it.
    head: String,
    tail: String,
}

/// A run that succeeded.
struct ClangRun {
    output: Vec<u8>,
    searched: Vec<PathBuf>,
    warnings: Vec<String>,
    trace: Option<Trace>,
}

impl Clang<'_> {
    fn preprocess(&self, stage: Stage) -> Result<Reading> {
        self.services.runner.run(self.unit.job(Some(self.target.clone()), stage), |scratch| {
            let started = SystemTime::now();
            let clang = self.run(&["-E", "-Xclang", "-v"], scratch)?;
            let text = &without_scratch(&clang.output, scratch);
            let installed = &installed_folders(&[&self.hip]);
            let (folders, trace) = (&clang.searched, clang.trace.as_ref());
            let files = formats::cpp::marker::files_entered(text);
            let run = PreprocessorRun { started, text, files, folders, installed, trace };
            run.record(self.unit, self.services.env)
        })
    }

    fn compile(&self) -> Result<(Entry<Vec<String>>, Reading)> {
        let reading = self.preprocess(Stage::Preprocess)?;
        let job = self.unit.job(Some(self.target.clone()), Stage::Compile);
        let run =
            self.services.runner.run(job, |scratch| self.run(&["-emit-llvm", "-c"], scratch))?;
        self.services.add_hidden_inputs(run.trace.as_ref(), &reading.inputs, reading.started);
        Ok((Entry::new(run.warnings, run.output), reading))
    }

    fn run(&self, mode: &[&str], scratch: &Scratch) -> Result<ClangRun> {
        let mut command = Command::new(&self.program);
        command.arg("-include").arg(scratch.write("head.h", &self.head)?);
        command.args(&self.arguments).args(mode);
        command.arg(format!("-ffile-prefix-map={}=", scratch.path().display()));
        command.args(["-o", "-"]).arg(scratch.write("unit.hip", &self.tail)?);
        let (finished, trace) = self.services.tracer.run(&mut command, scratch)?;
        let verbose = Verbose::read(&finished.stderr);
        let text = messages::tidy(&verbose.messages, scratch.path(), &self.services.env.root);
        if !finished.status.success() {
            let target = Some(self.target.clone());
            return Err(messages::failure(self.unit, target, "clang", &finished, text));
        }
        let warnings = messages::warnings(&text);
        Ok(ClangRun { output: finished.stdout, searched: verbose.folders, warnings, trace })
    }
}

fn arguments(plan: &ModulePlan, target: &Target, hip: &Path, env: &Env) -> Vec<OsString> {
    let options = &plan.options;
    let is_wave64 = plan.ir.amd.is_wave64(&target.to_string());
    let mut words: Vec<_> = FIXED_ARGUMENTS.split_whitespace().map(str::to_owned).collect();
    words.push(format!("--offload-arch={target}"));
    words.push(format!("-mcode-object-version={}", plan.ir.amd.abi_for(&target.chip()) / 100));
    // HIP's headers before ROCm 7 need a macro that clang no longer has.
    words.push(format!("-D__AMDGCN_WAVEFRONT_SIZE={}", if is_wave64 { 64 } else { 32 }));
    words.push("-Wno-macro-redefined".into());
    words.push(if is_wave64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" }.into());
    words.extend(options.std.as_ref().map(|std| format!("-std={std}")));
    words.extend(env.other_char_sign().map(|sign| format!("-f{sign}-char")));
    words.extend(options.fast_math.then(|| "-ffast-math".into()));
    // A `.cu` file's flags are nvcc's, which clang would refuse.
    if options.flag_style == FlagStyle::Clang {
        words.extend_from_slice(&options.flags);
    }

    let mut arguments: Vec<_> = words.into_iter().map(OsString::from).collect();
    arguments.push(["--rocm-path=".as_ref(), hip.as_os_str()].join("".as_ref()));
    for folder in &options.includes {
        arguments.extend(["-I".into(), Path::new(".").join(folder).into()]);
    }
    for folder in &options.system_includes {
        arguments.extend(["-isystem".into(), folder.into()]);
    }
    arguments.extend(["-include".into(), Path::new(".").join(&plan.source().path).into()]);
    arguments
}
