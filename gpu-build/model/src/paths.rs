//! Forms of a path that do not depend on where the checkout is.

use std::path::{Component, Path, PathBuf};

/// The path without `.` parts, and relative to the crate's root if it is inside it. Compilers, keys
/// and messages all use this form.
pub fn shorten(path: &Path, root: &Path) -> PathBuf {
    let path = path.strip_prefix(root).unwrap_or(path);
    let short: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    if short.as_os_str().is_empty() { PathBuf::from(".") } else { short }
}

/// A shortened path as generated documentation gives it. A file outside the crate or among its
/// build output has only its name, since its folder differs between machines.
pub fn shown(short: &Path) -> String {
    let parts: Vec<_> = short.iter().map(|part| part.to_string_lossy()).collect();
    let is_generated = parts.iter().any(|part| part.ends_with(".sources"))
        || parts.windows(3).any(|parts| parts[0] == "build" && parts[2] == "out");
    let shown = if short.is_relative() && !is_generated {
        short.as_os_str()
    } else {
        short.file_name().unwrap_or_default()
    };
    shown.to_string_lossy().replace('\\', "/")
}

/// The folder that holds a path, which for a bare name is `.`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
