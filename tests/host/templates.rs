//! Generic launchers: their signatures, their names, and what gets none.

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;
use crate::project::{Built, Project};

fn build(source: &str, settings: &[&str]) -> Kept {
    let project = Project::new();
    project.write("k.cu", source);
    let built = project.build(&[&["archs=90", "module=m", "file=k.cu"], settings].concat());
    Kept { built, _project: project }
}

/// A build's result, with the folder that holds its files.
struct Kept {
    built: Built,
    _project: Project,
}

impl std::ops::Deref for Kept {
    type Target = Built;

    fn deref(&self) -> &Built {
        &self.built
    }
}

#[test]
fn a_parameter_is_generic_only_if_the_template_declares_it_so() {
    let source = "enum Mode { Off = -1, On };
        template <class T, Mode M, unsigned long N> __global__ void k(const T* x, const float* w, T a) {}";
    for compiler in ["compiler=nvcc", "compiler=nvrtc"] {
        let built = build(source, &[compiler, "instances=k<float,{Off,On},0xffffffffffffffff>"]);
        let parameters = built.parameters("k");
        assert_eq!(
            parameters,
            "values: (types::Mode, u64), x: impl Input<T>, w: impl Input<f32>, a: T"
        );
        assert_has(built.rust(), &["types::Mode::Off, 18446744073709551615)"]);
    }
}

#[test]
fn an_overload_keeps_its_name_when_another_is_added() {
    let two = "__global__ void f(long, long) {} __global__ void f(const float*) {}";
    let more = "__global__ void f(long long) {} __global__ void f() {}
        template <class T> __global__ void f(T*, T*) {} template __global__ void f(int*, int*);";
    let before = build(two, &[]).launchers();
    assert_eq!(before, ["f_float_const_ptr", "f_long_long"]);
    let after = build(&format!("{more} {two}"), &["instantiate=mine=f(long, long)"]).launchers();
    let expected =
        ["mine", "f_void", "f_float_const_ptr", "f_longlong", "f_long_long", "f_T_ptr_T_ptr"];
    assert_eq!(after, expected);
}

#[test]
fn a_new_name_gives_way_to_every_name_that_a_source_or_the_script_has() {
    let source = "namespace a { struct Params { int n; }; }
        namespace b { struct Params {}; template <int N> __global__ void inner() {} }
        namespace c { template <int N> __global__ void inner() {} }
        extern \"C\" __global__ void scale_f32(float*, a::Params) {}
        extern \"C\" __global__ void scale() {}
        template <int N> __global__ void a_Params() {}
        template <int N> __global__ void ptx() {}
        template <class T> __global__ void tagged() {}";
    let settings = [
        "instantiate=tagged=tagged<b::Params>",
        "instantiate=c=c::inner<1>",
        "instances={a_Params,ptx,b::inner}<1>",
        "family=scale_{}",
    ];
    let built = build(source, &settings);
    let mut launchers = built.launchers();
    launchers.sort();
    let expected = [
        "a_Params_",
        "c",
        "inner",
        "inner",
        "ptx_",
        "scale",
        "scale_",
        "scale_f32",
        "tagged",
        "tagged_",
    ];
    assert_eq!(launchers, expected);
    let rust = built.rust();
    assert_has(
        &rust,
        &["pub mod b {", "pub mod c_ {", "pub struct a_Params {", "pub struct b_Params;"],
    );
    assert_eq!(built.parameters("tagged("), "");
}

#[test]
fn what_gets_no_launcher_is_reported_and_stays_in_the_table() {
    let source = "template <class T> __global__ void twin(T*) {}
        template <class... T> __global__ void many(T...) {}
        extern \"C\" __global__ void op_f32(float*) {}
        extern \"C\" __global__ void op_f64(double*, int) {}";
    let seventeen = format!("instances=many<{}>", ["int"; 17].join(","));
    let twins = "instances=twin<{long,long long,long2,longlong2}>";
    let built = build(source, &[twins, &seventeen, "family=op_{}"]);
    let reasons = [
        "no generic launcher for `twin<long>`: it has the same Rust types as `twin<long long>`",
        "no launcher for `twin<longlong2>`: another kernel of its launcher has the same Rust types",
        "its pack has more than 16 items",
        "no generic launcher for `op_f64`: it is not in the family `op_{}`, since it has other parameters",
    ];
    assert_has(built.section("m"), &reasons);
    assert_has(built.rust(), &["name: \"twin<long>\"", "/// - `twin<long2>`: another kernel"]);
}

