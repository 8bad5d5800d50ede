//! Real crates outside the workspace, built by Cargo.

mod compile_fail;
mod rust;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_build_tests::harness::assert_has;

use crate::project::{CARGO, KERNEL, Project, TARGET_VARIABLES};

/// A crate in a temporary folder. All of them share one target folder, so that the dependencies
/// are compiled once, and so they take turns.
pub struct Crate {
    pub project: Project,
    _turn: MutexGuard<'static, ()>,
}

fn tests_dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn manifest(edition: &str, runtime_name: &str) -> String {
    let root = std::path::absolute(tests_dir().parent().unwrap()).unwrap();
    let runtime = root.join("gpu-runtime");
    let build = root.join("gpu-build");
    format!(
        "[package]
        name = 'downstream'
        edition = '{edition}'
        [workspace]
        [profile.dev]
        debug = false
        panic = 'abort'
        [dependencies]
        {runtime_name} = {{ package = 'gpu-runtime', path = {runtime:?} }}
        [build-dependencies]
        gpu-build.path = {build:?}"
    )
}

impl Crate {
    /// `build` is the body of the build script. The crate has copies of the snapshots' sources.
    pub fn new(edition: &str, runtime_name: &str, build: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        // The turn is taken before any file is written, because Cargo rebuilds only for files that
        // are newer than the last crate's build.
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let project = Project::named("a crate");
        project.write("Cargo.toml", manifest(edition, runtime_name));
        project.write("Cargo.lock", fs::read(tests_dir().join("../Cargo.lock")).unwrap());
        let script = format!(
            "//! Builds.
            use gpu_build::*;
            fn main() -> Result<(), Error> {{
                {build}
                Ok(())
            }}"
        );
        project.write("build.rs", script);
        for name in ["plain.cu", "types.cu", "generic.cu", "hand.ptx"] {
            let source = Path::new("snapshots").join(name);
            project.write(&source, fs::read(tests_dir().join(&source)).unwrap());
        }
        Self { project, _turn: turn }
    }

    /// Writes each snippet of a page whose first line is a comment that names a file.
    pub fn write_snippets(&self, page: &str) {
        for snippet in page.split("```").skip(1).step_by(2) {
            let (_, code) = snippet.split_once('\n').unwrap();
            if let Some(path) = code.lines().next().and_then(|line| line.strip_prefix("// ")) {
                self.project.write(path, code);
            }
        }
    }

