//! Where one build's files go.

use std::path::{Path, PathBuf};

use model::error::{self, Result};
use model::text::is_plain_name;

use crate::env::Env;
use crate::process::is_shell_safe;
use crate::scratch::Scratch;

pub struct OutDir {
    /// The build's name. Its Rust is `<name>.rs`, and its images are in `<name>/`.
    pub name: String,
    /// `OUT_DIR`, or what stands for it.
    pub outer: PathBuf,
    /// The folder `gpu-build` in that, which all the builds of a crate share.
    pub path: PathBuf,
    /// Outside Cargo, the outer folder may be the crate's own or one above it.
    pub holds_crate: bool,
    root: PathBuf,
}

impl OutDir {
    /// `chosen` is the folder that the script gave in place of `OUT_DIR`.
    pub fn new(name: &str, chosen: Option<&Path>, env: &Env) -> Result<Self> {
        if !is_plain_name(name) {
            let problem = "use only letters, digits, `_` and `-`";
            return Err(error::setting(format!("name({name:?})"), problem));
        }
        let Some(outer) = chosen.or(env.cargo_out_dir.as_deref()) else {
            let problem = "it is not set, so this is not a build script. Call `out_dir`";
            return Err(error::setting("OUT_DIR", problem));
        };
        let path = env.root.join(outer).join("gpu-build");
        // Unlike the folder as it was given, the parent has no `.` or separator at its end.
        let outer = path.parent().unwrap_or(&path).to_owned();
        let holds_crate = env.root.starts_with(&outer);
        Ok(Self { name: name.to_owned(), outer, path, holds_crate, root: env.root.clone() })
    }

    /// This build's own file or folder of a kind, such as `kernels.rs` or `kernels.sources`.
    pub fn own(&self, extension: &str) -> PathBuf {
        self.path.join(format!("{}.{extension}", self.name))
    }

    /// The rest of a path that is in the outer folder, and so was made by the build script.
    pub fn below(&self, path: &Path) -> Option<PathBuf> {
        if self.holds_crate {
            return None;
        }
        Some(self.root.join(path).strip_prefix(&self.outer).ok()?.to_owned())
    }

    /// The folder for all of the build's temporary files.
    pub fn scratch(&self) -> Result<Scratch> {
        let own = self.own("scratch");
        // A killed build may have left files there.
        let _ = std::fs::remove_dir_all(&own);
        // nvcc hands its paths to a shell, so a folder with special characters cannot be used.
        Scratch::new(&if is_shell_safe(&own) { own } else { std::env::temp_dir() })
    }
}
