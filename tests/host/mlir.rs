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

/// A function that launches one block of 32 threads, each of which runs `body`.
fn launching(name: &str, arguments: &str, body: &str) -> String {
    format!(
        "func.func @{name}({arguments}) {{\n%c1 = arith.constant 1 : index\n%c32 = arith.constant 32 : index\n\
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {{\n\
        {body}\ngpu.terminator\n}}\nreturn\n}}\n"
    )
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn each_launch_gets_a_launcher_with_its_function_s_order_of_arguments() {
    let project = Project::with_routes();
    let settings = ["file=launch.mlir", "file=launches.mlir", "archs=90;gfx942", "formats=ptx"];
    let built = project.build(&settings);
    assert_eq!(built.launchers(), ["clear_kernel", "steps_kernel", "steps_kernel_0"]);
    assert_eq!(built.parameters("clear_kernel"), "arg0: impl AsMemRef<f32, 1>");
    assert_eq!(
        built.parameters("steps_kernel("),
        "arg0: f32, arg1: impl AsMemRef<f32, 1>, arg2: impl AsMemRef<f32, 1>, arg3: usize"
    );
    // The constant is no parameter, and what the host computes comes last.
    assert_eq!(built.parameters("steps_kernel_0"), "arg0: impl AsMemRef<f32, 1>, arg1: f32");
    assert_has(
        built.rust(),
        &[
            "`launch.mlir:4`",
            "/// Sets `y` to `a * x + y`",
            "`launches.mlir:17`",
            "/// Two steps, each",
        ],
    );

    // Only a constant block is required, a constant grid is not assumed, and the variable is one.
    let ptx = built.text("launches.sm_90.ptx");
    assert_eq!(ptx.matches("ntid 64, 1, 1").count(), 1);
    assert_has(&ptx, &[".reqntid 64, 1, 1", "%ctaid.x"]);
    assert_eq!(ptx.matches(".reqntid").count(), 1);
    assert_eq!(ptx.lines().filter(|line| line.starts_with(".global")).count(), 1, "{ptx}");
    assert!(project.build(&settings).rebuilt().is_empty());
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn a_launch_never_takes_the_name_of_a_written_kernel() {
    let project = Project::new();
    let written = "gpu.module @own { gpu.func @f_kernel(%n: i16) kernel { gpu.return } }\n\
        func.func @calls(%n: i16, %one: index) {\n\
        gpu.launch_func @own::@f_kernel blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%n : i16)\nreturn\n}\n";
    let store = "memref.store %tx, %m[%tx] : memref<32xindex>";
    let launches = ["f", "g"].map(|name| launching(name, "%m: memref<32xindex>", store)).concat();
    let source = format!("module attributes {{gpu.container_module}} {{\n{launches}{written}}}");
    let built = project.write("k ä.mlir", source).build(&["module=k", "file=k ä.mlir", "archs=90"]);
    assert_eq!(built.launchers(), ["f_kernel", "f_kernel_0", "g_kernel"]);
    assert_eq!(built.parameters("f_kernel("), "arg0: i16");
    assert_eq!(built.parameters("f_kernel_0"), "arg0: impl AsMemRef<usize, 1>");
    assert_has(built.rust(), &["`k ä.mlir:5`"]);

    for (module, launcher) in [("own", "f_kernel"), ("g_kernel", "g_kernel")] {
        let chosen = format!("gpu_module={module}");
        let built = project.build(&["module=k", "file=k ä.mlir", "archs=90", &chosen]);
        assert_eq!(built.launchers(), [launcher]);
    }
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn launches_are_outlined_for_a_replaced_pipeline_unless_it_does_that() {
    let project = Project::with_routes();
    let bare =
        "gpu.module(convert-gpu-to-nvvm{use-bare-ptr-memref-call-conv},reconcile-unrealized-casts)";
    let parameters = |passes: &str| {
        let pipeline = format!("mlir_pipeline={passes}");
        project.build(&["file=launch.mlir", "archs=90", &pipeline]).parameters("clear_kernel")
    };
    assert_eq!(parameters(bare), "arg0: impl Output<f32>");
    assert_eq!(parameters(&format!("gpu-kernel-outlining,{bare}")), "arg0: impl Output<T0>");
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn a_launch_that_cannot_be_built_is_an_error_that_names_its_place() {
    let project = Project::new();
    let settings = ["file=k.mlir", "archs=90"];
    project.write(
        "k.mlir",
        launching(
            "f",
            "",
            "%t = tensor.empty() : tensor<4xf32>\nbufferization.dealloc_tensor %t : tensor<4xf32>",
        ),
    );
    assert_has(project.error(&settings), &["k.mlir:5:6: error", "`mlir_pipeline`"]);
    project.write("k.mlir", format!("module {{ module {{ {} }} }}", launching("f", "", "")));
    assert_has(project.error(&settings), &["k.mlir", "nested `module`"]);
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn nvgpu_and_nvvm_operations_become_their_instructions() {
    let project = Project::with_routes();
    let built = project.build(&[
        "file=async_copy.mlir",
        "file=barrier.mlir",
        "file=hopper.mlir",
        "archs=90",
        "formats=cubin,ptx",
    ]);
    assert_has(
        built.text("async_copy.sm_90.ptx"),
        &["cp.async.ca.shared.global", "cp.async.wait_group"],
    );
    assert_has(built.text("barrier.sm_90.ptx"), &["mbarrier.try_wait.parity"]);
    assert_has(
        built.text("hopper.sm_90.ptx"),
        &["cp.async.bulk.tensor.2d", "ldmatrix.sync", "mma.sync.aligned.m16n8k16"],
    );
    assert_eq!(built.parameters("fetch"), "arg0: impl Output<T0>, arg1: impl AsMemRef<f32, 2>");
    assert_has(
        project.error(&["file=async_copy.mlir", "archs=gfx942"]),
        &["async_copy.mlir:5: `nvgpu.device_async_copy` is for NVIDIA's", "`archs`"],
    );
}

#[test]
#[cfg_attr(not(has_mlir), ignore = "needs mlir-opt")]
fn vector_operations_are_lowered_for_both_vendors() {
    let project = Project::with_routes();
    let built = project.build(&["file=vector.mlir", "file=vectors.mlir", "archs=90;gfx942"]);
    assert_eq!(built.launchers(), ["k", "mirror", "multiply"]);
    assert_eq!(
        ["vector", "vectors"].map(|name| built.objects(name)),
        ["sm_90, compute_90, gfx942"; 2]
    );
    assert_eq!(built.warnings(), "");
}
