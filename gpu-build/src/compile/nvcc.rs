//! Runs nvcc for PTX.
//!
//! nvcc pastes its arguments into shell commands, so none of the user's text is an argument unless
//! it is plainly safe. The rest goes through files and variables.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::diagnostics;
use super::unit::{self, Purpose, Unit};
use crate::cache::{Digest, Entry, Inputs, Key};
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::formats::depfile;
use crate::plan::{DebugInfo, ModulePlan};
use crate::process::{self, is_shell_safe};
use crate::session::Session;
use crate::target::Target;
use crate::toolkit::host::{self, HostCompiler};

/// The variables that change what nvcc or its preprocessor reads. nvcc's own `NVCC_*_FLAGS` are
/// already among the module's options.
const VARIABLES: [&str; 9] = [
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "SOURCE_DATE_EPOCH",
    "INCLUDE",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "CUDAFE_FLAGS",
];

/// Where the preprocessor looks after the `-I` folders.
const SEARCH_PATH: &str = if cfg!(windows) { "INCLUDE" } else { "CPATH" };

pub(super) struct Nvcc<'a> {
    plan: &'a ModulePlan,
    session: &'a Session,
    host: HostCompiler,
    /// The arguments that every run for this module has.
    args: Vec<OsString>,
    search_path: Option<OsString>,
    /// The source as an `#include` line, where it cannot be an argument.
    include_line: Option<String>,
    pub identity: Digest,
}

impl<'a> Nvcc<'a> {
    pub fn new(plan: &'a ModulePlan, session: &'a Session) -> Result<Self> {
        let (env, options, source) = (&session.env, &plan.options, &plan.source.path);
        let host = host::find(env, options.host_compiler.as_deref())?;
        let mut args = arguments(plan)?;
        if host.needs_flag {
            if !is_shell_safe(&host.program) {
                return Err(Error::in_source(
                    &host.program,
                    "nvcc cannot run a host compiler with shell characters in its path",
                ));
            }
            args.extend(["-ccbin".into(), host.program.clone().into()]);
        }
        let mut search_path = None;
        if options.includes.iter().all(is_shell_safe) {
            args.extend(
                options
                    .includes
                    .iter()
                    .flat_map(|dir| ["-I".into(), Path::new(".").join(dir).into()]),
            );
        } else {
            let dirs = options.includes.iter().cloned().chain(env.path_list(SEARCH_PATH));
            search_path = Some(std::env::join_paths(dirs).map_err(|_| {
                Error::setting(format!("include({:?})", options.includes), "nvcc cannot take a folder with a list separator in its name beside one with shell characters. Rename one")
            })?);
        }
        // MSVC does not look for a forced include in the working folder.
        let include_line = if cfg!(unix) && is_shell_safe(source) {
            None
        } else {
            let absolute = env.root.join(source);
            let text = absolute.to_str().filter(|text| !text.contains(['"', '\n', '\r']));
            let problem = "C++ cannot include a path that has a double quote, a line break or invalid Unicode. Rename it";
            Some(format!(
                "#include \"{}\"\n",
                text.ok_or_else(|| Error::in_source(source, problem))?
            ))
        };
        let mut identity = Key::new("nvcc")
            .with(&session.toolkit()?.identity)
            .with_stamp(&host.program)
            .with(&(&args, &search_path, &include_line, source, plan.source.content.digest))
            .with(&VARIABLES.map(|name| env.var_os(name)))
            .with(&options.debug);
        if options.debug != DebugInfo::None {
            identity = identity.with(&env.root);
        }
        Ok(Self {
            plan,
            session,
            host,
            args,
            search_path,
            include_line,
            identity: identity.digest(),
        })
    }

