//! Finds a Python that has Triton.

use std::path::{Path, PathBuf};

use model::error::{self, Error, Result};
use model::paths::folder_of;
use services::cache::{Cache, Key};
use services::env::{Env, executable};
use services::process;

/// Before it, Triton's compiler has another interface.
pub(super) const OLDEST_TRITON: &str = "3.4";
const VARIABLE: &str = "GPU_BUILD_PYTHON";
const NAMES: [&str; 2] = ["python3", "python"];

/// It imports nothing of Triton's, which would take ten times as long. The working folder is not searched.
const PROBE: &str = "import sys; sys.path[:] = filter(None, sys.path); import importlib.util as u; \
                     print(sys.version_info[:2]); print(getattr(u.find_spec('triton'), 'origin', None) or '')";

pub(super) struct Python {
    pub program: PathBuf,
    /// Its release, and Triton's compiled library. Triton's other files are among a result's inputs.
    pub identity: Key,
}

pub(super) fn find(env: &Env, cache: &Cache) -> Result<Python> {
    let candidates = candidates(env);
    let mut tried = Vec::new();
    for program in &candidates {
        match open(program, env, cache) {
            Ok(python) => return Ok(python),
            Err(reason) => tried.push(format!("{}: {reason}", program.display())),
        }
    }
    if tried.is_empty() {
        tried.push(format!(
            "{VARIABLE}, VIRTUAL_ENV, CONDA_PREFIX, and python3 and python on PATH: none"
        ));
    }
    Err(missing(tried, candidates.first().map_or(NAMES[0].as_ref(), PathBuf::as_path)))
}

pub(super) fn missing(tried: Vec<String>, python: &Path) -> Error {
    let cure = format!(
        "Install it with\n  {} -m pip install 'triton>={OLDEST_TRITON}'\nor set {VARIABLE} to a Python that has it.",
        python.display()
    );
    error::not_found(format!("Triton {OLDEST_TRITON} or later"), tried, cure)
}

fn candidates(env: &Env) -> Vec<PathBuf> {
    if let Some(chosen) = env.var_os(VARIABLE) {
        let on_path = chosen.to_str().and_then(|name| env.program(name));
        return vec![on_path.unwrap_or(env.root.join(chosen))];
    }
    let mut candidates = Vec::new();
    for prefix in ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(|name| env.var_os(name)) {
        for folder in ["bin", "Scripts", ""] {
            candidates.push(executable(&Path::new(&prefix).join(folder), "python"));
        }
    }
    candidates.retain(|program| program.is_file());
    candidates.extend(NAMES.iter().filter_map(|name| env.program(name)));
    candidates
}

fn open(program: &Path, env: &Env, cache: &Cache) -> Result<Python, String> {
    let answer = process::query(program, &["-B", "-c", PROBE])?;
    let (release, origin) = answer.trim().split_once('\n').ok_or("it has no Triton")?;
    let library = folder_of(origin.as_ref()).join("_C/libtriton.so");
    env.watch_file(&library);
    let identity = Key::new("triton").with(&release).with(&origin).with(&cache.digest_of(&library));
    Ok(Python { program: program.to_owned(), identity })
}
