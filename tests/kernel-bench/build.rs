//! Builds the kernels and their twins, for Hopper unless `GPU_BUILD_ARCHS` names another GPU.

#[expect(dead_code, reason = "only the instances are shared")]
#[path = "../../examples/rust-kernels/build.rs"]
mod example;

fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .archs("90")
        .module("fast", |m| example::instances(m.rust_crate("../../examples/rust-kernels/kernels")))
        .module("plain", |m| {
            m.rust_crate("kernels").instances("ordinary::layernorm8<{f32,f16,bf16}>")
        })
        .module("limited", |m| {
            m.rust_crate("kernels").instances("ordinary::layernorm8<f32>").max_registers(128)
        })
        .module("twins::ordinary", |m| m.file("cuda/ordinary.cu"))
        .module("twins::others", |m| m.file("cuda/others.cu"))
        .module("twins::wide", |m| {
            m.file("cuda/wide.cu").instances("{saxpy,sum,softmax}<{float,__nv_bfloat16}>")
        })
        .compile()?;
    Ok(())
}
