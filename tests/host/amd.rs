//! AMD code objects, checked with LLVM's own readers.

use gpu_build_tests::harness::assert_has;

use crate::command::{facts, run};
use crate::project::{Built, Project, llvm_tool};

const CHIPS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

/// Checks the target, the kernel's descriptor and that nothing is undefined, and gives the metadata.
pub fn inspect(built: &Built, module: &str, chip: &str, kernel: &str) -> String {
    let read = |option| {
        llvm_tool(
            "llvm-readelf",
            &[option, "--wide"],
            &built.image_path(&format!("{module}.{chip}.hsaco")),
        )
    };
    assert_has(read("--file-header"), &["DYN (Shared object file)", "AMDGPU", chip]);
    let symbols = read("--dyn-syms");
    assert!(
        symbols
            .lines()
            .any(|line| line.contains(" 64 OBJECT") && line.ends_with(&format!(" {kernel}.kd"))),
        "{symbols}"
    );
    assert_eq!(symbols.matches(" UND ").count(), 1, "only the null symbol: {symbols}");
    let metadata = read("--notes").split_whitespace().collect::<Vec<_>>().join(" ");
    // Releases of LLVM differ in the triple's first part, and in whether they spell out its empty one.
    assert_has(metadata.replace("-unknown-", "--"), &[&format!("-amd-amdhsa--{chip}")]);
    metadata
}

fn offsets(metadata: &str) -> Vec<u32> {
    let arguments = metadata
        .split(".offset: ")
        .skip(1)
        .take_while(|rest| !rest.contains(".value_kind: hidden"));
    arguments.map(|rest| rest.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
#[cfg_attr(
    not(all(has_hip, has_llvm_tools)),
    ignore = "needs clang, HIP's headers and the ROCm device libraries"
)]
fn hip_becomes_code_objects_with_no_cuda_toolkit() {
    let mut project = Project::with_routes();
    let built = project
        .env("CUDA_PATH", "/nowhere")
        .build(&["file=wave.hip", &format!("archs={}", CHIPS.join(";"))]);
    for (chip, wavefront) in CHIPS.into_iter().zip([64, 64, 32]) {
        let metadata = inspect(&built, "wave", chip, "sample");
        assert_eq!(offsets(&metadata), [0, 8, 32, 40, 48]);
        assert_has(
            &metadata,
            &[&format!(".wavefront_size: {wavefront}"), ".group_segment_fixed_size: 512"],
        );
        let registers = metadata.split_once(".vgpr_count: ").unwrap().1.split(' ').next().unwrap();
        let table = built.rust().split_whitespace().collect::<String>();
        assert_has(
            table,
            &[&format!(
                "(Target::other({chip:?})).uses({registers},512,0,&[0,8,32,40,48]).spills(0,0).with_max_threads(128)"
            )],
        );
    }
    assert_eq!(
        built.parameters("sample"),
        "gain: i8, wave: types::Wave, x: impl Input<f32>, y: impl Output<f32>, n: usize"
    );
    assert_has(built.rust(), &["pub const fn hsaco()", "/// Samples the wave."]);
    assert!(!built.rust().contains("fn fatbin"));

    let built = project.build(&[
        "module=wave",
        "file=wave.hip",
        "archs=gfx90a",
        "instantiate=seven=constant<7>",
    ]);
    inspect(&built, "wave", "gfx90a", "_Z8constantILi7EEvPi");
    assert_eq!(built.launchers(), ["sample", "seven", "constant"]);
}

