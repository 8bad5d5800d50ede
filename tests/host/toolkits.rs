//! Finding the toolkit and the host compiler, and running them under the jobserver.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project, real_toolkit};

const VARIABLES: [&str; 9] = [
    "CUDACXX",
    "NVCC",
    "CUDA_PATH",
    "CUDA_HOME",
    "CUDA_ROOT",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDAToolkit_ROOT",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
];

/// A project in whose environment nothing points at a toolkit.
pub fn bare() -> Project {
    let mut project = Project::simple();
    let home = project.root.join("home");
    for name in VARIABLES {
        project.unset(name);
    }
    project.env("HOME", &home).env("XDG_CACHE_HOME", &home).env("PATH", "/usr/bin:/bin");
    project
}

/// A toolkit whose programs run this shell code, and then the real ones.
pub fn wrapped(project: &Project, root: &str, prelude: &str) -> PathBuf {
    for tool in ["nvcc", "ptxas", "fatbinary"] {
        project.script(
            &format!("{root}/bin/{tool}"),
            &format!("{prelude}\nexec '{}/bin/{tool}' \"$@\"", real_toolkit().display()),
        );
    }
    project.root.join(root)
}

/// Gives a wrapped toolkit the real one's NVRTC and headers.
pub fn link_libraries(root: &Path) {
    for folder in ["lib", "lib64", "include", "targets"] {
        symlink(real_toolkit().join(folder), root.join(folder)).unwrap();
    }
}

/// Shell code by which a wrapped toolkit claims to be this release.
pub fn reporting(release: &str) -> String {
    format!(
        "[ \"$1\" = --version ] && \
         echo 'Cuda compilation tools, release {release}, V{release}.1' && exit"
    )
}

const BUILD: [&str; 2] = ["file=k.cu", "archs=90"];

#[test]
fn the_places_are_searched_in_order() {
    let mut project = bare();
    let explicit = wrapped(&project, "explicit", "");
    let variable = wrapped(&project, "variable", "");
    let on_path = wrapped(&project, "on_path", "");
    let conda = wrapped(&project, "conda", "");
    let wheels = wrapped(&project, "venv/lib/python3.12/site-packages/nvidia/cu13", "");
    let venv = project.root.join("venv");
    assert_eq!(project.env("VIRTUAL_ENV", venv).build(&BUILD).toolkit(), wheels);
    assert_eq!(project.env("CONDA_PREFIX", &conda).build(&BUILD).toolkit(), conda);
    // A partial install earlier on PATH is passed over.
    let partial = project.script("partial/bin/nvcc", "").with_file_name("");
    let path = format!("{}:{}/bin:/usr/bin:/bin", partial.display(), on_path.display());
    assert_eq!(project.env("PATH", path).build(&BUILD).toolkit(), on_path);
    assert_eq!(project.env("CUDA_HOME", &variable).build(&BUILD).toolkit(), variable);
    assert_eq!(project.build(&[BUILD[0], BUILD[1], "toolkit=explicit"]).toolkit(), explicit);
}

#[test]
fn a_link_to_nvcc_finds_the_rest_of_its_toolkit() {
    let mut project = bare();
    project.write("links/bin/.keep", "");
    symlink(real_toolkit().join("bin/nvcc"), project.root.join("links/bin/nvcc")).unwrap();
    let built = project.env("CUDA_PATH", "links").build(&[BUILD[0], BUILD[1], "embed_libdevice"]);
    assert!(built.image("libdevice.bin").starts_with(b"BC\xc0\xde"));
}

#[test]
fn every_distributor_s_layout_has_its_parts_found() {
    let facts = gpu_build::Build::new()
        .out_dir(tempfile::tempdir().unwrap())
        .embed_libdevice(true)
        .compile()
        .unwrap();
    let libraries = facts.cuda_lib_dir().unwrap();
    let headers = &facts.cuda_include_dirs()[0];
    let libdevice = real_toolkit().join("nvvm/libdevice");
    let targets = format!("targets/{}-linux", std::env::consts::ARCH);
    let layouts = [
        ("nvidia", ["lib64", "include", "nvvm/libdevice"].map(String::from)),
        (
            "conda",
            [format!("{targets}/lib"), format!("{targets}/include"), "nvvm/libdevice".into()],
        ),
        (
            "debian",
            ["lib/x86_64-linux-gnu", "include", "lib/nvidia-cuda-toolkit/libdevice"]
                .map(String::from),
        ),
        // Nix joins the outputs of separate packages with links.
        ("pip-or-nix", ["lib", "include", "nvvm/libdevice"].map(String::from)),
    ];
    let project = bare();
    project.write("k.cu", format!("#include <cuda_fp16.h>\n{KERNEL}"));
    for (name, folders) in layouts {
        let root = wrapped(&project, name, "");
        for (folder, real) in folders.iter().zip([libraries, headers, &libdevice]) {
            std::fs::create_dir_all(root.join(folder).parent().unwrap()).unwrap();
            symlink(real, root.join(folder)).unwrap();
        }
        let built = project.build(&[
            BUILD[0],
            BUILD[1],
            &format!("toolkit={name}"),
            "embed_libdevice",
            "compiler=nvrtc",
        ]);
        assert_eq!(built.toolkit(), root);
        assert_eq!(&built.image("libdevice.bin")[..2], b"BC");
    }
}

