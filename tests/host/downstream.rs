//! Real crates outside the workspace, built by Cargo.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project, TARGET_VARIABLES};

/// They share one target folder, so that the dependencies are compiled once.
struct Crate {
    project: Project,
    _turn: MutexGuard<'static, ()>,
}

fn tests_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Crate {
    fn new(edition: &str, runtime_name: &str, build: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        // Taken first: Cargo rebuilds only for files that are newer than the last crate's build.
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (project, root) = (Project::named("a crate"), tests_dir().parent().unwrap());
        let manifest = format!(
            "[package]\nname = 'downstream'\nedition = '{edition}'\n[workspace]\n[profile.dev]\ndebug = false\npanic = 'abort'\n\
             [dependencies]\n{runtime_name} = {{ package = 'gpu-runtime', path = {:?} }}\n[build-dependencies]\ngpu-build.path = {:?}\n",
            root.join("gpu-runtime"),
            root.join("gpu-build"),
        );
        project
            .write("Cargo.toml", manifest)
            .write("Cargo.lock", fs::read(root.join("Cargo.lock")).unwrap());
        project.write("build.rs", format!("//! Builds.\nuse gpu_build::*;\nfn main() -> Result<(), Error> {{\n{build}\nOk(())\n}}\n"));
        for source in ["plain.cu", "types.cu", "hand.ptx"] {
            project.write(
                format!("snapshots/{source}"),
                fs::read(tests_dir().join("snapshots").join(source)).unwrap(),
            );
        }
        Self { project, _turn: turn }
    }

    fn target_dir() -> std::path::PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("downstream")
    }

    /// Whether it succeeded, and all that it printed.
    fn cargo(&self, args: &[&str]) -> (bool, String) {
        let mut command = Command::new(env!("CARGO"));
        command
            .current_dir(&self.project.root)
            .args(args)
            .env("CARGO_TARGET_DIR", Self::target_dir());
        command.env("CARGO_NET_OFFLINE", "true").env("CARGO_TERM_COLOR", "never");
        let output =
            TARGET_VARIABLES.into_iter().fold(&mut command, Command::env_remove).output().unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned(),
        )
    }

    #[track_caller]
    fn succeeds(&self, args: &[&str]) -> String {
        let (succeeded, output) = self.cargo(args);
        assert!(succeeded, "{output}");
        output
    }
}

#[test]
fn generated_code_is_free_of_warnings_in_both_editions() {
    let build = r#"Build::new().dir("snapshots").archs("90").formats([Format::Fatbin, Format::Ptx]).embed("Text", "build.rs").compile()?;"#;
    for edition in ["2021", "2024"] {
        let downstream = Crate::new(edition, "renamed", build);
        let code = "//! A crate.\n#![deny(warnings, missing_docs, unsafe_op_in_unsafe_fn, clippy::pedantic)]\n\
            /// Public.\npub mod kernels { renamed::include_kernels!(); }\nmod unused { renamed::include_kernels!(); }\n";
        downstream.project.write("src/lib.rs", code);
        downstream.succeeds(&["clippy"]);
        assert_has(downstream.succeeds(&["test", "--doc"]), &["running 0 tests"]);
        assert!(!downstream.succeeds(&["doc", "--no-deps"]).contains("warning: `downstream`"));
    }
}

#[test]
fn the_readme_s_example_builds_as_it_is_written() {
    let downstream = Crate::new("2024", "gpu-runtime", "");
    let readme = fs::read_to_string(tests_dir().join("../README.md")).unwrap();
    // Each of its files starts with a comment that names it.
    for snippet in readme.split("```").skip(1).step_by(2) {
        let (_, code) = snippet.split_once('\n').unwrap();
        if let Some(path) = code.lines().next().and_then(|line| line.strip_prefix("// ")) {
            downstream.project.write(path, code);
        }
    }
    let toolkit = format!(" in {}", crate::project::real_toolkit().display());
    assert_has(downstream.succeeds(&["build", "-vv"]), &["module blas: 1 kernels", &toolkit]);
    let (succeeded, output) = downstream.cargo(&["run", "--quiet"]);
    assert_eq!(succeeded, gpu_runtime::context(0).is_ok(), "{output}");
}

