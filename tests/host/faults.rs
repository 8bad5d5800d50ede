//! After a fault, the next build gives a clean build's bytes, and the user's files are untouched.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project, real_toolkit, seeded};
use crate::toolkits::{link_libraries, wrapped};

/// One module by NVRTC and one by nvcc.
const BUILD: [&str; 7] = [
    "archs=90",
    "formats=fatbin,ptx",
    "compiler=nvrtc",
    "file=k.cu",
    "module=by_nvcc",
    "file=h.cu",
    "compiler=nvcc",
];

type Files = BTreeMap<PathBuf, Vec<u8>>;

fn sources() -> Project {
    let project = Project::simple();
    project.write("h.cu", "#include \"h.h\"\n__global__ void k(P p, int* x) { *x = p.a + VALUE; }");
    project.write("h.h", "struct P { int a; };\n#define VALUE 1001\n");
    project
}

/// The files in a folder, without those of its subfolders.
fn files_in(folder: &Path) -> Files {
    let files = folder.read_dir().unwrap().flatten().filter(|entry| entry.path().is_file());
    files.map(|entry| (entry.file_name().into(), fs::read(entry.path()).unwrap())).collect()
}

fn images(project: &Project) -> Files {
    files_in(&project.out_dir().join("gpu-build/kernels"))
}

/// Builds, and gives the generated Rust and the images.
fn result(project: &Project, settings: &[&str]) -> (String, Files) {
    let rust = project.build(settings).rust();
    (rust, images(project))
}

/// Starts a build as the leader of a process group, which is what a terminal makes of Cargo.
fn start(project: &Project, settings: &[&str]) -> Child {
    project
        .command(settings)
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn signal(name: &str, target: String) {
    Command::new("sh")
        .args(["-c", &format!("kill -{name} {target}")])
        .stderr(Stdio::null())
        .status()
        .unwrap();
}

/// The names of the live processes in the child's group.
fn running_with(child: &Child) -> Vec<String> {
    let group = child.id().to_string();
    let mut names = Vec::new();
    for entry in fs::read_dir("/proc").unwrap().flatten() {
        let Ok(stat) = fs::read_to_string(entry.path().join("stat")) else { continue };
        // The line is `id (name) state parent group ...`, and the name may hold brackets itself.
        let Some((_, rest)) = stat.split_once('(') else { continue };
        let Some((name, rest)) = rest.rsplit_once(") ") else { continue };
        let fields: Vec<_> = rest.split(' ').collect();
        let is_zombie = fields[0] == "Z";
        if !is_zombie && fields[2] == group {
            names.push(name.to_owned());
        }
    }
    names
}

/// Whether the condition comes to hold within a minute.
fn happens(holds: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(60) {
        if holds() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    false
}

#[test]
fn a_build_that_is_killed_at_any_moment() {
    let tries = std::env::var("GPU_BUILD_TEST_KILLS").map_or(4, |tries| tries.parse().unwrap());
    let settings = [&["prebuilt=."], &BUILD[..]].concat();
    let mut clean = sources();
    let started = Instant::now();
    let expected = result(clean.env("GPU_BUILD_EXPORT", "a-crate"), &settings);
    let length = started.elapsed();
    let mut rng = seeded();
    let mut interrupted = 0;
    for round in 0..tries {
        let mut project = sources();
        let mut child = start(project.env("GPU_BUILD_EXPORT", "a-crate"), &settings);
        let fraction = if round == 0 { 0.1 } else { rng.f64() };
        std::thread::sleep(length.mul_f64(fraction));
        if round % 2 == 0 {
            // The build is killed alone, so that its compilers go on beside the next build.
            signal("KILL", child.id().to_string());
        } else {
            // The whole group is killed, with the compilers.
            signal("KILL", format!("-{}", child.id()));
        }
        if !child.wait().unwrap().success() {
            interrupted += 1;
        }
        assert!(result(&project, &settings) == expected, "round {round}");
        // Half a bundle may lie beside the whole one, until a later export.
        let mut own = files_in(&project.root);
        own.retain(|name, _| name.extension().is_none_or(|extension| extension != "partial"));
        assert!(own == files_in(&clean.root), "round {round}");
    }
    println!("{interrupted} of {tries} builds were interrupted");
    assert!(interrupted > 0);
}

#[test]
fn ctrl_c_leaves_no_compiler_running() {
    let project = sources();
    let expected = result(&sources(), &BUILD);
    // It would take hours: the optimiser unrolls it all.
    let endless = "template <int N> __forceinline__ __device__ float f(float x) \
        { return f<N - 1>(sinf(x)) + f<N - 1>(cosf(x)); }\n\
        template <> __device__ float f<0>(float x) { return x; }\n\
        __global__ void k(float* x) { *x = f<16>(*x); }";
    project.write("slow/endless.cu", endless);
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        // A shell makes its background jobs ignore the signal, and these tests may be one.
        let mut command = project.program("env");
        command.args(["--default-signal=INT", env!("CARGO_BIN_EXE_build-script")]);
        command.args(["archs=90", "file=slow/endless.cu", compiler]).process_group(0);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let was_compiling = happens(|| {
            let libraries =
                fs::read_to_string(format!("/proc/{}/maps", child.id())).unwrap_or_default();
            libraries.contains("libnvrtc.so")
                || running_with(&child).iter().any(|name| name == "cicc")
        });
        std::thread::sleep(Duration::from_millis(300));
        signal("INT", format!("-{}", child.id()));
        let all_ended = happens(|| running_with(&child).is_empty());
        signal("KILL", format!("-{}", child.id()));
        // While NVRTC's front end runs, it catches the signal and exits by itself.
        let status = child.wait().unwrap();
        let was_interrupted = !status.success() && status.signal().is_none_or(|signal| signal == 2);
        assert_eq!((was_compiling, all_ended, was_interrupted), (true, true, true), "{compiler}");
    }
    assert!(result(&project, &BUILD) == expected);
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "it needs `unshare`, to mount a small file system")]
fn a_disk_that_fills_up() {
    let expected = result(&sources(), &BUILD);
    let sizes = std::env::var("GPU_BUILD_TEST_DISKS").unwrap_or("4 20 60 1500".into());
    let mut cases: Vec<_> = sizes.split(' ').map(|size| (size, false)).collect();
    cases.push(("24", true));
    for (kilobytes, is_the_cache) in cases {
        let project = sources();
        let small = if is_the_cache { project.cache() } else { project.out_dir() };
        fs::create_dir_all(&small).unwrap();
        let script = format!("mount -t tmpfs -o size={kilobytes}k none \"$0\" && exec \"$@\"");
        let mut command = project.program("unshare");
        command
            .args(["--map-root-user", "--mount", "sh", "-c", &script])
            .arg(small)
            .arg(env!("CARGO_BIN_EXE_build-script"));
        let output = command.args(BUILD).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        if is_the_cache {
            assert!(output.status.success(), "{said}");
        } else if !output.status.success() {
            assert_eq!(output.status.code(), Some(1), "{said}");
            assert_has(said, &["No space left"]);
        }
        assert!(result(&project, &BUILD) == expected, "{kilobytes} KB");
    }
}

