//! The documentation's snippets and links. Its Rust is compiled as this package's doctests.

use std::fs;
use std::path::{Path, PathBuf};

use crate::project::Project;

/// Each page's path, and its text.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let paths = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .chain([root.join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_snippet_is_compiled() {
    let mut kernels = 0;
    for (path, text) in pages() {
        let name = path.file_name().unwrap().to_str().unwrap();
        // Its snippets are the files of one crate, which `tutorial.rs` or `downstream/rust.rs` builds.
        if ["tutorial.md", "rust.md"].contains(&name) {
            continue;
        }
        assert!(
            !text.contains("```rust") || include_str!("../src/lib.rs").contains(name),
            "{name} is no doctest"
        );
        for snippet in text.split("```cpp").skip(1) {
            let source = snippet.split("```").next().unwrap();
            kernels += Project::new()
                .write("k.cu", source)
                .build(&["file=k.cu", "archs=90"])
                .launchers()
                .len();
        }
    }
    assert!(kernels > 0);
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, text) in pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_section = || {
                fs::read_to_string(&file)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(file.exists() && (section.is_empty() || has_section()), "{path:?}: {link}");
        }
    }
}

#[test]
fn every_setter_is_in_the_reference() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let reference = fs::read_to_string(root.join("docs/reference.md")).unwrap();
    let mut count = 0;
    for file in root.join("gpu-build/src/settings").read_dir().unwrap() {
        let text =
            fs::read_to_string(file.unwrap().path()).unwrap().replace("pub unsafe fn", "pub fn");
        for function in text.split("pub fn ").skip(1) {
            let signature = function.split('{').next().unwrap();
            let name = signature.split(['(', '<']).next().unwrap();
            if signature.contains("self") && signature.trim_end().ends_with("Self") {
                assert!(reference.contains(&format!("`{name}(")), "{name}");
                count += 1;
            }
        }
    }
    assert!(count > 60, "{count}");
}