#[test]
fn wrong_calls_do_not_compile() {
    let build = r#"Build::new().file("snapshots/plain.cu").archs("90").compile()?;
        Build::new().name("wrongly_mapped").source("m.cu", "struct Mapped { float a, b; }; __global__ void k(Mapped m) {}")
            .archs("90").map_type("Mapped", "[f32; 3]").compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    let prelude = "use gpu_runtime::{Launch, cudarc::driver::*};\ngpu_runtime::include_kernels!();\nfn main() {}\n";
    downstream.project.write("src/prelude.rs", prelude);
    for case in tests_dir().join("compile-fail").read_dir().unwrap() {
        let code = fs::read_to_string(case.unwrap().path()).unwrap();
        downstream.project.write("src/bin/case.rs", &code);
        let (succeeded, output) = downstream.cargo(&["build", "--message-format=short"]);
        assert!(!succeeded && output.contains("due to 1 previous error"), "{code}\n{output}");
        assert_has(output, &[code.lines().next().unwrap().trim_start_matches("// ")]);
    }
}

#[test]
fn cargo_runs_the_script_only_when_it_matters_and_shows_its_messages() {
    let downstream = Crate::new(
        "2024",
        "gpu-runtime",
        r#"Build::new().dir("kernels").file("src/beside.cu").archs("80;90").compile()?;"#,
    );
    let project = &downstream.project;
    let main = "gpu_runtime::include_kernels!();\nfn main() { println!(\"{:?}\", k::MODULE.kernels()); }\n";
    project.write("src/main.rs", main).write("src/beside.cu", KERNEL);
    project
        .write("kernels/k.cu", "#include \"../shared/t.h\"\n__global__ void k(T first) {}")
        .write("shared/t.h", "typedef int T;");
    let script_ran = |expected: &str| {
        let output = downstream.succeeds(&["run", "--verbose"]);
        assert_has(&output, &[expected]);
        output.lines().any(|line| {
            line.contains("Running")
                && line.contains("downstream-")
                && line.ends_with("build-script-build`")
        })
    };
    assert!(script_ran("[T first]"));
    assert!(!script_ran("[T first]"));
    project.write("src/main.rs", format!("{main}// An edit.\n"));
    assert!(!script_ran("[T first]"));
    project.write("shared/t.h", "#define T float");
    assert!(script_ran("[float first]"));

    project.write("kernels/new.cu", "__global__ void k() {\nint unused;\n}");
    assert_eq!(downstream.succeeds(&["build"]).matches("kernels/new.cu(2): warning").count(), 1);
    project.write("kernels/other.ll", "");
    assert_has(downstream.cargo(&["build"]).1, &["features = [\"llvm\"]"]);
    fs::remove_file(project.root.join("kernels/other.ll")).unwrap();
    project.write("kernels/new.cu", "\n\nnonsense");
    assert_has(
        downstream.cargo(&["build"]).1,
        &["Error: could not compile kernels/new.cu for sm_80, sm_90", "kernels/new.cu(3): error"],
    );
}