#[test]
fn a_missing_toolkit_lists_the_places_and_then_a_real_one_builds() {
    let mut project = bare();
    // An interrupted install.
    wrapped(&project, "home/gpu-build/toolkits/partial/gpu-build-1/nvidia/cu13", "");
    let system_places = ["/usr/local/cuda", "/opt/cuda", "/usr/bin/nvcc"];
    if system_places.iter().all(|path| !Path::new(path).exists()) {
        let places = [
            "CUDA_PATH",
            "nvcc on PATH: none",
            "/usr/local/cuda/bin/nvcc: there is no such program",
            "managed toolkits: none",
        ];
        assert_has(project.error(&BUILD), &[&places[..], &["gpu-build toolkit install"]].concat());
        let managed = wrapped(&project, "home/gpu-build/toolkits/cuda-13.0.88/nvidia/cu13", "");
        assert_eq!(project.build(&BUILD).toolkit(), managed);
    }
    assert_has(
        project.env("CUDA_PATH", "/nowhere").error(&BUILD),
        &["CUDA_PATH=/nowhere: no bin/nvcc"],
    );
    assert_eq!(project.env("CUDA_PATH", real_toolkit()).build(&BUILD).launchers(), ["k"]);
}

#[test]
fn old_releases_are_refused_and_future_ones_work() {
    let project = bare();
    wrapped(&project, "old", &reporting("12.3"));
    wrapped(&project, "future", &reporting("27.11"));
    assert_has(project.error(&["file=k.cu", "toolkit=old"]), &["CUDA 12.3 is older than 12.4"]);
    assert_has(project.build(&[BUILD[0], BUILD[1], "toolkit=future"]).report, &["CUDA 27.11"]);
}

#[test]
fn a_changed_compiler_rebuilds() {
    let project = bare();
    let settings = [BUILD[0], BUILD[1], "toolkit=own"];
    let root = wrapped(&project, "own", "");
    assert!(
        project.build(&settings).directives("rerun-if-changed").contains(&"own/bin/nvcc"),
        "{root:?}"
    );
    assert_eq!(project.build(&settings).rebuilt(), [""; 0]);
    wrapped(&project, "own", "# upgraded");
    assert_eq!(project.build(&settings).rebuilt(), ["k"]);
}

#[test]
fn the_user_s_host_compiler_is_used_and_its_faults_are_named() {
    let mut project = Project::new();
    // A header that only a host compiler has.
    project.write("k.cu", format!("#include <unistd.h>\n{KERNEL}"));
    let chosen = project.script("chosen/g++", "touch used; exec g++ \"$@\"");
    project.env("NVCC_CCBIN", chosen).build(&BUILD);
    assert!(project.root.join("used").exists());

    // NVRTC needs no host compiler.
    let builds_device_code = |project: &Project| {
        project.write("shared.cu", format!("__shared__ int staged;\n{KERNEL}"));
        assert_has(
            project.error(&["file=shared.cu", BUILD[1]]),
            &["NVCC_CCBIN", "Compiler::Nvrtc"],
        );
        assert_has(
            project.build(&["file=shared.cu", BUILD[1], "compiler=nvrtc"]).report,
            &["by NVRTC"],
        );
    };
    project
        .write("glibc/math.h", "#include_next <math.h>\n#include \"bits/newer.h\"")
        .write("glibc/bits/newer.h", "extern \"C\" int rsqrtf(int) noexcept;");
    let clashing = project.script("glibc/g++", "exec g++ -I\"$(dirname \"$0\")\" \"$@\"");
    assert_has(
        project.env("NVCC_CCBIN", clashing).error(&BUILD),
        &["or its C library", "CUDA 1", "NVCC_CCBIN"],
    );
    builds_device_code(&project);

    let claims_to_be_99 = "[ \"$1\" = --version ] && echo 'g++ 99.1' && exit\n\
        exec g++ -U__GNUC__ -D__GNUC__=99 \"$@\"";
    let too_new = project.script("new/g++", claims_to_be_99);
    assert_has(
        project.env("NVCC_CCBIN", too_new).error(&BUILD),
        &["g++ 99.1", "CUDA 1", "NVCC_CCBIN"],
    );
    builds_device_code(&project);
    assert_has(
        project.env("NVCC_CCBIN", "g++-0").error(&BUILD),
        &["NVCC_CCBIN=g++-0: there is no such compiler"],
    );
    project.build(&[BUILD[0], BUILD[1], "host_compiler=g++"]);
}

