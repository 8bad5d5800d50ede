//! Kernels in Triton.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::machine_code;
use crate::project::{Project, fixture, real_toolkit};

const CLIP: [&str; 4] = [
    "module=k",
    "file=k.py",
    "signature=clip=x: *const f32, y: *mut f32, n: i32",
    "instances=clip<{256,1024}>",
];

fn project() -> Project {
    let project = Project::named("a crate");
    project
        .write("k.py", fixture("triton/kernels.py"))
        .write("helpers.py", fixture("triton/helpers.py"));
    project
}

fn for_hopper<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    [&["archs=90"], settings].concat()
}

/// Triton's own compile of three kernels, with the toolkit's ptxas and nothing else changed.
const REFERENCE: &str = r#"
import sys, triton, k
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
def write(function, types, constants, hinted, **options):
    types = dict(zip(function.arg_names, types.split() + ["constexpr"] * 9))
    hints = {(index,): [["tt.divisibility", 16]] for index in hinted}
    for arch in sys.argv[1:]:
        compiled = triton.compile(ASTSource(function, types, constants, hints), GPUTarget("cuda", int(arch), 32), options)
        open(f"{function.__name__}.{arch}.cubin", "wb").write(compiled.asm["cubin"])
write(k.clip, "*fp32 *fp32 i32", {"BLOCK": 256}, [])
write(k.softmax, "*fp32 *fp32 u32", {"BLOCK": 1024}, [], num_warps=8)
write(k.matmul, "*fp16 *fp16 *fp16 i32 i32 i32", {"step": 1, "M": 64, "N": 64, "K": 32}, [0, 1, 2, 4, 5], num_stages=4)
"#;

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn the_machine_code_is_that_of_triton_s_own_compile() {
    // It compares Blackwell's code too.
    if crate::project::real_release() < (12, 8) {
        return;
    }
    let project = project();
    let mut python = project.write("reference.py", REFERENCE).program(&python());
    let ptxas = real_toolkit().join("bin/ptxas");
    python.env("TRITON_PTXAS_PATH", &ptxas).env("TRITON_PTXAS_BLACKWELL_PATH", &ptxas);
    python.env("TRITON_CACHE_DIR", project.cache().join("triton"));
    let output = python.args(["-B", "reference.py", "80", "90", "100"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let more = [
        "signature=softmax=*const f32, *mut f32, u32",
        "instances=softmax<1024, num_warps=8>",
        "signature=matmul=*const f16 % 16, *const f16 % 16, *mut f16 % 16, i32, i32 % 16, i32 % 16",
        "instances=matmul<64, 64, K=32, step=1, num_stages=4>",
    ];
    let settings =
        [&["archs=75;80-real;90-real;100", "formats=fatbin,cubin"], &CLIP[..], &more].concat();
    for lines in ["keep", "line_info"] {
        let built = project.build(&[&settings[..], &[lines]].concat());
        assert_eq!(built.objects("k"), "sm_80, compute_80, sm_90a, sm_100a, compute_100a");
        for (arch, target) in [("80", "sm_80"), ("90", "sm_90a"), ("100", "sm_100a")] {
            let image = built.image(&format!("k.{target}.cubin"));
            let has_path = image.windows(7).any(|text| text == b"a crate");
            assert_eq!(has_path, lines == "line_info");
            let ours = machine_code::by_symbol(&image).unwrap();
            for name in ["clip", "softmax", "matmul"] {
                let theirs = fs::read(project.root.join(format!("{name}.{arch}.cubin"))).unwrap();
                let theirs = &machine_code::by_symbol(&theirs).unwrap()[name];
                assert!(ours.values().any(|code| code == theirs), "{name} for {arch} with {lines}");
            }
        }
    }
}

fn python() -> String {
    std::env::var("GPU_BUILD_PYTHON").unwrap_or("python3".into())
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn a_launcher_shows_only_what_the_caller_chooses() {
    let more = [
        "signature=softmax=*const f32, y: *mut F8E4M3, u32",
        "instances=softmax<64, num_warps={1,2}, num_stages=2>",
    ];
    let project = project();
    let built = project.build(&for_hopper(&[&CLIP[..], &more].concat()));
    assert_eq!(
        built.parameters("clip"),
        "values: i32, x: impl Input<f32>, y: impl Output<f32>, n: i32"
    );
    assert_eq!(
        built.parameters("softmax"),
        "values: (i32, i32), x: impl Input<f32>, y: impl Output<float8::F8E4M3>, columns: u32"
    );
    let parts = [
        "/// Limits each value",
        "def clip<BLOCK>(x: *const f32, y: *mut f32, n: i32)",
        "`k.py:8`",
        "_Z4clipILi256EEvv",
    ];
    assert_has(built.rust(), &parts);
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn each_input_counts_and_nothing_else_does() {
    let mut project = Project::new();
    let source = "import os, triton, triton.language as tl\nfrom .part import N\nimport shared\n\
        SUM = tl.constexpr(N + shared.N + int(os.getenv('A_VARIABLE', 0)) + len(open('data').read()))\n\
        @triton.jit\ndef k(y):\n    tl.store(y, SUM)\n";
    // As an editor on Windows saves it.
    project
        .write("pack/k.py", format!("\u{feff}{}", source.replace('\n', "\r\n")))
        .write("pack/__init__.py", "");
    project
        .write("pack/part.py", "N = 1000")
        .write("lib/shared.py", "N = 200")
        .write("data", "")
        .write("pack/unused.py", "");
    let settings = for_hopper(&[
        "formats=ptx",
        "include=lib",
        "module=k",
        "file=pack/k.py",
        "signature=k=y: *mut i32",
    ]);
    let stores = |project: &Project, sum: u32| {
        let built = project.build(&settings);
        assert_has(built.text("k.sm_90a.ptx"), &[&format!(" {sum};")]);
        built
    };
    let built = stores(&project, 1200);
    assert_has(
        built.directives("rerun-if-changed").join(" "),
        &["pack/part.py", "data", "triton/__init__.py"],
    );
    assert_has(built.directives("rerun-if-env-changed").join(" "), &["A_VARIABLE", "TRITON_DEBUG"]);
    assert!(!project.root.join("pack/__pycache__").exists());
    assert_eq!(stores(project.write("pack/unused.py", "N = 5"), 1200).jobs("k", "compile"), 0);
    stores(project.write("pack/part.py", "N = 2000").write("data", "abc"), 2203);
    stores(project.write("lib/shared.py", "N = 300"), 2303);
    stores(project.env("A_VARIABLE", "40"), 2343);
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn an_error_points_at_the_python_line() {
    let project = project();
    let helpers = String::from_utf8(fixture("triton/helpers.py")).unwrap();
    let cases = [
        (
            helpers.replace("0, BLOCK", "0, BLOCK + 1"),
            &[
                "helpers.py:7:39: error: ",
                "power of 2",
                "k.py:10:9: note: called from here",
                "`clip<256>`",
            ][..],
        ),
        (helpers.replace("def ", "df "), &["helpers.py:6:", "error: invalid syntax"]),
        (
            format!("\nimport no_such_thing\n{helpers}"),
            &["helpers.py:2:1: error: ModuleNotFoundError"],
        ),
    ];
    for (source, expected) in cases {
        assert_has(project.write("helpers.py", source).error(&for_hopper(&CLIP)), expected);
    }
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn a_wrong_signature_or_instance_is_explained() {
    let project = project();
    let axpy = "signature=axpy=f32, *const f32, *mut f32, *const f32, i32, bool";
    let cases: [(&[&str], &str); 12] = [
        (&[], "State them, as in `signature("),
        (&["signature=clop=i32"], "no `triton.jit` function `clop`. The file has: "),
        (&[CLIP[2]], "`BLOCK` has no value. Give `instances`"),
        (
            &[CLIP[2], "instances=clip<1, 2>"],
            "it has 2 values, and the constexpr parameters are (BLOCK)",
        ),
        (&[CLIP[2], "instances=clip<4, warps=2>"], "`warps` is no parameter"),
        (&[CLIP[2], CLIP[3], "instances=clip<4, num_warps=2>"], "other instances must too"),
        (&[CLIP[2], CLIP[3], "instances=softmax<4>"], "`softmax` has no `signature`"),
        (&["signature=clip=i32", CLIP[3]], "`clip` at k.py:8 takes (x, y, n)"),
        (
            &["signature=clip=y: *mut f32, x: *const f32, i32", CLIP[3]],
            "`y` is in the place of `x`",
        ),
        (
            &["signature=clip=*mut c_void, *mut f32, f32 % 4", CLIP[3]],
            "Triton has no type for `*mut c_void`",
        ),
        (&["signature=clip=*mut f32 % 12, *mut f32, i32", CLIP[3]], "must be a power of two"),
        (&[axpy, "instances=axpy<{'sine','nothing'}>"], "Give each a name with `instantiate`"),
    ];
    for (settings, expected) in cases {
        assert_has(project.error(&for_hopper(&[&CLIP[..2], settings].concat())), &[expected]);
    }
}

#[test]
fn a_missing_or_old_triton_gives_the_command_that_installs_one() {
    let mut project = project();
    let python = project.root.join("no-python");
    let cure = format!("{} -m pip install 'triton>=3.4'", python.display());
    assert_has(
        project.env("GPU_BUILD_PYTHON", &python).error(&for_hopper(&CLIP)),
        &["Triton 3.4 or later was not found", &cure],
    );
    project.write("old/triton/__init__.py", "__version__ = '3.2.0'");
    let error = project
        .env("GPU_BUILD_PYTHON", "python3")
        .env("PYTHONPATH", "old")
        .error(&for_hopper(&CLIP));
    assert_has(error, &["it has Triton 3.2.0", "-m pip install 'triton>=3.4'"]);
    assert_has(project.error(&["dir=."]), &["no kernel sources"]);
}

#[test]
#[cfg_attr(not(all(has_triton, has_llvm_tools)), ignore = "needs Triton and llvm-readelf")]
fn amd_gets_one_code_object() {
    let mut project = project();
    let built = project.without_toolkit().build(&[&["archs=gfx942;gfx1100"], &CLIP[..]].concat());
    assert_has(built.rust(), &["with_block([256, 1, 1])", "with_block([128, 1, 1])"]);
    for kernel in ["_Z4clipILi256EEvv", "_Z4clipILi1024EEvv"] {
        assert_has(crate::amd::inspect(&built, "k", "gfx942", kernel), &[kernel]);
    }
}

const BUNDLED: [&str; 8] = [
    "name=triton",
    "prebuilt=.",
    "archs=90",
    "module=k",
    "file=k.py",
    "signature=double=x: *mut f32 % 16, rows: i32",
    "signature=fill=y: *mut f16",
    "instances=fill<{32,64}, num_warps=2>",
];

fn with_bundled_source() -> Project {
    let project = Project::new();
    project.write("k.py", fixture("bundle-v3/k.py"));
    project
}

fn generated(project: &Project) -> String {
    fs::read_to_string(project.out_dir().join("gpu-build/triton.rs")).unwrap()
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn a_bundle_spares_python_and_notices_an_import() {
    let mut project = project();
    let settings = [&["name=triton", "prebuilt=.", "archs=90"], &CLIP[..]].concat();
    project.write(
        "helpers.py",
        [fixture("triton/helpers.py"), b"import os; os.getenv('A_SETTING')".into()].concat(),
    );
    project.env("GPU_BUILD_EXPORT", "a-crate").build(&settings);
    let compiled = generated(&project);
    project
        .unset("GPU_BUILD_EXPORT")
        .without_toolkit()
        .env("GPU_BUILD_PYTHON", "/nowhere")
        .build(&settings);
    assert!(generated(&project) == compiled);
    let error = project.env("A_SETTING", "1").write("helpers/__init__.py", "").error(&settings);
    assert_has(error, &["the variable A_SETTING has another value", "helpers/__init__.py is new"]);
    assert_has(project.write("helpers.py", "").error(&settings), &["helpers.py has changed"]);
}

#[test]
fn version_3_opens_whole() {
    let mut project = with_bundled_source();
    project.write("triton.gpubundle", fixture("bundle-v3/triton.gpubundle"));
    project.without_toolkit().env("GPU_BUILD_PYTHON", "/nowhere").build(&BUNDLED);
    let parts = [
        ".multiple_of(16)",
        "Parameter::scratch()",
        ".with_scratch(128)",
        ".with_dynamic_shared(",
        "with_block([64, 1, 1])",
        "def fill<N>(",
    ];
    assert_has(generated(&project), &parts);
}

#[test]
fn version_4_opens_whole() {
    let mut project = Project::new();
    project
        .write("k.py", fixture("bundle-v4/k.py"))
        .write("triton.gpubundle", fixture("bundle-v4/triton.gpubundle"));
    project.without_toolkit().env("GPU_BUILD_PYTHON", "/nowhere").build(&BUNDLED);
    assert_has(generated(&project), &[".multiple_of(16)", ".with_scratch(128)", "def fill<N>("]);
    let error = project.env("FILL", "2").write("fill.txt", "").error(&BUNDLED);
    assert_has(error, &["the variable FILL has another value", "fill.txt is new"]);
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn a_product_may_have_as_much_tensor_memory_as_its_target() {
    let settings = [
        "module=k",
        "file=k.py",
        "signature=matmul=*const f16 % 16, *const f16 % 16, *mut f16 % 16, i32, i32 % 16, i32 % 16",
        "instances=matmul<256, 512, 16, step=1, num_warps=8, num_stages=1>",
    ];
    let project = project();
    for (arch, since, limit) in [("100", (12, 8), "of 512"), ("107", (13, 5), "of 576")] {
        if crate::project::real_release() >= since {
            let error = project.error(&[&[&*format!("archs={arch}")], &settings[..]].concat());
            assert_has(error, &["columns of tensor memory", limit]);
        }
    }
}
