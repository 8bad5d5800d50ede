//! `gpu-build compile-commands`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jzon::{JsonValue, object};
use model::error::{self, Result};
use services::files;

use super::Outcome;
use super::workspace::Workspace;
use crate::pipeline::COMMANDS_EXTENSION;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Any folder of the workspace.
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The file to write. Its entries for other sources stay. [default: compile_commands.json in the workspace's root]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) fn run(Arguments { folder, output }: Arguments) -> Result<Outcome> {
    let workspace = Workspace::around(&folder)?;
    let mut by_file = BTreeMap::new();
    // Where several builds have a source, the latest wins.
    for folder in workspace.packages.iter().flat_map(|package| &package.outputs) {
        for record in files::matches(folder, &format!("*.{COMMANDS_EXTENSION}")) {
            for entry in read(&record)? {
                by_file.entry(source_of(&entry)).or_insert(entry);
            }
        }
    }
    by_file.retain(|source, _| source.is_file());
    if by_file.is_empty() {
        let problem = "no build there has recorded a C++ source. Run `cargo check` first, with \
                       GPU_BUILD_PREBUILT=off if the crate has a bundle";
        return Err(error::in_source(&workspace.root, problem));
    }

    let count = by_file.len();
    let path = output.unwrap_or(workspace.root.join("compile_commands.json"));
    // It may be a link into the folder of another build system.
    let path = files::real_path(&path).unwrap_or(path);
    let mut entries = if path.exists() { read(&path)? } else { Vec::new() };
    entries.retain(|entry| !by_file.contains_key(&source_of(entry)));
    entries.extend(by_file.into_values());
    files::write(&path, (JsonValue::Array(entries).pretty(2) + "\n").as_bytes())?;
    let facts = object! { file: &*path.to_string_lossy(), sources: count };
    Ok(Outcome::new(format!("wrote the commands of {count} sources to {}", path.display()), facts))
}

fn read(path: &Path) -> Result<Vec<JsonValue>> {
    let bytes = files::read(path)?;
    match jzon::parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')) {
        Ok(JsonValue::Array(entries)) => Ok(entries),
        _ => Err(error::in_source(
            path,
            "it is not a JSON list of commands. Mend or delete it, and try again",
        )),
    }
}

fn source_of(entry: &JsonValue) -> PathBuf {
    Path::new(&entry["directory"].to_string()).join(entry["file"].to_string())
}
