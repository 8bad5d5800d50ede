//! `gpu-build cache`.

use serde_json::json;

use super::Outcome;
use crate::cache::{self, Store};
use crate::env::Env;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq, clap::Subcommand)]
pub(super) enum Command {
    /// Show where the cache is, how large it is, and its cap.
    Size,
    /// Remove every entry. Toolkits stay, and builds that are running are not harmed.
    Clear,
}

pub(super) fn run(command: Command) -> Result<Outcome> {
    let env = Env::new()?;
    let folder = cache::shared_folder(&env).ok_or_else(|| {
        Error::setting(
            "GPU_BUILD_CACHE_DIR",
            "the shared cache is off, or there is no home folder. Set it to a folder",
        )
    })?;
    let entries = Store::new(folder.clone()).entries();
    let (count, bytes) = (entries.len(), entries.iter().map(|entry| entry.bytes).sum::<u64>());
    let (shown, megabytes) =
        (folder.display().to_string(), |bytes| bytes as f64 / f64::from(1 << 20));
    if command == Command::Size {
        let cap = cache::max_bytes(&env)?;
        let text = format!(
            "{shown}: {count} entries, {:.1} MiB of at most {:.1} MiB",
            megabytes(bytes),
            megabytes(cap)
        );
        return Ok(Outcome::new(
            text,
            json!({ "path": shown, "entries": count, "bytes": bytes, "max_bytes": cap }),
        ));
    }
    for entry in entries {
        match std::fs::remove_file(&entry.path) {
            Err(error) if entry.path.exists() => {
                return Err(Error::io("remove", &entry.path)(error));
            }
            _ => {}
        }
    }
    let text = format!("{shown}: removed {count} entries, {:.1} MiB", megabytes(bytes));
    Ok(Outcome::new(
        text,
        json!({ "path": shown, "removed_entries": count, "removed_bytes": bytes }),
    ))
}
