//! What an editor and a terminal make of a build.

use std::fs;
use std::path::Path;
use std::process::Command;

use gpu_build_tests::harness::assert_has;
use serde_json::Value;

use crate::command::facts;
use crate::project::Project;

/// clangd's errors about a source, with the commands in this folder.
fn clangd_errors(source: &Path, commands: &Path) -> String {
    let mut clangd = Command::new(env!("CLANGD"));
    clangd.arg(format!("--check={}", source.display())).arg("--check-locations=false");
    let output =
        clangd.arg(format!("--compile-commands-dir={}", commands.display())).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert_has(&log, &["Compile command from CDB", "All checks completed"]);
    log.lines().filter(|line| line.starts_with("E[")).collect()
}

/// A crate whose script has run once, with these settings, and left its output where Cargo would have.
fn after_cargo(project: &mut Project, profile: &str, settings: &[&str]) -> bool {
    project.write("Cargo.toml", "[package]\nname = 'a-crate'\n[workspace]").write("src/lib.rs", "");
    let out_dir = project.root.join(format!("target/{profile}/build/a-crate-0123456789abcdef/out"));
    fs::create_dir_all(&out_dir).unwrap();
    project.unset("CARGO_TARGET_DIR").env("OUT_DIR", out_dir);
    project.command(settings).output().unwrap().status.success()
}

#[test]
#[cfg_attr(not(has_clangd), ignore = "needs clangd")]
fn clangd_finds_no_error_in_the_examples() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let project = Project::new();
    facts(
        &project,
        &format!("compile-commands {} -o compile_commands.json", checkout.display()),
        0,
    );
    let text = fs::read(project.root.join("compile_commands.json")).unwrap();
    let entries: Vec<Value> = serde_json::from_slice(&text).unwrap();
    let sources = entries.iter().map(|entry| Path::new(entry["file"].as_str().unwrap()));
    let examples =
        Vec::from_iter(sources.filter(|path| path.starts_with(checkout.join("examples"))));
    assert!(examples.len() > 10, "the examples are not built. Run `cargo xtask test`");
    for source in examples {
        assert_eq!(clangd_errors(source, &project.root), "", "in {}", source.display());
    }
}

#[test]
#[cfg_attr(not(has_clangd), ignore = "needs clangd")]
fn clangd_has_the_build_s_includes_defines_and_target() {
    let mut project = Project::named("a crate");
    let source = r#"#include <own.h>
        #include <cuda_bf16.h>
        static_assert(FROM_HEADER + FORCED + FOR_HOST + TILE == 10 && sizeof(TEXT) == 4);
        #if __CUDA_ARCH__ != 800 || __cplusplus < 202002
        #error
        #endif
        __global__ void k(__nv_bfloat16* x) { *x = __shfl_down_sync(~0u, *x, 1); }
        void wrapper() { k<<<1, 32>>>(nullptr); }
        int broken = mistake;"#;
    project.write("k.cu", source).write("headers/own.h", "#define FROM_HEADER 1");
    project
        .write("forced.h", "#define FORCED 2")
        .write("host.cpp", "#include <cuda_runtime.h>\nint n = TILE;");
    let settings = [
        if crate::project::real_release() >= (12, 8) { "archs=80;120" } else { "archs=75;80" },
        "include=headers",
        "define=TILE=4",
        "define=TEXT=\"a b\"",
        "flag=-include=forced.h",
        "flag=-Xcompiler=-fPIC,-DFOR_HOST=3",
        "std=c++20",
        "file=k.cu",
        "library=ops",
        "file=host.cpp",
    ];
    assert!(!after_cargo(&mut project, "debug", &settings));
    assert_eq!(facts(&project, "compile-commands", 0)["sources"], 2);
    let errors = clangd_errors(&project.root.join("k.cu"), &project.root);
    assert!(errors.matches("E[").count() == 1 && errors.contains("'mistake'"), "{errors}");
    assert_eq!(clangd_errors(&project.root.join("host.cpp"), &project.root), "");

    if cfg!(has_hip) {
        project.write("k.hip", "__global__ void k(int* x) { x[threadIdx.x] = TILE; }");
        assert!(after_cargo(
            &mut project,
            "debug",
            &["archs=gfx90a", "define=TILE=4", "file=k.hip"]
        ));
        facts(&project, "compile-commands", 0);
        assert_eq!(clangd_errors(&project.root.join("k.hip"), &project.root), "");
    }
}

#[test]
fn the_latest_build_wins_and_other_entries_stay() {
    let mut project = Project::simple();
    let path = project.root.join("compile_commands.json");
    assert_has(&facts(&project, "compile-commands", 1)["error"], &["Cargo finds no workspace"]);
    after_cargo(&mut project, "release", &["embed=file=k.cu"]);
    assert_has(&facts(&project, "compile-commands", 1)["error"], &["Run `cargo check` first"]);

    project.write(&path, "\u{feff}[{\"directory\": \"/\", \"file\": \"by_cmake.c\"}]\r\n");
    for (profile, define) in
        [("release", "FIRST"), ("a-target/debug", "SECOND"), ("release", "THIRD")]
    {
        after_cargo(&mut project, profile, &["archs=90", "file=k.cu", &format!("define={define}")]);
        facts(&project, "compile-commands src", 0);
        let text = fs::read_to_string(&path).unwrap();
        assert_has(&text, &["by_cmake.c", define]);
        assert_eq!(text.matches("\"file\"").count(), 2);
    }
    assert_eq!(facts(&project, "inspect", 0)[0]["objects"][0]["kernels"][0]["name"], "k");

    project.write(&path, "[{\"cut");
    assert_has(
        &facts(&project, "compile-commands", 1)["error"],
        &["compile_commands.json", "not a JSON list"],
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "[{\"cut");
}

#[test]
fn a_message_has_a_place_that_opens_from_any_folder() {
    let project = Project::named("a (new) crate");
    let place = |rest: &str| format!("{}/{rest}", project.root.canonicalize().unwrap().display());
    project.write("k.cu", "#include \"sub/h.h\"\n__global__ void k() {\nint unused;\n}");
    let built = project.write("sub/h.h", "\n#warning careful").build(&["archs=90", "file=k.cu"]);
    assert_has(built.warnings(), &[&place("k.cu:3: warning"), &place("sub/h.h:2:2: warning")]);
    let error = project.write("sub/h.h", "nonsense;").error(&["archs=90", "file=k.cu"]);
    assert_has(error, &[&format!("\n{}", place("sub/h.h:1: error"))]);
    project
        .write("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { nonsense; }");
    assert_has(project.error(&["archs=90", "file=k.ptx"]), &[&place("k.ptx:4: error")]);
}
