//! The kernels in `tests/triton`.

use gpu_build::{Build, Module};

fn kernels(module: &mut Module) -> &mut Module {
    let sides = "m: i32, n: i32 % 16, k: i32 % 16";
    module
        .file("triton/kernels.py")
        .signature("clip", "x: *const f32, y: *mut f32, n: i32")
        .instances("clip<{256,1024}>")
        .signature("softmax", "*const f32, *mut f32, u32")
        .instances("softmax<1024, num_warps=8>")
        .signature(
            "matmul",
            format!("a: *const f16 % 16, b: *const f16 % 16, c: *mut f16 % 16, {sides}"),
        )
        .instances("matmul<128, 128, 64, step=1, num_stages={3,9}>")
        .signature("double", "x: *mut f32 % 16, rows: i32")
}

fn axpy(module: &mut Module, ty: &str) {
    module.signature(
        "axpy",
        format!("a: {ty}, x: *const {ty}, y: *mut {ty}, n: usize, is_negated: bool"),
    );
}

pub fn configure(build: &mut Build) -> &mut Build {
    // An older ptxas refuses what Triton makes of a tensor descriptor on Hopper.
    let has_descriptors = build.resolve().is_ok_and(|found| found.cuda_version() >= Some((12, 8)));
    build
        .name("triton")
        .archs(if has_descriptors { "80;90" } else { "80" })
        .module("plain", kernels)
        .module("by_type", |m| {
            ["f32", "f16"].iter().for_each(|ty| axpy(m, ty));
            m.file("triton/kernels.py").instances("axpy<'nothing', bias=None>")
        })
        .module("by_name", |m| {
            axpy(m, "f32");
            m.file("triton/kernels.py")
                .line_info(true)
                .instantiate("axpy<'sine', 32, bias=None>", "sine")
                .instantiate("axpy<'nothing', 32, bias=None>", "linear")
        })
}
