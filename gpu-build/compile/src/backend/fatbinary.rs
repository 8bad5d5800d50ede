//! Cubins and PTX become one compressed fatbin, by the fatbinary tool or by nvFatbin.

use std::process::Command;

use model::digest::Blob;
use model::error::Result;
use model::options::{CompileOptions, DebugInfo};
use services::cache::{Entry, Key};
use services::jobs::{Cost, Job, Stage};
use services::scratch::Scratch;
use services::toolkit::shared_library::Library;
use services::toolkit::{Tool, Toolkit};

pub(crate) use super::nvfatbin::Member;
use super::nvfatbin::{self, Contents};
use super::{messages, ptxas};
use crate::context::Services;
use crate::unit::Unit;

/// The user's options after our defaults. Each has one dash, which the tool and the library both take.
pub(crate) fn options(options: &CompileOptions, toolkit: &Toolkit) -> Vec<String> {
    let with_one_dash = |option: &String| {
        option.strip_prefix("--").map_or(option.clone(), |name| format!("-{name}"))
    };
    let own = Vec::from_iter(options.fatbinary.iter().map(with_one_dash));
    let has = |prefix: &str| own.iter().any(|option| option.starts_with(prefix));
    let mut all = vec!["-64".to_owned()];
    if !has("-compress=") && !has("-compress-all") {
        all.push("-compress-all".into());
    }
    // The default mode changes between releases. These need no driver newer than 12.4's. For a large
    // module, `size` takes longer than the rest of a build after an edit.
    if toolkit.takes(Tool::Fatbinary, "--compress-mode") && !has("-compress-mode") {
        let mode = if options.is_debug_build { "speed" } else { "size" };
        all.push(format!("-compress-mode={mode}"));
    }
    if options.debug == DebugInfo::Full {
        all.push("-g".into());
    }
    all.extend(own);
    all
}

/// The driver will compile the PTX with `ptxas_options`, as it does in a fatbin of nvcc's.
pub(crate) fn pack(
    unit: Unit,
    members: &[Member],
    ptxas_options: &[String],
    services: Services,
) -> Result<Blob> {
    let toolkit = services.cuda()?;
    let mut for_driver = ptxas_options.to_vec();
    for_driver.retain(|option| !ptxas::is_verbose(option));
    let contents = Contents {
        name: unit.owner,
        members,
        options: options(unit.options, toolkit),
        for_driver: for_driver.join(" "),
    };
    let mut key = Key::new("fatbin").with(&toolkit.identity).with(&contents.name).with(&members);
    key = key.with(&contents.options).with(&contents.for_driver);
    let mut library = None;
    if unit.options.nvfatbin {
        let path = library.insert(toolkit.find_library("nvfatbin", "nvidia-nvfatbin")?);
        key = key.with(&services.watch_tool(path));
    }

    // Packing a byte takes far less time than assembling it.
    let cost = Cost(members.iter().map(|member| member.bytes.len() as u64).sum::<u64>() / 8);
    let job = Job { cost, ..unit.job(None, Stage::Package) };
    let entry = services.cache.pure(key, || {
        let bytes = services.runner.run(job, |scratch| match &library {
            Some(path) => nvfatbin::pack(Library::open(path)?, &contents, unit),
            None => run_program(&contents, unit, services, scratch),
        })?;
        Ok(Entry::new((), bytes))
    })?;
    Ok(entry.blob)
}

fn run_program(
    contents: &Contents,
    unit: Unit,
    services: Services,
    scratch: &Scratch,
) -> Result<Vec<u8>> {
    let mut command = Command::new(&services.cuda()?.fatbinary);
    command.current_dir(scratch.path()).arg("--create=out.fatbin").args(&contents.options);
    // `gpu-build inspect` and cuobjdump show this name. The tool would split it at a comma, and read quotes.
    let is_special = |c: char| !c.is_ascii_alphanumeric() && !"_:-".contains(c);
    command.arg(format!("--ident={}", contents.name.replace(is_special, "_")));
    if !contents.for_driver.is_empty() {
        command.arg(format!("--cmdline={}", contents.for_driver));
    }
    for (index, member) in contents.members.iter().enumerate() {
        scratch.write(&format!("{index}.in"), &*member.bytes)?;
        let kind = if member.is_ptx { "ptx" } else { "elf" };
        command.arg(format!("--image3=kind={kind},sm={},file={index}.in", member.arch));
    }
    messages::check(unit, None, "fatbinary", &services.run_step(&mut command, scratch)?)?;
    scratch.read_code("out.fatbin")
}
