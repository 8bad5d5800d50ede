//! Whatever file of the user's a build's tools open or look for, a change to it gives what a clean build gives.
//!
//! strace finds those files, so the list owes nothing to gpu-build's own tracing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::project::{Project, rounds, seeded};

/// Each file has this number where it matters, and a change replaces it.
const BEFORE: &str = "1111";
const AFTER: &str = "2222";

/// A build's files by name, or `None` if it fails.
type Output = Option<BTreeMap<PathBuf, Vec<u8>>>;

struct Case<'a> {
    project: &'a Project,
    settings: &'a [&'a str],
    /// The trace must have these, and they are always tried. Of the rest, a sample is.
    expected: &'a [&'a str],
}

impl Case<'_> {
    fn check(&self, sampled: usize) {
        let mut paths = Vec::from_iter(self.traced());
        for path in self.expected {
            assert!(paths.contains(&path.into()), "no tool used {path}, of {paths:?}");
        }
        seeded().shuffle(&mut paths);
        paths.sort_by_key(|path| !self.expected.iter().any(|one| path == Path::new(one)));
        paths.truncate(self.expected.len() + rounds(sampled));

        let (original, watched) = self.build(false);
        assert!(original.is_some());
        for path in paths {
            let whole = self.project.root.join(&path);
            let content = fs::read_to_string(&whole).ok();
            let missing_folder = whole.ancestors().skip(1).take_while(|one| !one.exists()).last();
            let edits = match &content {
                Some(text) if text.contains(BEFORE) => {
                    vec![Some(text.replace(BEFORE, AFTER)), None]
                }
                Some(_) => vec![None],
                None => vec![Some(format!("{AFTER} ("))],
            };
            for edit in edits {
                let is_watched = watched.iter().any(|one| notices(one, &whole, content.is_some()));
                match &edit {
                    Some(text) => _ = self.project.write(&path, text),
                    None => fs::remove_file(&whole).unwrap(),
                }
                let (warm, clean) = (self.build(false).0, self.build(true).0);
                assert!(warm == clean, "the result is stale with {edit:?} in {path:?}");
                assert!(is_watched || clean == original, "Cargo does not watch {path:?}");
            }
            match (&content, missing_folder) {
                (Some(text), _) => _ = self.project.write(&path, text),
                (None, Some(folder)) => fs::remove_dir_all(folder).unwrap(),
                (None, None) => fs::remove_file(&whole).unwrap(),
            }
            assert!(
                self.build(false).0 == original,
                "the result is stale once {path:?} is as before"
            );
        }
    }

    /// The paths in the crate, other than its output, that a clean build uses and that are no folders.
    fn traced(&self) -> BTreeSet<PathBuf> {
        let root = &self.project.root;
        let log = root.with_file_name("strace.log");
        let mut strace = self.project.program("strace");
        strace.args(["-f", "-qq", "-y", "--seccomp-bpf", "-e", "trace=%file", "-o"]).arg(&log);
        let output =
            strace.arg(env!("CARGO_BIN_EXE_build-script")).args(self.settings).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let mut paths = BTreeSet::new();
        for line in String::from_utf8_lossy(&fs::read(log).unwrap()).lines() {
            let mut parts = line.split('"');
            let (Some(call), Some(path)) = (parts.next(), parts.next()) else { continue };
            let folder = call.split_once('<').and_then(|(_, rest)| rest.split_once('>'));
            let whole = normal(&folder.map_or(&**root, |(folder, _)| folder.as_ref()).join(path));
            let is_file = whole.extension().is_some() && !whole.is_dir();
            if let Some(path) = whole.strip_prefix(root).ok().filter(|_| is_file) {
                paths.insert(path.to_owned());
            }
        }
        // To watch the crate's root for nvcc's own header would run every script at each new file there.
        paths.retain(|path| !path.starts_with("target") && path != Path::new("cuda_runtime.h"));
        paths
    }

    /// What it makes, and what Cargo is told to watch. A clean one has a new output folder and cache.
    fn build(&self, is_clean: bool) -> (Output, Vec<String>) {
        let mut command = self.project.command(self.settings);
        let mut out_dir = self.project.out_dir();
        if is_clean {
            out_dir.set_file_name("clean");
            let _ = fs::remove_dir_all(&out_dir);
            command.env("OUT_DIR", &out_dir).env("GPU_BUILD_CACHE_DIR", out_dir.join("cache"));
        }
        let output = command.output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        let mut files = BTreeMap::new();
        for folder in ["", "kernels", "kernels.libraries"] {
            for entry in
                out_dir.join("gpu-build").join(folder).read_dir().into_iter().flatten().flatten()
            {
                let path = Path::new(folder).join(entry.file_name());
                let is_result = |kind: &str| path.extension().is_some_and(|own| own == kind);
                if ["rs", "ptx", "cubin", "hsaco", "o"].into_iter().any(is_result) {
                    files.insert(path, fs::read(entry.path()).unwrap());
                }
            }
        }
        let stdout = String::from_utf8(output.stdout).unwrap();
        let watched =
            stdout.lines().filter_map(|line| line.strip_prefix("cargo:rerun-if-changed="));
        let watched = watched.map(|path| self.project.root.join(path).display().to_string());
        (output.status.success().then_some(files), watched.collect())
    }
}

