//! A mistake in a contract fails the build, and the error points into its text.

use gpu_build_tests::harness::assert_has;

use crate::project::Project;

const KERNELS: &str = "struct Span { const float* start; int len; };
    extern \"C\" __global__ void saxpy(float a, const float* x, float* y, int n) {}
    __global__ void spans(Span s) {}
    __global__ void table(float** rows) {}
    __global__ void sample(cudaTextureObject_t texture) {}
    template <int N> __global__ void tiled(float* y, int n) {}
    template __global__ void tiled<4>(float*, int);";

fn error_for(project: &Project, contracts: &[&str]) -> String {
    let contracts = Vec::from_iter(contracts.iter().map(|text| format!("contract={text}")));
    let mut settings = vec!["archs=90", "module=k", "file=k.cu"];
    settings.extend(contracts.iter().map(String::as_str));
    project.write("k.cu", KERNELS).error(&settings)
}

/// The part of a contract that an error marks.
fn marked(error: &str) -> String {
    let lines = Vec::from_iter(error.lines());
    let mark = lines
        .iter()
        .position(|line| line.trim_start().starts_with('^'))
        .unwrap_or_else(|| panic!("{error}"));
    let pairs = lines[mark - 1].chars().chain([' ']).zip(lines[mark].chars());
    pairs.filter(|(_, below)| *below == '^').map(|(above, _)| above).collect()
}

#[test]
fn each_mistake_is_marked_and_explained() {
    let cases = [
        ("x[n], y[m]; threads = n", "m", "`m` is none of the kernel's integers, which are (n)"),
        ("x[n], y[a]; threads = n", "a", "none of the kernel's integers"),
        (
            "x[n], y[n], z[n]; threads = n",
            "z[n]",
            "none of the kernel's pointers, which are (x, y)",
        ),
        ("x[n]; threads = n", ";", "the pointer `y` has no extent"),
        ("x[n], x[n]; threads = n", "x", "stated twice"),
        ("x[n], y[n]", " ", "it must fix the launch"),
        ("x[n], y[n]; grid = n", "n", "needs `block = …`"),
        ("x[n], y[n]; threads = n; grid = 1", "grid", "already given the grid"),
        ("x[n], y[n]; threads = n; block = (8, 4)", "4", "along one axis"),
        ("x[n], y[n; threads = n", ";", "`]` must come here"),
        ("x[n] % 12, y[n]; threads = n", "12", "a power of two"),
        ("x[n], y[n]; n = 4; threads = n", "n", "A condition has `==`"),
        ("x[n], y[n]; n % 4; threads = n", "n % 4", "no condition"),
        ("x[n], y[n]; threads = ceil(n, 2)", "ceil", "the functions are"),
        ("x[n], y[n / 0]; threads = n", "0", "divides by zero"),
        ("x[n], y[99999999999999999999]; threads = n", "99999999999999999999", "below 2^63"),
        ("x[n],\r\n  y[n × 2];\r\n threads = n", "×", "`]` must come here"),
        ("n: u32; x[n], y[n]; threads = n", "n", "the kernel has its own `n`"),
        ("rows: u32; x[n], y[n]; threads = n", "rows", "no formula uses `rows`"),
        ("x[n], y[n]; threads = n; index = int", "int", "`i32`, `u32`"),
    ];
    let project = Project::new();
    for (text, place, problem) in cases {
        let error = error_for(&project, &[&format!("saxpy={text}")]);
        assert_has(&error, &["contract(\"saxpy\"", problem]);
        assert_eq!(marked(&error), place, "{error}");
    }
}

#[test]
fn a_contract_needs_one_kernel_whose_memory_it_can_cover() {
    let project = Project::new();
    let right = "saxpy=x[n], y[n]; threads = n";
    let deep = format!("saxpy=threads = {}n{}", "(".repeat(500), ")".repeat(500));
    let long = format!("saxpy={}", "n > 0; ".repeat(1000));
    let cases: [(&[&str], &str); 8] = [
        (&["saxby=threads = 1"], "no launcher of this name"),
        (&[right, right], "another contract"),
        (&["spans=threads = 1"], "`s` may hold an address"),
        (&["table=rows[1]; threads = 1"], "`rows` may hold an address"),
        (&["sample=threads = 1"], "`texture` may hold an address or a handle"),
        (&["tiled=y[n * M]; threads = n"], "which are (n, N)"),
        (&[&deep], "up to 64 parts"),
        (&[&long], "longer than 4096 bytes"),
    ];
    for (contracts, problem) in cases {
        assert_has(error_for(&project, contracts), &[problem]);
    }
    project.write("hand.ptx", include_str!("../kernels/inputs/hand.ptx"));
    let untyped = project.error(&[
        "archs=90",
        "module=m",
        "file=hand.ptx",
        "contract=fill=out[32]; grid = 1",
    ]);
    assert_has(untyped, &["`out` may be a pointer or an integer", "`signature`"]);
}

#[test]
fn an_edited_contract_compiles_nothing_and_leaves_a_bundle_current() {
    let mut project = Project::new();
    let settings = |contract| ["archs=90", "prebuilt=.", "module=k", "file=k.cu", contract];
    project.env("GPU_BUILD_EXPORT", "a-crate").write("k.cu", KERNELS);
    project.build(&settings("contract=saxpy=x[n], y[n]; threads = n"));
    let edited = project.build(&settings("contract=saxpy=x[n + 1], y[n]; threads = n"));
    assert_eq!((edited.rebuilt(), edited.rust().contains("x[n + 1]")), (vec![], true));

    project.unset("GPU_BUILD_EXPORT").without_toolkit();
    assert_has(
        project.build(&settings("contract=saxpy=x[n + 2], y[n]; threads = n")).rust(),
        &["x[n + 2]"],
    );
    assert_has(
        project.error(&settings("contract=saxpy=x[n]; threads = n")),
        &["`y` has no extent"],
    );
}
