//! Checks a module's options, and turns the flags that have a meaning here into typed options.
//!
//! nvcc would forward some flags to ptxas and fatbinary, which are run separately; and a define or
//! an include is safe from nvcc's shell only as a typed option.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::env::Watch;
use crate::error::{Error, Result};
use crate::formats::symbol::is_identifier;
use crate::session::{Goal, Session};
use crate::settings::{Compiler, Options, Words};

#[derive(Clone, Debug, Default)]
pub(crate) struct CompileOptions {
    pub includes: Vec<PathBuf>,
    /// By name. A function-like macro's parameters start its definition: `(x) x * 2`.
    pub defines: BTreeMap<String, Definition>,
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
    pub ptxas: Vec<String>,
    pub fatbinary: Vec<String>,
    pub nvptxcompiler: bool,
    pub nvfatbin: bool,
}

#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Definition {
    /// `(x, y)` for a function-like macro, else empty.
    pub parameters: String,
    pub value: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) enum DebugInfo {
    #[default]
    None,
    Lines,
    Full,
}

/// How the device code of a source meets that of others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub(crate) enum Link {
    #[default]
    None,
    /// As relocatable machine code.
    Separate,
    /// As IR, which is optimised as a whole.
    Optimised,
}

/// The flags that take a value and have a meaning here.
#[derive(Clone, Copy)]
enum Valued {
    Define,
    Include,
    Std,
    Ftz,
    Fmad,
    MaxRegisters,
    HostCompiler,
    Ptxas,
    Fatbinary,
    CompressMode,
    Arch,
    Output,
    /// Its value is for another tool, and must not be read as a flag.
    Forwarded,
}

const VALUED: [(&str, &str, Valued); 19] = [
    ("-D", "--define-macro", Valued::Define),
    ("-I", "--include-path", Valued::Include),
    ("-std", "--std", Valued::Std),
    ("-ftz", "--ftz", Valued::Ftz),
    ("-fmad", "--fmad", Valued::Fmad),
    ("-maxrregcount", "--maxrregcount", Valued::MaxRegisters),
    ("-ccbin", "--compiler-bindir", Valued::HostCompiler),
    ("-Xptxas", "--ptxas-options", Valued::Ptxas),
    ("-Xfatbin", "--fatbin-options", Valued::Fatbinary),
    ("-compress-mode", "--compress-mode", Valued::CompressMode),
    ("-arch", "--gpu-architecture", Valued::Arch),
    ("-code", "--gpu-code", Valued::Arch),
    ("-gencode", "--generate-code", Valued::Arch),
    ("-o", "--output-file", Valued::Output),
    ("-odir", "--output-directory", Valued::Output),
    ("-Xcompiler", "--compiler-options", Valued::Forwarded),
    ("-Xcudafe", "--cudafe-options", Valued::Forwarded),
    ("-Xcicc", "--cicc-options", Valued::Forwarded),
    ("-Xlinker", "--linker-options", Valued::Forwarded),
];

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

impl CompileOptions {
    pub(super) fn resolve(options: &Options, session: &Session) -> Result<Self> {
        let env = &session.env;
        let mut this = Self {
            includes: options.includes.clone(),
            std: options.std.clone(),
            opt_level: options.opt_level,
            fast_math: options.fast_math.unwrap_or(false),
            ftz: options.ftz,
            debug: match (options.device_debug, options.line_info) {
                (Some(true), _) => DebugInfo::Full,
                (_, Some(true)) => DebugInfo::Lines,
                _ => DebugInfo::None,
            },
            host_compiler: options.host_compiler.clone(),
            compiler: options.compiler.unwrap_or_default(),
            split: options.split,
            fast_compile: options.fast_compile.unwrap_or_else(|| {
                session.goal == Goal::Use
                    && env
                        .var("GPU_BUILD_FAST_COMPILE")
                        .is_some_and(|value| !["0", "false", "off"].contains(&value.as_str()))
            }),
            nvptxcompiler: options.nvptxcompiler.unwrap_or(false),
            nvfatbin: options.nvfatbin.unwrap_or(false),
            ..Self::default()
        };
        for (name, value) in &options.defines {
            this.define(name, value.as_deref().unwrap_or("1"))?;
        }
        this.ptxas.extend(options.max_registers.map(|count| format!("--maxrregcount={count}")));
        let variable =
            |name| split(name, Vec::from_iter(env.var(name).map(Words::Quoted)).as_slice());
        let flags = [
            variable("NVCC_PREPEND_FLAGS")?,
            options.flags.clone(),
            variable("NVCC_APPEND_FLAGS")?,
        ]
        .concat();
        let mut flags = flags.into_iter();
        while let Some(flag) = flags.next() {
            this.take_flag(&flag, &mut flags)?;
        }
        this.ptxas.extend(split("ptxas_options", &options.ptxas)?);
        this.fatbinary.extend(split("fatbinary_options", &options.fatbinary)?);
        if let Some(level @ 4..) = this.opt_level {
            return Err(Error::setting(format!("opt_level({level})"), "the levels are 0 to 3"));
        }
        if let Some(std) = &mut this.std {
            let year = std.to_lowercase().trim_start_matches("c++").to_owned();
            if year.len() != 2 || !year.bytes().all(|b| b.is_ascii_digit()) {
                return Err(Error::setting(
                    format!("std({std:?})"),
                    "write it as `c++17` or `c++20`",
                ));
            }
            *std = format!("c++{year}");
        }
        for dir in &mut this.includes {
            *dir = env.shorten(dir);
            if !dir.is_dir() {
                return Err(Error::setting(
                    format!("include({dir:?})"),
                    format!(
                        "there is no such folder. Relative paths start at {}",
                        env.root.display()
                    ),
                ));
            }
            env.watch_folder(dir, Watch::Always);
        }
        Ok(this)
    }

