//! Sources as people really save them, each kind of input and output, and the options.

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64\n\
    // Does nothing.\n.visible .entry k(.param .f32 a) { ret; }\n";

#[test]
fn encodings_and_line_ends_give_the_clean_file_s_result() {
    for (extension, clean) in [("cu", format!("// Sets one.\n{KERNEL}")), ("ptx", PTX.to_owned())] {
        let result = |name: &str, content: &[u8]| {
            let project = Project::new();
            project.write(format!("dir/{name}"), content);
            let built = project.build(&["dir=dir", "archs=90", "formats=cubin"]);
            let rust = built.rust().replace(name, "k").replace(&name.to_lowercase(), "k");
            (rust, built.image("k.sm_90.cubin"))
        };
        let name = format!("k.{extension}");
        let expected = result(&name, clean.as_bytes());
        let from_windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        assert!(expected == result(&name, from_windows.as_bytes()), "{name}");

        let upper_case = format!("k.{}", extension.to_uppercase());
        let latin_1 = [clean.as_bytes(), b"// caf\xe9\n"].concat();
        assert!(expected == result(&upper_case, &latin_1), "{name}");

        let with_cr = clean.replace('\n', "\r");
        assert!(expected == result(&name, with_cr.as_bytes()), "{name}");

        let utf16: Vec<u8> =
            format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_has(Project::new().write(&name, utf16).error(&["dir=."]), &[&name, "UTF-16"]);
    }
    let project = Project::new();
    project.write("k.cu", "#include \"h.h\"").write("h.h", format!("// Sets one.\r{KERNEL}"));
    assert_has(project.build(&["file=k.cu", "archs=90"]).rust(), &["/// Sets one.\n"]);
}

#[cfg(unix)]
#[test]
fn special_characters_in_paths_and_defines_stay_text() {
    let odd = "é $(touch ran) `touch ran` 'a', #b; &c";
    for (root, inner) in [(odd, "plain"), ("with space", odd)] {
        let project = Project::named(root);
        // The second header is one that only a host compiler has.
        for (name, header) in [("device", "stdint.h"), ("host", "unistd.h")] {
            let source = format!(
                "#include <{header}>\n#include <v.h>\n__device__ char text[] = TEXT;\n\
                 __global__ void k(int* x) {{ *x = PICK(VALUE, text[*x]); }}"
            );
            project.write(format!("{inner}/{inner} {name}.cu"), source);
        }
        project.write(format!("{inner} headers/v.h"), "#define VALUE 1001");
        let dir = format!("dir={inner}");
        let include = format!("include={inner} headers");
        let built = project.build(&[
            &dir,
            &include,
            "define=TEXT=\"$a,b\"",
            "flag=-DPICK(a,b)=(a)*(b)",
            "archs=90",
            "formats=ptx",
        ]);
        let images: Vec<_> =
            project.out_dir().join("gpu-build/kernels").read_dir().unwrap().collect();
        assert_eq!(images.len(), 2);
        for image in images {
            let name = image.unwrap().file_name();
            assert_has(built.text(name.to_str().unwrap()), &["1001", "{36, 97, 44, 98"]);
        }
        assert!(!project.root.join("ran").exists());
    }
    let project = Project::new();
    assert_has(
        project.write("a\"b.cu", KERNEL).error(&["dir=.", "archs=90", "flag=--extended-lambda"]),
        &["a\"b.cu", "double quote"],
    );
}

#[test]
fn ptx_is_embedded_with_exactly_one_nul() {
    let project = Project::new();
    for ending in ["", "\0", "\0\0"] {
        project.write("k.ptx", format!("{PTX}{ending}"));
        let built = project.build(&["file=k.ptx", "archs=90", "formats=ptx"]);
        assert_eq!(built.text("k.sm_75.ptx"), format!("{PTX}\0"));
    }
    let with_cr = format!("// A comment.\n{PTX}").replace('\n', "\r");
    project.write("k.ptx", with_cr);
    assert_eq!(project.build(&["file=k.ptx", "archs=90"]).launchers(), ["k"]);
    project.write("k.ptx", format!("{PTX}\0{PTX}"));
    assert_has(project.error(&["file=k.ptx"]), &["k.ptx: line 6 holds a NUL"]);
    project.write("k.ptx", PTX.replace("7.0", "9.9"));
    assert_has(project.error(&["file=k.ptx", "archs=90"]), &["version 9.9", "CUDA 1"]);
    project.write("k.ptx", PTX.replace("ret", "nonsense"));
    assert_has(project.error(&["file=k.ptx", "archs=90"]), &["k.ptx:5"]);
    assert_has(project.write("k.ptx", KERNEL).error(&["file=k.ptx"]), &["it is not PTX"]);
}

