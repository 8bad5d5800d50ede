//! After a fault, the next build gives a clean build's bytes, and the user's files are untouched.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project, seeded};
use crate::toolkits::wrapped;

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

fn result(project: &Project, settings: &[&str]) -> (String, Files) {
    (project.build(settings).rust(), files_in(&project.out_dir().join("gpu-build/kernels")))
}

/// As the leader of a process group, which is what a terminal makes of Cargo.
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
    let stats = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|entry| fs::read_to_string(entry.path().join("stat")));
    let members = stats.filter_map(|stat| {
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        (fields[0] != "Z" && fields[2] == child.id().to_string()).then(|| name.to_owned())
    });
    members.collect()
}

/// Waits for it, up to a minute.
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
    let (mut clean, started) = (sources(), Instant::now());
    let expected = result(clean.env("GPU_BUILD_EXPORT", "a-crate"), &settings);
    let (length, mut rng, mut interrupted) = (started.elapsed(), seeded(), 0);
    for round in 0..tries {
        let mut project = sources();
        let mut child = start(project.env("GPU_BUILD_EXPORT", "a-crate"), &settings);
        std::thread::sleep(length.mul_f64(if round == 0 { 0.1 } else { rng.f64() }));
        // Alone, so that its compilers go on beside the next build; or with them.
        signal("KILL", format!("{}{}", if round % 2 == 0 { "" } else { "-" }, child.id()));
        interrupted += u32::from(!child.wait().unwrap().success());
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
    let (project, expected) = (sources(), result(&sources(), &BUILD));
    // It would take hours: the optimiser unrolls it all.
    let endless = "template <int N> __forceinline__ __device__ float f(float x) { return f<N - 1>(sinf(x)) + f<N - 1>(cosf(x)); }\n\
        template <> __device__ float f<0>(float x) { return x; }\n__global__ void k(float* x) { *x = f<16>(*x); }";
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
        let ended_by = child.wait().unwrap().signal();
        assert_eq!((was_compiling, all_ended, ended_by), (true, true, Some(2)), "{compiler}");
    }
    assert!(result(&project, &BUILD) == expected);
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "it needs `unshare`, to mount a small file system")]
fn a_disk_that_fills_up() {
    let expected = result(&sources(), &BUILD);
    let sizes = std::env::var("GPU_BUILD_TEST_DISKS").unwrap_or("4 20 60 1500".into());
    for (kilobytes, is_the_cache) in
        sizes.split(' ').map(|size| (size, false)).chain([("24", true)])
    {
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
    for (tool, output) in [
        ("ptxas", "unit.cubin"),
        ("fatbinary", "out.fatbin"),
        ("nvcc", "$(echo \"$@\" | grep -o '[^ ]*unit.out')"),
    ] {
        let mut project = sources();
        let (real, flag) =
            (crate::project::real_toolkit().join("bin").join(tool), project.root.join("cut"));
        let cut = format!(
            "case \"$0 $* \" in *'nvcc --version '|*' --list'*|*' --help '|*' -E '*|*' --dryrun '*) ;; *{tool}*) [ -e {flag:?} ] && {real:?} \"$@\" && truncate -s -200 {output} && exit;; esac"
        );
        let toolkit = wrapped(&project, "cutting", &cut);
        crate::toolkits::link_libraries(&toolkit);
        assert_has(
            project.env("CUDA_PATH", toolkit).write("cut", "").error(&BUILD),
            &["cut short", "disk"],
        );
        fs::remove_file(flag).unwrap();
        assert!(result(&project, &BUILD) == expected, "{tool}");
    }
}

#[test]
fn a_file_that_is_saved_while_it_is_compiled() {
    let edits = [("h.h", "s/1001/1002/"), ("h.cu", "s/VALUE/1002/")];
    for ((file, edit), is_saved_first) in
        edits.into_iter().flat_map(|edit| [(edit, false), (edit, true)])
    {
        let mut project = sources();
        let (before, real) = (
            fs::read(project.root.join(file)).unwrap(),
            crate::project::real_toolkit().join("bin/nvcc"),
        );
        let (save, compile) = (format!("sed -i {edit} {file}"), format!("{real:?} \"$@\""));
        let steps = if is_saved_first { [save, compile] } else { [compile, save] }.join(" && ");
        let toolkit = wrapped(
            &project,
            "saving",
            &format!(
                "case \"$*\" in *--dryrun*) ;; *' -E '*) [ -e save ] && rm save && {steps} && exit;; esac"
            ),
        );
        let settings = [&BUILD[..2], &BUILD[4..]].concat();
        project.env("CUDA_PATH", toolkit).write("save", "").build(&settings);
        assert_has(project.build(&settings).text("by_nvcc.sm_90.ptx"), &["1002"]);
        assert_has(
            project.write(file, before).build(&settings).text("by_nvcc.sm_90.ptx"),
            &["1001"],
        );
    }
}

#[test]
fn eight_builds_of_one_crate_on_one_cache() {
    let (expected, shared) = (result(&sources(), &BUILD), Project::new());
    let mut projects = [(); 8].map(|()| sources());
    let children = projects
        .each_mut()
        .map(|project| start(project.env("GPU_BUILD_CACHE_DIR", shared.cache()), &BUILD));
    for (mut child, project) in children.into_iter().zip(&projects) {
        assert!(child.wait().unwrap().success());
        assert!(files_in(&project.out_dir().join("gpu-build/kernels")) == expected.1);
    }
    assert!(result(&projects[0], &BUILD) == expected);
}

#[test]
fn read_only_sources_and_no_writable_home() {
    let mut project = sources();
    project.write("home/.keep", "").write("target/out/.keep", "").write("target/CACHEDIR.TAG", "");
    let home = project.root.join("home");
    project
        .env("CUDA_PATH", crate::project::real_toolkit())
        .env("HOME", &home)
        .unset("XDG_CACHE_HOME")
        .unset("GPU_BUILD_CACHE_DIR");
    let chmod = |mode| {
        assert!(
            Command::new("chmod")
                .current_dir(&project.root)
                .args([mode, ".", "home", "k.cu", "h.cu", "h.h"])
                .status()
                .unwrap()
                .success()
        )
    };
    // Without its capabilities, root is bound by permissions as anyone is.
    let script = "[ $(id -u) = 0 ] && set -- setpriv --bounding-set=-all --inh-caps=-all \"$@\"; exec \"$@\"";
    let run = |args: &[&str]| {
        project.program("sh").args(["-c", script, "sh"]).args(args).output().unwrap()
    };
    chmod("a-w");
    let (write, build) = (
        run(&["touch", "home/new"]),
        run(&[&[env!("CARGO_BIN_EXE_build-script")], &BUILD[..]].concat()),
    );
    chmod("u+w");
    assert!(
        !write.status.success() && build.status.success(),
        "{}",
        String::from_utf8_lossy(&build.stderr)
    );
    assert!(files_in(&project.out_dir().join("gpu-build/kernels")) == result(&sources(), &BUILD).1);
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
    for (from, to) in (0..14).flat_map(|from| (0..14).map(move |to| (from, to))) {
        project.write(format!("maze/{from}/.keep"), "");
        symlink(format!("../{to}"), project.root.join(format!("maze/{from}/to{to}"))).unwrap();
    }
    assert_has(project.error(&["dir=maze"]), &["more than 64 ways"]);
    assert!(Command::new("mkfifo").arg(project.root.join("pipe.cu")).status().unwrap().success());
    assert_has(project.error(&["file=pipe.cu"]), &["pipe.cu: it is not an ordinary file"]);
    fs::File::create(project.root.join("huge.ptx")).unwrap().set_len(5 << 30).unwrap();
    assert_has(project.error(&["file=huge.ptx"]), &["larger than 4 GiB"]);
    assert_has(
        project.error(&[&format!("module={}k", "a::".repeat(5000)), "file=loop/k.cu"]),
        &["more than 64 folders and namespaces"],
    );
}