    /// The options that shape the code, as nvcc spells them. No path is among them.
    pub fn summary(&self) -> Vec<String> {
        let std = self.std.iter().map(|std| format!("-std={std}"));
        std.chain(self.opt_level.map(|level| format!("-O{level}")))
            .chain(self.fast_math.then(|| "--use_fast_math".into()))
            .chain(self.ftz.map(|ftz| format!("--ftz={ftz}")))
            .collect()
    }

    fn define(&mut self, head: &str, value: &str) -> Result<()> {
        let (name, parameters) = head.split_at(head.find('(').unwrap_or(head.len()));
        let is_list = parameters.ends_with(')')
            && parameters.chars().all(|c| c.is_alphanumeric() || "(_,. )".contains(c));
        let problem = if !is_identifier(name) || !(parameters.is_empty() || is_list) {
            "the name must be an identifier; the value is the second argument"
        } else if value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') {
            "a macro's value is one line, and cannot end in a backslash"
        } else {
            self.defines.insert(
                name.to_owned(),
                Definition { parameters: parameters.into(), value: value.into() },
            );
            return Ok(());
        };
        Err(Error::setting(format!("define({head:?}, {value:?})"), problem))
    }

    fn take_flag(&mut self, flag: &str, rest: &mut impl Iterator<Item = String>) -> Result<()> {
        let fail = |problem: &str| Error::setting(format!("flag({flag:?})"), problem);
        let valued = VALUED.iter().find_map(|&(short, long, kind)| {
            let (name, tail) = [long, short]
                .into_iter()
                .find_map(|name| Some((name, flag.strip_prefix(name)?)))?;
            let is_joined = matches!(name, "-D" | "-I");
            let value =
                tail.strip_prefix(['=', ' ']).or((is_joined || tail.is_empty()).then_some(tail))?;
            Some((short, kind, value.to_owned()))
        });
        let Some((name, kind, mut value)) = valued else {
            match flag {
                "-G" | "--device-debug" => self.debug = DebugInfo::Full,
                "-lineinfo" | "--generate-line-info" => {
                    self.debug = self.debug.max(DebugInfo::Lines)
                }
                "-use_fast_math" | "--use_fast_math" => self.fast_math = true,
                "-c" | "-ptx" | "--ptx" | "-cubin" | "--cubin" | "-fatbin" | "--fatbin" | "-E" => {
                    return Err(fail("choose what is built with `formats`"));
                }
                _ => self.flags.push(flag.to_owned()),
            }
            return Ok(());
        };
        if value.is_empty() {
            value = rest.next().ok_or_else(|| fail("it needs a value"))?;
        }
        let pieces =
            || value.split([',', ' ']).filter(|piece| !piece.is_empty()).map(str::to_owned);
        match kind {
            Valued::Define => {
                let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
                self.define(name, value)?;
            }
            Valued::Include => self.includes.push(value.into()),
            Valued::Std => self.std = Some(value),
            Valued::Ftz => {
                self.ftz = Some(value.parse().map_err(|_| fail("the value is `true` or `false`"))?)
            }
            Valued::Fmad => {
                self.ptxas.push(format!("--fmad={value}"));
                self.flags.push(format!("--fmad={value}"));
            }
            Valued::MaxRegisters => self.ptxas.push(format!("--maxrregcount={value}")),
            Valued::HostCompiler => self.host_compiler = Some(value.into()),
            Valued::Ptxas => self.ptxas.extend(pieces()),
            Valued::Fatbinary => self.fatbinary.extend(pieces()),
            Valued::CompressMode => self.fatbinary.push(format!("--compress-mode={value}")),
            Valued::Arch => return Err(fail("choose targets with `archs` or GPU_BUILD_ARCHS")),
            Valued::Output => return Err(fail("choose where files go with `out_dir`")),
            Valued::Forwarded => self.flags.extend([name.to_owned(), value]),
        }
        Ok(())
    }
}