/// Without `.` and `..`.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = normal.pop(),
            part => normal.push(part),
        }
    }
    normal
}

/// Whether Cargo runs the script again, for this watched path, when the file changes or appears.
fn notices(watched: &str, file: &Path, exists: bool) -> bool {
    // Cargo cannot read what is in a folder whose path is as long as a path can be.
    if watched.len() > 4000 {
        let gains_a_name = file.ancestors().skip(1).find(|folder| folder.exists());
        return !exists && gains_a_name == Some(&normal(watched.as_ref()));
    }
    file.starts_with(normal(watched.as_ref()))
}

const WITH_HEADERS: &str = r#"#include "near.h"
#include <far.h>
#define TEXT(x) #x
#define JOIN(a, b) TEXT(a/b.h)
#if __has_include(JOIN(../tuned,pieced))
#include JOIN(../tuned,pieced)
#endif
extern "C" __global__ void k(int* y) { y[0] = NEAR; y[1] = FAR; y[2] = 1111; }
"#;

fn with_headers(source: &str, start: &str) -> Project {
    let project = Project::new();
    project.write(source, format!("{start}{WITH_HEADERS}")).write("src/lib.rs", "");
    project.write("src/near.h", "#define NEAR 1111").write("first/.keep", "");
    project.write("second/far.h", "#define FAR 1111").write("tuned/.keep", "");
    project
}

const INCLUDES: [&str; 2] = ["include=first", "include=second"];
const HEADERS: [&str; 4] = ["src/near.h", "second/far.h", "first/far.h", "tuned/pieced.h"];

#[test]
fn cuda() {
    let project = with_headers("src/k.cu", "");
    project.write("host.options", "-DUNUSED=1111");
    let flags = ["flag=-Xcompiler=@host.options", "file=src/k.cu", "archs=90", "formats=cubin"];
    let expected = [&HEADERS[..], &["src/k.cu", "host.options"]].concat();
    Case { project: &project, settings: &[&INCLUDES[..], &flags].concat(), expected: &expected }
        .check(2);
}

#[test]
fn cuda_by_nvrtc() {
    let settings =
        [&INCLUDES[..], &["file=src/k.cu", "archs=90", "formats=ptx", "compiler=nvrtc"]].concat();
    Case { project: &with_headers("src/k.cu", ""), settings: &settings, expected: &HEADERS }
        .check(2);
}

#[test]
fn a_library() {
    let embeds = r#"asm(".pushsection .rodata\n.incbin \"tables.bin\"\n.popsection");"#;
    let project = Project::new();
    project.write("src/a.cpp", format!("#include <far.h>\n{embeds}\nint far = FAR;"));
    project
        .write("first/.keep", "")
        .write("second/far.h", "#define FAR 1111")
        .write("tables.bin", BEFORE);
    let settings = [&INCLUDES[..], &["archs=90", "library=a", "file=src/a.cpp"]].concat();
    Case { project: &project, settings: &settings, expected: &["tables.bin", "first/far.h"] }
        .check(2);

    let embeds =
        embeds.replace("tables.bin", &project.root.join("tables.bin").display().to_string());
    project.write("src/a.cu", format!("{embeds}\n__global__ void k() {{}}"));
    let settings = ["archs=90", "library=a", "file=src/a.cu"];
    Case { project: &project, settings: &settings, expected: &["tables.bin"] }.check(0);
}