#[test]
fn a_wrapper_that_brings_its_own_compiler_is_left_to_it() {
    let mut project = bare();
    project.write(
        "k.cu",
        format!(
            "#if !defined(__NVCC__) || defined(__clang__)\n#error wrong compiler\n#endif\n{KERNEL}"
        ),
    );
    let root = wrapped(&project, "own", "export PATH=/usr/bin:/bin");
    // A compiler that `cc` would find, and that nvcc must not be given.
    let on_path = project.script("path/c++", "exit 1").with_file_name("");
    for path in [Path::new("/nowhere"), &on_path] {
        let built = project.env("CUDA_PATH", &root).env("PATH", path).unset("CXX").build(&BUILD);
        assert_has(built.section("k"), &["by nvcc\n"]);
        assert!(built.directives("rerun-if-changed").contains(&"/usr/bin/gcc"));
    }
}

#[test]
fn a_killed_or_garbled_compiler_is_reported() {
    let project = bare();
    let only_ptxas = |code| format!("case \"$0\" in *ptxas) {code};; esac");
    wrapped(&project, "killed", &only_ptxas("kill -9 $$"));
    wrapped(&project, "crashing", &only_ptxas("kill -SEGV $$"));
    assert_has(
        project.error(&[BUILD[0], BUILD[1], "toolkit=crashing"]),
        &["ptxas crashed", "SIGSEGV"],
    );
    wrapped(&project, "garbled", &only_ptxas("printf 'bad \\377 byte' >&2; exit 3"));
    assert_has(
        project.error(&[BUILD[0], BUILD[1], "toolkit=killed"]),
        &["k.cu for sm_90", "probably for lack of memory"],
    );
    assert_has(project.error(&[BUILD[0], BUILD[1], "toolkit=garbled"]), &["bad \u{fffd} byte"]);
}

/// The most programs that ran at once, by a log with `+` for each start and `-` for each end.
pub fn most_running(log: &str) -> i32 {
    let mut running = 0;
    let mut counts = Vec::new();
    for sign in log.lines() {
        running += if sign == "+" { 1 } else { -1 };
        counts.push(running);
    }
    counts.into_iter().max().unwrap()
}

#[test]
fn builds_share_the_jobserver_s_tokens() {
    // Each run of ptxas notes its start and its end.
    let log = tempfile::NamedTempFile::new().unwrap();
    let note = format!(
        "case \"$0\" in *ptxas) echo + >> {0}; sleep 0.3; echo - >> {0};; esac",
        log.path().display()
    );
    let most_at_once = |builds: usize, spare_tokens| {
        std::fs::write(&log, "").unwrap();
        let jobserver = jobserver::Client::new(spare_tokens).unwrap();
        let projects: Vec<_> = (0..builds).map(|_| bare()).collect();
        let ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n";
        let mut children = Vec::new();
        for project in &projects {
            project.write("k.ptx", ptx);
            wrapped(project, "slow", &note);
            let mut command =
                project.command(&["file=k.ptx", "archs=75;80;86;89;90", "toolkit=slow"]);
            command.env("NUM_JOBS", "8").stdout(Stdio::null()).stderr(Stdio::null());
            jobserver.configure(&mut command);
            children.push(command.spawn().unwrap());
        }
        for mut child in children {
            assert!(child.wait().unwrap().success());
        }
        assert_eq!(jobserver.available().unwrap(), spare_tokens);
        most_running(&std::fs::read_to_string(&log).unwrap())
    };
    assert_eq!(most_at_once(1, 0), 1);
    assert!((2..=4).contains(&most_at_once(2, 2)));
}
