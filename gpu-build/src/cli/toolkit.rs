//! `gpu-build toolkit`.

use serde::Serialize;

use super::{Outcome, install};
use crate::env::Env;
use crate::error::Result;
use crate::toolkit::{self, Toolkit, managed};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Install CUDA from NVIDIA's wheels into the user's cache folder, and print its root.
    ///
    /// It needs Python with pip, and no root. Of several managed toolkits, builds use the newest.
    Install {
        /// A release from 13.0 on, such as 13.2; or 13 for the newest of those.
        #[arg(default_value = install::DEFAULT_VERSION)]
        version: String,
        /// More parts, as NVIDIA's `cuda-toolkit` package names them: cublas, curand, cufft, …
        #[arg(long = "with", value_name = "COMPONENT", value_delimiter = ',')]
        components: Vec<String>,
    },
    /// Show the toolkit that a build would use, and the managed ones. Fails if there is none.
    List,
}

#[derive(Serialize)]
struct Row {
    version: String,
    root: String,
    in_use: bool,
}

pub(super) fn run(command: Command) -> Result<Outcome> {
    let env = Env::new()?;
    let row = |toolkit: &Toolkit, in_use| Row {
        version: toolkit.release.to_string(),
        root: toolkit.root.display().to_string(),
        in_use,
    };
    if let Command::Install { version, components } = command {
        let installed = install::install(&version, components, &env)?;
        let in_use = toolkit::find(&env, None).is_ok_and(|used| used.root == installed.root);
        if !in_use {
            eprintln!("note: builds find another toolkit first. Set CUDA_PATH to use this one");
        }
        return Ok(Outcome::new(installed.root.display(), row(&installed, in_use)));
    }
    let used = toolkit::find(&env, None)?;
    let others = managed::roots(&env).into_iter().filter(|root| *root != used.root);
    let others =
        others.filter_map(|root| Toolkit::open(&root).ok()).map(|toolkit| row(&toolkit, false));
    let rows: Vec<_> = [row(&used, true)].into_iter().chain(others).collect();
    let lines = rows.iter().map(|Row { version, root, in_use }| {
        format!("CUDA {version}  {root}  ({})\n", if *in_use { "in use" } else { "managed" })
    });
    Ok(Outcome::new(lines.collect::<String>(), &rows))
}
