//! The host compiler, which nvcc needs as its preprocessor and for host code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use formats::dry_run::{self, DryRun};
use model::error::{self, Result};
use model::options::ChosenPath;

use super::Toolkit;
use crate::cache::{Cache, Key};
use crate::env::{Env, executable};
use crate::process;

#[derive(Clone)]
pub struct HostCompiler {
    /// Where it is, for messages and for noticing an upgrade.
    pub program: PathBuf,
    /// Whether nvcc must be told, with `-ccbin`.
    pub needs_flag: bool,
    /// What MSVC needs to find its headers outside a developer prompt.
    pub env: Vec<(OsString, OsString)>,
}

const DEFAULT: &str = if cfg!(windows) { "cl" } else { "gcc" };

/// The other cure for a missing host compiler.
pub const OR_NVRTC: &str = "A module can do without one, with `compiler(Compiler::Nvrtc)`, \
    but NVRTC has other standard headers and macros, so its results can differ";

/// Its path and its version, for messages.
pub fn describe(program: &Path) -> String {
    let banner = match cfg!(windows) {
        // MSVC has no option for it.
        true => process::run(&mut Command::new(program)).map(|run| run.stderr).unwrap_or_default(),
        false => process::query(program, &["--version"]).unwrap_or_default(),
    };
    format!("{} ({})", program.display(), banner.lines().next().unwrap_or("version unknown"))
}

/// The user's choice, else nvcc's own, else what `cc` finds. On Windows, nvcc's own is the one on `PATH`.
pub fn find(
    env: &Env,
    toolkit: &Toolkit,
    cache: Option<&Cache>,
    explicit: Option<&ChosenPath>,
) -> Result<HostCompiler> {
    let (found, origin) = if let Some(ChosenPath { path, setting }) = chosen_by_user(explicit, env)
    {
        let problem = "there is no such compiler. Name a C++ compiler that this toolkit supports";
        let program = locate(&path, env).ok_or_else(|| error::setting(&setting, problem))?;
        (HostCompiler { program, needs_flag: true, env: Vec::new() }, setting)
    } else if let Some(program) = default_of_nvcc(env, toolkit, cache) {
        (HostCompiler { program, needs_flag: false, env: Vec::new() }, "nvcc's own choice".into())
    } else {
        (found_by_cc(env)?, "the `cc` crate's search, since nvcc finds none that runs".into())
    };
    env.watch_file(&found.program);
    env.note_choice(format!("the host compiler {}", found.program.display()), &origin);
    Ok(found)
}

fn chosen_by_user(explicit: Option<&ChosenPath>, env: &Env) -> Option<ChosenPath> {
    explicit.cloned().or_else(|| {
        let path = PathBuf::from(env.var_os("NVCC_CCBIN")?);
        Some(ChosenPath { setting: format!("NVCC_CCBIN={}", path.display()), path })
    })
}

fn found_by_cc(env: &Env) -> Result<HostCompiler> {
    if let Some(tool) = from_cc(env, &env.host_triple())
        && let Some(program) = locate(tool.path(), env)
    {
        return Ok(HostCompiler { program, needs_flag: true, env: variables(&tool) });
    }
    let tried = vec![
        "CUDAHOSTCXX, NVCC_CCBIN: not set".into(),
        format!("nvcc's own choice, {DEFAULT}: it does not run"),
        "CXX and the platform's default: none".into(),
    ];
    let cure = format!(
        "Install g++ (on Windows, the MSVC build tools), or set NVCC_CCBIN to a C++ compiler. {OR_NVRTC}."
    );
    Err(error::not_found("a C++ compiler for nvcc", tried, cure))
}

/// The compiler that a path, a folder or a name on `PATH` stands for.
fn locate(path: &Path, env: &Env) -> Option<PathBuf> {
    match path.to_str() {
        _ if path.is_dir() => Some(executable(path, DEFAULT)).filter(|path| path.is_file()),
        Some(name) if path.components().count() == 1 => env.program(name.trim_end_matches(".exe")),
        _ => path.is_file().then(|| path.to_owned()),
    }
}

/// What nvcc runs when it is told nothing. Only nvcc knows: a wrapper around it may name a compiler
/// or extend `PATH`, and its profile extends `PATH` too.
fn default_of_nvcc(env: &Env, toolkit: &Toolkit, cache: Option<&Cache>) -> Option<PathBuf> {
    let on_path = env.program(DEFAULT);
    if cfg!(windows) {
        return on_path;
    }
    let key = Key::new("host compiler").with(&toolkit.identity).with(&(&toolkit.root, &on_path));
    let known = cache.and_then(|cache| cache.get::<PathBuf>(&key));
    if let Some(program) = known.filter(|program| program.is_file()) {
        return Some(program);
    }
    let mut command = Command::new(&toolkit.nvcc);
    command.args(["--dryrun", "-E", "empty.cu"]).env_remove("NVCC_CCBIN");
    command.env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
    let finished = process::run(&mut command).ok().filter(|finished| finished.status.success())?;
    let run = DryRun::read(&finished.stderr);
    let name = dry_run::words(run.preprocessors().next()?).into_iter().next()?;
    let folders = std::env::split_paths(run.variable("PATH").unwrap_or_default());
    let mut places = folders.map(|folder| executable(&folder, &name));
    let program = places.find(|place| place.is_file()).or_else(|| locate(name.as_ref(), env))?;
    if let Some(cache) = cache {
        cache.put(&key, &program);
    }
    Some(program)
}

/// For host code. Device code alone is preprocessed for the machine that builds, also in a cross build.
pub fn for_target(
    env: &Env,
    toolkit: &Toolkit,
    cache: &Cache,
    explicit: Option<&ChosenPath>,
) -> Result<HostCompiler> {
    let find = |explicit: Option<&ChosenPath>| find(env, toolkit, Some(cache), explicit);
    if !env.is_cross() || explicit.is_some() {
        return find(explicit);
    }
    let triple = env.target_triple();
    let tool = from_cc(env, &triple);
    let found = tool.as_ref().and_then(|tool| {
        let setting = format!("the `cc` crate's search for {triple}");
        let chosen = ChosenPath { path: tool.path().to_owned(), setting };
        Some(HostCompiler { env: variables(tool), ..find(Some(&chosen)).ok()? })
    });
    found.ok_or_else(|| {
        let tried = Vec::from_iter(tool.map(|tool| tool.path().display().to_string()));
        let variable = format!("CXX_{}", triple.replace('-', "_"));
        let cure =
            format!("Install a cross g++, and name it in {variable} if it has an unusual name.");
        error::not_found(format!("a C++ compiler for {triple}"), tried, cure)
    })
}

fn variables(tool: &cc::Tool) -> Vec<(OsString, OsString)> {
    tool.get_envs().map(|(name, value)| (name.into(), value.into())).collect()
}

fn from_cc(env: &Env, triple: &str) -> Option<cc::Tool> {
    if cfg!(windows) {
        return cc::windows_registry::find_tool(triple, "cl.exe");
    }
    // These are the variables that `cc` reads. It is kept quiet, so Cargo hears of them here.
    env.watch_variable("CXX");
    env.watch_variable("TARGET_CXX");
    env.watch_variable(&format!("CXX_{triple}"));
    env.watch_variable(&format!("CXX_{}", triple.replace('-', "_")));
    let mut build = cc::Build::new();
    build.cpp(true).host(&env.host_triple()).target(triple).opt_level(0);
    build.cargo_metadata(false).cargo_warnings(false).try_get_compiler().ok()
}