#[test]
#[cfg_attr(not(all(has_hip, has_llvm_tools)), ignore = "needs the ROCm device libraries")]
fn rocdl_options_reach_the_device_libraries() {
    let project = Project::new();
    let source = "target triple = \"amdgcn-amd-amdhsa\"\ndeclare float @__ocml_sqrt_f32(float)\ndeclare float @__ocml_sin_f32(float)\n\
        define amdgpu_kernel void @k(ptr addrspace(1) %p, float %x) {\n%r = call float @__ocml_sqrt_f32(float %x)\n\
        %s = call float @__ocml_sin_f32(float %r)\nstore float %s, ptr addrspace(1) %p\nret void\n}";
    let base = ["file=k.ll", "archs=gfx90a;gfx1100;90", "keep"];
    let built = project.write("k.ll", source).build(&base);
    assert_eq!(built.objects("k"), "gfx1100, gfx90a");
    assert_eq!(offsets(&inspect(&built, "k", "gfx90a", "k")), [0, 8]);
    let constant = |name, value| format!("@__oclc_{name} = internal addrspace(4) constant {value}");
    assert_has(
        built.intermediate("k.gfx90a.linked.ll"),
        &[&constant("ISA_version", "i32 9010"), &constant("finite_only_opt", "i8 0")],
    );
    let plain = built.intermediate("k.gfx1100.s");

    let built = project.build(&[&base[..], &["rocdl", "ftz"]].concat());
    assert_has(
        built.intermediate("k.gfx1100.linked.ll"),
        &[
            &constant("ISA_version", "i32 11000"),
            &constant("finite_only_opt", "i8 1"),
            &constant("daz_opt", "i8 1"),
        ],
    );
    assert_has(
        inspect(&built, "k", "gfx1100", "k"),
        &[".wavefront_size: 64", "amdhsa.version: - 1 - 1"],
    );
    assert_has(plain, &[".amdhsa_float_denorm_mode_32 3"]);
    assert_has(built.intermediate("k.gfx1100.s"), &[".amdhsa_float_denorm_mode_32 0"]);

    assert_has(
        project.error(&[&base[..], &["rocm=/nowhere"]].concat()),
        &["ROCm device libraries", "/nowhere/amdgcn/bitcode"],
    );
    assert_has(project.error(&["file=k.ll"]), &["archs(\"gfx90a\")"]);
    assert_has(project.error(&["file=k.ll", "archs=gfx999"]), &["gfx999"]);
}

#[test]
#[cfg_attr(not(all(has_hip, has_mlir, has_llvm_tools)), ignore = "needs clang, mlir-opt and ROCm")]
fn one_module_holds_both_vendors() {
    let mut project = Project::with_routes();
    project.write("both.cu", "struct Tag {};\nextern \"C\" __global__ void k(float4 v, Tag, float* y) { y[threadIdx.x] = sinf(v.x); }");
    let settings =
        ["archs=90;gfx942", "file=grid.mlir", "module=both", "file=both.cu", "archs=90;gfx942"];
    let built = project.build(&settings);
    assert_eq!(["grid", "both"].map(|name| built.objects(name)), ["sm_90, compute_90, gfx942"; 2]);
    assert_eq!(
        offsets(&inspect(&built, "grid", "gfx942", "outer")),
        [0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104]
    );
    inspect(&built, "both", "gfx942", "k");
    assert_eq!(built.parameters("k"), "v: types::Float4, y: impl Output<f32>");

    // Without AMD in the list, its tools are not needed and the accessor stays.
    let built =
        project.env("GPU_BUILD_ARCHS", "90").build(&[&["clang=/nowhere"], &settings[..]].concat());
    assert_eq!(built.objects("both"), "sm_90, compute_90");
    assert_eq!(built.rust().matches("pub const fn hsaco()").count(), 2);
}

#[test]
#[cfg_attr(not(has_hip), ignore = "needs clang and HIP's headers")]
fn a_struct_named_like_a_vector_type_is_the_user_s_own() {
    let project = Project::new();
    project.write(
        "k.hip",
        "namespace mine { struct float4 { float w, z, y, x; }; }\n\
         extern \"C\" __global__ void k(const mine::float4* own, dim3 shape) {}",
    );
    let built = project.build(&["file=k.hip", "archs=gfx90a"]);
    assert_eq!(built.parameters("k"), "own: impl Input<types::float4>, shape: types::Dim3");
    assert_has(built.rust(), &["At byte 0.\n        pub w: f32"]);
}

