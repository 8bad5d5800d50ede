//! Triton files as people write them: with PyTorch, questions to the driver, and the autotuner.

use gpu_build_tests::harness::assert_has;

use crate::command::facts;
use crate::project::Project;

const PRODUCT: [&str; 3] = [
    "module=m",
    "file=matmul.py",
    "signature=product=*const f16, *const f16, *mut f16, i32, i32, i32, i32, i32, i32, i32, i32, i32",
];
const STORE: &str =
    "import triton, triton.language as tl\n@triton.jit\ndef k(y):\n    tl.store(y, VALUE)\n";

/// Builds a kernel that stores what this Python computes, after `import torch`.
fn storing(project: &Project, expression: &str) -> Vec<&'static str> {
    project.write("k.py", format!("import torch\n{STORE}VALUE = tl.constexpr({expression})\n"));
    vec![
        "archs=80-virtual;90-virtual",
        "formats=ptx",
        "module=k",
        "file=k.py",
        "signature=k=*mut i32",
    ]
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn the_autotuner_s_configs_are_the_instances_unless_the_script_names_others() {
    let project = Project::with_cases(&["matmul.py"]);
    let settings =
        |instances: &'static [&str]| [&["archs=80-virtual"], &PRODUCT[..], instances].concat();
    let tuned = project.build(&settings(&["instances=product<WHOLE=True, ACT=''>"]));
    assert_has(tuned.rust(), &["(128, 128, 32, 8, true, 4, 4)", "(128, 256, 64, 8, true, 8, 3)"]);
    let own = project.build(&settings(&["instances=product<32, 32, 16, 1, True, 'relu'>"]));
    assert_has(own.section("m"), &["1 kernels"]);
    assert_has(
        project.error(&settings(&[])),
        &["`WHOLE` has no value", "triton.heuristics", "reads `K`"],
    );
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn the_driver_and_pytorch_answer_for_each_target() {
    let project = Project::new();
    let question = "torch.cuda.get_device_capability()[0] * 1000 \
        + triton.runtime.driver.active.get_current_target().arch + (torch.version.hip is None)";
    let built = project.build(&storing(&project, question));
    assert_has(built.text("k.sm_80.ptx"), &[" 8081;"]);
    assert_has(built.text("k.sm_90a.ptx"), &[" 9091;"]);

    let count = "int(torch.cuda.get_device_properties(0).multi_processor_count)";
    assert_has(
        project.error(&storing(&project, count)),
        &["k.py:6", "multi_processor_count", "every GPU"],
    );
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn an_installed_pytorch_is_used_but_never_asked_about_this_machine_s_gpu() {
    let mut project = Project::new();
    project
        .write("site-packages/torch/__init__.py", "from . import cuda, version\nANSWER = 4000")
        .write("site-packages/torch/version.py", "cuda, hip = '13.0', None")
        .write(
            "site-packages/torch/cuda.py",
            "def get_device_capability(): raise RuntimeError('no GPU')",
        );
    let mut search_path = vec![project.root.join("site-packages")];
    search_path.extend(std::env::split_paths(&std::env::var_os("PYTHONPATH").unwrap_or_default()));
    let settings = storing(&project, "torch.ANSWER + torch.cuda.get_device_capability()[0]");
    let built =
        project.env("PYTHONPATH", std::env::join_paths(search_path).unwrap()).build(&settings);
    assert_has(built.text("k.sm_90a.ptx"), &[" 4009;"]);
}

#[test]
#[cfg_attr(not(has_triton), ignore = "needs Triton")]
fn the_command_builds_gluon_from_a_file_with_a_capital_extension() {
    let project = Project::with_cases(&["gluon.py"]);
    std::fs::rename(project.root.join("gluon.py"), project.root.join("k.PY")).unwrap();
    let mut command = project.program(env!("CARGO_BIN_EXE_command"));
    command.args("compile k.PY -o out --archs 90 --instances copy<{128,256}>".split(' '));
    command.args(["--signature", "copy(x: *const f32, y: *mut f32, n: i32)"]);
    let output = command
        .args(["--unsafe-contract", "k=copy(x[n], y[n]; grid = cdiv(n, BLOCK))"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let rust = std::fs::read_to_string(project.root.join("out/gpu-build/kernels.rs")).unwrap();
    assert_has(rust, &["def copy<BLOCK>(", "pub fn checked("]);

    let checks = facts(&project, "doctor", 0).to_string();
    assert_has(checks, &["a kernel is compiled by Triton"]);
}
