//! Where a toolkit is looked for, in order.

use std::path::{Path, PathBuf};

use super::{Toolkit, managed, variables};
use crate::cache::{Cache, Key};
use crate::env::Env;
use crate::error::{Error, Result};

const VARIABLES: [&str; 5] =
    ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"];

const CURE: &str = "Install one from NVIDIA's wheels, without root (it needs Python with pip):\n  \
    cargo install gpu-build --features cli && gpu-build toolkit install\n\
    or set CUDA_PATH to the folder that holds bin/nvcc.";

/// A named way to list candidate folders. Later ones are not consulted, so not watched, once an
/// earlier one has given a toolkit.
type Place = (&'static str, fn(&Env) -> Vec<PathBuf>);

const PLACES: [Place; 4] = [
    ("nvcc on PATH", on_path),
    ("conda and Python environments", in_environments),
    ("system folders", in_system_folders),
    ("managed toolkits", managed::roots),
];

#[cfg(feature = "cli")]
pub(crate) fn find(env: &Env, explicit: Option<&Path>) -> Result<Toolkit> {
    find_with(env, explicit, None)
}

pub(crate) fn find_with(
    env: &Env,
    explicit: Option<&Path>,
    cache: Option<&Cache>,
) -> Result<Toolkit> {
    let mut toolkit =
        search(env, explicit, cache).map_err(|error| bad_temp_dir().unwrap_or(error))?;
    [&toolkit.nvcc, &toolkit.ptxas, &toolkit.fatbinary]
        .into_iter()
        .for_each(|tool| env.watch_file(tool));
    let names = variables::OPTIONS.iter().chain(&variables::INTERNALS);
    let values: Vec<_> = names.map(|name| env.var_os(name)).collect();
    toolkit.identity = Key::new("toolkit").with(&(toolkit.identity, values)).digest();
    Ok(toolkit)
}

/// nvcc does not start without a folder for temporary files, so every toolkit would seem broken.
pub(crate) fn bad_temp_dir() -> Option<Error> {
    // nvcc takes an empty variable for one that is not set.
    let is_bad = |folder: &PathBuf| !folder.as_os_str().is_empty() && !folder.is_dir();
    let folder = Some(std::env::temp_dir()).filter(is_bad)?;
    let name = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    let problem = "there is no such folder, and nvcc needs one for its temporary files. Create it, or unset the variable";
    Some(Error::setting(format!("{name}={}", folder.display()), problem))
}

fn search(env: &Env, explicit: Option<&Path>, cache: Option<&Cache>) -> Result<Toolkit> {
    let chosen = match explicit {
        Some(root) => Some((format!("toolkit({root:?})"), root.to_owned())),
        None => VARIABLES.into_iter().find_map(|name| {
            let root = PathBuf::from(env.var_os(name)?);
            Some((format!("{name}={}", root.display()), root))
        }),
    };
    if let Some((setting, root)) = chosen {
        return Toolkit::open_with(&env.root.join(root), cache).map_err(|reason| {
            let cure = "Point it at a CUDA toolkit's folder, the one that holds bin/nvcc, or remove it to search";
            Error::setting(setting, format!("{reason}. {cure}"))
        });
    }
    let mut tried = vec![format!("{}: not set", VARIABLES.join(", "))];
    for (place, candidates) in PLACES {
        let roots = candidates(env);
        if roots.is_empty() {
            tried.push(format!("{place}: none"));
        }
        for root in roots {
            match Toolkit::open_with(&root, cache) {
                Ok(toolkit) => return Ok(toolkit),
                Err(reason) => tried.push(format!("{place}: {}: {reason}", root.display())),
            }
        }
    }
    Err(Error::NotFound { what: "a CUDA toolkit".into(), tried, cure: CURE.into() })
}

fn on_path(env: &Env) -> Vec<PathBuf> {
    env.programs("nvcc")
        .iter()
        .filter_map(|nvcc| Some(nvcc.parent()?.parent()?.to_owned()))
        .collect()
}

fn in_environments(env: &Env) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    let conda = env.var_os("CONDA_PREFIX").map(PathBuf::from);
    roots.extend(
        conda
            .iter()
            .map(|prefix| if cfg!(windows) { prefix.join("Library") } else { prefix.clone() }),
    );
    let interpreters =
        ["python3", "python"].iter().flat_map(|name| env.programs(name).into_iter().take(1));
    let mut prefixes: Vec<_> = (env.var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter())
        .chain(conda)
        .chain(interpreters.filter_map(|python| {
            Some(python.ancestors().nth(if cfg!(windows) { 1 } else { 2 })?.to_owned())
        }))
        .chain(dirs::home_dir().map(|home| home.join(".local")))
        .collect();
    prefixes.dedup();
    for prefix in prefixes {
        for packages in
            ["lib/python3*/*-packages", "local/lib/python3*/*-packages", "Lib/site-packages"]
        {
            roots.extend(newest_first(&prefix, &format!("{packages}/nvidia/cu[0-9][0-9]")));
        }
    }
    roots
}

fn in_system_folders(env: &Env) -> Vec<PathBuf> {
    if cfg!(windows) {
        let programs = PathBuf::from(env.var_os("ProgramFiles").unwrap_or_default());
        return newest_first(&programs, "NVIDIA GPU Computing Toolkit/CUDA/v*");
    }
    let mut roots = vec![PathBuf::from("/usr/local/cuda"), PathBuf::from("/opt/cuda")];
    roots.extend(newest_first(Path::new("/usr/local"), "cuda-*"));
    roots.extend(newest_first(Path::new("/opt/nvidia/hpc_sdk"), "*/*/cuda/[0-9]*"));
    roots.push(PathBuf::from("/usr"));
    roots
}

/// The matches below a folder, ordered by the numbers in their paths: `cuda-12.10` before `cuda-12.9`.
pub(crate) fn newest_first(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    let mut paths: Vec<_> = glob::glob(&pattern).into_iter().flatten().flatten().collect();
    paths.sort_by_cached_key(|path| {
        let text = path.to_string_lossy();
        let numbers =
            text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
        std::cmp::Reverse(numbers.collect::<Vec<u64>>())
    });
    paths
}
