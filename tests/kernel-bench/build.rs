//! Builds the kernels and their twins, for Hopper unless `GPU_BUILD_ARCHS` names another GPU.

#[expect(dead_code, reason = "only the instances are shared")]
#[path = "../../examples/rust-kernels/build.rs"]
mod example;
#[expect(dead_code, reason = "only the instances are shared")]
#[path = "../../examples/tensor-cores/build.rs"]
mod tensor_example;

const TENSOR_KERNELS: &str = "../../examples/tensor-cores/kernels";

fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .archs("90")
        .module("fast", |m| example::instances(m.rust_crate("../../examples/rust-kernels/kernels")))
        .module("plain", |m| {
            m.rust_crate("kernels").instances("ordinary::layernorm8<{f32,f16,bf16}>")
        })
        .module("twins::ordinary", |m| m.file("cuda/ordinary.cu"))
        .module("twins::others", |m| m.file("cuda/others.cu"))
        .module("twins::wide", |m| {
            m.file("cuda/wide.cu").instances("{saxpy,sum,softmax}<{float,__nv_bfloat16}>")
        })
        .compile()?;
    gpu_build::Build::new()
        .name("tensor")
        .archs("90-real")
        .module("hopper", |m| tensor_example::instances(m.rust_crate(TENSOR_KERNELS)))
        .module("ampere", |m| {
            tensor_example::instances(m.rust_crate(TENSOR_KERNELS).archs("80-virtual"))
        })
        .module("gelu", |m| {
            m.file("cuda/gelu.cu").instances("bias_and_gelu<{__half,__nv_bfloat16}>")
        })
        .compile()?;
    Ok(())
}
