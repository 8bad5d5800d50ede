//! Makes the object that links and registers the relocatable device code of a library's other objects.

use std::process::Command;

use formats::dry_run::DryRun;
use model::digest::Blob;
use model::error::Result;
use model::inputs::Inputs;
use model::options::Link;
use services::cache::{Entry, Key};
use services::jobs::Stage;
use services::scratch::Scratch;

use super::arguments::{self, OUTPUT};
use crate::backend::nvlink;
use crate::nvcc::driver::{Nvcc, NvccRun};

pub(crate) fn link(nvcc: &Nvcc, objects: &[Blob]) -> Result<Blob> {
    let Nvcc { unit, services, .. } = *nvcc;
    let is_optimised = unit.options.link == Link::Optimised;
    let mut options = arguments::options(nvcc)?;
    options.extend(arguments::gencodes(&unit.targets.built_for_nvidia()));
    let toolkit = services.cuda()?;
    let runtime = toolkit.device_runtime()?;
    let nvlink = toolkit.program("nvlink")?;
    services.env.watch_file(&nvlink);
    let archives = nvlink::named_archives(unit.options, services)?;
    let key = Key::new("device link")
        .with(&Vec::from_iter(archives.iter().map(|archive| services.watch_tool(archive))))
        .with(&services.cache.digest_of(&runtime))
        .with(&services.cache.digest_of(&nvlink))
        .with(&nvcc.identity)
        .with(&options)
        .with(&objects)
        .with(&services.env.var_os("LIBRARY_PATH"));
    let link = |scratch: &Scratch| {
        let mut command = nvcc.command(scratch)?;
        // The wheels' nvcc does not know where its own libraries are.
        scratch.copy(&runtime)?;
        command.current_dir(scratch.path()).args(&options).args(["-dlink", "-L."]);
        if is_optimised {
            command.arg("-dlto");
        }
        for (index, object) in objects.iter().enumerate() {
            let name = format!("input{index}.{}", if cfg!(windows) { "obj" } else { "o" });
            scratch.write(&name, &**object)?;
            command.arg(name);
        }
        for archive in &archives {
            command.arg(scratch.copy(archive)?);
        }
        arguments::write_into(scratch, &mut command);
        let ran = if is_optimised && cfg!(unix) {
            run_with_own_libnvvm(nvcc, &mut command, scratch)?
        } else {
            nvcc.run_traced(&mut command, scratch)?
        };
        nvcc.check(&ran, None)?;
        nvcc.add_hidden_inputs(&ran, &Inputs::default());
        Ok(Entry::new((), scratch.read_code(OUTPUT)?))
    };
    Ok(services.cache.pure(key, || services.runner.run(unit.job(None, Stage::Link), link))?.blob)
}

/// nvcc tells nvlink to look for libNVVM in a folder that NVIDIA's wheels do not have, and no option
/// overrides that. So its commands are run with another folder.
fn run_with_own_libnvvm(nvcc: &Nvcc, command: &mut Command, scratch: &Scratch) -> Result<NvccRun> {
    nvlink::nvvm_folder(nvcc.services.cuda()?, scratch)?;
    let mut dry_run = nvcc.bare_command(scratch)?;
    dry_run.current_dir(scratch.path()).args(command.get_args().skip(nvcc.arguments.host.len()));
    let dry_run = nvcc.run(dry_run.arg("--dryrun"), scratch)?;
    let steps = DryRun::read(&dry_run.finished.stderr);
    if steps.command_of("nvlink").is_none() {
        return nvcc.run_traced(command, scratch);
    }
    let with_own_folder = |line: &str| {
        let (before, rest) = line.split_once(" -nvvmpath=\"")?;
        Some(format!("{before} -nvvmpath=nvvm{}", rest.split_once('"')?.1))
    };
    let mut commands = Vec::new();
    for line in &steps.commands {
        commands.push(with_own_folder(line).unwrap_or(line.to_string()));
    }
    nvcc.run_shown(&steps, &commands, scratch.path(), scratch)
}
