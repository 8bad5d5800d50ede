//! A module's options as nvcc's arguments.
//!
//! nvcc pastes its arguments into shell commands, so none of the user's text is an argument unless
//! it is plainly safe. The rest goes to the host compiler in files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use model::error::{self, Result};
use model::macros::Macro;
use model::options::{CompileOptions, Link};
use model::plan::Dialect;
use model::target::Arch;
use services::env::Env;
use services::process::{is_safe_to_forward, is_shell_safe};
use services::scratch::Scratch;
use services::toolkit::host::HostCompiler;
use services::toolkit::{Tool, Toolkit};

use crate::context::Services;
use crate::unit::{Seed, Unit};

pub(super) const RELOCATABLE: &str = "-rdc=true";
/// The host compiler's option that reads a file before the source.
const FORCE_INCLUDE: &str = if cfg!(windows) { "-FI" } else { "-include" };

#[derive(Clone)]
pub(super) struct Arguments {
    /// The arguments that choose the host compiler.
    pub host: Vec<OsString>,
    /// The user's options, in their order.
    pub options: Vec<OsString>,
    pub seed: Option<String>,
    /// The arguments that only the preprocessor takes.
    pub preprocessor: Vec<OsString>,
    /// The folders that `__FILE__` does not show, each with what it has in their place.
    pub renames: Vec<(String, String)>,
    /// The macros that cannot be arguments, as directives.
    macros: String,
    /// The macros that must wait until nvcc has read its own header, as directives.
    pub late_macros: String,
    /// The folders, if one cannot be an argument, as the host compiler's response file.
    folders: String,
}

model::encode!(struct Arguments { host, options, seed, preprocessor, renames, macros, late_macros, folders });

impl Arguments {
    /// The macros are added later, by `add_macro`.
    pub fn new(unit: Unit, host: &HostCompiler, services: Services) -> Result<Self> {
        let mut this = Self {
            host: host_arguments(host)?,
            options: [
                options_for_msvc(unit.options, services.cuda()?),
                options_for_char(services.env),
                user_options(unit.options)?,
            ]
            .concat(),
            seed: random_seed(unit.seed, services.cuda()?),
            preprocessor: Vec::new(),
            renames: file_macro_renames(unit, services)?,
            macros: String::new(),
            late_macros: String::new(),
            folders: String::new(),
        };
        this.add_folders(unit.options)?;
        for (folder, name) in &this.renames {
            this.preprocessor.push(format!("-Xcompiler=-fmacro-prefix-map={folder}={name}").into());
        }
        Ok(this)
    }

    /// If one folder must go into the response file then all do, which keeps them in order.
    fn add_folders(&mut self, options: &CompileOptions) -> Result<()> {
        const HOST_SYSTEM_OPTION: &str = if cfg!(windows) { "-external:I" } else { "-isystem" };
        let mut all = options.includes.iter().chain(&options.system_includes);
        let are_safe = all.all(|folder| is_shell_safe(folder));
        let kinds = [
            ("-I", "-I", &options.includes),
            ("-isystem", HOST_SYSTEM_OPTION, &options.system_includes),
        ];
        for (option, host_option, folders) in kinds {
            for folder in folders {
                let folder = as_operand(folder);
                if are_safe {
                    self.preprocessor.extend([option.into(), folder.into()]);
                } else {
                    self.folders += &format!("{host_option} {}\n", quoted(&folder)?);
                }
            }
        }
        Ok(())
    }

    /// Defines or undefines a macro before nvcc's own header, as `-D` and `-U` do.
    pub fn add_macro(&mut self, item: Macro) {
        if item.is_plain() {
            self.preprocessor.push(item.argument().into());
        } else {
            self.macros += &item.to_string();
        }
    }

    /// Adds the preprocessor's arguments, with the files that they name written into `scratch`. nvcc puts
    /// them before its own headers and folders, as it does with `-D` and `-I`.
    pub fn add_for_preprocessor(
        &self,
        command: &mut Command,
        dialect: Dialect,
        scratch: &Scratch,
    ) -> Result<()> {
        if !self.macros.is_empty() {
            // The last step of a host object compiles preprocessed text, without `__CUDACC__`. It
            // must not expand the macros a second time.
            let condition = if dialect == Dialect::Cuda { "defined(__CUDACC__)" } else { "1" };
            let text = format!("#if {condition}\n{}#endif\n", self.macros);
            let file = scratch.write("macros.h", text)?;
            command.arg(format!("-Xcompiler={FORCE_INCLUDE},\"{}\"", file.display()));
        }
        match &*self.folders {
            "" => {}
            // nvcc gives MSVC a response file of its own, which cannot name another.
            folders if cfg!(windows) => {
                let mut options = OsString::from(folders.replace('\n', " "));
                options.extend(Env::unwatched("CL"));
                command.env("CL", options);
            }
            folders => {
                let file = scratch.write("folders.rsp", folders)?;
                command.arg(format!("-Xcompiler=\"@{}\"", file.display()));
            }
        }
        command.args(&self.preprocessor);
        Ok(())
    }
}

/// A path as it was written, since `__FILE__` shows it, unless it would be read as an option.
pub(super) fn as_operand(path: &Path) -> PathBuf {
    let is_option = matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'@' | b'=', ..]);
    if is_option { Path::new(".").join(path) } else { path.to_owned() }
}

/// Quotes a folder for a response file.
fn quoted(folder: &Path) -> Result<String> {
    let problem = "nvcc cannot search a folder whose name is not Unicode. Rename it";
    let text = folder.to_str().ok_or_else(|| error::in_source(folder, problem))?;
    let text = text.replace('\\', if cfg!(windows) { "/" } else { "\\\\" });
    Ok(format!("\"{}\"", text.replace('"', "\\\"")))
}

