//! Reads a `Cargo.toml`.

use std::path::{Path, PathBuf};

use model::error::{self, Result};
use services::files;
use toml::{Table, Value};

pub(super) const FILE_NAME: &str = "Cargo.toml";

/// `None` if the folder has none.
pub(super) fn read_in(folder: &Path) -> Result<Option<Table>> {
    read(&folder.join(FILE_NAME))
}

pub(super) fn read(path: &Path) -> Result<Option<Table>> {
    if !path.is_file() {
        return Ok(None);
    }
    let bytes = files::read(path)?;
    files::check_encoding(path, &bytes)?;
    let table = String::from_utf8_lossy(&bytes).parse::<Table>();
    table.map(Some).map_err(|cause| error::in_source(path, cause.to_string()))
}

pub(super) fn package_name(manifest: &Table) -> Option<&str> {
    manifest.get("package")?.get("name")?.as_str()
}

/// The entries of a value that should be a table.
pub(super) fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten()
}

/// The items of a value that should be a list of texts.
pub(super) fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// Without `.` and `..`, as Cargo has a package's folder. It does not follow links either.
pub(super) fn absolute(base: &Path, path: &Path) -> PathBuf {
    let mut absolute = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            std::path::Component::ParentDir => _ = absolute.pop(),
            part => absolute.push(part),
        }
    }
    absolute
}

/// A dependency as a table that means the same in any folder. `base` is that of its manifest.
pub(super) fn dependency(entry: &Value, base: &Path) -> Table {
    let mut table = match entry {
        Value::Table(table) => table.clone(),
        version => Table::from_iter([("version".to_owned(), version.clone())]),
    };
    if let Some(Value::String(path)) = table.get_mut("path") {
        *path = absolute(base, Path::new(path)).to_string_lossy().into_owned();
    }
    table
}
