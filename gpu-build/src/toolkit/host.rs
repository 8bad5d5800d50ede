//! The host compiler, which nvcc needs as its preprocessor and for host code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::error::{Error, Result};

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
    let banner = crate::process::query(program, &["--version"]).unwrap_or_default();
    format!("{} ({})", program.display(), banner.lines().next().unwrap_or("version unknown"))
}

/// The user's choice, else nvcc's own, else what `cc` finds.
pub(crate) fn find(env: &Env, explicit: Option<&Path>) -> Result<HostCompiler> {
    let chosen =
        explicit.map(|path| (format!("host_compiler({path:?})"), path.to_owned())).or_else(|| {
            let path = PathBuf::from(env.var_os("NVCC_CCBIN")?);
            Some((format!("NVCC_CCBIN={}", path.display()), path))
        });
    let locate = |path: &Path| match path.to_str() {
        _ if path.is_dir() => {
            Some(crate::env::executable(path, DEFAULT)).filter(|path| path.is_file())
        }
        Some(name) if path.components().count() == 1 => {
            env.programs(name.trim_end_matches(".exe")).into_iter().next()
        }
        _ => path.is_file().then(|| path.to_owned()),
    };
    let found = if let Some((setting, path)) = chosen {
        let problem = "there is no such compiler. Name a C++ compiler that this toolkit supports";
        let program = locate(&path).ok_or_else(|| Error::setting(setting, problem))?;
        HostCompiler { program, needs_flag: true, env: Vec::new() }
    } else if let Some(program) = locate(Path::new(DEFAULT)) {
        HostCompiler { program, needs_flag: false, env: Vec::new() }
    } else {
        let tool = from_cc(env, &env.host_triple())
            .and_then(|tool| Some((locate(tool.path())?, variables(&tool))));
        let (program, env) = tool.ok_or_else(|| Error::NotFound {
            what: "a C++ compiler for nvcc".into(),
            tried: vec![
                "NVCC_CCBIN: not set".into(),
                format!("{DEFAULT} on PATH: none"),
                "CXX and the platform's default: none".into(),
            ],
            cure: "Install g++ (on Windows, the MSVC build tools), or set NVCC_CCBIN to a C++ compiler.".into(),
        })?;
        HostCompiler { program, needs_flag: true, env }
    };
    env.watch_file(&found.program);
    Ok(found)
}

/// For host code. Device code alone is preprocessed for the machine that builds, also in a cross build.
pub(crate) fn for_target(env: &Env, explicit: Option<&Path>) -> Result<HostCompiler> {
    if !env.is_cross() || explicit.is_some() {
        return find(env, explicit);
    }
    let triple = env.target_triple();
    let tool = from_cc(env, &triple);
    let found = tool.as_ref().and_then(|tool| {
        Some(HostCompiler { env: variables(tool), ..find(env, Some(tool.path())).ok()? })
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
