//! Which LLVM is opened, and what is said when it does not serve.

use std::path::{Path, PathBuf};
use std::process::Command;

use gpu_build_tests::harness::assert_has;

use crate::project::{Built, Project};

const KERNEL: &str = "define ptx_kernel void @k(ptr %p) { ret void }";
const SETTINGS: [&str; 2] = ["file=k.ll", "archs=90"];

fn project() -> Project {
    let project = Project::new();
    project.write("k.ll", KERNEL);
    project
}

/// The library that Cargo was told to watch.
fn library_of(built: &Built) -> PathBuf {
    let watched = built.directives("rerun-if-changed");
    watched.into_iter().find(|path| path.contains("libLLVM")).unwrap().into()
}

/// Makes a library that claims to be this release, and has its other functions from a real LLVM.
fn claim_release(project: &Project, folder: &str, major: u32) -> PathBuf {
    let real = library_of(&self::project().build(&SETTINGS));
    let source =
        format!("void LLVMGetVersion(int* a, int* b, int* c) {{ *a = {major}; *b = 1; *c = 0; }}");
    project.write(format!("{folder}/version.c"), source);
    let library = Path::new(folder).join(format!("libLLVM.so.{major}.1"));
    let mut cc = Command::new("cc");
    cc.current_dir(&project.root).args(["-shared", "-fPIC", "-Wl,--no-as-needed"]);
    cc.arg(format!("{folder}/version.c")).arg(&real).arg("-o").arg(&library);
    cc.arg(format!("-Wl,-rpath,{}", real.parent().unwrap().display()));
    assert!(cc.status().unwrap().success());
    library
}

#[test]
fn one_that_is_installed_after_a_failed_build_serves_the_next() {
    let mut project = project();
    project.env("GPU_BUILD_LLVM", "own");
    assert_has(
        project.error(&SETTINGS),
        &["LLVM 20 or later was not found", "own: no shared LLVM"],
    );

    claim_release(&project, "own", 17);
    project.write("own/libLLVM.so.30.1", "not a library");
    assert_has(
        project.error(&SETTINGS),
        &["libLLVM.so.17.1: it is LLVM 17", "libLLVM.so.30.1: ", "Point GPU_BUILD_LLVM at"],
    );

    let installed = claim_release(&project, "own", 25);
    let built = project.build(&SETTINGS);
    assert_eq!(library_of(&built), installed);
    assert!(built.directives("rerun-if-env-changed").contains(&"GPU_BUILD_LLVM"));
}

#[test]
fn a_build_without_ir_needs_none() {
    let mut project = Project::new();
    project.write("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n");
    let built = project.env("GPU_BUILD_LLVM", "nowhere").build(&["file=k.ptx", "archs=90"]);
    assert_eq!(built.launchers(), ["k"]);
}

#[test]
fn the_newest_is_chosen_and_another_is_not_served_from_the_cache() {
    let mut project = project();
    project.unset("GPU_BUILD_LLVM").env("CONDA_PREFIX", "conda");
    project.build(&SETTINGS);
    assert!(project.build(&SETTINGS).rebuilt().is_empty());

    let newest = claim_release(&project, "conda/lib", 90);
    let built = project.build(&SETTINGS);
    assert_eq!(library_of(&built), newest);
    assert_has(&built.report, &["LLVM is compiling k.ll"]);
}

#[test]
fn a_program_that_has_an_llvm_of_its_own_keeps_to_it() {
    let mut project = project();
    let own = library_of(&project.build(&SETTINGS));
    claim_release(&project, "other", 90);
    let built = project.env("LD_PRELOAD", &own).env("GPU_BUILD_LLVM", "other").build(&SETTINGS);
    assert_eq!(library_of(&built), own);
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn a_tool_that_is_newer_than_the_library_is_passed_over() {
    let mut project = Project::with_routes();
    let library = claim_release(&project, "own", 90);
    project.env("GPU_BUILD_LLVM", library);
    let too_new = "[ \"$1\" = --version ] && echo 'LLVM version 91.1.0'";
    project.stand_in("mlir-opt", too_new).stand_in("mlir-opt-91", too_new);
    assert_eq!(project.build(&["file=grid.mlir", "archs=90"]).launchers(), ["outer"]);

    project.stand_in("mlir-opt-90", "echo 'the same release ran' >&2; exit 1");
    assert_has(project.error(&["file=grid.mlir", "archs=90"]), &["the same release ran"]);
}

#[test]
fn ir_from_a_newer_release_gets_both_versions() {
    /// The start of bitcode whose producer is `LLVM99.10`.
    const BITCODE: &[u8] = b"BC\xc0\xde\x35\x14\x00\x00\x05\x00\x00\x00\x62\x0c\x30\x24\x49\x59\xbe\x66\xdf\xfb\x35\x2d";
    let mut project = project();
    let library = claim_release(&project, "own", 20);
    project.env("GPU_BUILD_LLVM", library).write("k.bc", BITCODE);
    let reader = "LLVM 20.1.0 (";
    assert_has(project.error(&["file=k.bc"]), &["from LLVM 99.10", reader, "GPU_BUILD_LLVM"]);

    let ident = "!llvm.ident = !{!0}\n!0 = !{!\"clang version 99.1.0\"}";
    let unknown_intrinsic = "declare void @llvm.nvvm.future()\n\
        define ptx_kernel void @k() { call void @llvm.nvvm.future() ret void }";
    for (source, cause) in [
        ("define ptx_kernel void @k(ptr future %p) { ret void }", "k.ll:1:31: error"),
        (unknown_intrinsic, "unknown intrinsic: `llvm.nvvm.future`"),
        ("define ptx_kernel void @k() \"nvvm.reqntid\"=\"32\" { ret void }", "needs LLVM 21"),
    ] {
        let message = project.write("k.ll", format!("{source}\n{ident}")).error(&SETTINGS);
        assert_has(message, &[cause, "written by `clang version 99.1.0`", reader]);
    }
}

#[test]
fn a_mention_of_rocm_s_functions_does_not_need_its_libraries() {
    let project = Project::new();
    let source = "; __ocml_sin_f32 is not called.\ndeclare float @__ocml_sin_f32(float)\n\
        define amdgpu_kernel void @k() { ret void }";
    let settings = ["file=k.ll", "archs=gfx90a", "rocm=nowhere"];
    assert_eq!(project.write("k.ll", source).build(&settings).objects("k"), "gfx90a");

    // The name is spelled with an escape, so only LLVM knows what it is.
    let source = "declare void @\"\\5F_ockl_f\"()\n\
        define amdgpu_kernel void @k() { call void @\"\\5F_ockl_f\"() ret void }";
    assert_has(project.write("k.ll", source).error(&settings), &["ROCm device libraries"]);
}