    pub fn run(&self, unit: &Unit) -> Result<(Entry<Vec<String>>, Inputs)> {
        let (plan, target, toolkit) =
            (self.plan, Target::Nvidia(unit.arch), self.session.toolkit()?);
        let (ptx, read) =
            self.session.job(plan.label(Some(&target)), unit.stage(), plan.cost(), |scratch| {
                let finished = process::run(&mut self.command(unit, scratch)?)?;
                let messages =
                    diagnostics::tidy(&finished.stderr, scratch.path(), &self.session.env.root);
                if !finished.status.success() {
                    let hint = diagnostics::host_hint(
                        &messages,
                        &self.host.program,
                        self.session.toolkit()?,
                    );
                    return Err(diagnostics::failure(
                        plan,
                        Some(&target),
                        "nvcc",
                        &finished,
                        messages,
                        hint,
                    ));
                }
                let mut read = depfile::parse(&String::from_utf8_lossy(&scratch.read("unit.d")?));
                // The list is made from line markers, so it also has the names that `#line` gave.
                read.retain(|path| !path.starts_with(scratch.path()) && path.is_file());
                Ok((Entry::new(diagnostics::warnings(&messages), scratch.read("unit.ptx")?), read))
            })?;
        Ok((ptx, unit::inputs(read, &[&toolkit.home, &toolkit.root], plan, self.session)?))
    }

    fn command(&self, unit: &Unit, scratch: &Scratch) -> Result<Command> {
        if !is_shell_safe(scratch.path()) {
            let problem = "nvcc cannot work in a folder with shell characters in its path. Set TMPDIR to a plain one";
            return Err(Error::in_source(scratch.path(), problem));
        }
        let mut command = Command::new(&self.session.toolkit()?.nvcc);
        // `-arch=sm_90a` would also compile for plain sm_90. `-Xptxas --version` skips nvcc's own
        // run of ptxas, which unoptimised code for another target would fail.
        command.arg(format!("-gencode=arch=compute_{0},code=compute_{0}", unit.arch));
        command.args(["-ptx", "-Xptxas", "--version"]).args(&self.args);
        command.args(match (unit.purpose, self.plan.options.debug) {
            (Purpose::Build, DebugInfo::None) => &[][..],
            (Purpose::Build, DebugInfo::Lines) => &["-lineinfo"],
            (Purpose::Build, DebugInfo::Full) => &["-G"],
            (Purpose::Reflect { .. }, DebugInfo::Full) => &["-G", "-w"],
            // A struct could depend on the macro, which the real compile does not have.
            (Purpose::Reflect { .. }, _) => &["-G", "-w", "-U__CUDACC_DEBUG__"],
        });
        if let (Purpose::Build, Some(level)) = (unit.purpose, self.plan.options.opt_level) {
            command.args(["-Xcicc", &format!("-O{level}")]);
        }
        command.arg("-include").arg(scratch.write("head.h", unit.head())?);
        if self.include_line.is_none() {
            command.arg("-include").arg(Path::new(".").join(&self.plan.source.path));
        }
        let text = format!("{}{}", self.include_line.as_deref().unwrap_or_default(), unit.tail());
        command.arg(scratch.write("unit.cu", text)?);
        command
            .args(["-MD", "-MF"])
            .arg(scratch.path().join("unit.d"))
            .arg("-o")
            .arg(scratch.path().join("unit.ptx"));
        command
            .envs(self.host.env.iter().cloned())
            .envs(self.search_path.iter().map(|list| (SEARCH_PATH, list)));
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, scratch.path())));
        command.env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
        Ok(command)
    }
}

fn arguments(plan: &ModulePlan) -> Result<Vec<OsString>> {
    let options = &plan.options;
    // Without these, the names in anonymous namespaces depend on the scratch folder and on chance.
    let seed = &Key::new("seed").with(&plan.name).digest().to_string()[..8];
    let mut args = vec![
        format!("-frandom-seed=0x{seed}"),
        "-Xcicc".into(),
        format!("--orig_src_path_name,{seed}"),
    ];
    args.extend(options.summary());
    // The unit's head defines every macro, but only after nvcc's own first header.
    let is_plain =
        |value: &str| value.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.-".contains(&b));
    let plain = options
        .defines
        .iter()
        .filter(|(name, d)| name.is_ascii() && d.parameters.is_empty() && is_plain(&d.value));
    args.extend(plain.map(|(name, definition)| format!("-D{name}={}", definition.value)));
    for flag in &options.flags {
        // What nvcc forwards is not even quoted.
        if !flag.split(',').all(is_shell_safe) || flag.contains(['(', ')']) {
            let problem = "nvcc would hand its special characters to a shell. Use `define` or `include`, which take any text";
            return Err(Error::setting(format!("flag({flag:?})"), problem));
        }
        args.push(flag.clone());
    }
    Ok(args.into_iter().map(OsString::from).collect())
}
