//! Checks and types the options of a compile: the setters together with the flags and nvcc's variables.

use std::path::{Component, PathBuf};

use model::error::{self, Result};
use model::language::FlagStyle;
use model::options::{Checkout, ChosenPath, CompileOptions, DebugInfo, Link};
use model::target::Targets;
use services::env::Env;
use services::git;
use services::toolkit::Tool;

use super::flags::{self, Origin, standard};
use super::list::Machine;
use super::scan::no_such_folder;
use super::{Context, Goal};
use crate::settings::{Include, Options, Words};

/// The order is that of nvcc's command line, where a later value replaces an earlier one.
pub(super) fn resolve(
    given: &Options,
    style: FlagStyle,
    context: Context,
) -> Result<CompileOptions> {
    let Context { goal, env, .. } = context;
    let is_fast_by_default = || {
        let value = env.var("GPU_BUILD_FAST_COMPILE").filter(|_| goal == Goal::Use);
        value.is_some_and(|value| !["0", "false", "off"].contains(&value.as_str()))
    };
    let mut options = CompileOptions {
        flag_style: style,
        compiler: given.compiler.unwrap_or_default().planned(),
        split: given.split,
        is_debug_build: goal == Goal::Use && env.is_unoptimised(),
        has_launchers: given.launchers.unwrap_or(true),
        fast_compile: given.fast_compile.unwrap_or_else(is_fast_by_default),
        nvptxcompiler: given.nvptxcompiler.unwrap_or(false),
        nvfatbin: given.nvfatbin.unwrap_or(false),
        ..CompileOptions::default()
    };
    apply_first_variables(&mut options, env)?;
    apply_includes(&mut options, given, context)?;
    apply_setters(&mut options, given)?;
    flags::apply(&mut options, given.flags.clone(), Origin::Setter, env)?;
    flags::apply_variable(&mut options, "NVCC_APPEND_FLAGS", env)?;

    if options.tile.is_only && !options.tile.is_enabled {
        options.flags.push("--enable-tile".into());
    }
    options.ptxas.extend(split("ptxas_options", &given.ptxas)?);
    options.fatbinary.extend(split("fatbinary_options", &given.fatbinary)?);
    for words in [&mut options.ptxas, &mut options.fatbinary, &mut options.nvlink] {
        flags::expand_files(words, &mut options.options_files, env)?;
    }
    for path in &options.options_files {
        env.watch_file(path);
    }
    for folder in &options.includes {
        env.watch_folder(folder);
    }
    Ok(options)
}

/// Applies the variables that the script's own settings override.
fn apply_first_variables(options: &mut CompileOptions, env: &Env) -> Result<()> {
    flags::apply_variable(options, "NVCC_PREPEND_FLAGS", env)?;
    // CMake puts this one on nvcc's command line, which comes after the variable above.
    if let Some(path) = env.var_os("CUDAHOSTCXX").map(PathBuf::from) {
        let setting = format!("CUDAHOSTCXX={}", path.display());
        options.host_compiler = Some(ChosenPath { path, setting });
    }
    Ok(())
}

/// The host compiler that these variables give a build which names none.
#[cfg(feature = "cli")]
pub(crate) fn host_compiler_from_env(env: &Env) -> Result<Option<ChosenPath>> {
    let mut options = CompileOptions::default();
    apply_first_variables(&mut options, env)?;
    flags::apply_variable(&mut options, "NVCC_APPEND_FLAGS", env)?;
    Ok(options.host_compiler)
}

