//! `gpu-build toolkit`.

use jzon::{JsonValue, object};
use model::error::Result;
use services::env::Env;
use services::toolkit::{self, Toolkit, managed};

use super::{Outcome, install};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Install CUDA from NVIDIA's wheels into the user's cache folder, and print its root.
    ///
    /// It needs Python with pip, and no root. Of several managed toolkits, builds use the newest.
    Install {
        /// A release from 13.0 on, such as 13.2; or 13 for the newest of those.
        #[arg(default_value = install::DEFAULT_VERSION)]
        version: String,
        /// More parts, as NVIDIA's `cuda-toolkit` package names them: cublas, curand, cufft, … And the
        /// tools nvdisasm and cuobjdump.
        #[arg(long = "with", value_name = "COMPONENT", value_delimiter = ',')]
        components: Vec<String>,
    },
    /// Show the toolkit that a build would use, and the managed ones. Fails if there is none.
    List,
}

pub(super) fn run(command: Command) -> Result<Outcome> {
    let env = Env::new()?;
    match command {
        Command::Install { version, components } => {
            let installed = install::install(&version, components, &env)?;
            let in_use =
                toolkit::find(&env, None, None).is_ok_and(|used| used.root == installed.root);
            if !in_use {
                eprintln!("note: builds find another toolkit first. Set CUDA_PATH to use this one");
            }
            Ok(Outcome::new(installed.root.display(), row(&installed, in_use)))
        }
        Command::List => list(&env),
    }
}

fn list(env: &Env) -> Result<Outcome> {
    let used = toolkit::find(env, None, None)?;
    let mut text = line(&used, "in use");
    let mut rows = vec![row(&used, true)];
    for root in managed::roots(env) {
        if root != used.root
            && let Ok(other) = Toolkit::open(&root, None)
        {
            text += &line(&other, "managed");
            rows.push(row(&other, false));
        }
    }
    Ok(Outcome::new(text, rows.into()))
}

fn line(toolkit: &Toolkit, status: &str) -> String {
    format!("CUDA {}  {}  ({status})\n", toolkit.release, toolkit.root.display())
}

fn row(toolkit: &Toolkit, in_use: bool) -> JsonValue {
    object! {
        version: toolkit.release.to_string(),
        root: toolkit.root.display().to_string(),
        in_use: in_use,
    }
}
