//! A module's options, checked and typed: its setters together with its flags and nvcc's variables.

use std::path::PathBuf;

use super::Language;
use super::flags::{self, Origin};
use super::macros::Macros;
use crate::env::{Env, Watch};
use crate::error::{Error, Result};
use crate::session::{Goal, Session};
use crate::settings::{Compiler, Options, Words};

#[derive(Clone, Debug, Default)]
pub(crate) struct CompileOptions {
    pub includes: Vec<PathBuf>,
    /// From `-isystem`.
    pub system_includes: Vec<PathBuf>,
    pub macros: Macros,
    pub std: Option<String>,
    pub opt_level: Option<u32>,
    pub fast_math: bool,
    pub ftz: Option<bool>,
    pub debug: DebugInfo,
    pub host_compiler: Option<PathBuf>,
    pub compiler: Compiler,
    pub split: Option<bool>,
    pub fast_compile: bool,
    pub link: Link,
    /// What is left for the C++ compiler.
    pub flags: Vec<String>,
    /// Those for its optimiser, which would be refused in the unoptimised compile for types.
    pub optimiser_flags: Vec<String>,
    /// Those of `flags` that nvcc would give to ptxas too, for PTX that nvcc did not make.
    pub shared_with_ptxas: Vec<String>,
    pub ptxas: Vec<String>,
    pub fatbinary: Vec<String>,
    pub nvlink: Vec<String>,
    pub nvptxcompiler: bool,
    pub nvfatbin: bool,
    /// The files that flags were read from, by this crate or by the host compiler.
    pub options_files: Vec<PathBuf>,
    /// From `--verbose`.
    pub is_verbose: bool,
    /// From `-x cu`: a library's C++ files are CUDA.
    pub is_all_cuda: bool,
    pub intermediates: Intermediates,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) enum DebugInfo {
    #[default]
    None,
    Lines,
    Full,
}

/// How the device code of a source meets that of others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) enum Link {
    #[default]
    None,
    /// As relocatable machine code.
    Separate,
    /// As IR, which is optimised as a whole.
    Optimised,
}

/// What becomes of the output of each step.
#[derive(Clone, Debug, Default)]
pub(crate) struct Intermediates {
    pub are_kept: bool,
    /// From `--keep-dir`, in place of the build's own folder.
    pub folder: Option<PathBuf>,
}

pub(super) fn split(setting: &str, all: &[Words]) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for item in all {
        words.extend(match item {
            Words::List(list) => list.clone(),
            Words::Quoted(text) => shlex::split(text).ok_or_else(|| {
                Error::setting(format!("{setting}({text:?})"), "a quote is not closed")
            })?,
        });
    }
    Ok(words)
}

/// `C++17` and `17` as `c++17`.
pub(super) fn standard(text: &str) -> Result<String, &'static str> {
    let year = text.to_lowercase().trim_start_matches("c++").to_owned();
    let is_year = year.len() == 2 && year.bytes().all(|byte| byte.is_ascii_digit());
    is_year.then(|| format!("c++{year}")).ok_or("write it as `c++17` or `c++20`")
}

impl CompileOptions {
    /// The order is that of nvcc's command line, where a later value replaces an earlier one. It
    /// needs no toolkit.
    pub fn resolve(options: &Options, language: Language, session: &Session) -> Result<Self> {
        let env = &session.env;
        let is_fast_by_default = || {
            let value = env.var("GPU_BUILD_FAST_COMPILE").filter(|_| session.goal == Goal::Use);
            value.is_some_and(|value| !["0", "false", "off"].contains(&value.as_str()))
        };
        let mut this = Self {
            compiler: options.compiler.unwrap_or_default(),
            split: options.split,
            fast_compile: options.fast_compile.unwrap_or_else(is_fast_by_default),
            nvptxcompiler: options.nvptxcompiler.unwrap_or(false),
            nvfatbin: options.nvfatbin.unwrap_or(false),
            ..Self::default()
        };
        flags::apply_variable(&mut this, "NVCC_PREPEND_FLAGS", language, env)?;
        this.apply_setters(options, env)?;
        flags::apply(&mut this, options.flags.clone(), Origin::Setter, language, env)?;
        flags::apply_variable(&mut this, "NVCC_APPEND_FLAGS", language, env)?;
        this.ptxas.extend(split("ptxas_options", &options.ptxas)?);
        this.fatbinary.extend(split("fatbinary_options", &options.fatbinary)?);
        this.ptxas = flags::with_files_read(this.ptxas, &mut this.options_files, env)?;
        this.fatbinary = flags::with_files_read(this.fatbinary, &mut this.options_files, env)?;
        this.nvlink = flags::with_files_read(this.nvlink, &mut this.options_files, env)?;
        this.options_files.iter().for_each(|path| env.watch_file(path));
        this.includes.iter().for_each(|folder| env.watch_folder(folder, Watch::Always));
        Ok(this)
    }

    fn apply_setters(&mut self, options: &Options, env: &Env) -> Result<()> {
        for (head, value) in &options.defines {
            let value = value.as_deref().unwrap_or("1");
            let setting = || format!("define({head:?}, {value:?})");
            self.macros
                .define(head, value)
                .map_err(|problem| Error::setting(setting(), problem))?;
        }
        for folder in &options.includes {
            let folder = env.shorten(folder);
            if !folder.is_dir() {
                let root = env.root.display();
                let problem = format!("there is no such folder. Relative paths start at {root}");
                return Err(Error::setting(format!("include({folder:?})"), problem));
            }
            self.includes.push(folder);
        }
        if let Some(text) = &options.std {
            let setting = || format!("std({text:?})");
            self.std = Some(standard(text).map_err(|problem| Error::setting(setting(), problem))?);
        }
        if let Some(level @ 4..) = options.opt_level {
            return Err(Error::setting(format!("opt_level({level})"), "the levels are 0 to 3"));
        }
        self.opt_level = options.opt_level;
        self.fast_math |= options.fast_math == Some(true);
        self.ftz = options.ftz.or(self.ftz);
        self.debug = self.debug.max(match (options.device_debug, options.line_info) {
            (Some(true), _) => DebugInfo::Full,
            (_, Some(true)) => DebugInfo::Lines,
            _ => DebugInfo::None,
        });
        self.host_compiler = options.host_compiler.clone().or(self.host_compiler.take());
        if options.relocatable == Some(true) {
            self.link = self.link.max(Link::Separate);
        }
        self.intermediates.are_kept |= options.keep_intermediates == Some(true);
        self.ptxas.extend(options.max_registers.map(|count| format!("--maxrregcount={count}")));
        Ok(())
    }

    /// The options that shape the code, as nvcc spells them. No path is among them.
    pub fn summary(&self) -> Vec<String> {
        let std = self.std.iter().map(|std| format!("-std={std}"));
        std.chain(self.opt_level.map(|level| format!("-O{level}")))
            .chain(self.fast_math.then(|| "--use_fast_math".into()))
            .chain(self.ftz.map(|ftz| format!("--ftz={ftz}")))
            .collect()
    }
}
