//! `gpu-build cache`.

use jzon::object;
use model::error::{self, Result};
use services::cache::{self, Store};
use services::env::Env;

use super::Outcome;

#[derive(Clone, Copy, PartialEq, clap::Subcommand)]
pub(super) enum Command {
    /// Show where the cache is, how large it is, and its cap.
    Size,
    /// Remove every entry. Toolkits stay, and builds that are running are not harmed.
    Clear,
}

pub(super) fn run(command: Command) -> Result<Outcome> {
    let env = Env::new()?;
    let Some(folder) = cache::shared_folder(&env) else {
        let problem = "the shared cache is off, or there is no home folder. Set it to a folder";
        return Err(error::setting("GPU_BUILD_CACHE_DIR", problem));
    };
    let entries = Store::new(folder.clone()).entries();
    let count = entries.len();
    let bytes: u64 = entries.iter().map(|entry| entry.bytes).sum();
    let size = in_mebibytes(bytes);
    let shown = folder.display().to_string();
    if command == Command::Size {
        let cap = cache::max_bytes(&env)?;
        let text = format!("{shown}: {count} entries, {size} of at most {}", in_mebibytes(cap));
        let facts = object! { path: shown, entries: count, bytes: bytes, max_bytes: cap };
        return Ok(Outcome::new(text, facts));
    }
    for entry in entries {
        // A build that is running may have removed it first.
        if let Err(cause) = std::fs::remove_file(&entry.path)
            && entry.path.exists()
        {
            return Err(error::io("remove", &entry.path)(cause));
        }
    }
    let text = format!("{shown}: removed {count} entries, {size}");
    Ok(Outcome::new(text, object! { path: shown, removed_entries: count, removed_bytes: bytes }))
}

fn in_mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