fn apply_includes(options: &mut CompileOptions, given: &Options, context: Context) -> Result<()> {
    let Context { env, out_dir, .. } = context;
    for include in &given.includes {
        match include {
            Include::Folder(folder) => {
                let folder = env.shorten(folder);
                if !folder.is_dir() {
                    return Err(no_such_folder("include", &folder, env));
                }
                options.includes.push(folder);
            }
            Include::Git { url, commit, folder } => {
                let mut checkout = Checkout {
                    url: url.clone(),
                    commit: commit.to_lowercase(),
                    folder: folder.clone(),
                    path: PathBuf::new(),
                };
                check_checkout(&checkout)?;
                // It is fetched later, and only if something has to be compiled.
                checkout.path = git::place(&checkout.commit, env, out_dir);
                options.includes.push(env.shorten(&checkout.path.join(folder)));
                options.checkouts.push(checkout);
            }
        }
    }
    Ok(())
}

fn check_checkout(checkout: &Checkout) -> Result<()> {
    let Checkout { commit, folder, .. } = checkout;
    let is_hash = [40, git::LONG_HASH_DIGITS].contains(&commit.len())
        && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_hash {
        let problem = "a branch, a tag or a short hash can come to mean other files. Give the full \
                       commit hash, which `git ls-remote <url> <tag>^{}` prints";
        return Err(error::setting(checkout.setting(), problem));
    }
    if !folder.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        let problem = "the folder must be inside the repository, as `include` or `.` is";
        return Err(error::setting(checkout.setting(), problem));
    }
    Ok(())
}

fn apply_setters(options: &mut CompileOptions, given: &Options) -> Result<()> {
    for (head, value) in &given.defines {
        let value = value.as_deref().unwrap_or("1");
        let fail = |problem| error::setting(format!("define({head:?}, {value:?})"), problem);
        options.macros.define(head, value).map_err(fail)?;
    }
    if given.max_jobs == Some(0) {
        let problem = "nothing could then be compiled. Give 1 or more";
        return Err(error::setting("max_jobs(0)", problem));
    }
    if let Some(text) = &given.std {
        let fail = |problem| error::setting(format!("std({text:?})"), problem);
        options.std = Some(standard(text).map_err(fail)?);
    }
    if let Some(level @ 4..) = given.opt_level {
        return Err(error::setting(format!("opt_level({level})"), "the levels are 0 to 3"));
    }
    options.opt_level = given.opt_level;
    options.fast_math |= given.fast_math == Some(true);
    options.ftz = given.ftz.or(options.ftz);
    options.debug = options.debug.max(match (given.device_debug, given.line_info) {
        (Some(true), _) => DebugInfo::Full,
        (_, Some(true)) => DebugInfo::Lines,
        _ => DebugInfo::None,
    });
    if let Some(path) = &given.host_compiler {
        let setting = format!("host_compiler({path:?})");
        options.host_compiler = Some(ChosenPath { path: path.clone(), setting });
    }
    if given.relocatable == Some(true) {
        options.link = options.link.max(Link::Separate);
    }
    options.intermediates.are_kept |= given.keep_intermediates == Some(true);
    if let Some(count) = given.max_registers {
        options.ptxas.push(format!("--maxrregcount={count}"));
    }
    Ok(())
}

/// Turns `fast_compile` off, with a warning, if the toolkit does not have it.
pub(super) fn drop_missing_fast_compile(
    options: &mut CompileOptions,
    targets: &Targets,
    machine: Machine,
) -> Result<()> {
    if !options.fast_compile || targets.built_for_nvidia().is_empty() {
        return Ok(());
    }
    let toolkit = machine.toolkit.get()?;
    if !toolkit.takes(Tool::Nvcc, "--Ofast-compile") {
        let warning =
            format!("CUDA {} has no fast compile, so `fast_compile` does nothing", toolkit.release);
        machine.env.warn(&warning);
        options.fast_compile = false;
    }
    Ok(())
}

/// The arguments of all calls of a setter, one in each item.
pub(super) fn split(setter: &str, calls: &[Words]) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for call in calls {
        words.extend(match call {
            Words::List(list) => list.clone(),
            Words::Quoted(text) => shlex::split(text).ok_or_else(|| {
                error::setting(format!("{setter}({text:?})"), "a quote is not closed")
            })?,
        });
    }
    Ok(words)
}