#[test]
fn a_family_s_types_are_the_compiler_s_whatever_its_names_say() {
    let source = "#define K(NAME, T, U) extern \"C\" __global__ void NAME(U* sum, const T* x) {}
        K(sum_a, short, int) K(sum_b, float, double)
        K(widen_i16, short, int) K(widen_f32, float, double)
        K(copy_f16, short, int) K(copy_bf16, short, int)
        K(sum_fast_f32, float, float)";
    let families =
        ["sum_{}", "widen_{}", "copy_{}", "sum_fast_{}"].map(|one| format!("family={one}"));
    let built = build(source, &families.each_ref().map(String::as_str));
    let follows = |name: &str, member: &str| format!("<T as self::{name}::Types>::{member}");
    let by_first = format!("sum: impl Output<T>, x: impl Input<{}>", follows("sum", "X"));
    assert_eq!(built.parameters("sum<"), by_first);
    let by_word = format!("sum: impl Output<{}>, x: impl Input<T>", follows("widen", "Sum"));
    assert_eq!(built.parameters("widen<"), by_word);
    assert_eq!(built.parameters("copy<"), "sum: impl Output<i32>, x: impl Input<i16>");
    assert!(!built.section("m").contains("no generic launcher"));
}

#[test]
fn a_bad_pattern_is_refused_before_anything_is_compiled() {
    let project = Project::new();
    project.write("k.cu", "#error it was compiled");
    let absurd = format!("instances=k<{}>", ["{0,1,2,3,4,5,6,7,8,9}"; 12].join(","));
    let endless = format!("instances=k<{}>", ["{0,1}"; 200].join(","));
    let cases = [
        (absurd.as_str(), "multiplies out to 1000000000000 instances"),
        (&endless, " or more instances"),
        ("instances=k<{1,2>", "not closed"),
        ("instances=k<{}>", "has no choices"),
        ("instances=k<1>; int x", "must name one kernel"),
        ("family=affine", "with `{}` for each part"),
        ("family={}", "with `{}` for each part"),
    ];
    for (setting, expected) in cases {
        let error = project.error(&["archs=90", "module=m", "file=k.cu", setting]);
        assert_has(&error, &[expected]);
        assert!(!error.contains("it was compiled"), "{error}");
    }

    project.write("k.cu", "template <int N> __global__ void k() { static_assert(N < 2); }");
    let error = project.error(&["archs=90", "module=m", "file=k.cu", "instances=k<{1,missing}>"]);
    assert_has(error, &["instances(k<missing>)(1): error"]);
    let error =
        project.error(&["archs=90", "module=m", "file=k.cu", "instances=k<1>", "family=op_{}"]);
    assert_has(error, &["family(\"op_{}\")", "no kernel of its module"]);
}

#[test]
fn a_mapping_for_a_parameter_s_enum_leaves_a_template_s_namesake_alone() {
    let project = Project::new();
    let source =
        "namespace a { enum class Mode : char { On }; __global__ void plain(Mode mode) {} }
        namespace b { enum Mode { Off }; template <Mode M> __global__ void k() {} }";
    project.write("k.cu", source);
    let built = project.build(&[
        "archs=90",
        "map_type=Mode=i8",
        "module=m",
        "file=k.cu",
        "instances=b::k<b::Off>",
    ]);
    assert_eq!(built.parameters("plain"), "mode: i8");
    assert_eq!(built.parameters("k"), "values: types::b_Mode");
}

#[test]
fn rare_kinds_of_parameter_give_launchers_that_compile_without_a_warning() {
    let build = r#"let report = Build::new().archs("90").file("k.cu").flag("--extended-lambda").compile()?;
        std::fs::write("report", report.to_string()).unwrap();"#;
    let downstream = Crate::new("2024", "gpu-runtime", build);
    let library = "#![deny(warnings)]
        gpu_runtime::include_kernels!();
        pub fn chosen() -> [&'static gpu_runtime::Kernel; 3] {
            [k::np::kernel::<f32>(), k::map::kernel::<k::sq_float>(), k::tt::kernel::<k::Mul, f32>()]
        }";
    downstream.project.write("k.cu", include_str!("odd_templates.cu")).write("src/lib.rs", library);
    assert!(!downstream.succeeds(&["clippy"]).contains("warning"));
    let report = std::fs::read_to_string(downstream.project.root.join("report")).unwrap();
    assert!(!report.contains("no launcher"), "{report}");
    assert_has(
        report,
        &["no generic launcher for `any<true>`: it has the same Rust types as `any<1>`"],
    );
}
