//! Which targets a build and its modules get.

use gpu_build_tests::harness::assert_has;

use crate::project::{KERNEL, Project};

/// PTX input skips the C++ compiler, which keeps the many builds here quick.
const PTX: &str = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n";

const BY_TARGET: &str = "#if __CUDA_ARCH__ >= 800\n__global__ void newer() {}\n#else\n__global__ void older() {}\n#endif\n";

fn with_ptx() -> Project {
    let project = Project::new();
    project.write("k.ptx", PTX);
    project
}

#[test]
fn the_default_is_the_portable_set_even_unoptimised_without_a_gpu() {
    let mut project = Project::simple();
    #[cfg(unix)]
    project.stand_in("nvidia-smi", "exit 9");
    let built = project.env("OPT_LEVEL", "0").build(&["file=k.cu"]);
    // Jetson Orin runs no cubin of these, and takes `compute_86`.
    let start = "sm_75, compute_75, sm_80, sm_86, compute_86, sm_89, sm_90";
    assert!(built.objects("k").starts_with(start), "{}", built.objects("k"));
    if built.report.contains("CUDA 13") {
        assert!(built.objects("k").ends_with("sm_90, sm_100, compute_100, sm_120, compute_120"));
    }
}

#[test]
fn variables_replace_the_list_in_their_order() {
    let mut project = with_ptx();
    let mut objects = |name, value| {
        project.env(name, value).build(&["file=k.ptx", "archs=75-real"]).objects("k").to_owned()
    };
    assert_eq!(objects("GPU_BUILD_ARCHS", ""), "sm_75");
    assert_eq!(objects("CUDAARCHS", "80-real;89-real"), "sm_75");
    assert_eq!(objects("CUDA_COMPUTE_CAP", "8.6"), "sm_86");
    assert_eq!(objects("GPU_BUILD_ARCHS", "SM_90"), "sm_90");
    assert_has(objects("GPU_BUILD_ARCHS", "all-major"), &["sm_80, sm_90"]);
}

#[test]
fn the_build_s_list_only_filters_a_module_s_own() {
    let project = Project::simple();
    let modules = [
        "module=exact",
        "file=k.cu",
        "archs=90a-real",
        "module=floor",
        "file=k.cu",
        "min_arch=86",
        "module=both",
        "file=k.cu",
        "archs=75;90a-real",
    ];
    let built = project.build(&[&["archs=80-real;90-real"], &modules[..]].concat());
    assert_eq!(
        ["exact", "floor", "both"].map(|name| built.objects(name)),
        ["sm_90a", "sm_90", "sm_75, compute_75, sm_90a"]
    );

    let built = project.build(&[&["archs=80"], &modules[..]].concat());
    assert_eq!(["exact", "floor"].map(|name| built.objects(name)), ["", ""]);
    assert_eq!(built.launchers(), ["k"; 3]);
    assert_has(built.rust(), &["Some(\"sm_90a\")", "Some(\"sm_86 or later\")"]);
}

#[test]
fn min_arch_raises_the_ptx_that_covers_other_gpus() {
    let built = Project::simple().build(&["module=k", "file=k.cu", "min_arch=90"]);
    assert!(built.objects("k").starts_with("sm_90, compute_90"));
}

#[test]
fn the_api_covers_what_is_declared_whatever_is_built() {
    let mut project = Project::new();
    project.write("k.cu", BY_TARGET);
    let built = project.env("GPU_BUILD_ARCHS", "90-real").build(&["file=k.cu", "archs=75;80"]);
    assert_eq!(
        (built.objects("k"), built.launchers()),
        ("sm_90", vec!["newer".to_owned(), "older".to_owned()])
    );
}

#[test]
fn a_target_that_is_declared_but_not_built_need_not_compile() {
    let mut project = Project::new();
    project.write("k.cu", format!("static_assert(__CUDA_ARCH__ >= 900, \"\");\n{KERNEL}"));
    assert_eq!(
        project.env("GPU_BUILD_ARCHS", "90").build(&["file=k.cu", "archs=75;80"]).launchers(),
        ["k"]
    );
}

#[test]
fn an_unknown_target_is_one_error_before_any_compile() {
    let project = Project::new();
    project.write("a.cu", "not C++").write("b.cu", "not C++");
    for (list, named) in [
        ("80;35", "cannot build sm_35"),
        ("80a", "cannot build sm_80a"),
        ("90,sm90x", "`sm90x` is not a target"),
    ] {
        let error = project.error(&["dir=.", &format!("archs={list}")]);
        assert_has(&error, &[named, "75, 80, 86"]);
        assert_eq!(error.lines().count(), 1, "{error}");
    }
    assert_has(
        project.error(&["module=a", "file=a.cu", "archs=999"]),
        &["archs(\"999\")", "cannot build sm_999"],
    );
    assert_has(project.error(&["module=a", "file=a.cu", "min_arch=90a"]), &["use `archs`"]);
}

