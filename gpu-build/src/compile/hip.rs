//! HIP, and CUDA that is built for AMD, become LLVM bitcode by clang.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::lower::check;
use super::{diagnostics, unit};
use crate::cache::{Entry, Key};
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::plan::{Language, ModulePlan};
use crate::process;
use crate::report::Stage;
use crate::session::Session;
use crate::target::Target;
use crate::toolkit::programs;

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
    let (head, tail, args) = (
        unit::defines(plan),
        unit::instances(plan, "__device__ "),
        clang_arguments(plan, target, hip),
    );
    let key = Key::new("hip").with_stamp(&clang).with(&(
        &args,
        &head,
        &tail,
        &plan.source.content,
        super::HEADER_VARIABLES.map(|name| env.var_os(name)),
    ));
    let (bitcode, inputs) = session.cache.tracked(key, || {
        let run = |scratch: &Scratch| {
            let (headers, output) =
                (scratch.path().join("headers"), scratch.path().join("unit.bc"));
            let mut command = Command::new(&clang);
            command
                .arg("-include")
                .arg(scratch.write("head.h", &head)?)
                .args(&args)
                .arg(scratch.write("unit.hip", &tail)?);
            command.arg(format!("-ffile-prefix-map={}=", scratch.path().display()));
            let finished = process::run(
                command
                    .args(["-Xclang", "-header-include-file", "-Xclang"])
                    .arg(&headers)
                    .arg("-o")
                    .arg(output),
            )?;
            let messages = diagnostics::tidy(&finished.stderr, scratch.path(), &env.root);
            let warnings = check(plan, Some(target), "clang", &finished, messages, None)?;
            let listed = String::from_utf8_lossy(&scratch.read("headers")?).replace("\\\\", "\\");
            let read = listed
                .lines()
                .map(PathBuf::from)
                .filter(|path| !path.starts_with(scratch.path()))
                .collect::<Vec<_>>();
            Ok((Entry::new(warnings, scratch.read("unit.bc")?), read))
        };
        let (entry, read) =
            session.job(plan.label(Some(target)), Stage::Compile, plan.cost(), run)?;
        Ok((entry, unit::inputs(read, &[hip], plan, session)?))
    })?;
    session.watch(&plan.name, &inputs);
    Ok((bitcode, inputs.own))
}

/// LLVM's passes run later, with the libraries linked. Debug info is for the launchers.
fn clang_arguments(plan: &ModulePlan, target: &Target, hip: &Path) -> Vec<std::ffi::OsString> {
    let (options, rocdl) = (&plan.options, &plan.ir.rocdl);
    let is_wave64 = rocdl.is_wave64(&target.to_string());
    let fixed = "-x hip --cuda-device-only -nogpulib -emit-llvm -c -O3 -Xclang -disable-llvm-passes -Xclang -sys-header-deps \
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
    args.extend(["-include".into(), Path::new(".").join(&plan.source.path).into()]);
    args
}
