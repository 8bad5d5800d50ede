//! Where a source could mean two things, a build never picks one in silence.

use std::fs;

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;
use crate::project::Project;

#[test]
fn a_family_has_no_kernel_whose_name_says_more_than_its_type() {
    let project = Project::new();
    let source = "#define OP(name, T) extern \"C\" __global__ void name(const T* in, T* out) {}
        OP(log_f32, float) OP(log_sigmoid_f32, float) OP(log_sigmoid_f64, double) OP(log_fast, int)
        OP(log_short, short) OP(exp_minus_f32, float) OP(exp_minus_f64, double)";
    let build = |family| ["archs=90", "module=m", "file=k.cu", family];
    let built = project.write("k.cu", source).build(&build("family=log_{}"));
    let rust = built.rust();
    let has = |ty: &str| rust.contains(&format!("Types for {ty} "));
    assert_eq!(["f32", "i16", "f64", "i32"].map(has), [true, true, false, false]);
    assert_has(built.section("m"), &["`sigmoid_f64` is not the name of a type that it takes"]);
    assert_has(
        project.error(&build("family=exp_{}")),
        &["family(\"exp_{}\")", "no kernel is left"],
    );
}

#[test]
fn twins_each_have_a_launcher_and_the_generic_one_has_neither() {
    let project = Project::new();
    project.write("k.cu", "template <class T> __global__ void k(T* y) {}");
    let instances = "instances=k<{long,long long,char,signed char,const int,int,float}>";
    let built = project.build(&["archs=90", "module=m", "file=k.cu", instances]);
    let mut launchers = built.launchers();
    launchers.sort();
    assert_eq!(
        launchers,
        ["k", "k_char", "k_int", "k_int_const", "k_long", "k_longlong", "k_schar"]
    );
    assert_eq!(built.rust().matches("Types for ").count(), 1);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_function_that_rust_would_call_in_another_way_is_not_declared() {
    let project = Project::new();
    let registers = "#include <immintrin.h>
        struct Scale { _Float16 gain, bias; };
        struct Quad { __m128 v; };
        struct Pair { float a[2]; };
        extern \"C\" {
        float bias_of(Scale s) { return (float)s.bias; }
        int scale_then_int(Scale, int n) { return n; }
        float last_lane(__m128 v) { return v[3]; }
        float last_lane_of(Quad q) { return q.v[3]; }
        Quad make_quad(const Quad* from) { return *from; }
        float second_of(Pair pair) { return pair.a[1]; }
        }";
    let convention = "#define WINAPI __attribute__((ms_abi))\nextern \"C\" WINAPI int NAME(int a, int b) { return a - b; }";
    project.write("registers.cpp", registers).write("a.cpp", convention.replace("NAME", "minus"));
    project.write("b.cu", convention.replace("NAME", "minus_in_cuda"));
    let built = project.build(&[
        "archs=90",
        "library=ops",
        "file=registers.cpp",
        "file=a.cpp",
        "file=b.cu",
    ]);
    let rust = fs::read_to_string(project.out_dir().join("gpu-build/ops.library.rs")).unwrap();
    let (_, rust) = rust.split_once("unsafe extern \"C\" {").unwrap();
    let (rust, _) = rust.split_once("\n}").unwrap();
    assert_eq!(Vec::from_iter(rust.split("pub fn ").skip(1).map(|rest| &rest[..9])), ["second_of"]);
    for name in ["bias_of", "scale_then_int", "last_lane", "last_lane_of", "make_quad"] {
        assert_has(&built.report, &[&format!("`{name}`: it passes")]);
    }
    for name in ["minus", "minus_in_cuda"] {
        assert_has(
            &built.report,
            &[&format!("`{name}`: its source uses another calling convention")],
        );
    }
}

