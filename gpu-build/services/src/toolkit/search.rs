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

/// These name nvcc, as for CMake and for `cc`.
const PROGRAM_VARIABLES: [&str; 2] = ["CUDACXX", "NVCC"];
const FOLDER_VARIABLES: [&str; 5] =
    ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"];

/// A named way to list programs that may be nvcc. The first toolkit that they give is used.
type Place = (&'static str, fn(&Env) -> Vec<PathBuf>);

const PLACES: [Place; 4] = [
    ("nvcc on PATH", |env| env.programs("nvcc")),
    ("conda and Python environments", |env| programs_in(in_environments(env))),
    ("system folders", |env| programs_in(in_system_folders(env))),
    ("managed toolkits", |env| programs_in(managed::roots(env))),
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
    toolkit.files.iter().for_each(|file| env.watch_file(file));
    env.note_choice(format!("the toolkit {}", toolkit.root.display()), &toolkit.origin);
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
    let shown = process::run(&mut command).map(|finished| finished.messages()).unwrap_or_default();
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
    let Some((setting, program)) = chosen_by_user(env, explicit) else {
        return search_places(env, cache);
    };
    let opened = program.and_then(|nvcc| open(&nvcc, setting.clone(), env, cache));
    opened.map_err(|reason| {
        let names_program = PROGRAM_VARIABLES.iter().any(|name| setting.starts_with(name));
        let wanted = match names_program {
            true => "nvcc or a wrapper around it",
            false => "a CUDA toolkit's folder, the one that holds bin/nvcc",
        };
        let mut problem = format!("{reason}. Point it at {wanted}, or remove it to search");
        if let Ok(Toolkit { release, root, .. }) = search_places(env, cache) {
            problem += &format!(". A search finds CUDA {release} in {}", root.display());
        }
        error::setting(setting, problem)
    })
}

/// The setting that chooses a toolkit, if there is one, and its nvcc or why it has none.
fn chosen_by_user(env: &Env, explicit: Option<&Path>) -> Option<(String, Result<PathBuf, String>)> {
    let in_folder = |root: &Path| {
        let nvcc = executable(&env.root.join(root).join("bin"), "nvcc");
        if nvcc.is_file() { Ok(nvcc) } else { Err("no bin/nvcc".to_owned()) }
    };
    if let Some(root) = explicit {
        return Some((format!("toolkit({root:?})"), in_folder(root)));
    }
    let mut names = PROGRAM_VARIABLES.into_iter().chain(FOLDER_VARIABLES);
    let (name, value) = names.find_map(|name| Some((name, PathBuf::from(env.var_os(name)?))))?;
    let is_program = PROGRAM_VARIABLES.contains(&name);
    let nvcc = if is_program { program_named(&value, env) } else { in_folder(&value) };
    Some((format!("{name}={}", value.display()), nvcc))
}

/// Finds the program that a path or a name on `PATH` stands for.
fn program_named(value: &Path, env: &Env) -> Result<PathBuf, String> {
    let text = value.to_string_lossy();
    let found = if value.components().count() == 1 {
        env.watch_variable("PATH");
        env.program(text.trim_end_matches(".exe"))
    } else {
        Some(env.root.join(value)).filter(|path| path.is_file())
    };
    found.ok_or_else(|| match text.contains(' ') {
        true => "there is no such program. Options go in NVCC_PREPEND_FLAGS, and sccache in GPU_BUILD_WRAPPER".into(),
        false => "there is no such program".into(),
    })
}

fn open(nvcc: &Path, origin: String, env: &Env, cache: Option<&Cache>) -> Result<Toolkit, String> {
    let toolkit = Toolkit::of_program(nvcc, cache)?;
    // This path goes through any link by which the toolkit was found, such as `/usr/local/cuda`.
    env.watch_file(nvcc);
    Ok(Toolkit { origin, ..toolkit })
}

fn search_places(env: &Env, cache: Option<&Cache>) -> Result<Toolkit> {
    let places = PLACES.map(|(place, candidates)| (place, candidates(env)));
    // Where the machine has exactly one toolkit, no change to `PATH` that is likely chooses another.
    let programs = places.iter().flat_map(|(_, programs)| programs);
    if BTreeSet::from_iter(programs.filter_map(|nvcc| nvcc.canonicalize().ok())).len() != 1 {
        env.watch_variable("PATH");
    }
    let variables = [&PROGRAM_VARIABLES[..], &FOLDER_VARIABLES].concat();
    let mut tried = vec![format!("{}: not set", variables.join(", "))];
    let mut passed_over = String::new();
    for (place, programs) in places {
        if programs.is_empty() {
            tried.push(format!("{place}: none"));
        }
        for nvcc in programs {
            let shown = nvcc.display();
            let reason = match open(&nvcc, format!("{place} ({shown}){passed_over}"), env, cache) {
                Ok(toolkit) => return Ok(toolkit),
                Err(reason) => reason,
            };
            tried.push(format!("{place}: {shown}: {reason}"));
            if nvcc.is_file() && !passed_over.contains(&shown.to_string()) {
                passed_over += &format!("; {shown} was passed over: {reason}");
            }
        }
    }
    Err(error::not_found("a CUDA toolkit", tried, cure()))
}

/// Says how to get a toolkit. The command is installed from where this crate is, unless that is a registry.
fn cure() -> String {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    let package = match this_crate.parent().filter(|_| this_crate.ends_with("services")) {
        Some(folder) => format!("--path {folder:?}"),
        None => "gpu-build".to_owned(),
    };
    format!(
        "Install one from NVIDIA's wheels, without root (it needs Python with pip):\n  \
         cargo install {package} --features cli && gpu-build toolkit install\n\
         or set CUDA_PATH to the folder that holds bin/nvcc."
    )
}

fn programs_in(roots: Vec<PathBuf>) -> Vec<PathBuf> {
    roots.iter().map(|root| executable(&root.join("bin"), "nvcc")).collect()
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
