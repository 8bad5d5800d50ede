//! Prebuilt bundles: what matches, what does not, and what is said when there is no toolkit.

use std::fs;
use std::path::Path;

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project, fixture};

const BUILD: [&str; 6] = [
    "dir=kernels",
    "include=first",
    "include=second",
    "archs=80;90",
    "define=A=1",
    "prebuilt=prebuilt",
];
const BUNDLE: &str = "prebuilt/kernels.gpubundle";
const SOURCE: &str =
    "#include <h.h>\n#include <stdint.h>\n// Stores.\n__global__ void k(P* p) { p->a = A; }\n";

fn sources(name: &str, line_end: &str) -> Project {
    let project = Project::named(name);
    project
        .write("kernels/k.cu", SOURCE.replace('\n', line_end))
        .write("kernels/other.cu", KERNEL)
        .write("first/.keep", "");
    project.write("second/h.h", format!("struct P {{{line_end}int a; }};"));
    project
}

/// A fresh checkout with the bundle, on a machine with no toolkit.
fn user(bundle: &[u8]) -> Project {
    let mut project = sources("the user's", "\r\n");
    project.without_toolkit().write(BUNDLE, bundle);
    project
}

fn exported() -> (Project, Vec<u8>) {
    let mut author = sources("author", "\n");
    author.env("GPU_BUILD_EXPORT", "a-crate").build(&BUILD);
    author.unset("GPU_BUILD_EXPORT");
    let bundle = fs::read(author.root.join(BUNDLE)).unwrap();
    (author, bundle)
}

#[test]
fn a_matching_bundle_gives_what_compiling_gives_with_no_toolkit() {
    let (compiled, (_, bundle)) = (sources("plain", "\n"), exported());
    let (compiled, mut user) = (compiled.build(&BUILD[..5]), user(&bundle));
    assert!(bundle == exported().1);
    let built = user
        .env("CUDA_COMPUTE_CAP", "86")
        .env("NVCC_PREPEND_FLAGS", "-ccbin=/opt/g++")
        .build(&BUILD);
    assert!(
        (built.rust(), built.image("k.fatbin")) == (compiled.rust(), compiled.image("k.fatbin"))
    );
    assert_has(built.section("k"), &["by the bundle prebuilt/kernels.gpubundle"]);
    assert_eq!(built.directives("rustc-cfg"), compiled.directives("rustc-cfg"));
    for path in [BUNDLE, "second/h.h", "first"] {
        assert!(built.directives("rerun-if-changed").contains(&path), "{path}");
    }
    let on_docs_rs = user
        .env("DOCS_RS", "1")
        .write("host.cu", "")
        .build(&[&BUILD[..], &["library=host", "file=host.cu"]].concat());
    assert_eq!(on_docs_rs.launchers(), ["k", "k"]);
    // These act on the interface, which is what the bundle has.
    assert_has(user.build(&[&BUILD[..], &["map_type=P=i32"]].concat()).rust(), &["Output<i32>"]);
}

#[test]
fn a_mismatch_is_named_or_recompiled() {
    let (author, bundle) = exported();
    let edits = [
        ("second/h.h", "second/h.h has changed"),
        ("kernels/k.cu", "kernels/k.cu has changed"),
        ("first/h.h", "first/h.h is new"),
        ("first/stdint.h", "first/stdint.h is new"),
        ("kernels/more.cu", "the module `more` is new"),
    ];
    for (path, expected) in edits {
        assert_has(
            user(&bundle).write(path, "// New.").error(&BUILD),
            &[BUNDLE, expected, "GPU_BUILD_EXPORT=a-crate", "CUDA_PATH"],
        );
    }
    let settings = [
        (
            "define=B=2",
            r#"`define` of the module `k` was [["A","1"]], and is [["A","1"],["B","2"]]"#,
        ),
        ("archs=90", "`archs`"),
        ("exclude=other.cu", "the module `other` is gone"),
        ("embed_libdevice", "`embed_libdevice` is new"),
    ];
    for (setting, expected) in settings {
        assert_has(user(&bundle).error(&[&BUILD[..], &[setting]].concat()), &[expected]);
    }
    for (name, value) in
        [("GPU_BUILD_ARCHS", "120"), ("GPU_BUILD_ARCHS", "90a"), ("NVCC_APPEND_FLAGS", "-DX")]
    {
        assert_has(user(&bundle).env(name, value).error(&BUILD), &["does not match", name]);
    }
    let built = author.write("second/h.h", "struct P { float a; };").build(&BUILD);
    assert_has(built.warnings(), &["second/h.h has changed", "compiled instead"]);
    assert_has(built.rust(), &["pub a: f32"]);
    assert!(fs::read(author.root.join(BUNDLE)).unwrap() == bundle);
}

