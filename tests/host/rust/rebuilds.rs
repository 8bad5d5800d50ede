//! A crate is built again exactly when something that rustc read has changed.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use gpu_build_tests::harness::assert_has;

use super::{BUILD, with};
use crate::project::{Built, Project};

const KERNEL: &str = r#"
mod part;
const FROM_VARIABLE: usize = match option_env!("A_VARIABLE") { Some(text) => text.len(), None => 0 };
const FROM_FEATURE: usize = if cfg!(feature = "more") { 50_000 } else { 0 };
const FROM_FILE: usize = include_bytes!("../data.bin").len();

/// Stores a sum.
#[kernel]
fn k(mut y: Disjoint<usize>) {
    let sum = part::N + helper::N + FROM_VARIABLE + FROM_FEATURE + FROM_FILE;
    y.all_mine().for_each(|(_, y)| *y = sum);
}"#;

#[track_caller]
fn assert_stores(built: &Built, sum: usize) {
    assert_has(built.text("k.sm_90.ptx"), &[&format!(" {sum};")]);
}

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn each_input_counts_and_nothing_else_does() {
    let more = "helper.path = '../helper'\n[features]\nmore = []";
    let mut project = Project::with_kernel_crate(more);
    project.kernels(KERNEL).write("k/src/part.rs", "pub const N: usize = 1000;");
    project.write("k/data.bin", "").write("helper/Cargo.toml", "[package]\nname = 'helper'");
    project.write("helper/src/lib.rs", "pub const N: usize = 200;").write("k/src/unused.rs", "");
    let built = project.resolve().build(&BUILD);
    assert_stores(&built, 1200);
    assert_has(built.rust(), &["/// Stores a sum.", "pub fn k("]);
    for path in ["k/src/part.rs", "k/Cargo.toml", "helper/src/lib.rs", "Cargo.lock"] {
        let is_it = |watched: &&str| Path::new(watched).ends_with(path);
        assert!(built.directives("rerun-if-changed").iter().any(is_it), "{path}");
    }
    assert!(built.directives("rerun-if-env-changed").contains(&"A_VARIABLE"));
    assert_eq!(project.root.join("k").read_dir().unwrap().count(), 3, "a file was left there");

    project.write("k/src/unused.rs", "nonsense").write("src/lib.rs", "// The host's own.");
    assert_eq!(project.build(&BUILD).jobs("k", "link"), 0);
    let built = project.write("k/src/part.rs", "pub const N: usize = 1000; // So.").build(&BUILD);
    assert_eq!(built.jobs("k", "assemble"), 0);

    assert_stores(&project.write("k/data.bin", "123").build(&BUILD), 1203);
    assert_stores(&project.env("A_VARIABLE", "a".repeat(40)).build(&BUILD), 1243);
    assert_stores(&project.build(&with(&["cargo_features=more"])), 51_243);

    // Cargo goes by the time alone, so it misses a file that comes from an archive.
    project.write("helper/src/lib.rs", "pub const N: usize = 700;");
    let file = File::options().write(true).open(project.root.join("helper/src/lib.rs")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_stores(&project.build(&BUILD), 1743);

    // Cargo builds the crate in a new output folder, and the cache serves every later step.
    fs::remove_dir_all(project.out_dir()).unwrap();
    let built = project.build(&BUILD);
    assert_stores(&built, 1743);
    assert_eq!([built.jobs("k", "link"), built.jobs("k", "assemble")], [0, 0]);
}
