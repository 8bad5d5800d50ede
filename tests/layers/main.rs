//! The rules of the layout that docs/architecture.md describes.
//!
//! Cargo keeps the crates in order. Inside a crate the compiler allows any import, so these tests
//! read the sources.

mod driver;
mod source;

use std::collections::BTreeSet;

use source::{ModulePath, Source};

/// The modules of one crate, from the top down. Each may import only from later rows.
struct Layers {
    package: &'static str,
    rows: &'static [&'static [&'static str]],
}

const GPU_BUILD: Layers = Layers {
    package: "gpu-build",
    rows: &[&["fuzz"], &["cli"], &["api"], &["pipeline"], &["plan", "bundle"], &["settings"]],
};

const COMPILE: Layers = Layers {
    package: "gpu-build/compile",
    rows: &[
        &["lang", "library", "package"],
        &["route", "nvcc"],
        &["language"],
        &["backend", "editor"],
        &["unit"],
        &["context"],
    ],
};

const GPU_RUNTIME: Layers = Layers {
    package: "gpu-runtime",
    rows: &[
        &["private"],
        &["tuner", "contract"],
        &["launch", "occupancy", "global", "timer", "transfer"],
        &["module", "argument"],
        &["cuda", "hip"],
        &["stream"],
        &["backend"],
        &["shape", "buffer"],
        &["device", "object", "resources", "error"],
        &["dim", "parameter", "pointer", "target", "types"],
    ],
};

const PACKAGES: [&str; 9] = [
    "gpu-build",
    "gpu-build/compile",
    "gpu-build/emit",
    "gpu-build/formats",
    "gpu-build/model",
    "gpu-build/reflect",
    "gpu-build/services",
    "gpu-runtime",
    "gpu-runtime/device",
];

impl Layers {
    fn row_of(&self, module: &str) -> Option<usize> {
        self.rows.iter().position(|row| row.contains(&module))
    }

