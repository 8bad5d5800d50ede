//! Managed toolkits: NVIDIA's wheels, unpacked in the user's cache folder by `gpu-build toolkit
//! install`. A build only ever looks for them.

use std::path::PathBuf;

use super::search::newest_first;
use crate::env::Env;

fn folder(env: &Env) -> Option<PathBuf> {
    Some(env.user_cache()?.join("toolkits"))
}

/// An install gets its `cuda-*` name only once it is whole.
pub(super) fn roots(env: &Env) -> Vec<PathBuf> {
    folder(env).map_or_else(Vec::new, |folder| newest_first(&folder, "cuda-*/nvidia/cu[0-9][0-9]"))
}

#[cfg(feature = "cli")]
pub use commands::{install, list};

#[cfg(feature = "cli")]
mod commands {
    use std::fs;
    use std::process::Command;

    use super::*;
    use crate::error::{Error, Result};
    use crate::files::Scratch;
    use crate::process;
    use crate::toolkit::{Toolkit, find};

    const NAME: &str = "cuda-13.0.88";

    /// Each is pinned, since NVIDIA's meta-package lets some float.
    const WHEELS: [&str; 8] = [
        "nvidia-cuda-nvcc==13.0.88",
        "nvidia-nvvm==13.0.88",
        "nvidia-cuda-crt==13.0.88",
        "nvidia-cuda-nvrtc==13.0.88",
        "nvidia-nvptxcompiler==13.0.88",
        "nvidia-nvfatbin==13.0.85",
        "nvidia-cuda-cccl==13.0.85",
        "nvidia-cuda-runtime==13.0.96",
    ];

    /// Installs the pinned toolkit, unless it is there already, and gives its root.
    pub fn install() -> Result<PathBuf> {
        let env = Env::new()?;
        let folder = folder(&env).ok_or_else(|| {
            Error::setting(
                "HOME",
                "there is no cache folder to install into. Set HOME or XDG_CACHE_HOME",
            )
        })?;
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        let lock_path = folder.join("lock");
        let lock = fs::File::create(&lock_path).map_err(Error::io("create", &lock_path))?;
        lock.lock().map_err(Error::io("lock", &lock_path))?;
        let (whole, partial) = (folder.join(NAME), folder.join("partial"));
        let root = whole.join("nvidia/cu13");
        if Toolkit::open(&root).is_ok() {
            return Ok(root);
        }
        // What an interrupted or damaged install left.
        for leftover in [&partial, &whole].into_iter().filter(|path| path.exists()) {
            fs::remove_dir_all(leftover).map_err(Error::io("remove", leftover))?;
        }
        let python = python(&env)?;
        let scratch = Scratch::new(&partial)?;
        eprintln!("Installing {NAME} from NVIDIA's wheels into {}", whole.display());
        let status = Command::new(&python)
            .args([
                "-m",
                "pip",
                "install",
                "--no-deps",
                "--only-binary=:all:",
                "--no-compile",
                "--target",
            ])
            .arg(scratch.path())
            .args(WHEELS)
            .env("PIP_USER", "0")
            .env("PIP_ROOT_USER_ACTION", "ignore")
            .stdout(std::io::stderr())
            .status()
            .map_err(Error::io("run", &python))?;
        let failed = |problem: String| {
            Error::setting(
                "toolkit install",
                format!("{problem}. Nothing was installed; run the command again"),
            )
        };
        if !status.success() {
            return Err(failed(format!("pip failed ({status}) for the reason above")));
        }
        Toolkit::open(&scratch.path().join("nvidia/cu13")).map_err(failed)?;
        fs::rename(scratch.path(), &whole).map_err(Error::io("write", &whole))?;
        Ok(root)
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
        Err(Error::NotFound { what: "Python with pip".into(), tried, cure: cure.into() })
    }

    /// One line for the toolkit that a build would use, then one for each other managed toolkit.
    pub fn list() -> Result<Vec<String>> {
        let env = Env::new()?;
        let used = find(&env, None)?;
        let line = |toolkit: &Toolkit, note| {
            format!("CUDA {}  {}  ({note})", toolkit.release, toolkit.root.display())
        };
        let others = roots(&env).into_iter().filter(|root| *root != used.root);
        let others = others
            .filter_map(|root| Toolkit::open(&root).ok())
            .map(|toolkit| line(&toolkit, "managed"));
        Ok([line(&used, "in use")].into_iter().chain(others).collect())
    }
}