#[test]
fn two_crates_never_call_each_other_s_c_function() {
    let script = |name| {
        format!(r#"Build::new().archs("90").library("{name}", |l| l.file("f.cpp")).compile()?;"#)
    };
    let downstream = Crate::new("2024", "gpu-runtime", &script("outer"));
    let project = &downstream.project;
    let read = |name| fs::read_to_string(project.root.join(name)).unwrap();
    let manifest = read("Cargo.toml");
    project.write(
        "inner/Cargo.toml",
        manifest.replace("'downstream'", "'inner'").replace("[workspace]", ""),
    );
    project.write(
        "Cargo.toml",
        manifest.replace("[dependencies]", "[dependencies]\ninner.path = 'inner'"),
    );
    project.write("inner/build.rs", read("build.rs").replace("outer", "inner"));
    project.write("inner/f.cpp", "extern \"C\" int value() { return 1; }");
    project.write("f.cpp", "extern \"C\" int value() { return 2; }");
    project.write("inner/src/lib.rs", r#"gpu_runtime::include_library!("inner");"#);
    let main = r#"gpu_runtime::include_library!("outer");
        fn main() { unsafe { println!("{} {}", inner::value(), value()) } }"#;
    project.write("src/main.rs", main);
    let (succeeded, output) = downstream.cargo(&["run"]);
    assert!(!succeeded, "{output}");
    assert!(
        output.contains("duplicate symbol") || output.contains("multiple definition"),
        "{output}"
    );
}

#[test]
fn a_step_of_nvcc_s_that_is_not_known_is_never_skipped() {
    let mut project = Project::simple();
    // This toolkit's nvcc shows one more step in every dry run of an object.
    let more = r#"case " $* " in *" --dryrun -c "*) echo '#$ newtool unit.bc' >&2;; esac"#;
    let toolkit = crate::plain::toolkit_with(&project, more);
    let built = project.env("CUDA_PATH", toolkit).build(&["file=k.cu", "archs=90"]);
    assert_has(built.section("k"), &["takes the plain route: nvcc runs `newtool`"]);
}

const TRITON: &str = r#"import triton, triton.language as tl
@triton.jit
def act(y, KIND: tl.constexpr, BLOCK: tl.constexpr):
    p = y + tl.arange(0, BLOCK)
    tl.store(p, tl.maximum(tl.load(p), 0.0) if KIND == "relu" else tl.sigmoid(tl.load(p)))
@triton.jit(debug=True)
def asks(x, n):
    tl.device_assert(n > 0, "n is not positive")
@triton.jit
def plain(x, n):
    tl.device_assert(n > 0, "n is not positive")
@triton.jit
def wide(x, stride: tl.int64):
    tl.store(x + tl.program_id(0) * stride, 1)
"#;

fn in_triton<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["archs=80", "formats=ptx", "module=k", "file=k.py"], more].concat()
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn instances_that_differ_in_what_a_launcher_cannot_take_need_names() {
    let project = Project::new();
    project.write("k.py", TRITON);
    let unnamed =
        ["signature=act=*mut f32", "instances=act<'relu',256>", "instances=act<'sigmoid',512>"];
    assert_has(project.error(&in_triton(&unnamed)), &["apart by `KIND`", "`instantiate`"]);
    let named =
        [unnamed[0], "instantiate=relu=act<'relu',256>", "instantiate=sigmoid=act<'sigmoid',512>"];
    assert_eq!(project.build(&in_triton(&named)).launchers(), ["relu", "sigmoid"]);
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn triton_s_options_and_annotations_count_as_in_its_jit() {
    let mut project = Project::new();
    project.write("k.py", TRITON);
    let asserts = |project: &Project, signature| {
        project.build(&in_triton(&[signature])).text("k.sm_80.ptx").contains("__assertfail")
    };
    assert!(asserts(&project, "signature=asks=*mut i32, i32"));
    assert!(!asserts(&project, "signature=plain=*mut i32, i32"));
    assert!(asserts(project.env("TRITON_DEBUG", "1"), "signature=plain=*mut i32, i32"));
    let error = project.error(&in_triton(&["signature=wide=*mut i32, i32"]));
    assert_has(error, &["`stride` is annotated as i64, and its `signature` says i32"]);
    let error = project.error(&in_triton(&["signature=plain=out: *mut i32, n: i32"]));
    assert_has(error, &["`out` is in the place of `x`"]);
}