const PLAIN: &str =
    "#include <hip/hip_runtime.h>\nextern \"C\" __global__ void k(float* x) { *x *= 3; }";

/// Lists a CPU and a gfx90a as Linux's driver does.
fn with_a_gpu() -> Project {
    let mut project = Project::new();
    project.write("topology/nodes/0/properties", "simd_count 0\ngfx_target_version 0\n");
    project.write("topology/nodes/1/properties", "simd_count 440\ngfx_target_version 90010\n");
    let topology = project.root.join("topology");
    project
        .env("HSA_MODEL_TOPOLOGY", topology)
        .stand_in("nvidia-smi", "exit 9")
        .write("k.hip", PLAIN);
    project
}

#[test]
#[cfg_attr(not(all(has_hip, has_llvm_tools)), ignore = "needs clang and HIP's headers")]
fn targets_may_have_features_or_be_generic() {
    let project = Project::new();
    let built = project
        .write("k.hip", PLAIN)
        .build(&["file=k.hip", "archs=gfx90a:xnack-:sramecc+;GFX11-generic"]);
    assert_eq!(built.objects("k"), "gfx11-generic, gfx90a:sramecc+:xnack-");
    let header = |image| llvm_tool("llvm-readelf", &["--file-header"], &built.image_path(image));
    assert_has(header("k.gfx90a_sramecc_on_xnack_off.hsaco"), &["gfx90a, xnack-, sramecc+"]);
    assert_has(header("k.gfx11_generic.hsaco"), &["gfx11-generic"]);
    assert_has(project.error(&["file=k.hip", "archs=gfx90a:xnack"]), &["`gfx90a:xnack-`"]);
    assert_has(project.error(&["file=k.hip", "archs=gfx13-generic"]), &["gfx12-generic"]);
}

#[test]
#[cfg_attr(not(all(unix, has_hip)), ignore = "needs clang and HIP's headers")]
fn native_finds_an_amd_gpu_with_no_cuda_toolkit() {
    let mut project = with_a_gpu();
    let settings = ["file=k.hip", "archs=native"];
    assert_eq!(project.without_toolkit().build(&settings).objects("k"), "gfx90a");
    assert_eq!(
        project.env("HSA_OVERRIDE_GFX_VERSION", "11.0.0").build(&settings).objects("k"),
        "gfx1100"
    );
}

#[test]
#[cfg_attr(not(all(unix, has_hip)), ignore = "needs clang and HIP's headers")]
fn doctor_asks_for_no_cuda_beside_an_amd_gpu() {
    let mut project = with_a_gpu();
    let (code, text, _) = run(project.without_toolkit(), "doctor");
    assert_eq!(code, 0, "{text}");
    assert_has(
        &text,
        &["Builds for AMD's GPUs alone need none", "gfx90a", "a kernel in HIP is compiled", "HIP"],
    );
    assert!(!text.contains("nvidia-smi"), "{text}");
}

#[test]
#[cfg_attr(not(all(has_hip, has_llvm_tools)), ignore = "needs clang and HIP's headers")]
fn inspect_lists_and_disassembles_code_objects() {
    let project = Project::new();
    facts(
        project.write("k.hip", PLAIN),
        "compile k.hip -o out --archs gfx942:xnack-;gfx1100 --export .",
        0,
    );
    for file in ["out", "kernels.gpubundle", "out/gpu-build/kernels/k.gfx942_xnack_off.hsaco"] {
        let object =
            &facts(&project, &format!("inspect {file} -t gfx942:xnack-"), 0)[0]["objects"][0];
        assert_eq!([&object["target"], &object["kernels"][0]["name"]], ["gfx942:xnack-", "k"]);
        assert!(object["kernels"][0]["registers"].as_u64() > Some(0));
        assert_has(
            run(&project, &format!("inspect {file} -t gfx942:xnack- -k k --sass")).1,
            &["v_mul_f32", "s_endpgm"],
        );
    }
}