#[test]
#[cfg_attr(not(has_hip), ignore = "needs clang and HIP's headers")]
fn hip() {
    let project = with_headers("src/k.hip", "#define __global__ __attribute__((global))\n");
    let settings = [&INCLUDES[..], &["file=src/k.hip", "archs=gfx90a"]].concat();
    Case { project: &project, settings: &settings, expected: &HEADERS[1..] }.check(1);
}

#[test]
fn ptx() {
    let project = Project::new();
    let body = ".reg .b64 %a;\nld.param.u64 %a, [y];\nst.global.u32 [%a], 1111;\nret;";
    let head = ".version 8.0\n.target sm_80\n.address_size 64";
    project.write("k.ptx", format!("{head}\n.visible .entry k(.param .u64 y) {{\n{body}\n}}\n"));
    project.write("ptxas.options", "--def-store-cache=wt");
    let settings =
        ["file=k.ptx", "archs=90", "formats=cubin", "ptxas=--options-file ptxas.options"];
    Case { project: &project, settings: &settings, expected: &["k.ptx", "ptxas.options"] }.check(2);
}

#[test]
#[cfg_attr(not(has_llvm), ignore = "needs LLVM")]
fn llvm_ir() {
    let project = Project::new();
    let kernel = "define ptx_kernel void @k(ptr %y) {\n%v = call i32 @value()\nstore i32 %v, ptr %y\nret void\n}";
    project.write("k.ll", format!("declare i32 @value()\n{kernel}"));
    project.write("value.ll", "define i32 @value() { ret i32 1111 }");
    let settings = ["file=k.ll", "link=value.ll", "archs=90", "formats=ptx"];
    Case { project: &project, settings: &settings, expected: &["k.ll", "value.ll"] }.check(2);
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn mlir() {
    let project = Project::with_routes();
    let source = fs::read_to_string(project.root.join("vector.mlir")).unwrap();
    project.write(
        "vector.mlir",
        source.replace("0.0 : f32", "1111.0 : f32").replace("[true]", "[false]"),
    );
    let settings = ["file=vector.mlir", "archs=90", "formats=ptx"];
    Case { project: &project, settings: &settings, expected: &["vector.mlir"] }.check(2);
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn triton() {
    let project = Project::new();
    // A library in C, such as numpy, reads a file where Python's own hooks do not see it.
    let source = r#"import ctypes, os, triton, triton.language as tl
from helper import FROM_IMPORT
libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(16)
libc.read(libc.open(b"tuned/a.txt", 0), text, 15)
A = tl.constexpr(int(text.value))
B = tl.constexpr(len(open("tuned/b.txt").read()) if os.path.exists("tuned/b.txt") else 21)
C = tl.constexpr(FROM_IMPORT)
@triton.jit
def k(y):
    tl.store(y, A + 3 * B + 7 * C)
"#;
    project.write("src/k.py", source).write("tuned/a.txt", BEFORE);
    project.write("lib/helper.py", "FROM_IMPORT = 1111");
    let settings = [
        "archs=90",
        "formats=cubin",
        "include=lib",
        "module=k",
        "file=src/k.py",
        "signature=k=*mut i32",
    ];
    let expected = ["tuned/a.txt", "tuned/b.txt", "lib/helper.py"];
    Case { project: &project, settings: &settings, expected: &expected }.check(0);
    // Python finds a module by listing folders, so no trace has this name.
    let shadowed =
        project.write("src/helper.py", "raise SystemExit('it shadows')").error(&settings);
    assert!(shadowed.contains("it shadows"), "{shadowed}");
}

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn rust() {
    let project = Project::with_kernel_crate("reader.path = '../reader'");
    let reader = r#"#[proc_macro]
pub fn read(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let path = std::env::var("CARGO_MANIFEST_DIR").unwrap() + "/tuned.txt";
    std::fs::read_to_string(path).unwrap_or("7".into()).parse().unwrap()
}"#;
    let manifest = "[package]\nname = 'reader'\nedition = '2024'\n[lib]\nproc-macro = true";
    project
        .write("reader/Cargo.toml", manifest)
        .write("reader/src/lib.rs", reader)
        .write("k/tuned.txt", BEFORE);
    project.kernels("#[kernel] fn k(mut y: Disjoint<u32>) { y.all_mine().for_each(|(_, y)| *y = reader::read!()) }");
    let settings = ["archs=90", "formats=ptx", "module=k", "rust_crate=k"];
    // Each clean build compiles gpu-device's macros, so the others are only tried when asked for.
    Case { project: project.resolve(), settings: &settings, expected: &["k/tuned.txt"] }.check(0);
}
