//! Builds kernels of each language for the two chips that the emulator has.

use gpu_build::{Build, Module, Rocdl};

#[expect(dead_code, reason = "only the modules' settings are shared")]
#[path = "../build/rust.rs"]
mod rust;

#[expect(dead_code, reason = "only the instances are shared")]
#[path = "../../examples/rust-kernels/build.rs"]
mod example;

fn in_hip(module: &mut Module) -> &mut Module {
    module.file("kernels/ops.hip").instances("stamp<{int,double},{3,5}>");
    // SAFETY: thread `i` uses only element `i` of each, and only if `i < n`.
    unsafe { module.contract("saxpy", "x[n], y[n]; threads = n") }
}

fn in_triton(module: &mut Module) -> &mut Module {
    module.file("../triton/kernels.py").signature("softmax", "*const f32, *mut f32, u32");
    module.signature("clip", "x: *const f32 % 16, y: *mut f32 % 16, n: i32");
    module.instances("clip<{256,1024}>").instances("softmax<1024, num_warps=8>");
    // SAFETY: each block has its own elements, which are masked at `n`.
    unsafe { module.contract("clip", "x[n], y[n]; grid = cdiv(n, BLOCK)") }
}

fn main() -> Result<(), gpu_build::Error> {
    let mut build = Build::new();
    println!("cargo::rerun-if-env-changed=GPU_BUILD_TEST_BUNDLE");
    if let Some(folder) = std::env::var_os("GPU_BUILD_TEST_BUNDLE") {
        build.prebuilt(folder);
        // Unless it is exporting, the kernels come from the bundle or not at all.
        if std::env::var_os("GPU_BUILD_EXPORT").is_none() {
            build.clang("/nowhere");
        }
    }
    let waves = "kernels/waves.hip";
    build
        .archs("gfx942;gfx1100")
        .module("ops", in_hip)
        .module("no_barrier", |m| m.file("kernels/ops.hip").define("WITHOUT_BARRIERS", None))
        .module("waves", |m| m.file(waves))
        .module("wide_waves", |m| m.file(waves).rocdl(Rocdl::new().wave64(true)))
        .module("triton", in_triton)
        .module("grid", |m| m.file("../routes/grid.mlir"))
        .module("print", |m| m.file("kernels/printf.mlir"))
        .module("ir", |m| {
            m.file("kernels/roots.ll").signature("roots", "x: *const f32, y: *mut f32")
        })
        .module("features", |m| rust::features(m.rust_crate("../rust/features")))
        .module("fast", |m| example::instances(m.rust_crate("../../examples/rust-kernels/kernels")))
        .module("random", |m| rust::random(m.rust_crate("../rust/random")))
        .compile()?;

    Build::new()
        .name("chosen")
        .archs("gfx942:xnack+;gfx942:xnack-;gfx9-4-generic;gfx11-generic;gfx90a")
        .module("by_features", |m| m.file(waves).archs("gfx942:xnack+;gfx942:xnack-"))
        .module("generic", |m| m.file(waves).archs("gfx9-4-generic;gfx11-generic"))
        .module("elsewhere", |m| m.file(waves).archs("gfx90a"))
        .compile()?;
    Ok(())
}
