//! The two rules of this crate's layout: imports point down, and only `driver` calls the driver.
//!
//! The compiler enforces neither inside one crate, so these tests read the sources.

use std::fs;
use std::path::Path;

/// The modules, from the top down. Each may import only those on later lines.
const LAYERS: &[&[&str]] = &[
    &["launch", "occupancy", "global"],
    &["module", "argument"],
    &["driver"],
    &["shape"],
    &["device", "object", "resources"],
    &["dim", "error", "parameter", "pointer", "stream", "target", "types"],
];

/// Words that lead to the driver, besides the names of its own functions.
const WAYS_TO_THE_DRIVER: &[&str] = &[
    // These reach its functions without cudarc's safe types.
    "libloading",
    "extern",
    "culib",
    "result",
    // These give the handles that its functions take.
    "cu_ctx",
    "cu_device",
    "cu_event",
    "cu_stream",
    // These are cudarc's safe calls on contexts and streams.
    "bind_to_thread",
    "compute_capability",
    "fork",
    "load_module",
    "launch_builder",
    "new_event",
    "new_stream",
    "synchronize",
    "wait",
];

/// One file of the crate.
struct Source {
    /// Its path inside `src`.
    path: String,
    /// The top-level module that it belongs to.
    module: String,
    /// Its text without the lines that are comments, since docs may link to anything.
    code: String,
}

impl Source {
    fn new(path: &str, text: &str) -> Self {
        let module = path.split(['/', '.']).next().unwrap();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = lines.collect::<Vec<_>>().join("\n");
        Self { path: path.to_owned(), module: module.to_owned(), code }
    }
}

/// Adds every file in the folder and below it. `prefix` is the folder's path inside `src`.
fn read_folder(folder: &Path, prefix: &str, sources: &mut Vec<Source>) {
    for entry in folder.read_dir().unwrap() {
        let entry = entry.unwrap();
        let path = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            read_folder(&entry.path(), &format!("{path}/"), sources);
        } else {
            sources.push(Source::new(&path, &fs::read_to_string(entry.path()).unwrap()));
        }
    }
}

fn all_sources() -> Vec<Source> {
    let mut sources = Vec::new();
    read_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut sources);
    assert!(sources.iter().any(|source| source.module == "driver"));
    sources
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// What the source names at the crate's root, other than its own module and those below it.
///
/// That includes the root's re-exports and `crate::{…}`, which would hide where a name is from.
fn upward_imports(source: &Source) -> Vec<String> {
    let Some(own_layer) = layer_of(&source.module) else {
        panic!("`{}` is in no layer", source.module);
    };
    // Enough `super`s lead to the root too.
    let depth = source.path.trim_end_matches("/mod.rs").split('/').count();
    let code =
        source.code.replace("use super::*;", "").replace(&"super::".repeat(depth), "crate::");

    let mut upward = Vec::new();
    for path in code.split("crate::").skip(1) {
        let name = words(path).next().unwrap();
        let is_below = layer_of(name).is_some_and(|layer| layer > own_layer);
        if name != source.module && !is_below {
            upward.push(format!("{}: crate::{}", source.path, path.lines().next().unwrap()));
        }
    }
    upward
}

fn driver_calls(source: &Source) -> Vec<String> {
    let is_driver_function = |word: &str| {
        word.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    words(&source.code)
        .filter(|word| is_driver_function(word) || WAYS_TO_THE_DRIVER.contains(word))
        .map(|word| format!("{}: {word}", source.path))
        .collect()
}

#[test]
fn imports_point_down() {
    let mut sources = all_sources();
    sources.retain(|source| source.module != "lib");
    let upward: Vec<_> = sources.iter().flat_map(upward_imports).collect();
    assert!(upward.is_empty(), "these do not name a module of a lower layer: {upward:#?}");
}

#[test]
fn only_the_driver_module_calls_the_driver() {
    let mut sources = all_sources();
    sources.retain(|source| source.module != "driver");
    let calls: Vec<_> = sources.iter().flat_map(driver_calls).collect();
    assert!(calls.is_empty(), "these belong in `driver`: {calls:#?}");
}

#[test]
fn an_import_that_does_not_point_down_is_found() {
    let found = |path, code| upward_imports(&Source::new(path, code)).len();
    assert_eq!(found("shape/limits.rs", "use crate::device::Device;\nuse super::Shape;"), 0);
    assert_eq!(found("shape/limits.rs", "use crate::driver::Function;"), 1);
    assert_eq!(found("shape/limits.rs", "use super::super::driver;"), 1);
    assert_eq!(found("shape/mod.rs", "use super::driver;"), 1);
    assert_eq!(found("argument/arg.rs", "fn f(kernel: &crate::module::Kernel) {}"), 1);
    assert_eq!(found("device.rs", "use crate::Kernel;\nuse crate::{launch, dim};"), 2);
}

#[test]
fn a_call_of_the_driver_is_found() {
    let found = |code| driver_calls(&Source::new("global.rs", code)).len();
    assert_eq!(found("// Calls cuInit.\nuse cudarc::driver::sys::CUresult;"), 0);
    assert_eq!(found("unsafe { sys::cuCtxSynchronize() }"), 1);
    assert_eq!(found("use cudarc::driver::{CudaStream, result};"), 1);
    assert_eq!(found("context.bind_to_thread()?;"), 1);
}
