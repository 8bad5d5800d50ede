//! Where a toolkit is looked for, in order.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use formats::dry_run::DryRun;
use model::error::{self, Error, Result};

use super::{Identity, Toolkit, managed, newest_first, variables};
use crate::cache::{Cache, Key};
use crate::env::{Env, executable};
use crate::{lock, process};

const VARIABLES: [&str; 5] =
    ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"];

const CURE: &str = "Install one from NVIDIA's wheels, without root (it needs Python with pip):\n  \
    cargo install gpu-build --features cli && gpu-build toolkit install\n\
    or set CUDA_PATH to the folder that holds bin/nvcc.";

/// A named way to list candidate folders. The first toolkit that they give is used.
type Place = (&'static str, fn(&Env) -> Vec<PathBuf>);

const PLACES: [Place; 4] = [
    ("nvcc on PATH", on_path),
    ("conda and Python environments", in_environments),
    ("system folders", in_system_folders),
    ("managed toolkits", managed::roots),
];

/// Searches for the toolkit when it is first asked, so that a build which only embeds files or uses a
/// bundle needs none.
pub struct Finder<'a> {
    /// From the `toolkit` setter.
    explicit: Option<&'a Path>,
    env: &'a Env,
    cache: &'a Cache,
    found: OnceLock<Toolkit>,
    compilers: Mutex<HashMap<PathBuf, Identity>>,
}

impl<'a> Finder<'a> {
    pub fn new(explicit: Option<&'a Path>, env: &'a Env, cache: &'a Cache) -> Self {
        Self { explicit, env, cache, found: OnceLock::new(), compilers: Mutex::default() }
    }

    pub fn get(&self) -> Result<&Toolkit> {
        if let Some(toolkit) = self.found.get() {
            return Ok(toolkit);
        }
        let toolkit = find(self.env, self.explicit, Some(self.cache))?;
        Ok(self.found.get_or_init(|| toolkit))
    }

    /// What stands for a C++ compiler in keys. Each is asked once in a build.
    pub fn identity_of(&self, compiler: &Path) -> Identity {
        let ask = || Identity::of_compiler(compiler, self.env, self.cache);
        *lock(&self.compilers).entry(compiler.to_owned()).or_insert_with(ask)
    }

    /// The toolkit, if the build has needed one so far.
    pub fn if_used(&self) -> Option<&Toolkit> {
        self.found.get()
    }
}

pub fn find(env: &Env, explicit: Option<&Path>, cache: Option<&Cache>) -> Result<Toolkit> {
    let mut toolkit =
        search(env, explicit, cache).map_err(|error| bad_temp_dir().unwrap_or(error))?;
    // The last goes through any link by which the toolkit was found, such as `/usr/local/cuda`.
    for file in toolkit.files.iter().chain([&executable(&toolkit.root.join("bin"), "nvcc")]) {
        env.watch_file(file);
    }
    let wrapper =
        cache.filter(|_| toolkit.is_wrapped).map(|cache| ask_wrapper(&toolkit, env, cache));
    toolkit.identity = Key::new("toolkit")
        .with(&toolkit.identity)
        .with(&wrapper)
        .with(&env.values_of(&variables::OPTIONS))
        .with(&env.values_of(&variables::INTERNALS))
        .digest();
    Ok(toolkit)
}

/// A script around nvcc may add options, or choose another nvcc, by anything at all.
fn ask_wrapper(toolkit: &Toolkit, env: &Env, cache: &Cache) -> Identity {
    let mut command = Command::new(&toolkit.nvcc);
    command.args(["--dryrun", "--keep", "-c", "empty.cu"]);
    let shown = process::run(&mut command).map(|finished| finished.stderr).unwrap_or_default();
    Identity::of_commands(&toolkit.nvcc, &DryRun::read(&shown).commands, env, cache)
}

/// nvcc does not start without a folder for temporary files, so every toolkit would seem broken.
pub fn bad_temp_dir() -> Option<Error> {
    // nvcc takes an empty variable for one that is not set.
    let is_bad = |folder: &PathBuf| !folder.as_os_str().is_empty() && !folder.is_dir();
    let folder = Some(std::env::temp_dir()).filter(is_bad)?;
    let name = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    let problem = "there is no such folder, and nvcc needs one for its temporary files. Create it, or unset the variable";
    Some(error::setting(format!("{name}={}", folder.display()), problem))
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
        return Toolkit::open(&env.root.join(root), cache).map_err(|reason| {
            let cure = "Point it at a CUDA toolkit's folder, the one that holds bin/nvcc, or remove it to search";
            error::setting(setting, format!("{reason}. {cure}"))
        });
    }
    let places = PLACES.map(|(place, candidates)| (place, candidates(env)));
    // Where the machine has exactly one toolkit, no change to `PATH` that is likely chooses another.
    let roots = places.iter().flat_map(|(_, roots)| roots);
    let programs =
        roots.filter_map(|root| executable(&root.join("bin"), "nvcc").canonicalize().ok());
    if BTreeSet::from_iter(programs).len() != 1 {
        env.watch_variable("PATH");
    }
    let mut tried = vec![format!("{}: not set", VARIABLES.join(", "))];
    for (place, roots) in places {
        if roots.is_empty() {
            tried.push(format!("{place}: none"));
        }
        for root in roots {
            match Toolkit::open(&root, cache) {
                Ok(toolkit) => return Ok(toolkit),
                Err(reason) => tried.push(format!("{place}: {}: {reason}", root.display())),
            }
        }
    }
    Err(error::not_found("a CUDA toolkit", tried, CURE))
}

fn on_path(env: &Env) -> Vec<PathBuf> {
    let root = |nvcc: &PathBuf| Some(nvcc.parent()?.parent()?.to_owned());
    env.programs("nvcc").iter().filter_map(root).collect()
}

fn in_environments(env: &Env) -> Vec<PathBuf> {
    const PACKAGE_FOLDERS: [&str; 3] =
        ["lib/python3*/*-packages", "local/lib/python3*/*-packages", "Lib/site-packages"];
    let mut roots = Vec::new();
    if let Some(conda) = env.var_os("CONDA_PREFIX").map(PathBuf::from) {
        roots.push(if cfg!(windows) { conda.join("Library") } else { conda });
    }
    for prefix in python_prefixes(env) {
        for packages in PACKAGE_FOLDERS {
            roots.extend(newest_first(&prefix, &format!("{packages}/nvidia/cu[0-9][0-9]")));
        }
    }
    roots
}

/// The folders below which pip may have installed NVIDIA's wheels.
fn python_prefixes(env: &Env) -> Vec<PathBuf> {
    let mut prefixes = Vec::new();
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        prefixes.extend(env.var_os(variable).map(PathBuf::from));
    }
    // The interpreter is in the prefix itself on Windows, and elsewhere in its `bin`.
    let levels_up = if cfg!(windows) { 1 } else { 2 };
    for python in ["python3", "python"].iter().filter_map(|name| env.program(name)) {
        prefixes.extend(python.ancestors().nth(levels_up).map(Path::to_owned));
    }
    prefixes.extend(dirs::home_dir().map(|home| home.join(".local")));
    prefixes.dedup();
    prefixes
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
