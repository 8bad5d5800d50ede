fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .dir("kernels")
        .module("gemm", |m| m.file("kernels/gemm.cu").archs("90a"))
        .compile()?;
    Ok(())
}
