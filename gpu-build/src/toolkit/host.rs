//! The host compiler, which nvcc needs as its preprocessor and for host code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Toolkit;
use crate::cache::{Cache, Entry, Key};
use crate::env::{Env, executable};
use crate::error::{Error, Result};
use crate::formats::dry_run::{self, DryRun};
use crate::process;

#[derive(Clone, Debug)]
pub(crate) struct HostCompiler {
    /// Where it is, for messages and for noticing an upgrade.
    pub program: PathBuf,
    /// Whether nvcc must be told, with `-ccbin`.
    pub needs_flag: bool,
    /// What MSVC needs to find its headers outside a developer prompt.
    pub env: Vec<(OsString, OsString)>,
}

const DEFAULT: &str = if cfg!(windows) { "cl" } else { "gcc" };

/// Its path and its version, for messages.
pub(crate) fn describe(program: &Path) -> String {
    let banner = process::query(program, &["--version"]).unwrap_or_default();
    format!("{} ({})", program.display(), banner.lines().next().unwrap_or("version unknown"))
}

/// The user's choice, else nvcc's own, else what `cc` finds.
pub(crate) fn find(
    env: &Env,
    toolkit: &Toolkit,
    cache: Option<&Cache>,
    explicit: Option<&Path>,
) -> Result<HostCompiler> {
    let chosen =
        explicit.map(|path| (format!("host_compiler({path:?})"), path.to_owned())).or_else(|| {
            let path = PathBuf::from(env.var_os("NVCC_CCBIN")?);
            Some((format!("NVCC_CCBIN={}", path.display()), path))
        });
    let found = if let Some((setting, path)) = chosen {
        let problem = "there is no such compiler. Name a C++ compiler that this toolkit supports";
        let program = locate(&path, env).ok_or_else(|| Error::setting(setting, problem))?;
        HostCompiler { program, needs_flag: true, env: Vec::new() }
    } else if let Some(program) = nvcc_s_own(env, toolkit, cache) {
        HostCompiler { program, needs_flag: false, env: Vec::new() }
    } else {
        let tool = from_cc(env, &env.host_triple())
            .and_then(|tool| Some((locate(tool.path(), env)?, variables(&tool))));
        let (program, env) = tool.ok_or_else(|| Error::NotFound {
            what: "a C++ compiler for nvcc".into(),
            tried: vec![
                "NVCC_CCBIN: not set".into(),
                format!("nvcc's own choice, {DEFAULT}: it does not run"),
                "CXX and the platform's default: none".into(),
            ],
            cure: "Install g++ (on Windows, the MSVC build tools), or set NVCC_CCBIN to a C++ compiler.".into(),
        })?;
        HostCompiler { program, needs_flag: true, env }
    };
    env.watch_file(&found.program);
    Ok(found)
}

/// The compiler that a path, a folder or a name on `PATH` stands for.
fn locate(path: &Path, env: &Env) -> Option<PathBuf> {
    match path.to_str() {
        _ if path.is_dir() => Some(executable(path, DEFAULT)).filter(|path| path.is_file()),
        Some(name) if path.components().count() == 1 => {
            env.programs(name.trim_end_matches(".exe")).into_iter().next()
        }
        _ => path.is_file().then(|| path.to_owned()),
    }
}

/// What nvcc runs when it is told nothing. Only nvcc knows: a wrapper around it may name a compiler
/// or extend `PATH`, and its profile extends `PATH` too.
fn nvcc_s_own(env: &Env, toolkit: &Toolkit, cache: Option<&Cache>) -> Option<PathBuf> {
    let on_path = env.programs(DEFAULT).into_iter().next();
    let key = Key::new("host compiler").with(&(toolkit.identity, &on_path));
    let known = cache.and_then(|cache| cache.get::<PathBuf>(&key));
    if let Some(entry) = known.filter(|entry| entry.facts.is_file()) {
        return Some(entry.facts);
    }
    let mut command = Command::new(&toolkit.nvcc);
    command.args(["--dryrun", "-E", "empty.cu"]).env_remove("NVCC_CCBIN");
    command.env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
    let finished = process::run(&mut command).ok().filter(|finished| finished.status.success())?;
    let run = DryRun::read(&finished.stderr);
    let name = dry_run::words(run.preprocessors().next()?).into_iter().next()?;
    let folders = std::env::split_paths(run.variable("PATH").unwrap_or_default());
    let mut places = folders.map(|folder| executable(&folder, name.trim_end_matches(".exe")));
    let program = places.find(|place| place.is_file()).or_else(|| locate(name.as_ref(), env))?;
    cache.inspect(|cache| cache.put(&key, &Entry::new(&program, [])));
    Some(program)
}

/// For host code. Device code alone is preprocessed for the machine that builds, also in a cross build.
pub(crate) fn for_target(
    env: &Env,
    toolkit: &Toolkit,
    cache: &Cache,
    explicit: Option<&Path>,
) -> Result<HostCompiler> {
    let find = |explicit: Option<&Path>| find(env, toolkit, Some(cache), explicit);
    if !env.is_cross() || explicit.is_some() {
        return find(explicit);
    }
    let triple = env.target_triple();
    let tool = from_cc(env, &triple);
    let found = tool.as_ref().and_then(|tool| {
        Some(HostCompiler { env: variables(tool), ..find(Some(tool.path())).ok()? })
    });
    found.ok_or_else(|| Error::NotFound {
        what: format!("a C++ compiler for {triple}"),
        tried: Vec::from_iter(tool.map(|tool| tool.path().display().to_string())),
        cure: format!(
            "Install a cross g++, and name it in CXX_{} if it has an unusual name.",
            triple.replace('-', "_")
        ),
    })
}

fn variables(tool: &cc::Tool) -> Vec<(OsString, OsString)> {
    tool.get_envs().map(|(name, value)| (name.into(), value.into())).collect()
}

fn from_cc(env: &Env, triple: &str) -> Option<cc::Tool> {
    if cfg!(windows) {
        return cc::windows_registry::find_tool(triple, "cl.exe");
    }
    for name in [
        "CXX".into(),
        "TARGET_CXX".into(),
        format!("CXX_{triple}"),
        format!("CXX_{}", triple.replace('-', "_")),
    ] {
        env.var_os(&name);
    }
    let mut build = cc::Build::new();
    build
        .cpp(true)
        .host(&env.host_triple())
        .target(triple)
        .opt_level(0)
        .cargo_metadata(false)
        .cargo_warnings(false);
    build.try_get_compiler().ok()
}