#[test]
fn an_executable_holds_only_the_images_that_it_names() {
    let build = r#"Build::new().file("snapshots/plain.cu").archs("90").formats([Format::Fatbin, Format::Ptx])
        .embed("used", "used.bin").embed("unused", "unused.bin").compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    let main = "gpu_runtime::include_kernels!();\n\
        fn main() { let used = std::hint::black_box(used()); println!(\"{} {} {:?}\", used.len(), used[77], plain::MODULE); }";
    downstream
        .project
        .write("src/main.rs", main)
        .write("used.bin", vec![7; 100 << 20])
        .write("unused.bin", "never named");
    assert_has(downstream.succeeds(&["run"]), &["104857600 7"]);
    let executable = fs::read(
        Crate::target_dir().join(format!("debug/downstream{}", std::env::consts::EXE_SUFFIX)),
    )
    .unwrap();
    let rest: Vec<u8> =
        executable.chunks(4096).filter(|chunk| *chunk != [7; 4096]).flatten().copied().collect();
    let holds = |text: &[u8]| rest.windows(text.len()).any(|window| window == text);
    assert!(holds(b"\x50\xed\x55\xba") && !holds(b"never named") && !holds(b".address_size"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_stub_or_old_driver_is_an_error_that_prints() {
    let downstream = Crate::new("2024", "gpu-runtime", "");
    downstream
        .project
        .write("src/main.rs", "fn main() { println!(\"{:?}\", gpu_runtime::context(0).err()); }");
    downstream.succeeds(&["build"]);
    let with_driver = |code: &str| {
        let root = &downstream.project.write("driver.c", code).root;
        assert!(
            Command::new("cc")
                .current_dir(root)
                .args(["-shared", "-o", "libcuda.so", "driver.c"])
                .status()
                .unwrap()
                .success()
        );
        let output = Command::new(Crate::target_dir().join("debug/downstream"))
            .env("LD_LIBRARY_PATH", root)
            .output()
            .unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    let driver = |init, version| {
        with_driver(&format!(
            "int cuInit() {{ return {init}; }} int cuDriverGetVersion(int* v) {{ *v = {version}; return 0; }} int cuDeviceGetCount() {{ return 100; }}"
        ))
    };
    assert_has(driver(34, 13000), &["link-time stub"]);
    assert_has(driver(0, 12020), &["supports CUDA 12.2", "Update the NVIDIA driver"]);
    assert_has(driver(803, 13000), &["error 803"]);
    assert_has(driver(100, 13000), &["there is no GPU 0"]);
    assert_has(with_driver("int nothing;"), &["incomplete"]);
    if let Err(error @ gpu_runtime::Error::NoDriver { .. }) = gpu_runtime::context(0) {
        assert_has(downstream.succeeds(&["run"]), &[&error.to_string()]);
    }
}

/// Every word of the generated code in `snapshots`, outside its strings and other than C++'s keywords.
fn generated_words() -> BTreeSet<String> {
    const KEYWORDS: &str = "bool char const default double else enum extern false float for if int \
        long new return short static struct template this true union unsigned void";
    let mut words = BTreeSet::new();
    for snapshot in ["plain.rs.snap", "types.rs.snap", "hand.rs.snap"] {
        let text = fs::read_to_string(tests_dir().join("snapshots").join(snapshot)).unwrap();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let code = lines.flat_map(|line| line.split('"').step_by(2));
        let found = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.extend(found.filter(|word| word.starts_with(char::is_alphabetic)).map(str::to_owned));
    }
    words.retain(|word| !KEYWORDS.split(' ').any(|keyword| keyword == word));
    words
}

#[test]
fn no_name_of_a_type_is_captured_by_generated_code() {
    let mut names = generated_words();
    assert!(["value", "other", "formatter", "size_of"].iter().all(|word| names.contains(*word)));
    // What derives and the prelude bring in without its being written out.
    let unwritten =
        ["f", "state", "rhs", "Iterator", "Into", "From", "Sized", "Result", "Ok", "T0"];
    names.extend(unwritten.map(str::to_owned));
    // An enum becomes a tuple struct, which is the kind of name that a binding cannot shadow.
    let enums: String = names.iter().map(|name| format!("enum class {name} {{ a }};\n")).collect();
    let members: String =
        names.iter().enumerate().map(|(index, name)| format!("user::{name} m{index};\n")).collect();
    let source = format!(
        "namespace user {{ {enums} }}
        struct Every {{ {members} }};
        struct Flags {{ unsigned value : 3; user::other into : 2; bool same : 1; }};
        union Either {{ unsigned low : 3; float whole; }};
        struct alignas(8) Wide {{ unsigned into : 3; }};
        #pragma pack(1)
        struct Tight {{ char tag; Wide wide; }};
        #pragma pack()
        __device__ Flags flags;
        __global__ void k(Every* args, Flags stream, Either launch, Tight value, void* other) {{}}
        namespace generic {{ __global__ void T0(void* any) {{}} }}"
    );
    let build = r#"Build::new().dir("kernels").archs("90").formats([Format::Ptx]).compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    downstream.project.write("kernels/outer/inner.cu", source);
    // This namespace is the same Rust module as the source above.
    downstream
        .project
        .write("kernels/outer.cu", "namespace inner { __global__ void guest(int value) {} }");
    let case = "enum value { lo, hi };\nstruct S { unsigned x : 3; };\nextern \"C\" __global__ void k(value v, S s) {}";
    downstream.project.write("kernels/plain.cu", case);
    let main = "#![deny(warnings)]\nmod kernels { gpu_runtime::include_kernels!(); }\n\
        fn main() { let mut s = kernels::plain::S::new(1); s.set_x(13); println!(\"{s:?}\"); }";
    downstream.project.write("src/main.rs", main);
    assert_has(downstream.succeeds(&["run"]), &["S { x: 5 }"]);
}
