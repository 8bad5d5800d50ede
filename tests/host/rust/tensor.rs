//! Kernels with rings and tensor cores get each target's own instructions, and their mistakes are named.

use std::fs;

use gpu_build_tests::harness::assert_has;

use super::{BUILD, SAXPY, checkout};
use crate::project::Project;

const INSTANCE: &str = "instances=product<bf16, 64, 64, 1, 1, 3>";

#[test]
#[cfg_attr(not(has_rust), ignore = "needs LLVM")]
fn one_source_serves_each_target() {
    let mut project = Project::with_kernel_crate("");
    let product =
        fs::read_to_string(checkout().join("examples/tensor-cores/kernels/src/product.rs"))
            .unwrap();
    project
        .write("k/src/lib.rs", format!("{product}\nuse gpu_device::{{Disjoint, bf16}};\n{SAXPY}"))
        .resolve();
    hopper_gets_wgmma_from_the_default_list(&project);
    older_gpus_get_only_the_other_kernels(&project);
    a_bundle_keeps_the_maps_and_the_shared_memory(&mut project);
    mistakes_are_named(&project);
}

fn hopper_gets_wgmma_from_the_default_list(project: &Project) {
    let built = project.build(&["formats=fatbin,ptx", "module=k", "rust_crate=k", INSTANCE]);
    assert!(
        built.objects("k").contains("sm_90a") && !built.objects("k").contains("sm_90,"),
        "{}",
        built.objects("k")
    );
    let hopper = built.text("k.sm_90a.ptx");
    assert_has(
        &hopper,
        &["cp.async.bulk.tensor", "m64n64k16.f32.bf16.bf16", "wgmma.wait_group.sync.aligned 1;"],
    );
    assert!(!hopper.contains("mma.sync") && !hopper.contains("st.local"));
    for target in ["80", "86", "89"] {
        assert_has(
            built.text(&format!("k.sm_{target}.ptx")),
            &["cp.async.cg", "ldmatrix", "mma.sync.aligned.m16n8k16"],
        );
    }
    // ptxas warns if it has to make the products wait for each other.
    assert_eq!(built.warnings(), "");
    assert_has(
        built.rust(),
        &[".with_dynamic_shared(50176)", "Parameter::tensor_map(\"b_tile_map\", 6, 64, 1)"],
    );
}

fn older_gpus_get_only_the_other_kernels(project: &Project) {
    let with_archs = |archs| [archs, "formats=fatbin,ptx", "module=k", "rust_crate=k", INSTANCE];
    let built = project.build(&with_archs("archs=75;90"));
    assert_eq!(built.objects("k"), "sm_75, compute_75, compute_90, sm_90a, compute_90a");
    let turing = built.text("k.sm_75.ptx");
    assert!(turing.contains("saxpy") && !turing.contains("product"));
    assert_has(built.text("k.sm_90.ptx"), &["mma.sync"]);
    if cfg!(has_hip) {
        let code = project.build(&with_archs("archs=80;gfx942")).image("k.gfx942.hsaco");
        let code = String::from_utf8_lossy(&code);
        assert!(code.contains("saxpy") && !code.contains("product"));
    }
    assert_has(
        project.error(&with_archs("archs=75")),
        &["k/src/lib.rs:", "`product<bf16, 64, 64, 1, 1, 3>` needs sm_80 or later"],
    );
}

fn a_bundle_keeps_the_maps_and_the_shared_memory(project: &mut Project) {
    let settings = ["prebuilt=.", "archs=90-real", "module=k", "rust_crate=k", INSTANCE];
    let compiled = project.env("GPU_BUILD_EXPORT", "a-crate").build(&settings).rust();
    let stored = project.unset("GPU_BUILD_EXPORT").build(&settings);
    assert_has(stored.section("k"), &["by the bundle"]);
    assert!(stored.rust() == compiled);
}

fn mistakes_are_named(project: &Project) {
    let ring = |stages| format!("_: Ring<Staged<u8, 64, 128>, {stages}>");
    let cases = [
        (format!("#[kernel] fn k({}) {{}}", ring(1)), "needs a fixed block of whole warps"),
        (
            format!("#[kernel(block = 48)] fn k({}) {{}}", ring(1)),
            "needs a fixed block of whole warps",
        ),
        (format!("#[kernel(block = 32)] fn k({}, _: Shared<u8>) {{}}", ring(1)), "would overlap"),
        (format!("#[kernel(block = 32)] fn k({0}, {0}) {{}}", ring(17)), "34 stages"),
        (format!("#[kernel(block = 32)] fn k({}) {{}}", ring(29)), "238592 bytes of shared memory"),
        (
            format!("#[kernel] fn k({}) {{}}", "_: Tiled<u8, 8, 128>, ".repeat(9)),
            "more than 8 tiled matrices",
        ),
        (
            "#[kernel(block = 128)] fn k(_: Disjoint2<f32, Tiles<128, 64, Warpgroups<2>>>) {}"
                .into(),
            "`#[kernel(block = 256)]`",
        ),
        (
            "#[kernel] fn k(_: Tiled<f16, 64, 32>) {}".into(),
            "a tile's row is a multiple of 128 bytes",
        ),
        ("#[kernel] fn k(_: Tiled<f16, 512, 64>) {}".into(), "8 to 256 rows"),
        (
            "#[kernel] fn k(_: Disjoint2<f32, Tiles<96, 64, Warpgroups<1>>>) {}".into(),
            "a multiple of 64 rows",
        ),
        (
            "#[kernel] fn k(_: Disjoint2<f32, Tiles<128, 256, Warpgroups<1>>>) {}".into(),
            "room for 192 sums",
        ),
    ];
    for (code, expected) in cases {
        assert_has(project.kernels(&code).error(&BUILD), &["k/src/lib.rs:2", expected]);
    }
}
