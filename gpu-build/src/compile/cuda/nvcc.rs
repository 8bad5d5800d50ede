//! Runs nvcc.
//!
//! nvcc pastes its arguments into shell commands, so none of the user's text is an argument unless
//! it is plainly safe. The rest goes through files and variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Notes, Output};
use crate::cache::{Digest, Entry, Inputs, Key};
use crate::compile::diagnostics;
use crate::compile::unit::{self, Purpose, Unit};
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::formats::compact::{Compact, Numbering};
use crate::formats::depfile;
use crate::jobs::Cost;
use crate::plan::{DebugInfo, Link, ModulePlan};
use crate::process::{self, is_safe_to_forward, is_shell_safe};
use crate::session::Session;
use crate::target::{Arch, Target};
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

const OUTPUT: &str = "unit.out";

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
    /// The compilers and what they are told, without the source.
    tools: Digest,
    pub identity: Digest,
}

impl<'a> Nvcc<'a> {
    pub fn new(plan: &'a ModulePlan, session: &'a Session) -> Result<Self> {
        Self::with_host(
            plan,
            host::find(&session.env, plan.options.host_compiler.as_deref())?,
            session,
        )
    }

    pub fn with_host(
        plan: &'a ModulePlan,
        host: HostCompiler,
        session: &'a Session,
    ) -> Result<Self> {
        let (env, options, source) = (&session.env, &plan.options, &plan.source.path);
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
        // `__FILE__` must not depend on where the crate or its output folder is.
        let mut renamed = Vec::from_iter((!is_shell_safe(source)).then(|| (env.root.clone(), ".")));
        if options.includes.iter().chain([source]).any(|path| session.below_out_dir(path).is_some())
        {
            // The preprocessor puts one more `./` before a forced include.
            let folder = env.shorten(session.outer_out_dir());
            renamed.extend([".", "./."].map(|start| (Path::new(start).join(&folder), "OUT_DIR")));
        }
        for (folder, name) in renamed.iter().filter(|_| cfg!(unix)) {
            // nvcc does not quote what it forwards.
            if let Some(folder) = folder
                .to_str()
                .filter(|text| is_safe_to_forward(text) && !text.contains([' ', '=']))
            {
                args.push(format!("-Xcompiler=-fmacro-prefix-map={folder}={name}").into());
            }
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
        let tools = Key::new("nvcc").with_stamp(&host.program);
        let tools = tools
            .with(&(
                session.toolkit()?.identity,
                &args,
                VARIABLES.map(|name| env.var_os(name)),
                options.fast_compile,
                options.link,
            ))
            .digest();
        let root = (options.debug != DebugInfo::None).then_some(&env.root);
        let identity = Key::new("nvcc")
            .with(&(
                tools,
                &search_path,
                &include_line,
                source,
                &plan.source.content,
                options.debug,
                root,
            ))
            .digest();
        Ok(Self { plan, session, host, args, search_path, include_line, tools, identity })
    }

    /// PTX; or for a link-time optimised build, a fatbin of IR.
    pub fn run(&self, unit: &Unit) -> Result<Output> {
        let (ptx, read) = self.job(unit, unit.cost(), |mut command, scratch| {
            self.add_source(&mut command, unit, scratch)?;
            command.arg(if is_for_lto(unit) { "-fatbin" } else { "-ptx" });
            command.args(["-MD", "-MF"]).arg(scratch.path().join("unit.d"));
            let messages = self.finish(&mut command, Some(unit.arch), scratch)?;
            let notes = Notes::new(diagnostics::warnings(&messages), self.session);
            Ok((Entry::new(notes, scratch.read_code(OUTPUT)?), self.listed_in("unit.d", scratch)?))
        })?;
        Ok((ptx, self.inputs(read)?))
    }

    /// The files in what `-MD` wrote.
    pub fn listed_in(&self, depfile: &str, scratch: &Scratch) -> Result<Vec<PathBuf>> {
        let mut read = depfile::parse(&String::from_utf8_lossy(&scratch.read(depfile)?));
        read.retain(|path| !path.starts_with(scratch.path()));
        Ok(read)
    }

    /// `read` comes from line markers, so it also has the names that `#line` gave.
    pub fn inputs(&self, read: impl IntoIterator<Item = PathBuf>) -> Result<Inputs> {
        let (toolkit, read) =
            (self.session.toolkit()?, read.into_iter().filter(|path| path.is_file()));
        unit::inputs(read, &[&toolkit.home, &toolkit.root], self.plan, self.session)
    }

    /// The text and the preprocessor's warnings. `None` if it cannot be passed on unchanged.
    pub fn preprocess(
        &self,
        unit: &Unit,
        numbering: Numbering,
    ) -> Result<Option<(Compact, Vec<String>)>> {
        // All the parts wait for it.
        self.job(unit, self.plan.cost(), |mut command, scratch| {
            self.add_source(&mut command, unit, scratch)?;
            let messages = self.finish(command.arg("-E"), Some(unit.arch), scratch)?;
            let Ok(text) = String::from_utf8(scratch.read(OUTPUT)?) else { return Ok(None) };
            let text = text.replace(&*scratch.path().to_string_lossy(), "gpu-build");
            Ok(Compact::read(&text, numbering).map(|text| (text, diagnostics::warnings(&messages))))
        })
    }

    /// PTX and warnings for text that has been preprocessed.
    pub fn compile_text(&self, unit: &Unit, text: &str, cost: Cost) -> Result<Entry<Notes>> {
        let key = Key::new("text").with(&(
            self.tools,
            unit.arch,
            unit.debug_flags(),
            Digest::of(text.as_bytes()),
        ));
        self.session.cache.pure(key, || {
            self.job(unit, cost, |mut command, scratch| {
                // Names with internal linkage have the file's name in them.
                command.args(["-ptx", "-Xcicc", "--orig_src_file_name,unit.cu"]);
                let messages = self.finish(
                    command.arg(scratch.write("unit.cup", text)?),
                    Some(unit.arch),
                    scratch,
                )?;
                Ok(Entry::new(
                    Notes::new(diagnostics::warnings(&messages), self.session),
                    scratch.read_code(OUTPUT)?,
                ))
            })
        })
    }

    /// Gives `work` a command with the options, in a job slot.
    fn job<T>(
        &self,
        unit: &Unit,
        cost: Cost,
        work: impl FnOnce(Command, &Scratch) -> Result<T>,
    ) -> Result<T> {
        let (plan, target) = (self.plan, Target::Nvidia(unit.arch));
        self.session.job(plan.label(Some(&target)), unit.stage(), cost, |scratch| {
            let mut command = self.command(scratch)?;
            // `-arch=sm_90a` would also compile for plain sm_90. `-Xptxas --version` skips nvcc's own
            // run of ptxas, which unoptimised code for another target would fail.
            let kind = if is_for_lto(unit) { "lto" } else { "compute" };
            command.arg(format!("-gencode=arch=compute_{0},code={kind}_{0}", unit.arch));
            command.args(["-Xptxas", "--version"]).args(unit.debug_flags());
            if let (Purpose::Build, Some(level)) = (unit.purpose, plan.options.opt_level) {
                command.args(["-Xcicc", &format!("-O{level}")]);
            }
            command.arg("-o").arg(scratch.path().join(OUTPUT));
            work(command, scratch)
        })
    }

    /// With the module's options, and with its temporary files in `scratch`.
    pub fn command(&self, scratch: &Scratch) -> Result<Command> {
        if !is_shell_safe(scratch.path()) {
            let problem = "nvcc cannot work in a folder with shell characters in its path. Set TMPDIR to a plain one";
            return Err(Error::in_source(scratch.path(), problem));
        }
        let mut command = Command::new(&self.session.toolkit()?.nvcc);
        command.args(&self.args).envs(self.host.env.iter().cloned());
        command.envs(self.search_path.iter().map(|list| (SEARCH_PATH, list)));
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, scratch.path())));
        command.env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
        Ok(command)
    }

    fn add_source(&self, command: &mut Command, unit: &Unit, scratch: &Scratch) -> Result<()> {
        self.add_text(command, "unit.cu", [&unit.head(), &unit.tail()], scratch)
    }

    /// Makes the input a file of this name that has the source between `head` and `tail`.
    pub fn add_text(
        &self,
        command: &mut Command,
        name: &str,
        [head, tail]: [&str; 2],
        scratch: &Scratch,
    ) -> Result<()> {
        command.arg("-include").arg(scratch.write("head.h", head)?);
        if self.include_line.is_none() {
            command.arg("-include").arg(Path::new(".").join(&self.plan.source.path));
        }
        command.arg(
            scratch.write(
                name,
                format!("{}{tail}", self.include_line.as_deref().unwrap_or_default()),
            )?,
        );
        Ok(())
    }

    /// Runs the command, and gives its messages.
    pub fn finish(
        &self,
        command: &mut Command,
        arch: Option<Arch>,
        scratch: &Scratch,
    ) -> Result<String> {
        let finished = process::run(command)?;
        let messages = diagnostics::tidy(&finished.stderr, scratch.path(), &self.session.env.root);
        if finished.status.success() {
            return Ok(messages);
        }
        let hint = diagnostics::host_hint(&messages, &self.host.program, self.session.toolkit()?);
        Err(diagnostics::failure(
            self.plan,
            arch.map(Target::Nvidia).as_ref(),
            "nvcc",
            &finished,
            messages,
            hint,
        ))
    }
}

