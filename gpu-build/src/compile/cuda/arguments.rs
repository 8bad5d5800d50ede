//! A module's options as nvcc's arguments.
//!
//! nvcc pastes its arguments into shell commands, so none of the user's text is an argument unless
//! it is plainly safe. The rest goes to the host compiler in files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::plan::{Link, Macro, ModulePlan};
use crate::process::{is_safe_to_forward, is_shell_safe};
use crate::session::Session;
use crate::toolkit::Tool;
use crate::toolkit::host::HostCompiler;

/// The host compiler's option that reads a file before the source.
const FORCE_INCLUDE: &str = if cfg!(windows) { "-FI" } else { "-include" };

#[derive(Clone, Debug, serde::Serialize)]
pub(super) struct Arguments {
    /// Those that choose the host compiler.
    pub host: Vec<OsString>,
    /// The user's options, in their order.
    pub options: Vec<OsString>,
    /// Those that keep names with internal linkage from depending on the folder and on chance.
    pub seed: Vec<OsString>,
    /// Those that only the preprocessor takes.
    pub preprocessor: Vec<OsString>,
    /// The macros that cannot be arguments, as directives.
    macros: String,
    /// The macros that must wait until nvcc has read its own header, as directives.
    pub late_macros: String,
    /// The folders, if one cannot be an argument, as the host compiler's response file.
    folders: String,
}

impl Arguments {
    /// Without the macros.
    pub fn new(plan: &ModulePlan, host: &HostCompiler, session: &Session) -> Result<Self> {
        let options = &plan.options;
        let mut preprocessor = Vec::new();
        let mut folders = String::new();
        let system_option = if cfg!(windows) { "-external:I" } else { "-isystem" };
        let are_safe = options.includes.iter().chain(&options.system_includes).all(is_shell_safe);
        for (option, host_option, list) in
            [("-I", "-I", &options.includes), ("-isystem", system_option, &options.system_includes)]
        {
            for folder in list.iter().map(|folder| as_operand(folder)) {
                if are_safe {
                    preprocessor.extend([option.into(), folder.into()]);
                } else {
                    folders += &format!("{host_option} {}\n", quoted(&folder)?);
                }
            }
        }
        preprocessor.extend(file_macro_renames(plan, session));
        Ok(Self {
            host: host_arguments(host)?,
            options: user_options(plan)?,
            seed: seed_arguments(plan, session)?,
            preprocessor,
            macros: String::new(),
            late_macros: String::new(),
            folders,
        })
    }

    /// Defines or undefines a macro before nvcc's own header, as `-D` and `-U` do.
    pub fn add_macro(&mut self, item: Macro) {
        if item.is_plain() {
            self.preprocessor.push(item.argument().into());
        } else {
            self.macros += &item.to_string();
        }
    }

    /// Those for the preprocessor, with the files that they name written into `scratch`. nvcc puts
    /// them before its own headers and folders, as it does with `-D` and `-I`.
    pub fn for_preprocessor(&self, is_cuda: bool, scratch: &Scratch) -> Result<Vec<OsString>> {
        let mut arguments = Vec::new();
        if !self.macros.is_empty() {
            // The last step of a host object compiles preprocessed text, without `__CUDACC__`. It
            // must not expand the macros a second time.
            let condition = if is_cuda { "defined(__CUDACC__)" } else { "1" };
            let text = format!("#if {condition}\n{}#endif\n", self.macros);
            let file = scratch.write("macros.h", text)?;
            arguments.push(format!("-Xcompiler={FORCE_INCLUDE},\"{}\"", file.display()).into());
        }
        if !self.folders.is_empty() {
            let file = scratch.write("folders.rsp", &self.folders)?;
            arguments.push(format!("-Xcompiler=\"@{}\"", file.display()).into());
        }
        arguments.extend(self.preprocessor.iter().cloned());
        Ok(arguments)
    }
}

/// A path as it was written, since `__FILE__` shows it, unless it would be read as an option.
pub(super) fn as_operand(path: &Path) -> PathBuf {
    let is_option = matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'@' | b'=', ..]);
    if is_option { Path::new(".").join(path) } else { path.to_owned() }
}

/// For a response file.
fn quoted(folder: &Path) -> Result<String> {
    let problem = "nvcc cannot search a folder whose name is not Unicode. Rename it";
    let text = folder.to_str().ok_or_else(|| Error::in_source(folder, problem))?;
    let text = text.replace('\\', if cfg!(windows) { "/" } else { "\\\\" });
    Ok(format!("\"{}\"", text.replace('"', "\\\"")))
}

fn host_arguments(host: &HostCompiler) -> Result<Vec<OsString>> {
    if !host.needs_flag {
        return Ok(Vec::new());
    }
    if !is_shell_safe(&host.program) {
        let problem = "nvcc cannot run a host compiler with shell characters in its path";
        return Err(Error::in_source(&host.program, problem));
    }
    Ok(vec!["-ccbin".into(), host.program.clone().into()])
}

fn user_options(plan: &ModulePlan) -> Result<Vec<OsString>> {
    let options = &plan.options;
    let mut arguments = options.summary();
    arguments.extend((options.link != Link::None).then(|| "-rdc=true".into()));
    let is_safe =
        |flag: &str| flag.split(',').all(|item| is_safe_to_forward(item.trim_end_matches('\\')));
    if let Some(flag) =
        options.flags.iter().chain(&options.optimiser_flags).find(|flag| !is_safe(flag))
    {
        let problem = "nvcc would hand its special characters to a shell. Use `define` or `include`, which take any text";
        return Err(Error::setting(format!("flag({flag:?})"), problem));
    }
    arguments.extend(options.flags.iter().cloned());
    arguments.extend(options.is_verbose.then(|| "--verbose".into()));
    Ok(arguments.into_iter().map(OsString::from).collect())
}

fn seed_arguments(plan: &ModulePlan, session: &Session) -> Result<Vec<OsString>> {
    let seed = &plan.seed;
    let mut arguments = vec!["-Xcicc".into(), format!("--orig_src_path_name,{seed}").into()];
    if session.toolkit()?.takes(Tool::Nvcc, "--frandom-seed") {
        arguments.push(format!("-frandom-seed=0x{seed}").into());
    }
    Ok(arguments)
}

/// `__FILE__` must not depend on where the crate or its output folder is.
fn file_macro_renames(plan: &ModulePlan, session: &Session) -> Vec<OsString> {
    let env = &session.env;
    let source = &plan.source.path;
    let mut renames = Vec::new();
    if !is_shell_safe(source) {
        renames.push((env.root.join(""), ""));
    }
    let mut folders = plan.options.includes.iter().chain([source]);
    if folders.any(|path| session.below_out_dir(path).is_some()) {
        let folder = env.shorten(session.outer_out_dir());
        // The preprocessor puts `./` before a forced include.
        renames.push((Path::new(".").join(&folder), "OUT_DIR"));
        renames.push((folder, "OUT_DIR"));
    }
    let arguments = renames.iter().filter(|_| cfg!(unix)).filter_map(|(folder, name)| {
        // nvcc does not quote what it forwards.
        let is_plain = |text: &&str| is_safe_to_forward(text) && !text.contains([' ', '=']);
        let folder = folder.to_str().filter(is_plain)?;
        Some(format!("-Xcompiler=-fmacro-prefix-map={folder}={name}").into())
    });
    arguments.collect()
}
