//! gpu-runtime beside each nvcc that may be on `PATH`, from which cudarc chooses its bindings.

use std::fs;
use std::path::Path;

use gpu_build_tests::harness::assert_has;

use crate::project::Project;

/// A stand-in for nvcc, with its real banner.
pub fn nvcc_reporting(release: &str) -> String {
    format!(
        "printf 'nvcc: NVIDIA (R) Cuda compiler driver\\nCopyright (c) NVIDIA Corporation\\nBuilt on a day\\n\
         Cuda compilation tools, release {release}, V{release}.1\\n'"
    )
}

/// Checks a crate that depends on gpu-runtime, and asserts at compile time which bindings it got.
/// The error is what Cargo printed.
fn check(nvcc: &str, bindings: u32, more_dependencies: &str) -> Result<(), String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let manifest = format!(
        "[package]\nname = 'beside'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\n\
         [dependencies]\ngpu-runtime.path = {:?}\n{more_dependencies}\n",
        root.join("gpu-runtime"),
    );
    let mut code = format!(
        "const _: () = assert!(gpu_runtime::cudarc::driver::sys::CUDA_VERSION == {bindings});\n"
    );
    if bindings >= 12000 {
        code += "use gpu_runtime::{cudarc::driver::sys::CUtensorMap, types::TensorMap};\n\
            pub fn raw(map: &mut TensorMap) -> *mut CUtensorMap { map.as_mut_ptr() }\n";
    }
    let mut project = Project::new();
    project
        .write("Cargo.toml", manifest)
        .write("Cargo.lock", fs::read(root.join("Cargo.lock")).unwrap())
        .write("src/lib.rs", code);
    // cudarc's script does not watch PATH. It does watch this variable, and reads it only to link.
    project.env("CUDNN_LIB", nvcc).unset("CUDARC_CUDA_VERSION");
    project.stand_in("nvcc", &nvcc_reporting(nvcc));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cudarc");
    let mut cargo = project.program(env!("CARGO"));
    cargo.args(["check", "--offline", "--color=never", "--target-dir"]).arg(target);
    let output = cargo.env("CARGO_INCREMENTAL", "0").output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() && !messages.contains("warning") { Ok(()) } else { Err(messages) }
}

fn compiles_beside(major: u32, minor: u32) {
    check(&format!("{major}.{minor}"), major * 1000 + minor * 10, "")
        .unwrap_or_else(|messages| panic!("CUDA {major}.{minor}:\n{messages}"));
}

/// The oldest bindings lack all that later ones do, and those for 12.0 are the first with tensor maps.
#[test]
fn the_runtime_compiles_beside_an_old_nvcc() {
    compiles_beside(11, 4);
    compiles_beside(12, 0);
}

#[test]
#[ignore = "it checks cudarc 19 times, which takes a minute"]
fn the_runtime_compiles_beside_every_nvcc_that_cudarc_knows() {
    for (major, minors) in [(11, 4..=8), (12, 0..=6), (12, 8..=9), (13, 0..=4)] {
        minors.for_each(|minor| compiles_beside(major, minor));
    }
}

#[test]
fn the_feature_that_doctor_names_cures_an_nvcc_that_cudarc_does_not_know() {
    assert_has(check("19.9", 13040, "").unwrap_err(), &["Unsupported cuda toolkit version"]);
    let own = "cudarc = { version = '0.19', default-features = false, features = ['cuda-13040'] }";
    check("19.9", 13040, own).unwrap_or_else(|messages| panic!("{messages}"));
}
