//! Device linking: the relocatable code of a module's files becomes one object, by nvlink.
//!
//! Link-time optimisation gives PTX for the whole module, which is then assembled like any other.
//! Without it, or where kernels launch kernels, cubins are linked, and no PTX can be embedded.

use std::process::Command;

use super::Compiled;
use super::cuda::Frontend;
use super::diagnostics::{self, Said};
use super::ptxas::{self, Output};
use crate::cache::{Blob, Entry, Key};
use crate::error::{Error, Result, gather};
use crate::files::Scratch;
use crate::formats::{dry_run, symbol};
use crate::jobs::Cost;
use crate::plan::{Code, DebugInfo, Link, ModulePlan};
use crate::process;
use crate::report::Stage;
use crate::session::Session;
use crate::settings::Format;
use crate::target::{Arch, Target};
use crate::toolkit::Toolkit;

/// In the names of the device runtime's functions, which launch kernels and manage streams.
const DEVICE_RUNTIME: &str = " __cudaCDP";

/// `frontends` has one for each of the plan's files.
pub(super) fn link(
    plan: &ModulePlan,
    frontends: &[Frontend],
    (arch, code): (Arch, Code),
    session: &Session,
) -> Result<Compiled> {
    let units = gather(session.jobs.map(frontends, |frontend| frontend.build(arch)))?;
    // The files have the same options.
    let implied = frontends[0].ptxas_options(arch)?;
    let mut pieces: Vec<_> =
        plan.files.iter().zip(&units).map(|(file, unit)| (file, unit.blob.clone())).collect();
    if plan.options.link == Link::Optimised {
        pieces = vec![(plan, nvlink(plan, arch, &pieces, Made::Ptx, session)?.blob)];
    }
    let needs_runtime =
        pieces.iter().any(|(_, ptx)| String::from_utf8_lossy(ptx).contains(DEVICE_RUNTIME));
    let mut compiled = match &pieces[..] {
        [(_, ptx)] if plan.options.link == Link::Optimised && !needs_runtime => {
            super::from_ptx_with(plan, arch, code, ptx.clone(), implied, session)?
        }
        _ => {
            from_cubins(plan, arch, &pieces, ptxas::options(plan, implied), needs_runtime, session)?
        }
    };
    compiled.options = plan.options.summary();
    let said = units.into_iter().fold(Said::default(), |all, unit| all.and(unit.facts.said));
    compiled.said = said.and(compiled.said);
    Ok(compiled)
}

