//! Runs nvcc for the object files of a library, which hold host code and a fatbin.

use std::path::Path;
use std::process::Command;

use super::nvcc::Nvcc;
use crate::cache::{Blob, Entry, Key};
use crate::compile::{diagnostics, unit};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::files::{self, Scratch};
use crate::formats::compact;
use crate::plan::{Code, DebugInfo, Language, ModulePlan};
use crate::process::is_safe_to_forward;
use crate::report::Stage;
use crate::session::Session;
use crate::toolkit::host::HostCompiler;

const OUTPUT: &str = "output.o";

/// One source's object, for all its targets.
pub(crate) fn compile(plan: &ModulePlan, host: &HostCompiler, session: &Session) -> Result<Blob> {
    let (nvcc, args, head) = (
        Nvcc::with_host(plan, host.clone(), session)?,
        arguments(plan, session)?,
        unit::defines(plan),
    );
    let key = Key::new("object").with(&(nvcc.identity, &args, &head));
    let (entry, inputs) = session.cache.tracked(key, || {
        session.job(plan.label(None), Stage::Compile, plan.cost(), |scratch| {
            let mut command = command(&nvcc, &args, scratch)?;
            let extension = match plan.source.language {
                Language::C => "c",
                Language::Cpp => "cpp",
                _ => "cu",
            };
            // The name is in symbols that must differ between the files of a program.
            nvcc.add_text(
                &mut command,
                &format!("u{}.{extension}", plan.seed),
                [&head, ""],
                scratch,
            )?;
            let is_cuda = plan.source.language == Language::Cuda;
            if !is_cuda {
                command.args(["-MD", "-MF"]).arg(scratch.path().join("unit.d"));
            }
            // One thread for each target.
            let more_slots =
                session.jobs.idle_slots(if is_cuda { plan.targets.built.len() - 1 } else { 0 });
            command.arg("-c").arg(format!("--threads={}", 1 + more_slots.len()));
            let messages = nvcc.finish(&mut command, None, scratch)?;
            let read =
                if is_cuda { files_read(scratch)? } else { nvcc.listed_in("unit.d", scratch)? };
            Ok((
                Entry::new(diagnostics::warnings(&messages), scratch.read_code(OUTPUT)?),
                nvcc.inputs(read)?,
            ))
        })
    })?;
    session.watch(&plan.name, &inputs);
    entry.facts.iter().for_each(|warning| session.warn(warning));
    Ok(entry.blob)
}

/// The object that links and registers the relocatable device code of these. `plan` is any file's.
pub(crate) fn device_link(
    plan: &ModulePlan,
    objects: &[Blob],
    host: &HostCompiler,
    session: &Session,
) -> Result<Blob> {
    let (nvcc, args) = (Nvcc::with_host(plan, host.clone(), session)?, arguments(plan, session)?);
    let runtime = session.toolkit()?.device_runtime()?;
    let key = Key::new("device link").with_stamp(&runtime).with(&(nvcc.identity, &args, objects));
    let entry = session.cache.pure(key, || {
        session.job(plan.label(None), Stage::Link, plan.cost(), |scratch| {
            let mut command = command(&nvcc, &args, scratch)?;
            // The wheels' nvcc does not know where its own libraries are.
            scratch.copy(&runtime)?;
            command.args(["-dlink", "-L."]);
            for (index, object) in objects.iter().enumerate() {
                let name = format!("input{index}.o");
                scratch.write(&name, &**object)?;
                command.arg(name);
            }
            nvcc.finish(command.current_dir(scratch.path()), None, scratch)?;
            Ok(Entry::new((), scratch.read_code(OUTPUT)?))
        })
    })?;
    Ok(entry.blob)
}

/// Kept intermediates have fixed names, and objects record those.
fn command(nvcc: &Nvcc, args: &[String], scratch: &Scratch) -> Result<Command> {
    let mut command = nvcc.command(scratch)?;
    command
        .args(args)
        .args(["--keep", "--keep-dir"])
        .arg(scratch.path())
        .arg("-o")
        .arg(scratch.path().join(OUTPUT));
    Ok(command)
}

/// From the preprocessor's output for the host and for every target. `-MD` would list one's.
fn files_read(scratch: &Scratch) -> Result<Vec<std::path::PathBuf>> {
    let mut read = Vec::new();
    for entry in scratch.path().read_dir().map_err(Error::io("read", scratch.path()))?.flatten() {
        if entry.path().extension().is_some_and(|extension| extension == "ii") {
            read.extend(compact::files_entered(&String::from_utf8_lossy(&files::read(
                &entry.path(),
            )?)));
        }
    }
    read.retain(|path| !Path::new(path).starts_with(scratch.path()));
    Ok(read)
}

fn arguments(plan: &ModulePlan, session: &Session) -> Result<Vec<String>> {
    let options = &plan.options;
    let mut args = vec!["-Xcudafe".into(), format!("--orig_src_path_name={}", plan.seed)];
    for (arch, code) in crate::compile::nvidia_targets(plan) {
        let kinds: &[_] = match code {
            Code::Real => &["sm"],
            Code::Virtual => &["compute"],
            Code::Both => &["sm", "compute"],
        };
        args.extend(
            kinds.iter().map(|kind| format!("-gencode=arch=compute_{arch},code={kind}_{arch}")),
        );
    }
    if options.opt_level.is_none() && !options.flags.iter().any(|flag| flag.starts_with("-O")) {
        args.push("-O3".into());
    }
    if let Some(level) = options.opt_level.filter(|_| options.debug != DebugInfo::Full) {
        args.extend(["-Xcicc".into(), format!("-O{level}"), format!("-Xptxas=-O{level}")]);
    }
    args.extend(match options.debug {
        DebugInfo::None => options.fast_compile.then(|| "--Ofast-compile=max".into()),
        DebugInfo::Lines => Some("-lineinfo".into()),
        DebugInfo::Full => Some("-G".into()),
    });
    let has_static_crt =
        Env::from_cargo("CARGO_CFG_TARGET_FEATURE").is_some_and(|list| list.contains("crt-static"));
    let for_host = match (session.env.target_triple().ends_with("msvc"), has_static_crt) {
        (true, true) => "/MT",
        (true, false) => "/MD",
        (false, _) => "-fPIC",
    };
    args.push(format!("-Xcompiler={for_host}"));
    // The width is nvcc's own to give.
    let for_fatbinary = crate::compile::fatbinary_options(plan, session.toolkit()?)
        .into_iter()
        .filter(|option| option != "-64");
    let forwarded = for_fatbinary
        .map(|option| ("fatbin", option))
        .chain(options.ptxas.iter().map(|option| ("ptxas", option.clone())));
    for (tool, option) in forwarded {
        if !is_safe_to_forward(&option) {
            return Err(Error::setting(
                format!("the {tool} option {option:?}"),
                "nvcc would hand its special characters to a shell. Remove them",
            ));
        }
        args.push(format!("-X{tool}={option}"));
    }
    Ok(args)
}
