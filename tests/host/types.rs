//! Which Rust type a C++ type is comes from the compiler, and never from its name alone.

use gpu_build_tests::harness::assert_has;

use crate::project::Project;

const BUILD: [&str; 2] = ["file=k.cu", "archs=90"];

#[test]
fn the_user_s_types_with_cuda_s_names_are_mirrored() {
    let project = Project::new();
    project.write("vector_types.h", "namespace math { struct float4 { float w, x, y, z; }; }");
    project.write(
        "k.cu",
        "#include \"vector_types.h\"\n#include <cuda_fp16.h>\n\
         namespace own { struct uint4 { unsigned char packed; }; struct __half { short bits; }; typedef double size_t; }\n\
         __global__ void mine(const math::float4* q, own::uint4* p, own::__half h, own::size_t n) {}\n\
         __global__ void cudas(const float4* q, uint4* p, __half h, size_t n) {}",
    );
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        // The source's own folder is not searched for `<vector_types.h>`.
        let built = project.build(&[BUILD[0], BUILD[1], compiler]);
        assert_eq!(
            built.parameters("mine"),
            "q: impl Input<types::math_float4>, p: impl Output<types::own_uint4>, h: types::own___half, n: f64"
        );
        assert_has(
            built.parameters("cudas"),
            &["Input<types::Float4>, p: impl Output<types::UInt4>, h: half::f16"],
        );
        assert_has(
            built.rust(),
            &["At byte 0.\n        pub w: f32", "size_of::<own_uint4>() == 1"],
        );
    }
}

#[test]
fn a_type_from_a_system_header_that_differs_by_target_fails_the_build() {
    let project = Project::new();
    project.write(
        "system/targets/x/p.h",
        "struct P { int a;\n#if __CUDA_ARCH__ >= 900\nint b;\n#endif\n};",
    );
    project.write("k.cu", "#include <p.h>\n__global__ void k(const P* p) {}");
    let error = project.error(&["file=k.cu", "archs=80;90", "flag=-isystem=system/targets/x"]);
    assert_has(error, &["the type `P`", "sm_80", "sm_90"]);
}

#[test]
fn macros_hide_no_type_from_the_launcher() {
    let project = Project::new();
    project.write(
        "k.cu",
        "#define OPEN(name) namespace name {\nOPEN(outer) OPEN(inner) struct alignas(32) P { int a; };\n\
         extern \"C\" __global__ void k(const P* p) {} } }\n\
         namespace { struct alignas(16) Q { int b; }; }\ntemplate <class X> __global__ void t(const X* q) {}\n\
         #define CHOSEN Q\n#define T 1\n#define type 2\n",
    );
    let built =
        project.build(&["archs=90", "module=m", "file=k.cu", "instantiate=chosen=t<CHOSEN>"]);
    assert_eq!(built.parameters("k"), "p: impl Input<types::outer_inner_P>");
    assert_has(built.rust(), &["align_of::<outer_inner_P>() == 32", "align_of::<Q>() == 16"]);
}

#[test]
fn macros_with_common_names_hide_no_alignment_on_any_route() {
    let macros = String::from_iter(
        ["A", "F", "I", "N", "P", "T", "type", "value", "align"]
            .map(|name| format!("#define {name} 256\n")),
    );
    let source = format!(
        "struct alignas(32) Wide {{ int a[8]; }};\n__global__ void k(const Wide* w) {{}}\n{macros}"
    );
    for (plain, compiler) in
        [("0", "compiler=nvcc"), ("1", "compiler=nvcc"), ("0", "compiler=nvrtc")]
    {
        let mut project = Project::new();
        let built = project.env("GPU_BUILD_PLAIN", plain).write("k.cu", &source).build(&[
            "archs=90",
            "file=k.cu",
            compiler,
        ]);
        assert_has(built.rust(), &["align_of::<Wide>() == 32"]);
    }
}