#[test]
fn a_tool_that_succeeds_with_half_its_output() {
    let expected = result(&sources(), &BUILD);
    for (tool, output) in [("ptxas", "unit.cubin"), ("fatbinary", "out.fatbin")] {
        let mut project = sources();
        let real = real_toolkit().join("bin").join(tool);
        let flag = project.root.join("cut");
        // Questions to the tool are left alone. Real work loses its end while the flag file exists.
        let cut = format!(
            "case \"$0 $* \" in \
             *'nvcc --version '|*' --list'*|*' --help '|*' -E '*|*' --dryrun '*) ;; \
             *{tool}*) [ -e {flag:?} ] && {real:?} \"$@\" && truncate -s -200 {output} && exit;; \
             esac"
        );
        let toolkit = wrapped(&project, "cutting", &cut);
        link_libraries(&toolkit);
        project.env("CUDA_PATH", toolkit).write("cut", "");
        assert_has(project.error(&BUILD), &["cut short", "disk"]);
        fs::remove_file(flag).unwrap();
        assert!(result(&project, &BUILD) == expected, "{tool}");
    }
}

#[test]
fn a_file_that_is_saved_while_it_is_compiled() {
    for (file, edit) in [("h.h", "s/1001/1002/"), ("h.cu", "s/VALUE/1002/")] {
        for is_saved_first in [false, true] {
            save_during_a_build(file, edit, is_saved_first);
        }
    }
}

