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

/// A file as Triton's tutorials write them. Its configs give the tiles.
fn autotuned(module: &mut Module) -> &mut Module {
    let pointers = "a: *const f16 % 16, b: *const f16 % 16, c: *mut f16 % 16";
    let sizes = "M: i32, N: i32 % 16, K: i32 % 16, am: i32 % 16, bk: i32 % 16, cm: i32 % 16";
    let contract = "a[M * K], b[K * N], c[M * N]; am == K, bk == N, cm == N;
        WHOLE == 0 || K % TK == 0; grid = cdiv(M, TM) * cdiv(N, TN)";
    module.file("crates/matmul.py").signature("product", format!("{pointers}, {sizes}"));
    module.instances("product<WHOLE={True,False}, ACT='', ak=1, bn=1, cn=1>");
    // SAFETY: each block writes its own tile, and every index is wrapped or masked.
    unsafe { module.contract("product", contract) }
}

fn gluon(module: &mut Module) -> &mut Module {
    module
        .file("crates/gluon.py")
        .signature("copy", "*const f32, *mut f32, i32")
        .instances("copy<128>");
    // SAFETY: each block has its own elements, which are masked at `n`.
    unsafe { module.contract("copy", "x[n], y[n]; grid = cdiv(n, BLOCK)") }
}

pub fn configure(build: &mut Build) -> &mut Build {
    // An older ptxas refuses what Triton makes of a tensor descriptor on Hopper.
    let has_descriptors = build.resolve().is_ok_and(|found| found.cuda_version() >= Some((12, 8)));
    build
        .name("triton")
        .archs(if has_descriptors { "80;90" } else { "80" })
        .module("plain", kernels)
        .module("autotuned", autotuned)
        .module("gluon", gluon)
        .module("by_type", |m| {
            ["f32", "f16"].iter().for_each(|ty| axpy(m, ty));
            m.file("triton/kernels.py").instances("axpy<'nothing', 128, bias=None>")
        })
        .module("by_name", |m| {
            axpy(m, "f32");
            m.file("triton/kernels.py")
                .line_info(true)
                .instantiate("axpy<'sine', 32, bias=None>", "sine")
                .instantiate("axpy<'nothing', 32, bias=None>", "linear")
        })
}