fn host_arguments(host: &HostCompiler) -> Result<Vec<OsString>> {
    if !host.needs_flag {
        return Ok(Vec::new());
    }
    if !is_shell_safe(&host.program) {
        let problem = "nvcc cannot run a host compiler with shell characters in its path";
        return Err(error::in_source(&host.program, problem));
    }
    let mut arguments = vec!["-ccbin".into(), host.program.clone().into()];
    // Otherwise each run of nvcc takes seconds to set those variables again, with Visual Studio's script.
    arguments.extend((!host.env.is_empty()).then(|| "--use-local-env".into()));
    Ok(arguments)
}

/// In a cross build, a module is preprocessed by this machine's compiler, from which nvcc takes the sign of `char`.
fn options_for_char(env: &Env) -> Vec<OsString> {
    let Some(sign) = env.other_char_sign() else { return Vec::new() };
    let options = ["-Xcicc=--{}_chars", "-Xcudafe=--{}_chars", "-Xcompiler=-f{}-char"];
    options.map(|option| option.replace("{}", sign).into()).into()
}

/// Makes MSVC read a source as gcc does. The user's flags come later, and so win.
fn options_for_msvc(options: &CompileOptions, toolkit: &Toolkit) -> Vec<OsString> {
    let has = |words: &[&str]| {
        options.flags.iter().any(|flag| words.iter().any(|word| flag.contains(word)))
    };
    let wanted = [
        // Its line markers are then UTF-8 too. It refuses this beside the options for one character set.
        ("-Xcompiler=/utf-8", !has(&["-charset:"])),
        // CUDA 13's C++ libraries need both. MSVC's defaults are its own preprocessor and C++14.
        ("-Xcompiler=/Zc:preprocessor", toolkit.release.major >= 13),
        ("-std=c++17", options.std.is_none() && !has(&["std=", "std:"])),
    ];
    let wanted = wanted.into_iter().filter(|(_, is_wanted)| cfg!(windows) && *is_wanted);
    wanted.map(|(option, _)| option.into()).collect()
}

fn user_options(options: &CompileOptions) -> Result<Vec<OsString>> {
    for flag in options.flags.iter().chain(&options.optimiser_flags) {
        // A backslash before a comma only keeps nvcc from splitting there.
        if !flag.split(',').all(|item| is_safe_to_forward(item.trim_end_matches('\\'))) {
            let problem = "nvcc would hand its special characters to a shell. Use `define` or `include`, which take any text";
            return Err(error::setting(format!("flag({flag:?})"), problem));
        }
    }
    let mut arguments = options.summary();
    if options.link != Link::None {
        arguments.push(RELOCATABLE.into());
    }
    arguments.extend_from_slice(&options.flags);
    if options.is_verbose {
        arguments.push("--verbose".into());
    }
    Ok(arguments.into_iter().map(OsString::from).collect())
}

/// Keeps names with internal linkage from depending on chance, if the toolkit can.
pub(super) fn random_seed(seed: Seed, toolkit: &Toolkit) -> Option<String> {
    toolkit.takes(Tool::Nvcc, "--frandom-seed").then(|| format!("-frandom-seed=0x{seed}"))
}

/// Keeps those names from depending on the source's folder. nvcc does not document the option.
pub(super) fn path_seed(seed: Seed) -> String {
    format!("-Xcicc=--orig_src_path_name,{seed}")
}

/// Adds options for one of nvcc's tools.
pub(super) fn forward(tool: &str, options: &[String], arguments: &mut Vec<String>) -> Result<()> {
    for option in options {
        if !is_safe_to_forward(option) {
            let problem = "nvcc would hand its special characters to a shell. Remove them";
            return Err(error::setting(format!("the {tool} option {option:?}"), problem));
        }
        arguments.push(format!("-X{tool}={option}"));
    }
    Ok(())
}

/// Asks for one kind of code, `sm`, `compute` or `lto`. The shorter `-arch=sm_90a` would also compile
/// for plain sm_90.
pub(super) fn gencode(arch: Arch, kind: &str) -> String {
    format!("-gencode=arch=compute_{arch},code={kind}_{arch}")
}

/// `__FILE__` must not depend on where the crate, its output folder, the toolkit or the cache is. MSVC
/// has no option for that.
fn file_macro_renames(unit: Unit, services: Services) -> Result<Vec<(String, String)>> {
    let Services { env, out_dir, .. } = services;
    let source = &unit.source.path;
    let home = &services.cuda()?.home;
    // nvcc names the toolkit's headers from its own folder, as in `bin/../include`, and gcc shortens some.
    let mut renames = vec![
        (home.join("bin/"), "CUDA/bin/"),
        (home.join("include/"), "CUDA/include/"),
        (home.join("targets/"), "CUDA/targets/"),
    ];
    for checkout in &unit.options.checkouts {
        renames.push((checkout.path.clone(), &checkout.commit));
    }
    // Such a source is included by its absolute path.
    if !is_shell_safe(source) {
        renames.push((env.root.join(""), ""));
    }
    if unit.options.includes.iter().chain([source]).any(|path| out_dir.below(path).is_some()) {
        let folder = env.shorten(&out_dir.outer);
        // The preprocessor puts `./` before a forced include.
        renames.push((Path::new(".").join(&folder), "OUT_DIR"));
        renames.push((folder, "OUT_DIR"));
    }
    let mut possible = Vec::new();
    for (folder, name) in renames {
        // nvcc does not quote what it forwards.
        let is_plain = |text: &&str| is_safe_to_forward(text) && !text.contains([' ', '=']);
        if cfg!(unix)
            && let Some(folder) = folder.to_str().filter(is_plain)
        {
            possible.push((folder.to_owned(), name.to_owned()));
        }
    }
    Ok(possible)
}
