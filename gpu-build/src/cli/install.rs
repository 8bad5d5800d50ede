//! Installs a managed toolkit from NVIDIA's wheels, with pip.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use model::error::{self, Error, Result};
use model::text::list;
use services::env::Env;
use services::scratch::Scratch;
use services::toolkit::{Toolkit, managed};
use services::{files, process};

pub(super) const DEFAULT_VERSION: &str = "13.0";
/// The release of NVIDIA's meta-package that the default version stands for.
const DEFAULT_RELEASE: &str = "13.0.2";
const DEFAULT_FOLDER: &str = "cuda-13.0.88";
/// The meta-package pins the versions of only the parts that are asked for, so all are named here.
const CORE: [&str; 8] =
    ["nvcc", "nvvm", "crt", "nvrtc", "nvptxcompiler", "nvfatbin", "cccl", "cudart"];
/// The meta-package does not offer these. Each is the wheel `nvidia-cuda-<name>`.
const TOOLS: [&str; 2] = ["cuobjdump", "nvdisasm"];
/// In an install's folder: its parts, one on each line.
const COMPONENTS_FILE: &str = "components.txt";

/// Downloads nothing if that version is there with those components.
pub(super) fn install(version: &str, components: Vec<String>, env: &Env) -> Result<Toolkit> {
    let fail = |problem: String| error::setting(format!("toolkit install {version}"), problem);
    let major = major_release(version).map_err(fail)?;
    let (requirement, name) = match version {
        DEFAULT_VERSION => (DEFAULT_RELEASE.to_owned(), DEFAULT_FOLDER.to_owned()),
        _ => (format!("{version}.*"), format!("cuda-{version}")),
    };
    let Some(folder) = managed::folder(env) else {
        let problem = "there is no cache folder to install into. Set HOME or XDG_CACHE_HOME";
        return Err(error::setting("HOME", problem));
    };
    let _one_at_a_time = lock(&folder)?;

    let whole = folder.join(&name);
    let partial = folder.join("partial");
    let open = |install: &Path| Toolkit::open(&install.join(format!("nvidia/cu{major}")), None);
    let present = fs::read_to_string(whole.join(COMPONENTS_FILE)).unwrap_or_default();
    let present: BTreeSet<_> = present.lines().chain(CORE).map(str::to_owned).collect();
    let mut wanted = present.clone();
    wanted.extend(components.iter().map(|name| name.to_lowercase()));
    if let Ok(toolkit) = open(&whole)
        && wanted == present
    {
        make_linkable(&toolkit, env)?;
        return Ok(toolkit);
    }
    // An interrupted install may have left files here.
    if partial.exists() {
        fs::remove_dir_all(&partial).map_err(error::io("remove", &partial))?;
    }
    let untouched = |problem: String| fail(format!("{problem}\nNothing was installed or removed"));
    if wanted != present {
        let offered = offered_components(&requirement, &partial, env, &untouched)?;
        if let Some(unknown) = wanted.difference(&present).find(|name| !offered.contains(*name)) {
            let core = BTreeSet::from(CORE.map(str::to_owned));
            let names = list(offered.difference(&core));
            return Err(untouched(format!(
                "there is no component {unknown:?}. `--with` takes {names}"
            )));
        }
    }
    // The install is made aside and then moved into place, so a failure leaves the old one whole.
    let new = Scratch::new(&partial)?;
    let old = Scratch::new(&partial)?;
    let wanted = Vec::from_iter(wanted);
    eprintln!("Installing CUDA {version} from NVIDIA's wheels into {}", whole.display());
    let requirements = requirements(&wanted, &requirement, major);
    pip(&Vec::from_iter(requirements.iter().map(String::as_str)), new.path(), env, &untouched)?;
    let downloaded = open(new.path()).map_err(untouched)?;
    make_linkable(&downloaded, env)?;
    files::write(&new.path().join(COMPONENTS_FILE), wanted.join("\n").as_bytes())?;
    if whole.exists() {
        fs::rename(&whole, old.path().join(&name)).map_err(error::io("replace", &whole))?;
    }
    fs::rename(new.path(), &whole).map_err(error::io("write", &whole))?;
    open(&whole).map_err(fail)
}