fn from_cubins(
    plan: &ModulePlan,
    arch: Arch,
    pieces: &[(&ModulePlan, Blob)],
    options: Vec<String>,
    needs_runtime: bool,
    session: &Session,
) -> Result<Compiled> {
    if plan.formats.contains(&Format::Ptx) {
        let problem = "linked code has PTX only with `lto(true)`, and only if no kernel launches another. Remove `Format::Ptx` from its module's `formats`";
        return Err(Error::in_source(&plan.source.path, problem));
    }
    let assembled = gather(session.jobs.map(pieces, |(file, ptx)| {
        ptxas::assemble(file, arch, ptx, &options, Output::Relocatable, session)
    }))?;
    let cubins: Vec<_> = pieces
        .iter()
        .zip(&assembled)
        .map(|((file, _), cubin)| (*file, cubin.blob.clone()))
        .collect();
    let linked = nvlink(plan, arch, &cubins, Made::Cubin { needs_runtime }, session)?;
    let logs = assembled.iter().map(|cubin| &cubin.facts);
    Ok(Compiled {
        // Only its declarations are read.
        ptx: Some(pieces.iter().map(|(_, ptx)| &**ptx).collect::<Vec<_>>().join(&b'\n').into()),
        owns_ptx: false,
        cubin: Some(linked.blob),
        cubin_options: options,
        spills: logs.clone().flat_map(|log| log.spills.clone()).collect(),
        said: logs.fold(Said::default(), |all, log| all.and(log.said.clone())).and(linked.facts),
        ..Compiled::new(Target::Nvidia(arch), Code::Real)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
enum Made {
    /// From fatbins of NVVM IR.
    Ptx,
    /// From relocatable cubins.
    Cubin { needs_runtime: bool },
}

fn nvlink(
    plan: &ModulePlan,
    arch: Arch,
    inputs: &[(&ModulePlan, Blob)],
    made: Made,
    session: &Session,
) -> Result<Entry<Said>> {
    let toolkit = session.toolkit()?;
    let program = toolkit.program("nvlink")?;
    let library = match made {
        Made::Ptx => Some(libnvvm(toolkit)?),
        Made::Cubin { needs_runtime } => {
            needs_runtime.then(|| toolkit.device_runtime()).transpose()?
        }
    };
    let tools = || library.iter().chain([&program]);
    tools().for_each(|path| session.env.watch_file(path));
    let mut options = plan.options.nvlink.clone();
    options.extend(dry_run::words(&session.env.var("NVLINK_FLAGS").unwrap_or_default()));
    options.extend((plan.options.debug == DebugInfo::Full).then(|| "--debug".into()));
    let contents: Vec<_> = inputs.iter().map(|(file, bytes)| (&file.source.path, bytes)).collect();
    let key = tools().fold(Key::new("linked"), |key, path| key.with_stamp(path));
    let (target, cost) =
        (Target::Nvidia(arch), Cost(inputs.iter().map(|(_, bytes)| bytes.len() as u64).sum()));
    session.cache.pure(key.with(&(arch, made, toolkit.identity, &options, contents)), || {
        session.job(plan.label(Some(&target)), Stage::Link, cost, |scratch| {
            // The output records its command line, so every path in that is relative.
            let mut command = Command::new(&program);
            command.current_dir(scratch.path()).arg(format!("--arch=sm_{arch}")).args(&options);
            let extension = if made == Made::Ptx { "fatbin" } else { "cubin" };
            let name = |index| format!("input{index}.{extension}");
            for (index, (_, bytes)) in inputs.iter().enumerate() {
                scratch.write(&name(index), &**bytes)?;
                command.arg(name(index));
            }
            match (made, &library) {
                (Made::Ptx, Some(libnvvm)) => {
                    let folder = nvvm_folder(libnvvm, scratch, session)?;
                    command.args(["--dlto", "--emit-ptx", "--nvvmpath"]).arg(folder)
                }
                (_, Some(runtime)) => command.arg(scratch.copy(runtime)?),
                _ => &mut command,
            };
            let finished = process::run(command.args(["-o", "linked"]))?;
            let messages = inputs.iter().enumerate().fold(
                with_cpp_names(&finished.stderr),
                |text, (index, (file, _))| {
                    text.replace(&name(index), &file.source.path.to_string_lossy())
                },
            );
            if finished.status.success() {
                return Ok(Entry::new(Said::read(&messages), scratch.read_code("linked")?));
            }
            let hint = messages.contains("Undefined reference").then(|| {
                "add the file that defines it to the module, with another call of `file`".into()
            });
            Err(diagnostics::failure(plan, Some(&target), "nvlink", &finished, messages, hint))
        })
    })
}

pub(super) fn libnvvm(toolkit: &Toolkit) -> Result<std::path::PathBuf> {
    toolkit.find_library(if cfg!(windows) { "nvvm64" } else { "nvvm" }, "nvidia-nvvm")
}

/// nvlink wants libNVVM under its unversioned name, which NVIDIA's wheels do not have. The folder
/// is `nvvm` in `scratch`, where links can be made.
pub(super) fn nvvm_folder(
    libnvvm: &std::path::Path,
    scratch: &Scratch,
    session: &Session,
) -> Result<std::path::PathBuf> {
    let libdevice = session.toolkit()?.libdevice()?;
    let libdevice = libdevice.with_file_name("");
    #[cfg(unix)]
    {
        let folder = scratch.path().join("nvvm");
        std::fs::create_dir_all(folder.join("lib64"))
            .and_then(|()| std::os::unix::fs::symlink(libnvvm, folder.join("lib64/libnvvm.so")))
            .and_then(|()| std::os::unix::fs::symlink(libdevice, folder.join("libdevice")))
            .map_err(Error::io("create", &folder))?;
        Ok(folder)
    }
    #[cfg(not(unix))]
    {
        let _ = (libnvvm, scratch);
        Ok(libdevice.join(".."))
    }
}

/// nvlink quotes each symbol.
fn with_cpp_names(messages: &str) -> String {
    let pieces = messages
        .trim()
        .split('\'')
        .map(|piece| symbol::signature(piece).unwrap_or_else(|| piece.into()));
    pieces.collect::<Vec<_>>().join("'")
}