#[test]
fn a_shadowing_header_is_noticed_by_any_route() {
    let build = [
        "file=src/k.cu",
        "flag=-Ifirst,second",
        "flag=-optf=options",
        "archs=90",
        "prebuilt=prebuilt",
    ];
    let checkout = || {
        let project = Project::new();
        project.write("src/k.cu", format!("#define TEXT(x) #x\n#include TEXT(by_macro.h)\n#include <by_variable.h>\n#if __has_include(<optional.h>)\n#endif\n{KERNEL}"));
        project
            .write("second/by_macro.h", "")
            .write("late/by_variable.h", "")
            .write("options", "-DA");
        project
    };
    let mut author = checkout();
    author.env("CPATH", "early:late").env("GPU_BUILD_EXPORT", "a-crate").build(&build);
    let user = || {
        let mut project = checkout();
        project.without_toolkit().env("CPATH", "early:late:elsewhere");
        project.write(BUNDLE, fs::read(author.root.join(BUNDLE)).unwrap());
        project
    };
    let toolkit_s = crate::project::real_toolkit().join("include");
    assert_eq!(
        user().env("CPATH", toolkit_s).write("first/other.h", "").build(&build).launchers(),
        ["k"]
    );
    for path in [
        "first/by_macro.h",
        "src/by_macro.h",
        "early/by_variable.h",
        "second/optional.h",
        "elsewhere/optional.h",
        "first/math.h",
    ] {
        assert_has(user().write(path, "// New.").error(&build), &[&format!("{path} is new")]);
    }
    assert_has(user().write("options", "-DB").error(&build), &["options has changed"]);
    assert_has(user().env("PTXAS_FLAGS", "-O1").error(&build), &["PTXAS_FLAGS"]);
}

#[test]
fn the_user_can_compile_in_spite_of_a_bundle() {
    let (mut author, _) = exported();
    let built = author.env("GPU_BUILD_PREBUILT", "off").build(&BUILD);
    assert_has(built.section("k"), &["by nvcc"]);
    assert_eq!(built.warnings(), "");
    assert_has(author.env("GPU_BUILD_PREBUILT", "never").error(&BUILD), &["`on` or `off`"]);
}

#[test]
fn a_damaged_or_newer_bundle_is_named_or_recompiled() {
    let ((author, bundle), mut rng) = (exported(), fastrand::Rng::with_seed(7));
    let expected = author.build(&BUILD).image("k.fatbin");
    for round in 0..8 {
        let (mut damaged, at) = (bundle.clone(), rng.usize(..bundle.len()));
        if round % 2 == 0 {
            damaged.truncate(at)
        } else {
            damaged[at] ^= 1 << rng.u32(..8)
        }
        assert_has(user(&damaged).error(&BUILD), &[BUNDLE, "checksum is wrong"]);
        assert!(author.write(BUNDLE, damaged).build(&BUILD).image("k.fatbin") == expected);
    }
    let mut newer = [&bundle[..8], &5u32.to_le_bytes()].concat();
    newer.extend(*blake3::hash(&newer).as_bytes());
    assert_has(user(&newer).error(&BUILD), &["format version 5", "cargo update"]);
    assert_has(
        user(b"version https://git-lfs.github.com/spec/v1").error(&BUILD),
        &["git lfs pull"],
    );
}

