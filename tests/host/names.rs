//! Generated names are readable, and stay as they are when a file or an overload is added.

use gpu_build_tests::harness::assert_has;

use crate::downstream::Crate;
use crate::project::Project;

const LIBRARY: [&str; 3] = ["archs=90", "library=ops", "file=names_a.cpp"];

/// Each line that declares a public name.
fn public(rust: &str) -> Vec<&str> {
    let starts = ["pub struct ", "pub use self::", "pub fn ", "pub unsafe fn ", "pub enum "];
    rust.lines()
        .map(str::trim)
        .filter(|line| starts.iter().any(|start| line.starts_with(start)))
        .collect()
}

#[test]
fn a_second_file_renames_nothing_in_a_library() {
    let project = Project::with_cases(&["names_a.cpp", "names_b.cpp"]);
    let alone = project.build(&LIBRARY).declarations("ops");
    let parts =
        ["pub struct Status_plain ", "pub struct bls_fp ", " as point_t;", "pub message: *mut "];
    assert_has(&alone, &parts);
    let both = [&LIBRARY[..], &["file=names_b.cpp"]].concat();
    let together = project.build(&both).declarations("ops");
    assert_has(&together, &public(&alone));
    assert_has(&together, &["pub struct Handle_plain "]);
    assert!(!together.contains("Ptr<"), "{together}");

    let mapped = project.build(&[&["map_type=point_t=crate::Point"], &both[..]].concat());
    assert_has(mapped.declarations("ops"), &["pub fn twice(p: *mut crate::Point)"]);
    let error = project.error(&[&["map_type=plain=crate::Plain"], &both[..]].concat());
    assert_has(error, &["`Handle::plain`", "`Status::plain`", "Give the qualified name"]);
}

#[test]
fn a_kernel_s_types_keep_their_scope_and_their_typedefs() {
    let source = "template <class F> struct Point { F x; };
        namespace bls { inline namespace _V_300001_SM_900 { struct fp { long limb; }; } }
        typedef Point<bls::fp> point_t; using Flat = Point<float>;
        typedef struct { int a; } Bare;
        __global__ void k(point_t* p, Flat f, Bare b) { p->x.limb = f.x + b.a; }";
    let mut project = Project::new();
    project.write("k.cu", source);
    let names = [
        "pub struct bls_fp ",
        "pub struct Point_bls_fp ",
        " as point_t;",
        " as Flat;",
        "pub struct Bare ",
    ];
    for is_plain in ["0", "1"] {
        let rust =
            project.env("GPU_BUILD_PLAIN", is_plain).build(&["archs=90", "file=k.cu"]).rust();
        assert_has(rust, &names);
    }
    let mapped = project.build(&["archs=90", "map_type=Flat=f32", "file=k.cu"]);
    assert_has(mapped.parameters("k"), &["f: f32"]);
}

#[test]
fn a_generic_launcher_keeps_its_buffers_and_its_parameters_names() {
    let project = Project::with_cases(&["scoped.cu"]);
    let equal = "template <class From, class To> __global__ void cast(const From* x, To* y) { *y = *x; }
        template __global__ void cast(const int*, int*); template __global__ void cast(const float*, float*);";
    let built = project.write("equal.cu", equal).build(&["archs=90", "dir=."]);
    for launcher in ["plain<T>", "scoped<T>"] {
        assert_has(built.parameters(launcher), &["out: impl Output<T>", "impl Input<T>"]);
    }
    assert_eq!(built.parameters("cast<From, To>"), "x: impl Input<From>, y: impl Output<To>");
}

#[test]
fn a_name_that_two_things_want_says_what_to_write() {
    let downstream =
        Crate::new("2024", "gpu-runtime", r#"Build::new().archs("90").dir("cuda").compile()?;"#);
    let first = "struct Params { int a; }; __global__ void fill(float* x, Params p) { *x = p.a; }";
    let main = "mod kernels { gpu_runtime::include_kernels!(); }
        fn main() -> Result<(), gpu_runtime::Error> {
            let (stream, launch) = (gpu_runtime::context(0)?.default_stream(), gpu_runtime::Launch::new(1, 1));
            let params = kernels::types::Params::new(1);
            unsafe { kernels::first::fill(&stream, launch, gpu_runtime::Ptr::null(), params) }
        }";
    downstream.project.write("cuda/first.cu", first).write("src/main.rs", main);
    downstream.succeeds(&["check"]);

    downstream.project.write("cuda/first.cu", format!("{first} __global__ void fill(int* x) {{}}"));
    downstream
        .project
        .write("cuda/second.cu", "struct Params { float b; }; __global__ void other(Params) {}");
    let (succeeded, output) = downstream.cargo(&["check"]);
    assert!(!succeeded);
    assert_has(
        output,
        &["`first_Params`, `second_Params`", "this kernel has overloads", "instantiate("],
    );
}
