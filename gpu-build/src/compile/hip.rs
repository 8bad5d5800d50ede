//! HIP, and CUDA that is built for AMD, become LLVM bitcode by clang.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use super::lower::check;
use super::reading::{Run, without_scratch};
use super::{diagnostics, unit};
use crate::cache::{Entry, Key};
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::formats::preprocessor::Verbose;
use crate::plan::{Language, ModulePlan};
use crate::process;
use crate::report::Stage;
use crate::session::Session;
use crate::target::Target;
use crate::toolkit::{programs, variables};

/// The bitcode with clang's warnings, and the user's files that it was made from.
pub(super) fn to_bitcode(
    plan: &ModulePlan,
    target: &Target,
    session: &Session,
) -> Result<(Entry<Vec<String>>, BTreeSet<PathBuf>)> {
    let (env, ir) = (&session.env, &plan.ir);
    let reader = crate::llvm::get(env)?.identity().version.major;
    let clang = programs::clang(env, ir.clang.as_deref(), ir.rocm.as_deref(), reader)?;
    let roots = programs::rocm_roots(env, ir.rocm.as_deref());
    let hip = roots.iter().find(|root| root.join("include/hip/hip_runtime.h").is_file()).ok_or_else(|| Error::NotFound {
        what: "hip/hip_runtime.h".into(),
        tried: roots.iter().map(|root| root.join("include").display().to_string()).collect(),
        cure: "Install HIP's headers (ROCm, Debian's libamdhip64-dev or conda-forge's hip-runtime-amd), or set ROCM_PATH.".into(),
    })?;
    let head = plan.options.macros.directives();
    let tail = unit::instances(plan, "__device__ ");
    let args = clang_arguments(plan, target, hip);
    let key = Key::new("hip").with_stamp(&clang).with(&(&args, &head, &tail, &plan.source.content));
    let key = key.with(&variables::OF_HOST_COMPILER.map(|name| env.var_os(name)));
    // Gives the output, the folders that it searched, and its warnings.
    let run = |mode: &[&str], scratch: &Scratch| {
        let mut command = Command::new(&clang);
        command.arg("-include").arg(scratch.write("head.h", &head)?).args(&args).args(mode);
        command.arg(format!("-ffile-prefix-map={}=", scratch.path().display()));
        let finished =
            process::run(command.args(["-o", "-"]).arg(scratch.write("unit.hip", &tail)?))?;
        let Verbose { folders, messages } = Verbose::read(&finished.stderr);
        let messages = diagnostics::tidy(&messages, scratch.path(), &env.root);
        let warnings = check(plan, Some(target), "clang", &finished, messages, None)?;
        Ok((finished.stdout, folders, warnings))
    };
    let label = plan.label(Some(target));
    let preprocess = |stage| {
        session.job(label, stage, plan.cost(), |scratch| {
            let started = SystemTime::now();
            let (text, folders, _) = run(&["-E", "-Xclang", "-v"], scratch)?;
            let text = without_scratch(&text, scratch);
            Run { started, text: &text, folders: &folders, toolkit_roots: &[hip] }
                .record(plan, session)
        })
    };
    let compile = || {
        let reading = preprocess(Stage::Preprocess)?;
        let (bitcode, _, warnings) =
            session.job(label, Stage::Compile, plan.cost(), |scratch| {
                run(&["-emit-llvm", "-c"], scratch)
            })?;
        Ok((Entry::new(warnings, bitcode), reading))
    };
    let (bitcode, inputs) =
        session.cache.tracked(key, || preprocess(Stage::Check).ok(), compile)?;
    session.watch(&plan.name, &inputs);
    Ok((bitcode, inputs.own))
}

/// LLVM's passes run later, with the libraries linked. Debug info is for the launchers.
fn clang_arguments(plan: &ModulePlan, target: &Target, hip: &Path) -> Vec<std::ffi::OsString> {
    let (options, rocdl) = (&plan.options, &plan.ir.rocdl);
    let is_wave64 = rocdl.is_wave64(&target.to_string());
    let fixed = "-x hip --cuda-device-only -nogpulib -O3 -Xclang -disable-llvm-passes \
        -g -fstandalone-debug -fdebug-compilation-dir=. -fuse-cuid=none -fno-color-diagnostics -include hip/hip_runtime.h";
    let mut args: Vec<_> = fixed.split_whitespace().map(str::to_owned).collect();
    args.extend([
        format!("--offload-arch={target}"),
        format!("-mcode-object-version={}", rocdl.abi / 100),
    ]);
    // HIP's headers before ROCm 7 need a macro that clang no longer has.
    args.push(format!("-D__AMDGCN_WAVEFRONT_SIZE={}", if is_wave64 { 64 } else { 32 }));
    args.extend([
        "-Wno-macro-redefined".into(),
        if is_wave64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" }.into(),
    ]);
    args.extend(options.std.iter().map(|std| format!("-std={std}")));
    args.extend(options.fast_math.then(|| "-ffast-math".into()));
    // A `.cu` file's flags are nvcc's.
    args.extend(options.flags.iter().filter(|_| plan.source.language == Language::Hip).cloned());
    let mut args: Vec<std::ffi::OsString> = args.into_iter().map(Into::into).collect();
    args.push(["--rocm-path=".as_ref(), hip.as_os_str()].join("".as_ref()));
    args.extend(
        options.includes.iter().flat_map(|dir| ["-I".into(), Path::new(".").join(dir).into()]),
    );
    args.extend(options.system_includes.iter().flat_map(|dir| ["-isystem".into(), dir.into()]));
    args.extend(["-include".into(), Path::new(".").join(&plan.source.path).into()]);
    args
}