#[test]
fn ready_made_images_keep_their_bytes_and_get_launchers() {
    let project = Project::simple();
    for mode in crate::project::compression_options() {
        let made = project.build(&[
            "file=k.cu",
            "archs=80-real;90a",
            "formats=fatbin,cubin",
            &format!("fatbinary={mode}"),
        ]);
        let fatbin = made.image("k.fatbin");
        let cubin = made.image("k.sm_90a.cubin");
        project.write("in/a.fatbin", &fatbin).write("in/b.cubin", &cubin);
        let built =
            project.build(&["dir=in", "module=c", "file=in/b.cubin", "formats=cubin,fatbin"]);
        assert_eq!(built.objects("a"), "compute_90a, sm_80, sm_90a");
        assert_eq!(built.objects("c"), "sm_90a");
        assert_eq!(built.image("a.fatbin"), fatbin);
        assert_eq!(built.image("c.sm_90a.cubin"), cubin);
        assert_eq!(built.launchers(), ["k", "k"]);

        project
            .write("in/a.fatbin", &fatbin[..fatbin.len() - 20])
            .write("in/b.cubin", &cubin[..300]);
        assert_has(
            project.error(&["dir=in"]),
            &["in/a.fatbin: the fatbin is cut short", "in/b.cubin: it is not a whole cubin"],
        );
    }
}

#[test]
fn options_reach_the_compilers() {
    let project = Project::new();
    project.write("k.cu", "__global__ void k(float* x) { x[0] = sinf(x[1]) + __cplusplus / 100; }");
    let ptx = |options: &[&str]| {
        let built = project.build(&[&["file=k.cu", "archs=90", "formats=ptx"], options].concat());
        built.text("k.sm_90.ptx")
    };
    let plain = ptx(&[]);
    assert!(!plain.contains("sin.approx") && !plain.contains(".loc\t"));
    assert_has(
        ptx(&["fast_math", "std=c++20"]),
        &["sin.approx.ftz", &format!("0f{:08X}", 2020f32.to_bits())],
    );
    assert_has(ptx(&["line_info"]), &[".loc\t", "k.cu"]);
    assert_has(ptx(&["device_debug"]), &["sm_90, debug"]);
    assert!(ptx(&["opt_level=0"]).len() > plain.len());
}

#[test]
fn the_scan_follows_its_rules() {
    let project = Project::new();
    for path in [
        "a.ptx",
        "skip_me.ptx",
        "old/b.ptx",
        "sub/old.ptx",
        "sub/c.ptx",
        "sub/d.ptx",
        ".hidden/e.ptx",
        "named.ptx",
        "types.ptx",
    ] {
        project.write(format!("kernels/{path}"), PTX);
    }
    #[cfg(unix)]
    for (target, link) in [("..", "sub/loop"), ("nowhere", ".#a.ptx")] {
        std::os::unix::fs::symlink(target, project.root.join("kernels").join(link)).unwrap();
    }
    let built = project.build(&[
        "dir=kernels",
        "archs=90",
        "exclude=skip_*",
        "exclude=old/",
        "exclude=kernels/sub/c.*",
        "module=x::y",
        "file=./kernels/named.ptx",
    ]);
    assert_eq!(built.modules(), ["a", "sub::d", "sub::old", "types", "x::y"]);
    assert_has(built.rust(), &["&types_::MODULE"]);
}

#[test]
fn it_works_outside_a_build_script() {
    let folder = tempfile::tempdir().unwrap();
    let mut build = gpu_build::Build::new();
    build.source("made.cu", KERNEL).archs("90");
    assert_has(build.compile().unwrap_err(), &["`out_dir`"]);
    let report = build.out_dir(&folder).compile().unwrap();
    assert_has(
        std::fs::read_to_string(report.generated_file()).unwrap(),
        &["pub mod made", "Defined at `made.cu:1`"],
    );
    assert_has(&report, &["module made: 1 kernels"]);
    assert_eq!(report.warnings(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn names_and_comments_never_become_code_or_directives() {
    let project = Project::new();
    let source = "// */ \"] compile_error!(\"a\"); /* \r compile_error!(\"b\");\n\
        // ```\n\
        // cargo:rustc-cfg=c\n\
        __global__ void k() {}\n\
        #pragma message(\"x\\ncargo:rustc-cfg=d\")\n\
        #warning \"y\rcargo:rustc-cfg=e\"\n";
    project.write("kernels/k.cu", source.replace('\r', "\x0b")).write(
        "kernels/a\ncargo:rustc-cfg=f\n\"];compile_error!(\"g\");.ptx",
        ".version 7.0\n.target sm_75\n.address_size 64\n.entry $x() { ret; }",
    );
    let built = project.build(&["dir=kernels", "archs=90"]);
    assert!(
        built.directives("rustc-cfg").iter().all(|cfg| cfg.starts_with("gpu_")),
        "{}",
        built.stdout
    );
    assert!(built.stdout.lines().all(|line| line.starts_with("cargo:")));
    assert_has(built.warnings(), &["rustc-cfg=d"]);
    let rust = built.rust();
    assert_has(&rust, &["compile_error!(\"a\")"]);
    for line in rust.lines().filter(|line| line.contains("compile_error!")) {
        assert!(line.trim_start().starts_with("///"));
    }
}
