//! Each file in `tests/compile-fail` breaks one guarantee that the types make, and the `.stderr`
//! beside it pins all that the compiler says. `cargo xtask bless` rewrites those.
//!
//! The wording changes with rustc, so `rustc-release` names the release that they are from. Any
//! other release is held only to the same error codes.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Crate, tests_dir};

/// The source of each case, by its name.
fn cases_in(folder: &Path) -> BTreeMap<String, PathBuf> {
    let mut cases = BTreeMap::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let extension = path.extension().unwrap_or_default();
        if extension == "stderr" {
            assert!(path.with_extension("rs").exists(), "{} has no case", path.display());
        } else if extension == "rs" {
            let name = path.file_stem().unwrap().to_str().unwrap();
            cases.insert(name.to_owned(), path);
        }
    }
    cases
}

/// Builds every case as a program of one crate, and gives the errors of each, by its name.
fn errors_of(downstream: &Crate, cases: &BTreeMap<String, PathBuf>) -> BTreeMap<String, String> {
    for (name, source) in cases {
        downstream.project.write(format!("src/bin/{name}.rs"), fs::read(source).unwrap());
    }

    let (_, output) = downstream.cargo(&["build", "--keep-going", "--message-format=json"]);
    let mut errors = BTreeMap::<String, String>::new();
    for line in output.lines() {
        let Ok(report) = serde_json::from_str::<Value>(line) else { continue };
        let message = &report["message"];
        if message["level"] == "error" {
            let case = report["target"]["name"].as_str().unwrap();
            let text = portable(message["rendered"].as_str().unwrap());
            errors.entry(case.to_owned()).or_default().push_str(&text);
        }
    }
    let without_errors: Vec<_> = cases.keys().filter(|name| !errors.contains_key(*name)).collect();
    assert!(without_errors.len() < cases.len(), "no case was compiled:\n{output}");
    assert!(without_errors.is_empty(), "these cases compile: {without_errors:?}");
    errors
}

/// One error, without this machine's paths and without the line numbers in its margin.
///
/// Those numbers would change with every edit above a line that is quoted from another file.
fn portable(error: &str) -> String {
    // The arrow before the error's place is indented by the width of the margin.
    let arrow = error.lines().find(|line| line.trim_start().starts_with("--> "));
    let margin = arrow.map_or(0, |line| line.len() - line.trim_start().len());

    let mut text = String::new();
    for line in error.lines() {
        let has_margin = line.starts_with(|c: char| c == ' ' || c.is_ascii_digit());
        let line = if has_margin { line.get(margin..).unwrap_or_default() } else { line };
        if line.starts_with("--> ") || line.starts_with("::: ") {
            let (marker, place) = line.split_at(4);
            text += marker;
            text += &short(place);
        } else if line.starts_with("...") {
            // This stands for lines that are left out, and is padded to the width of the margin.
            text += "...";
        } else {
            text += line;
        }
        text += "\n";
    }
    text
}

/// A place in a case as it is, and a place in any other file as that file's name.
fn short(place: &str) -> String {
    let place = place.replace('\\', "/");
    if let Some(in_case) = place.strip_prefix("src/bin/") {
        return in_case.to_owned();
    }
    let last_part = place.rsplit('/').next().unwrap();
    let file_name = last_part.split(':').next().unwrap();
    format!("…/{file_name}")
}

/// The start of each error, such as `error[E0308]`.
fn codes(errors: &str) -> Vec<&str> {
    let headlines = errors.lines().filter(|line| line.starts_with("error"));
    headlines.map(|line| line.split(':').next().unwrap()).collect()
}

/// The release of the rustc that Cargo runs, such as `1.95.0`.
fn rustc_release() -> String {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let output = Command::new(rustc).arg("--version").output().unwrap();
    let banner = String::from_utf8(output.stdout).unwrap();
    banner.split(' ').nth(1).unwrap().to_owned()
}

#[test]
fn wrong_calls_fail_as_their_snapshots_say() {
    let folder = tests_dir().join("compile-fail");
    let downstream = Crate::new("2024", "gpu-runtime", "");
    let read = |name: &str| fs::read(folder.join("crate").join(name)).unwrap();
    for name in ["build.rs", "kernels.cu", "host.cu", "raw.ptx"] {
        downstream.project.write(name, read(name));
    }
    downstream.project.write("src/prelude.rs", read("prelude.rs"));
    compare_with_snapshots(&downstream, &folder);
}

/// Builds the folder's cases as programs of that crate.
pub fn compare_with_snapshots(downstream: &Crate, folder: &Path) {
    let cases = cases_in(folder);
    let errors = errors_of(downstream, &cases);
    let release = rustc_release();
    let release_file = tests_dir().join("compile-fail/rustc-release");
    if std::env::var_os("GPU_BUILD_BLESS").is_some() {
        fs::write(&release_file, format!("{release}\n")).unwrap();
        for (name, source) in &cases {
            fs::write(source.with_extension("stderr"), &errors[name]).unwrap();
        }
    }

    let pinned_release = fs::read_to_string(release_file).unwrap();
    let pinned_release = pinned_release.trim();
    let compares_all = release == pinned_release;
    if !compares_all {
        let note = format!(
            "note: compile-fail compares only error codes, because its output is pinned for \
             rustc {pinned_release} and this is {release}\n"
        );
        // The test harness would hide what `eprintln!` prints.
        std::io::stderr().write_all(note.as_bytes()).unwrap();
    }

    let mut changes = String::new();
    for (name, source) in &cases {
        let actual = &errors[name];
        let pinned = fs::read_to_string(source.with_extension("stderr")).unwrap_or_default();
        let is_same =
            if compares_all { *actual == pinned } else { codes(actual) == codes(&pinned) };
        if !is_same {
            changes += &format!("{name}.stderr has:\n{pinned}\nand rustc says:\n{actual}\n");
        }
    }
    assert!(changes.is_empty(), "{changes}If that is intended, run `cargo xtask bless`");
}
