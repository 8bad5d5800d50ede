//! MLIR sources.

use gpu_build_tests::harness::assert_has;

use crate::project::{Project, llvm_tool};

fn two_modules(second_kernel: &str) -> String {
    let module = |name, kernel| {
        format!(
            "gpu.module @{name} {{\ngpu.func @{kernel}(%m: memref<4x8xi32>, %s: memref<f64>) kernel {{ gpu.return }}\n}}\n"
        )
    };
    format!(
        "module attributes {{gpu.container_module}} {{\n{}{}}}",
        module("first", "a"),
        module("second", second_kernel)
    )
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn a_memref_is_one_argument() {
    let project = Project::with_routes();
    let built = project.build(&[
        "archs=90",
        "module=grid",
        "file=grid.mlir",
        "signature=outer=x: _, out: _, a: _, columns: _",
    ]);
    assert_eq!(
        built.parameters("outer"),
        "x: impl AsMemRef<f32, 1>, out: impl AsMemRef<f32, 2>, a: f32, columns: usize"
    );
    assert_has(built.rust(), &["/// Sets `out[i, j]` to", "`grid.mlir:4`"]);
}

#[test]
#[cfg_attr(not(all(has_mlir, has_llvm_tools)), ignore = "needs mlir-opt")]
fn kernels_and_parameters_are_those_that_mlir_opt_alone_makes() {
    let project = Project::with_routes();
    let pipeline = "--pass-pipeline=builtin.module(nvvm-attach-target{chip=sm_90 features=+ptx80},\
        gpu.module(convert-scf-to-cf,convert-gpu-to-nvvm,reconcile-unrealized-casts),gpu-module-to-binary{format=isa})";
    let theirs = llvm_tool("mlir-opt", &[pipeline], &project.root.join("grid.mlir"))
        .replace("\\0A", "\n")
        .replace("\\09", "\t");
    let ours = project.build(&["file=grid.mlir", "archs=90", "formats=ptx"]).text("grid.sm_90.ptx");
    let entries = |ptx: &str| {
        let declarations = ptx.split(".entry ").skip(1).map(|rest| rest.split(')').next().unwrap());
        declarations
            .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(entries(&ours), entries(&theirs));
    assert_eq!(entries(&ours)[0].matches(".param").count(), 5 + 7 + 2);
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn several_gpu_modules_are_joined_or_chosen() {
    let project = Project::new();
    let built = project.write("k.mlir", two_modules("b")).build(&["file=k.mlir", "archs=90"]);
    assert_eq!(built.launchers(), ["a", "b"]);
    assert_eq!(built.parameters("b"), "arg0: impl AsMemRef<i32, 2>, arg1: impl AsMemRef<f64, 0>");

    assert_has(
        project.write("k.mlir", two_modules("a")).error(&["file=k.mlir", "archs=90"]),
        &["kernel `a`", "`gpu_module`"],
    );
    let chosen = |name: &str| {
        ["archs=90".into(), "module=m".into(), "file=k.mlir".into(), format!("gpu_module={name}")]
    };
    assert_eq!(project.build(&chosen("second").each_ref().map(String::as_str)).launchers(), ["a"]);
    assert_has(
        project.error(&chosen("third").each_ref().map(String::as_str)),
        &["It has: first, second"],
    );
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn the_pipeline_and_the_tool_can_be_replaced() {
    let project = Project::new();
    project.write("k.mlir", format!("\u{feff}{}", two_modules("b").replace('\n', "\r\n")));
    let bare = "mlir_pipeline=builtin.module(gpu.module(convert-gpu-to-{dialect}{use-bare-ptr-memref-call-conv},reconcile-unrealized-casts))";
    assert_eq!(
        project.build(&["file=k.mlir", "archs=90", bare]).parameters("a"),
        "arg0: impl Output<i32>, arg1: impl Output<f64>"
    );
    assert_has(
        project.error(&["file=k.mlir", "archs=90", "mlir_pipeline=no-such-pass"]),
        &["no-such-pass"],
    );
    assert_has(
        project.error(&["file=k.mlir", "archs=90", "mlir_opt=my-opt"]),
        &["mlir-opt was not found", "my-opt on PATH"],
    );
    assert_has(
        project.write("k.mlir", "\nnonsense").error(&["file=k.mlir", "archs=80;90"]),
        &["k.mlir:2:1: error"],
    );
    assert_has(
        project.write("k.mlir", "module {}").error(&["file=k.mlir", "archs=90"]),
        &["holds no `gpu.module`"],
    );
}