/// What pip is asked for. A later tool of the same major release reads all that an earlier one does.
fn requirements(components: &[String], release: &str, major: u32) -> Vec<String> {
    let (tools, parts): (Vec<_>, Vec<_>) =
        components.iter().map(String::as_str).partition(|name| TOOLS.contains(name));
    let mut requirements = vec![format!("cuda-toolkit[{}]=={release}", parts.join(","))];
    requirements.extend(tools.iter().map(|name| format!("nvidia-cuda-{name}=={major}.*")));
    requirements
}

/// The first number of a version, or why that version cannot be installed.
fn major_release(version: &str) -> Result<u32, String> {
    let numbers: Option<Vec<u32>> = version.split('.').map(|number| number.parse().ok()).collect();
    let major = match numbers {
        // `parse` accepts a plus sign before a number.
        Some(numbers) if !version.contains('+') => numbers[0],
        _ => return Err("write a version such as 13, 13.2 or 13.2.1".into()),
    };
    if major < 13 {
        return Err(format!(
            "NVIDIA's wheels have nvcc only from CUDA 13 on. Take it from conda-forge \
             (`cuda-nvcc` with `cuda-version={version}`) or NVIDIA's installer, and set CUDA_PATH"
        ));
    }
    Ok(major)
}

/// Waits for any other install into the folder. The lock is held until the file is dropped.
fn lock(folder: &Path) -> Result<fs::File> {
    fs::create_dir_all(folder).map_err(error::io("create", folder))?;
    let path = folder.join("lock");
    let file = fs::File::create(&path).map_err(error::io("create", &path))?;
    file.lock().map_err(error::io("lock", &path))?;
    Ok(file)
}

#[cfg(unix)]
fn make_linkable(toolkit: &Toolkit, env: &Env) -> Result<()> {
    super::linkable::complete(&toolkit.root, env)
}

/// The wheels for Windows have the import libraries of the driver and the runtime.
#[cfg(not(unix))]
fn make_linkable(_: &Toolkit, _: &Env) -> Result<()> {
    Ok(())
}

/// Asks the meta-package alone, which is a few kilobytes. Given a name that it lacks, pip would
/// download everything else and then only warn.
fn offered_components(
    requirement: &str,
    work: &Path,
    env: &Env,
    fail: &dyn Fn(String) -> Error,
) -> Result<BTreeSet<String>> {
    let scratch = Scratch::new(work)?;
    pip(&["--no-deps", &format!("cuda-toolkit=={requirement}")], scratch.path(), env, fail)?;
    let mut offered = BTreeSet::from(TOOLS.map(str::to_owned));
    for entry in scratch.path().read_dir().map_err(error::io("read", scratch.path()))?.flatten() {
        let metadata = fs::read_to_string(entry.path().join("METADATA")).unwrap_or_default();
        let extras = metadata.lines().filter_map(|line| line.strip_prefix("Provides-Extra:"));
        offered.extend(extras.map(|name| name.trim().to_owned()));
    }
    Ok(offered)
}

/// Runs `pip install`. `fail` makes the error from pip's message.
fn pip(args: &[&str], target: &Path, env: &Env, fail: &dyn Fn(String) -> Error) -> Result<()> {
    let mut command = Command::new(python(env)?);
    command.args(["-m", "pip", "install"]);
    command.args(["--only-binary=:all:", "--no-compile", "--disable-pip-version-check"]);
    command.arg("--target").arg(target).args(args);
    command.env("PIP_USER", "0").env("PIP_ROOT_USER_ACTION", "ignore");
    let finished = process::run(&mut command)?;
    if finished.status.success() {
        return Ok(());
    }
    Err(fail(format!("pip failed ({}):\n{}", finished.status, finished.stderr.trim())))
}

fn python(env: &Env) -> Result<PathBuf> {
    let mut tried = Vec::new();
    for python in ["python3", "python", "py"].iter().flat_map(|name| env.programs(name)) {
        match process::query(&python, &["-m", "pip", "--version"]) {
            Ok(_) => return Ok(python),
            Err(reason) => tried.push(reason),
        }
    }
    tried.push("python3, python and py on PATH".into());
    let cure = "Install Python 3 with pip, or install a toolkit yourself and set CUDA_PATH.";
    Err(error::not_found("Python with pip", tried, cure))
}