fn is_for_lto(unit: &Unit) -> bool {
    matches!(unit.purpose, Purpose::Build) && unit.plan.options.link == Link::Optimised
}

fn arguments(plan: &ModulePlan) -> Result<Vec<OsString>> {
    let options = &plan.options;
    let seed = &plan.seed;
    let mut args = vec![
        format!("-frandom-seed=0x{seed}"),
        "-Xcicc".into(),
        format!("--orig_src_path_name,{seed}"),
    ];
    args.extend(options.summary());
    args.extend((options.link != Link::None).then(|| "-rdc=true".into()));
    // The unit's head defines every macro, but only after nvcc's own first header.
    let is_plain =
        |value: &str| value.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.-".contains(&b));
    let plain = options
        .defines
        .iter()
        .filter(|(name, d)| name.is_ascii() && d.parameters.is_empty() && is_plain(&d.value));
    args.extend(plain.map(|(name, definition)| format!("-D{name}={}", definition.value)));
    for flag in &options.flags {
        if !flag.split(',').all(is_safe_to_forward) {
            let problem = "nvcc would hand its special characters to a shell. Use `define` or `include`, which take any text";
            return Err(Error::setting(format!("flag({flag:?})"), problem));
        }
        args.push(flag.clone());
    }
    Ok(args.into_iter().map(OsString::from).collect())
}