#[cfg(unix)]
#[test]
fn only_an_unoptimised_native_build_with_no_list_narrows_to_the_local_gpus() {
    let mut project = with_ptx();
    project.stand_in("nvidia-smi", "printf '8.6\\n9.0\\n8.6\\n'");
    let objects = |project: &Project, more: &[&str]| {
        project.build(&[&["file=k.ptx"], more].concat()).objects("k").to_owned()
    };
    let portable = objects(&project, &[]);
    assert_has(&portable, &["sm_80"]);
    assert_eq!(objects(&project, &["archs=native"]), "sm_86, sm_90");
    project.env("OPT_LEVEL", "0");
    assert_eq!(objects(&project, &[]), "compute_75, sm_86, sm_90");
    assert_eq!(objects(&project, &["archs=portable"]), portable);

    project.env("TARGET", "aarch64-unknown-linux-gnu").stand_in("nvidia-smi", "touch probed");
    assert_eq!(objects(&project, &[]), portable);
    assert_has(project.error(&["file=k.ptx", "archs=native"]), &["`native` needs a GPU"]);
    assert!(!project.root.join("probed").exists());
}

#[cfg(unix)]
#[test]
fn a_gpu_newer_than_the_toolkit_gets_the_nearest_ptx_and_the_same_api() {
    let mut project = Project::new();
    project.write("k.cu", BY_TARGET);
    let built =
        project.stand_in("nvidia-smi", "echo 25.0").env("OPT_LEVEL", "0").build(&["file=k.cu"]);
    assert_has(built.warnings(), &["sm_250", "compile PTX"]);
    assert!(
        matches!(built.objects("k").split(", ").collect::<Vec<_>>()[..], [cubin, ptx] if ptx == cubin.replace("sm_", "compute_"))
    );
    assert_eq!(built.launchers(), ["newer", "older"]);
}

#[test]
fn a_list_keeps_no_desktop_machine_code_for_a_jetson_nor_the_reverse() {
    let project = Project::simple();
    let kept = |list: &str, required: &str| {
        let list = format!("archs={list}");
        let required = format!("archs={required}");
        project.build(&[&list, "module=k", "file=k.cu", &required]).objects("k").to_owned()
    };
    assert_eq!(kept("87", "80-real;86-real"), "");
    assert_eq!(kept("87", "80;86-real"), "sm_80, compute_80");
    assert_eq!(kept("87", "80-real;87-real"), "sm_87");
    assert_eq!(kept("89", "80-real;87-real"), "sm_80");
}

#[cfg(unix)]
#[test]
fn a_build_on_a_jetson_has_code_that_it_runs() {
    let mut project = Project::simple();
    project.stand_in("nvidia-smi", "echo 8.7").env("OPT_LEVEL", "0");
    let narrowed = project.build(&["file=k.cu"]);
    assert_eq!(narrowed.objects("k"), "sm_86, compute_86");
    assert_has(narrowed.warnings(), &["compile PTX", "GPU_BUILD_ARCHS=87"]);
    let native = project.build(&["file=k.cu", "archs=native"]);
    assert_eq!(native.objects("k"), "sm_87");
    assert_eq!(native.warnings(), "");

    for thor in ["10.1", "11.0"] {
        let built = project.stand_in("nvidia-smi", &format!("echo {thor}")).build(&["file=k.cu"]);
        assert_has(built.objects("k"), &["compute_"]);
        assert_has(built.warnings(), &["compile PTX"]);
    }
}

#[test]
fn a_bundle_s_desktop_machine_code_does_not_meet_a_wish_for_a_jetson() {
    let mut project = with_ptx();
    let settings = ["file=k.ptx", "archs=80-real", "prebuilt=prebuilt"];
    project.env("GPU_BUILD_EXPORT", "a-crate").build(&settings);
    project.unset("GPU_BUILD_EXPORT").without_toolkit();
    assert_eq!(project.env("GPU_BUILD_ARCHS", "89").build(&settings).objects("k"), "sm_80");
    let error = project.env("GPU_BUILD_ARCHS", "87").error(&settings);
    assert_has(error, &["GPU_BUILD_ARCHS=87 asks for more"]);
}