#[test]
fn a_type_is_the_same_however_each_code_generator_describes_it() {
    let project = Project::new();
    project.write(
        "k.cu",
        "struct P { int low : 8; unsigned char whole : 8; };\nstruct Outer { P p; };\n__global__ void k(Outer) {}\n\
         #if __CUDA_ARCH__ >= 900\n__global__ void __cluster_dims__(2) newer(P) {}\n#endif",
    );
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        assert_eq!(
            project.build(&["file=k.cu", "select=first", compiler]).launchers(),
            ["k", "newer"]
        );
    }
}

#[test]
fn a_large_parameter_that_is_not_used_is_described() {
    let project = Project::new();
    project
        .write("k.cu", "struct P { int all[99]; int bit : 1; };\n__global__ void k(P p, int n) {}");
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        let built = project.build(&["file=k.cu", "archs=90", compiler]);
        assert_eq!(built.parameters("k"), "p: types::P, n: i32");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn char_has_the_sign_of_the_rust_target_or_of_a_flag_on_every_route() {
    let source = "struct S { char c; };\n\
        __global__ void k(char c, signed char d, S s, int* x) { *x = (char)-1 < 0 ? 7001 : 7002; }\n\
        template <class T> __global__ void t(T* x) { *x = 1; }\n\
        template __global__ void t(char*); template __global__ void t(float*);";
    let (of_nvcc, of_nvrtc) = ("flag=-Xcicc=--unsigned_chars", "flag=-Xcudafe=--unsigned_chars");
    for (plain, compiler, flag) in [
        ("", "compiler=nvcc", of_nvcc),
        ("1", "compiler=nvcc", of_nvcc),
        ("", "compiler=nvrtc", of_nvrtc),
    ] {
        for (processor, flag, ty, stored) in [
            ("x86_64", None, "i8", "7001"),
            ("aarch64", None, "u8", "7002"),
            ("x86_64", Some(flag), "u8", "7002"),
        ] {
            let mut project = Project::new();
            project
                .env("TARGET", format!("{processor}-unknown-linux-gnu"))
                .env("GPU_BUILD_PLAIN", plain);
            let settings =
                [&[BUILD[0], BUILD[1], "formats=ptx", compiler], flag.as_slice()].concat();
            let built = project.write("k.cu", source).build(&settings);
            assert_has(built.parameters("k"), &[&format!("c: {ty}, d: i8")]);
            assert_has(built.rust(), &[&format!("pub c: {ty},"), &format!(" for {ty} {{")]);
            assert_has(built.text("k.sm_90.ptx"), &[stored]);
        }
    }
}

#[test]
fn an_enum_s_bit_field_has_the_sign_that_the_compiler_gives_it() {
    let getters = |enumerators: &str, more: &[&str]| {
        let source = format!(
            "enum class E : int {{ {enumerators} }}; struct S {{ E e : 3; char rest[32]; }};
            extern \"C\" __global__ void k(S s, int* x) {{ s.e = E(-1); *x = int(s.e) < 0 ? 7001 : 7002; }}
            extern \"C\" void f(S* s) {{}}"
        );
        let project = Project::new();
        let settings = [&["archs=90", "formats=ptx"], more, &["file=k.cu"]].concat();
        let built = project.write("k.cu", source).build(&settings);
        if !more.is_empty() {
            return (built.declarations("l").contains("get_signed_bits"), true);
        }
        (built.rust().contains("get_signed_bits"), built.text("k.sm_90.ptx").contains("7001"))
    };
    for (enumerators, more) in [("A, B", &[][..]), ("A = -1", &[]), ("A, B", &["library=l"])] {
        let (in_rust, in_cpp) = getters(enumerators, more);
        assert_eq!(in_rust, in_cpp, "{enumerators} {more:?}");
    }
    assert!(!getters("A = 7", &[]).0, "an enumerator would be read as a negative number");
}
