//! Links the relocatable code of several files, by nvlink.

use std::path::{Path, PathBuf};
use std::process::Command;

use formats::{dry_run, symbol};
use model::digest::Blob;
use model::error::{Result, Verdict};
use model::options::{CompileOptions, DebugInfo, HostLink};
use model::paths;
use model::target::{Arch, Target};
use services::cache::{Entry, Key};
use services::jobs::{Cost, Job, Stage};
use services::scratch::Scratch;
use services::toolkit::{Toolkit, library_in};

use super::messages::{self, Diagnostics};
use crate::context::Services;
use crate::unit::Unit;

/// What is linked, and into what.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Fatbins of NVVM IR are optimised as a whole, and give PTX.
    IrToPtx,
    /// Relocatable cubins give one cubin.
    Cubins,
    /// As `Cubins`, with the library that lets kernels launch kernels.
    CubinsWithRuntime,
}

model::encode!(
    enum Mode {
        IrToPtx,
        Cubins,
        CubinsWithRuntime,
    }
);

pub(crate) struct Linking<'a> {
    /// It stands for the whole module.
    pub unit: Unit<'a>,
    pub arch: Arch,
    /// Each file's code, with its source's path for messages.
    pub inputs: Vec<(&'a Path, Blob)>,
    pub mode: Mode,
}

impl Linking<'_> {
    pub fn run(&self, services: Services) -> Result<Entry<Diagnostics>> {
        let toolkit = services.cuda()?;
        let program = toolkit.program("nvlink")?;
        let library = match self.mode {
            Mode::IrToPtx => Some(libnvvm(toolkit)?),
            Mode::Cubins => None,
            Mode::CubinsWithRuntime => Some(toolkit.device_runtime()?),
        };
        let mut options = self.unit.options.nvlink.clone();
        options.extend(dry_run::words(&services.env.var("NVLINK_FLAGS").unwrap_or_default()));
        if self.unit.options.debug == DebugInfo::Full {
            options.push("--debug".into());
        }

        let mut archives = named_archives(self.unit.options, services)?;
        archives.retain(|_| self.mode != Mode::IrToPtx);

        let mut key = Key::new("linked").with(&toolkit.identity).with(&options);
        key = key.with(&self.arch).with(&self.mode).with(&self.inputs);
        for tool in library.iter().chain([&program]).chain(&archives) {
            key = key.with(&services.watch_tool(tool));
        }
        let cost = Cost(self.inputs.iter().map(|(_, bytes)| bytes.len() as u64).sum());
        let job = Job { cost, ..self.unit.job(Some(Target::Nvidia(self.arch)), Stage::Link) };
        services.cache.pure(key, || {
            services.runner.run(job, |scratch| {
                // The output records its command line, so every path in that is relative.
                let mut command = Command::new(&program);
                command.current_dir(scratch.path());
                command.arg(format!("--arch=sm_{}", self.arch)).args(&options);
                for (index, (_, bytes)) in self.inputs.iter().enumerate() {
                    scratch.write(&self.input_name(index), &**bytes)?;
                    command.arg(self.input_name(index));
                }
                for archive in &archives {
                    command.arg(scratch.copy(archive)?);
                }
                if self.mode == Mode::IrToPtx {
                    command.args(["--dlto", "--emit-ptx", "--nvvmpath"]);
                    command.arg(nvvm_folder(toolkit, scratch)?);
                } else if let Some(runtime) = &library {
                    command.arg(scratch.copy(runtime)?);
                }
                self.finish(&mut command, services, scratch)
            })
        })
    }

    fn input_name(&self, index: usize) -> String {
        let extension = if self.mode == Mode::IrToPtx { "fatbin" } else { "cubin" };
        format!("input{index}.{extension}")
    }

    fn finish(
        &self,
        command: &mut Command,
        services: Services,
        scratch: &Scratch,
    ) -> Result<Entry<Diagnostics>> {
        let finished = services.run_step(command.args(["-o", "linked"]), scratch)?;
        let mut text = with_cpp_names(&finished.messages());
        for (index, (source, _)) in self.inputs.iter().enumerate() {
            text = text.replace(&self.input_name(index), &source.to_string_lossy());
        }
        if finished.status.success() {
            return Ok(Entry::new(Diagnostics::read(&text), scratch.read_code("linked")?));
        }
        let target = Some(Target::Nvidia(self.arch));
        let failure = messages::failure(self.unit, target, "nvlink", &finished, text);
        Err(failure.with_hint_from(&|output| {
            let hint = "add the file that defines it to the module, with another call of `file`";
            output.contains("Undefined reference").then(|| hint.into())
        }))
    }
}

/// Finds the archives among the libraries that `-l` names, since those may hold device code.
pub(crate) fn named_archives(options: &CompileOptions, services: Services) -> Result<Vec<PathBuf>> {
    let HostLink { libraries, folders, .. } = &options.host_link;
    let toolkit = services.cuda()?;
    let find = |name: &String| {
        let in_folders = folders.iter().find_map(|folder| library_in(folder, name, services.env));
        in_folders.or_else(|| toolkit.library_to_link(name, services.env))
    };
    let files = libraries.iter().filter(|name| *name != "cudadevrt").filter_map(find);
    Ok(files.filter(|file| ["a", "lib"].contains(&&*paths::extension(file))).collect())
}

fn libnvvm(toolkit: &Toolkit) -> Result<PathBuf> {
    toolkit.find_library(if cfg!(windows) { "nvvm64" } else { "nvvm" }, "nvidia-nvvm")
}

/// nvlink wants libNVVM under one name in one folder, and NVIDIA's wheels have it elsewhere. So this makes
/// a folder `nvvm` in `scratch`, with links.
pub(crate) fn nvvm_folder(toolkit: &Toolkit, scratch: &Scratch) -> Result<PathBuf> {
    let (libnvvm, libdevice) = (libnvvm(toolkit)?, toolkit.libdevice()?);
    let folder = scratch.path().join("nvvm");
    let place =
        |below: &str, file: &Path| folder.join(below).join(file.file_name().unwrap_or_default());
    let library =
        if cfg!(windows) { place("bin", &libnvvm) } else { folder.join("lib64/libnvvm.so") };
    for (file, link) in [(&libnvvm, library), (&libdevice, place("libdevice", &libdevice))] {
        let made = std::fs::create_dir_all(paths::folder_of(&link)).and_then(|()| {
            #[cfg(unix)]
            return std::os::unix::fs::symlink(file, &link);
            // Few users may make a symbolic link, and a hard one must be on the file's drive.
            #[cfg(not(unix))]
            std::fs::hard_link(file, &link).or_else(|_| std::fs::copy(file, &link).map(drop))
        });
        made.map_err(model::error::io("create", &link))?;
    }
    Ok(folder)
}

/// nvlink puts each mangled symbol in single quotes.
fn with_cpp_names(messages: &str) -> String {
    let pieces = messages.trim().split('\'');
    let pieces = pieces.map(|piece| symbol::signature(piece).unwrap_or_else(|| piece.into()));
    pieces.collect::<Vec<_>>().join("'")
}
