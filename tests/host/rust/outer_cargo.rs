//! The kernels follow the host's features and profile, and nothing else of the outer Cargo's.

use std::collections::BTreeMap;
use std::fs;

use gpu_build_tests::harness::assert_has;

use super::{BUILD, gpu_device, with};
use crate::downstream::Crate;
use crate::project::Project;

const CHECKED: &str = "#[kernel]
fn k(a: u32, mut y: Disjoint<u32>) {
    y.all_mine().for_each(|(_, y)| *y = (*y * a) ^ if cfg!(debug_assertions) { 7001 } else { 7002 });
}";

/// Whether the kernel has overflow checks, and whether it has debug assertions.
#[track_caller]
fn checks(project: &Project, settings: &[&str]) -> [bool; 2] {
    let ptx = project.build(settings).text("k.sm_90.ptx");
    assert!(ptx.contains("7001") != ptx.contains("7002"), "{ptx}");
    [ptx.contains("trap;"), ptx.contains("7001")]
}

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn checks_follow_the_profile_and_no_wrapper_or_lock_file_is_touched() {
    let mut project = Project::with_kernel_crate("");
    project.kernels(CHECKED).resolve();
    assert_eq!(checks(project.env("PROFILE", "release"), &BUILD), [false, false]);
    let manifest = fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    project.write("Cargo.toml", format!("{manifest}[profile.release]\noverflow-checks = true"));
    assert_eq!(checks(&project, &BUILD), [true, false]);
    project.write("Cargo.toml", manifest);
    assert_eq!(checks(project.env("PROFILE", "debug"), &BUILD), [true, true]);
    assert_eq!(
        checks(project.env("CARGO_PROFILE_DEV_OVERFLOW_CHECKS", "false"), &BUILD),
        [false, true]
    );
    project.env("GPU_BUILD_EXPORT", "a-crate");
    assert_eq!(checks(&project, &[&["prebuilt=."], &with(&[])[..]].concat()), [false, false]);
    project.unset("GPU_BUILD_EXPORT");

    let moved = project.root.join("elsewhere/Cargo.lock");
    let lock = fs::read(project.root.join("Cargo.lock")).unwrap();
    project.env("CARGO_RESOLVER_LOCKFILE_PATH", &moved).write(&moved, &lock);
    project.env("RUSTC_WRAPPER", "/a/coverage/tool").env("RUSTC_WORKSPACE_WRAPPER", "/clippy");
    assert_eq!(checks(project.kernels(&format!("{CHECKED} // Again.")), &BUILD), [false, true]);
    assert!(fs::read(moved).unwrap() == lock);
}

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn cargo_s_coming_defaults_change_nothing() {
    let mut project = Project::with_kernel_crate("");
    project.env("RUSTC_BOOTSTRAP", "1");
    project
        .env("CARGO_UNSTABLE_NO_EMBED_METADATA", "true")
        .env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
    let code = "#[derive(Clone, Copy)] pub struct Pair(pub u8, pub u32);
        #[kernel] pub fn k<const N: u32>(pair: Pair, mut y: Disjoint<u32>) { y.all_mine().for_each(|(_, y)| *y = pair.1 + N) }";
    let settings = with(&["instances=k<7003>"]);
    let built = project.kernels(code).resolve().build(&settings);
    assert_has(built.text("k.sm_90.ptx"), &["7003"]);
    assert_has(built.rust(), &["k::Pair"]);

    let libraries = || {
        let files = walkdir::WalkDir::new(project.out_dir()).into_iter().flatten();
        let libraries = files
            .filter(|file| file.path().extension().is_some_and(|extension| extension == "rlib"));
        BTreeMap::from_iter(
            libraries
                .map(|file| (file.path().to_owned(), file.metadata().unwrap().modified().unwrap())),
        )
    };
    let before = libraries();
    assert!(
        before.keys().all(|path| !path.parent().unwrap().ends_with("release/deps")),
        "the layout is the old one"
    );
    assert_eq!(project.build(&settings).jobs("k", "link"), 0);
    assert_eq!(libraries(), before);
}

const WITH_FEATURES: &str = r#"use gpu_device::*;
#[derive(Clone, Copy)]
pub enum Op { Double }
#[kernel]
pub fn k(_op: Op, mut y: Disjoint<u32>) {
    y.all_mine().for_each(|(_, y)| *y = helper::N + if cfg!(feature = "extra") { 7100 } else { 7000 });
}"#;

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn features_from_anywhere_reach_the_gpu_or_fail_the_host_s_compile() {
    let script = r#"Build::new().archs("90").formats([Format::Ptx]).module("k", |m| m.rust_crate("k")).compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", script);
    let project = &downstream.project;
    let package = |name: &str, rest: &str| {
        project.write(
            format!("{name}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}"),
        )
    };
    let host = fs::read_to_string(project.root.join("Cargo.toml")).unwrap();
    let host = host.replace("[dependencies]", "[dependencies]\nk.path = 'k'\nother.path = 'other'");
    project.write("Cargo.toml", host + "\ngpu-build.features = ['llvm']");
    let needs =
        format!("[dependencies]\nhelper.path = '../helper'\ngpu-device.path = {:?}", gpu_device());
    package("k", &format!("{needs}\n[features]\nextra = []")).write("k/src/lib.rs", WITH_FEATURES);
    let helper = r#"pub const N: u32 = if cfg!(feature = "more") { 1 } else { 0 };"#;
    package("helper", "[features]\nmore = []").write("helper/src/lib.rs", helper);
    package("other", "[dependencies]").write("other/src/lib.rs", "");
    let main = r#"mod kernels { gpu_runtime::include_kernels!(); }
        fn main() { println!("{}", String::from_utf8_lossy(kernels::k::ptx())) }"#;
    project.write("src/main.rs", main);
    assert_has(downstream.succeeds(&["run"]), &["7000"]);

    // Cargo does not run a script again for a dependency's features, but may for another change.
    let (_, output) = downstream.cargo(&["run", "--features=k/extra"]);
    let refusal = ["`k` has other features in this program than on the GPU", "Cargo.toml"];
    assert_has(&output, if output.contains("Running") { &["7100"] } else { &refusal });
    package("other", "[dependencies]\nhelper = { path = '../helper', features = ['more'] }");
    assert_has(downstream.succeeds(&["run", "--features=k/extra"]), &["7101"]);

    // Only the command line says where this dependency is.
    package("k", &format!("{needs}\nunpublished = '1'\n[features]\nextra = []"));
    package("unpublished", "version = '1.0.0'").write("unpublished/src/lib.rs", "");
    project.write(
        "patch.toml",
        format!("patch.crates-io.unpublished.path = {:?}", project.root.join("unpublished")),
    );
    assert_has(downstream.succeeds(&["run", "--config", "patch.toml"]), &["7001"]);
}