    fn target_dir() -> PathBuf {
        std::path::absolute(env!("CARGO_TARGET_TMPDIR")).unwrap().join("downstream")
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(CARGO);
        command.current_dir(&self.project.root).args(args);
        command.env("CARGO_TARGET_DIR", Self::target_dir());
        command.env("CARGO_NET_OFFLINE", "true").env("CARGO_TERM_COLOR", "never");
        for name in TARGET_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    /// Whether it succeeded, and all that it printed.
    pub fn cargo(&self, args: &[&str]) -> (bool, String) {
        let output = self.command(args).output().unwrap();
        let printed = [output.stderr, output.stdout].concat();
        (output.status.success(), String::from_utf8_lossy(&printed).into_owned())
    }

    #[track_caller]
    pub fn succeeds(&self, args: &[&str]) -> String {
        let (succeeded, output) = self.cargo(args);
        assert!(succeeded, "{output}");
        output
    }
}

#[test]
fn generated_code_is_free_of_warnings_in_both_editions() {
    let build = r#"Build::new()
        .dir("snapshots")
        .archs("90")
        .formats([Format::Fatbin, Format::Ptx])
        .embed("Text", "build.rs")
        .map_type("Phase", "crate::Phase")
        .modules("generic", |m| {
            m.instances("apply<float, Negate, 64, Phase::{Off,On}>").instances("reduce<{int,float}>")
        })
        .compile()?;"#;
    let code = "//! A crate.
        #![deny(warnings, missing_docs, unsafe_op_in_unsafe_fn, clippy::pedantic)]
        /// Stands for the C++ enum, and has no trait that it can do without.
        #[derive(Clone, Copy)]
        #[repr(i32)]
        pub enum Phase { #[doc = \"Off.\"] Off, #[doc = \"On.\"] On }
        /// Public.
        pub mod kernels { renamed::include_kernels!(); }
        mod unused { renamed::include_kernels!(); }";
    for edition in ["2021", "2024"] {
        let downstream = Crate::new(edition, "renamed", build);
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
    downstream.write_snippets(readme.split("## Kernels in Rust").next().unwrap());
    let toolkit = format!(" in {}", crate::project::real_toolkit().display());
    assert_has(downstream.succeeds(&["build", "-vv"]), &["module blas: 1 kernels", &toolkit]);
    let (succeeded, output) = downstream.cargo(&["run", "--quiet"]);
    assert_eq!(succeeded, gpu_runtime::context(0).is_ok(), "{output}");
}

#[test]
fn cargo_runs_the_script_only_when_it_matters_and_shows_its_messages() {
    let build = r#"Build::new().dir("kernels").file("src/beside.cu").archs("80;90").compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    let project = &downstream.project;
    let main = r#"gpu_runtime::include_kernels!();
        fn main() { println!("{:?}", k::MODULE.kernels()); }"#;
    project.write("src/main.rs", main);
    project.write("src/beside.cu", KERNEL);
    project.write("kernels/k.cu", "#include \"../shared/t.h\"\n__global__ void k(T first) {}");
    project.write("shared/t.h", "typedef int T;");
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
    assert_eq!(downstream.succeeds(&["build"]).matches("kernels/new.cu:2: warning").count(), 1);
    project.write("kernels/other.ll", "");
    assert_has(downstream.cargo(&["build"]).1, &["features = [\"llvm\"]"]);
    fs::remove_file(project.root.join("kernels/other.ll")).unwrap();
    project.write("kernels/new.cu", "\n\nnonsense");
    assert_has(
        downstream.cargo(&["build"]).1,
        &["Error: could not compile kernels/new.cu for sm_80, sm_90", "kernels/new.cu:3: error"],
    );
}

#[test]
fn an_executable_holds_only_the_images_that_it_names() {
    const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba";
    let build = r#"Build::new()
        .file("snapshots/plain.cu")
        .archs("90-real")
        .formats([Format::Fatbin, Format::Ptx])
        .embed("used", "used.bin")
        .embed("unused", "unused.bin")
        .compile()?;"#;
    let main = r#"gpu_runtime::include_kernels!();
        fn main() {
            let used = std::hint::black_box(used());
            println!("{} {} {:?}", used.len(), used[77], plain::MODULE);
        }"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    downstream.project.write("src/main.rs", main);
    downstream.project.write("used.bin", vec![7; 100 << 20]);
    downstream.project.write("unused.bin", "never named");
    assert_has(downstream.succeeds(&["run"]), &["104857600 7"]);

    let program = format!("debug/downstream{}", std::env::consts::EXE_SUFFIX);
    let executable = fs::read(Crate::target_dir().join(program)).unwrap();
    // The 100 MB of sevens are left out, so that the searches are quick.
    let other_pages = executable.chunks(4096).filter(|page| *page != [7; 4096]);
    let rest: Vec<u8> = other_pages.flatten().copied().collect();
    let holds = |text: &[u8]| rest.windows(text.len()).any(|window| window == text);
    assert!(holds(FATBIN_MAGIC));
    assert!(!holds(b"never named"));
    assert!(!holds(b".address_size"), "the PTX is in the executable");
}

/// The tests in `stand-in` try each kind of unfit driver. This one is about a whole program, whose
/// panics abort, on the machine as it is.
#[test]
fn a_program_starts_whether_or_not_there_is_a_driver() {
    let downstream = Crate::new("2024", "gpu-runtime", "");
    let main = r#"fn main() { println!("{:?}", gpu_runtime::context(0).err()); }"#;
    downstream.project.write("src/main.rs", main);
    let expected = format!("{:?}", gpu_runtime::context(0).err());
    assert_has(downstream.succeeds(&["run"]), &[&expected]);
}

/// Every word of the generated code in `snapshots`, outside its strings and other than
/// C++'s keywords.
fn generated_words() -> BTreeSet<String> {
    const KEYWORDS: &str = "bool char const default double else enum extern false float for if inline int \
        long new return short static struct template typename this true union unsigned void";
    let mut words = BTreeSet::new();
    for snapshot in ["plain.rs.snap", "types.rs.snap", "generic.rs.snap", "hand.rs.snap"] {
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
        ["f", "state", "rhs", "Iterator", "Into", "From", "Sized", "Result", "Ok", "T0", "item"];
    names.extend(unwritten.map(str::to_owned));
    // An enum becomes a tuple struct, which is the kind of name that a binding cannot shadow.
    let mut enums = String::new();
    let mut members = String::new();
    for (index, name) in names.iter().enumerate() {
        enums += &format!("enum class {name} {{ a }};\n");
        members += &format!("user::{name} m{index};\n");
    }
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
        namespace generic {{ __global__ void T0(void* any) {{}} }}
        template <class Types, class T0, user::values V, user::item... I>
        __global__ void t(Types kernel, T0* key, void* values) {{}}
        template __global__ void t<user::Types, user::Launch, user::values::a>(user::Types, user::Launch*, void*);
        template __global__ void t<int, int, user::values::a, user::item::a>(int, int*, void*);"
    );
    let build = r#"Build::new().dir("kernels").archs("90").formats([Format::Ptx]).compile()?;"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    downstream.project.write("kernels/outer/inner.cu", source);
    // This namespace is the same Rust module as the source above.
    let guest = "namespace inner { __global__ void guest(int value) {} }";
    downstream.project.write("kernels/outer.cu", guest);
    let plain = r#"enum value { lo, hi };
        struct S { unsigned x : 3; };
        extern "C" __global__ void k(value v, S s) {}"#;
    downstream.project.write("kernels/plain.cu", plain);
    let main = r#"#![deny(warnings)]
        mod kernels { gpu_runtime::include_kernels!(); }
        fn main() {
            let mut s = kernels::plain::S::new(1);
            s.set_x(13);
            println!("{s:?}");
        }"#;
    downstream.project.write("src/main.rs", main);
    assert_has(downstream.succeeds(&["run"]), &["S { x: 5 }"]);
}
