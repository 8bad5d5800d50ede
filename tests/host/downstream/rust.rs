//! A crate with kernels in Rust, as the first steps of docs/rust.md have it.

use std::fs;

use gpu_build_tests::harness::assert_has;

use super::{Crate, compile_fail, tests_dir};
use crate::rust::gpu_device;

fn first_steps() -> Crate {
    let downstream = Crate::new("2024", "gpu-runtime", "");
    let project = &downstream.project;
    let gpu_device = format!("[dependencies]\ngpu-device.path = {:?}\n", gpu_device());
    let host = fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    let host = host.replace("[dependencies]", &format!("{gpu_device}my-kernels.path = 'kernels'"));
    project.write("Cargo.toml", host + "\ngpu-build.features = ['llvm']");
    let package = "[package]\nname = 'my-kernels'\nedition = '2024'";
    project.write("kernels/Cargo.toml", format!("{package}\n{gpu_device}"));
    let page = fs::read_to_string(tests_dir().join("../docs/rust.md")).unwrap();
    downstream.write_snippets(&page);
    downstream
}

/// The steps share a crate, since its first build compiles gpu-device and its macros.
#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn the_page_builds_and_unsound_code_fails_as_its_snapshots_say() {
    let downstream = first_steps();
    downstream.succeeds(&["clippy", "--workspace", "--", "-D", "warnings"]);
    let (succeeded, output) = downstream.cargo(&["run", "--quiet"]);
    assert_eq!(succeeded, gpu_runtime::context(0).is_ok(), "{output}");
    assert_has(downstream.succeeds(&["test", "--package=my-kernels", "--tests"]), &["1 passed"]);
    assert!(!downstream.succeeds(&["build", "--verbose"]).contains("Running"));

    let folder = tests_dir().join("compile-fail/rust");
    let read = |name: &str| fs::read(folder.join("crate").join(name)).unwrap();
    downstream.project.write("kernels/src/lib.rs", read("kernels.rs"));
    downstream
        .project
        .write("src/prelude.rs", read("prelude.rs"))
        .write("src/main.rs", "fn main() {}");
    compile_fail::compare_with_snapshots(&downstream, &folder);
}