    /// What the source imports, other than from its own module and those below it.
    ///
    /// That includes what the crate's root re-exports, which would hide where a name is from.
    fn upward_imports(&self, source: &Source) -> Vec<String> {
        let Some(own) = source.module.first() else { return Vec::new() };
        let own_row = self.row_of(own).unwrap_or_else(|| panic!("`{own}` is in no layer"));
        let mut upward = Vec::new();
        for import in source.imports() {
            let Some(name) = import.first() else { continue };
            // That folder has another name as a module, which macros use.
            let name = if name == "__private" { "private" } else { name };
            let is_below = self.row_of(name).is_some_and(|row| row > own_row);
            if name != own && !is_below {
                upward.push(format!("{}: crate::{}", source.path, import.join("::")));
            }
        }
        upward
    }
}

/// Which folder imports from which, for each two that lie side by side.
fn imports_between_folders(sources: &[Source]) -> BTreeSet<(ModulePath, ModulePath)> {
    let is_folder = |module: &[String]| {
        let prefix = module.join("/") + "/";
        sources.iter().any(|source| source.path.starts_with(&prefix))
    };
    let mut edges = BTreeSet::new();
    for source in sources {
        for import in source.imports() {
            let Some(depth) = source.module.iter().zip(&import).position(|(a, b)| a != b) else {
                continue;
            };
            let from = &source.module[..=depth];
            let to = &import[..=depth];
            if is_folder(from) && is_folder(to) {
                edges.insert((from.to_vec(), to.to_vec()));
            }
        }
    }
    edges
}

/// The imports between folders that lead into a circle.
fn circles(sources: &[Source]) -> BTreeSet<(ModulePath, ModulePath)> {
    leading_into_circles(imports_between_folders(sources))
}

fn leading_into_circles<T: Clone + Ord>(mut edges: BTreeSet<(T, T)>) -> BTreeSet<(T, T)> {
    loop {
        let importers: BTreeSet<_> = edges.iter().map(|(from, _)| from.clone()).collect();
        let count = edges.len();
        edges.retain(|(_, to)| importers.contains(to));
        if edges.len() == count {
            return edges;
        }
    }
}

#[test]
fn imports_point_down() {
    for layers in [GPU_BUILD, COMPILE, GPU_RUNTIME] {
        let sources = Source::all_in(layers.package);
        let upward: Vec<_> = sources.iter().flat_map(|file| layers.upward_imports(file)).collect();
        assert!(upward.is_empty(), "in {}, these do not point down: {upward:#?}", layers.package);
    }
}

#[test]
fn no_folders_import_each_other() {
    for package in PACKAGES {
        let circles = circles(&Source::all_in(package));
        assert!(circles.is_empty(), "in {package}: {circles:?}");
    }
}

#[test]
fn no_language_imports_another() {
    let mut edges = imports_between_folders(&Source::all_in(COMPILE.package));
    edges.retain(|(from, _)| from.len() == 2 && from[0] == "lang");
    assert!(edges.is_empty(), "what languages share belongs in `route`: {edges:?}");
}

#[test]
fn an_import_that_does_not_point_down_is_found() {
    let found = |path, code| GPU_BUILD.upward_imports(&Source::new(path, code)).len();
    assert_eq!(found("plan/module.rs", "use crate::settings::Build;\nuse super::Plan;"), 0);
    assert_eq!(found("plan/module.rs", "use crate::pipeline::run;"), 1);
    assert_eq!(found("plan/module.rs", "use super::super::pipeline;"), 1);
    assert_eq!(found("plan/mod.rs", "use super::api;"), 1);
    assert_eq!(found("plan/mod.rs", "fn f(recipe: &crate::bundle::Recipe) {}"), 1);
    assert_eq!(found("plan/mod.rs", "use crate::Report;"), 1);
    assert_eq!(found("plan/mod.rs", "use crate::{settings::{self, Build as B}, api, cli::*};"), 2);
}

#[test]
fn a_circle_between_folders_is_found() {
    let mut sources = vec![
        Source::new("cache/mod.rs", "use crate::env::Env;"),
        Source::new("jobs/runner.rs", "use crate::cache::Cache;"),
        Source::new("env/watch.rs", "use super::Env;"),
    ];
    assert!(circles(&sources).is_empty());
    sources.push(Source::new("env/mod.rs", "use super::jobs::Jobs;"));
    assert_eq!(circles(&sources).len(), 3);
}

/// Lists the imports between the files of a folder that lead into a circle.
fn file_circles<'a>(sources: &'a [Source], folder: &str) -> BTreeSet<(&'a str, &'a str)> {
    let mut edges = BTreeSet::new();
    for from in sources.iter().filter(|file| file.path.starts_with(folder)) {
        if from.path.ends_with(".rs") {
            let imported = source::imported_files(from, sources);
            edges.extend(imported.iter().map(|to| (from.path.as_str(), to.path.as_str())));
        }
    }
    assert!(!edges.is_empty(), "no file in {folder} imports another");
    leading_into_circles(edges)
}

#[test]
fn no_files_of_the_llvm_back_end_import_each_other() {
    let sources = Source::all_in("gpu-build/compile");
    let circles = file_circles(&sources, "backend/llvm/");
    assert!(circles.is_empty(), "these imports lead into a circle: {circles:?}");
}

#[test]
fn a_circle_between_files_is_found() {
    let found = |parent, first| {
        let sources = [
            Source::new("x/mod.rs", parent),
            Source::new("x/first.rs", first),
            Source::new("x/second.rs", "use super::first::First;"),
        ];
        file_circles(&sources, "x/").len()
    };
    assert_eq!(found("mod first;\nmod second;", "use std::fmt;"), 0);
    assert_eq!(found("", "use crate::x::{second, Item};"), 2);
    // A child may use its parent's items, unless the parent's code uses the child.
    assert_eq!(found("pub(crate) use first::{\n    First,\n};", "use super::Item;"), 0);
    assert_eq!(found("fn f() { second::run() }", "use super::Item;"), 3);
    assert_eq!(found("use self::second::Second;", "use super::*;"), 3);
    // A re-export does not hide a circle.
    assert_eq!(found("pub use second::Second;", "use super::Second;"), 2);
}