#[cfg(unix)]
#[test]
fn an_export_is_explicit_and_never_for_this_machine_alone() {
    let mut project = Project::simple();
    let settings = [
        "file=k.cu",
        "prebuilt=prebuilt",
        "embed_libdevice",
        "source=made.cu=__global__ void k() {}",
    ];
    project.stand_in("nvidia-smi", "echo 8.6").env("OPT_LEVEL", "0");
    let built = project.env("GPU_BUILD_EXPORT", "another-crate").build(&settings);
    assert_eq!(
        (built.objects("k"), project.root.join("prebuilt").exists()),
        ("sm_86, compute_86", false)
    );

    project.env("GPU_BUILD_EXPORT", "a-crate");
    let portable = project.build(&settings).objects("k").to_owned();
    assert_has(&portable, &["sm_75", "sm_90"]);
    assert_eq!(project.env("GPU_BUILD_ARCHS", "86").build(&settings).objects("k"), portable);
    assert_has(
        project.error(&[&settings[..], &["archs=native"]].concat()),
        &["a bundle is for every machine"],
    );

    let mut user = Project::named("elsewhere");
    user.write("k.cu", KERNEL).write(BUNDLE, fs::read(project.root.join(BUNDLE)).unwrap());
    let built = user.without_toolkit().build(&settings);
    assert_eq!(
        (built.objects("made"), &built.image("libdevice.bin")[..2]),
        (&*portable, &b"BC"[..])
    );
}

#[test]
fn version_1_opens_whole() {
    let mut project = Project::new();
    for name in ["v1.gpubundle", "kernels/all.cu", "kernels/types.cuh", "kernels/hand.ptx"] {
        let path = format!("bundle-v1/{name}");
        project.write(&path, fixture(&path));
    }
    let built = project.without_toolkit().build(&[
        "name=v1",
        "prebuilt=bundle-v1",
        "dir=bundle-v1/kernels",
        "archs=75;90",
        "define=OFFSET=100",
        "module=all",
        "file=bundle-v1/kernels/all.cu",
        "formats=fatbin,ptx,cubin",
        "instantiate=store_7=store<7>",
    ]);
    assert_eq!(
        [built.objects("all"), built.objects("hand")],
        ["sm_75, compute_75, sm_90, compute_90", "sm_75, compute_75, sm_90"]
    );
    let rust = fs::read_to_string(project.out_dir().join("gpu-build/v1.rs")).unwrap();
    assert_eq!(rust.matches("pub unsafe fn ").count(), 4);
    assert_has(
        rust,
        &[
            "Adds up what it is given.",
            "pub union Either",
            "pub fn set_small",
            "pub const Down: Self = Self(-1)",
            "TensorMap",
            "pub static bias",
            "with_max_threads(64)",
            "Opaque12Align4",
        ],
    );
}

#[test]
fn every_kind_of_type_survives_a_bundle() {
    let mut project = Project::new();
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let [values, random] = [
        here.join("kernels/values.cu"),
        Path::new(env!("OUT_DIR")).join("gpu-build/random.sources/echo/echo.cu"),
    ];
    let generic = format!("file={}", here.join("kernels/generic.cuh").display());
    let files = [values, random].map(|path| format!("file={}", path.display()));
    let instances = "instances={ops::convert<float, int, ops::Rounding::Up>, apply<Double>}";
    let of_generic = ["module=generic", &generic, instances, "family=cast_{}_{}"];
    let settings = [&[&files[0], &files[1], "archs=90", "prebuilt=."][..], &of_generic].concat();
    let compiled = project.env("GPU_BUILD_EXPORT", "a-crate").build(&settings).rust();
    assert!(
        project.unset("GPU_BUILD_EXPORT").without_toolkit().build(&settings).rust() == compiled
    );
}