/// Edits the file just before or just after nvcc preprocesses it. Later builds must follow the
/// file, both as edited and when it is put back.
fn save_during_a_build(file: &str, edit: &str, is_saved_first: bool) {
    let mut project = sources();
    let before = fs::read(project.root.join(file)).unwrap();
    let real = real_toolkit().join("bin/nvcc");
    let save = format!("sed -i {edit} {file}");
    let compile = format!("{real:?} \"$@\"");
    let steps = if is_saved_first {
        format!("{save} && {compile}")
    } else {
        format!("{compile} && {save}")
    };
    let prelude = format!(
        "case \"$* \" in *--dryrun*) ;; *' -E '*) [ -e save ] && rm save && {steps} && exit;; esac"
    );
    let toolkit = wrapped(&project, "saving", &prelude);
    // Only the module that nvcc compiles is built.
    let settings = [&BUILD[..2], &BUILD[4..]].concat();
    project.env("CUDA_PATH", toolkit).write("save", "").build(&settings);
    assert_has(project.build(&settings).text("by_nvcc.sm_90.ptx"), &["1002"]);
    project.write(file, before);
    assert_has(project.build(&settings).text("by_nvcc.sm_90.ptx"), &["1001"]);
}

#[test]
fn eight_builds_of_one_crate_on_one_cache() {
    let expected = result(&sources(), &BUILD);
    let shared = Project::new();
    let mut projects = [(); 8].map(|()| sources());
    let children = projects
        .each_mut()
        .map(|project| start(project.env("GPU_BUILD_CACHE_DIR", shared.cache()), &BUILD));
    for (mut child, project) in children.into_iter().zip(&projects) {
        assert!(child.wait().unwrap().success());
        assert!(images(project) == expected.1);
    }
    assert!(result(&projects[0], &BUILD) == expected);
}

#[test]
fn read_only_sources_and_no_writable_home() {
    let mut project = sources();
    project.write("home/.keep", "").write("target/out/.keep", "").write("target/CACHEDIR.TAG", "");
    let home = project.root.join("home");
    project
        .env("CUDA_PATH", real_toolkit())
        .env("HOME", &home)
        .unset("XDG_CACHE_HOME")
        .unset("GPU_BUILD_CACHE_DIR");
    let chmod = |mode| {
        let mut command = Command::new("chmod");
        command.current_dir(&project.root).args([mode, ".", "home", "k.cu", "h.cu", "h.h"]);
        assert!(command.status().unwrap().success());
    };
    // Without its capabilities, root is bound by permissions as anyone is.
    let script = "[ $(id -u) = 0 ] && set -- setpriv --bounding-set=-all --inh-caps=-all \"$@\"; \
        exec \"$@\"";
    let run = |args: &[&str]| {
        project.program("sh").args(["-c", script, "sh"]).args(args).output().unwrap()
    };
    chmod("a-w");
    let write = run(&["touch", "home/new"]);
    let build = run(&[&[env!("CARGO_BIN_EXE_build-script")], &BUILD[..]].concat());
    chmod("u+w");
    assert!(
        !write.status.success() && build.status.success(),
        "{}",
        String::from_utf8_lossy(&build.stderr)
    );
    assert!(images(&project) == result(&sources(), &BUILD).1);
}

#[test]
fn what_has_no_end_is_refused_or_passed_over() {
    use std::os::unix::fs::symlink;
    let project = Project::new();
    project
        .write("loop/k.cu", format!("#include \"self/h.h\"\n{KERNEL}"))
        .write("loop/h.h", "#ifndef H\n#define H\n#include \"self/h.h\"\n#endif");
    symlink(".", project.root.join("loop/self")).unwrap();
    assert_eq!(project.build(&["dir=loop", "archs=90"]).modules(), ["k"]);
    // Each of these folders has a link to every other.
    for from in 0..14 {
        project.write(format!("maze/{from}/.keep"), "");
        for to in 0..14 {
            symlink(format!("../{to}"), project.root.join(format!("maze/{from}/to{to}"))).unwrap();
        }
    }
    assert_has(project.error(&["dir=maze"]), &["more than 64 ways"]);
    assert!(Command::new("mkfifo").arg(project.root.join("pipe.cu")).status().unwrap().success());
    assert_has(project.error(&["file=pipe.cu"]), &["pipe.cu: it is not an ordinary file"]);
    fs::File::create(project.root.join("huge.ptx")).unwrap().set_len(5 << 30).unwrap();
    assert_has(project.error(&["file=huge.ptx"]), &["larger than 4 GiB"]);
    let too_deep = format!("module={}k", "a::".repeat(5000));
    assert_has(
        project.error(&[&too_deep, "file=loop/k.cu"]),
        &["more than 64 folders and namespaces"],
    );
}
