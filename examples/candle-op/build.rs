fn main() -> Result<(), gpu_build::Error> {
    let contract = "gate[n], up[n], out[n]; threads = n";
    gpu_build::Build::new()
        // SAFETY: thread `i` uses only element `i` of each buffer, and only if `i < n`.
        .module("cpp", |m| unsafe { m.file("cuda/swiglu.cu").contract("swiglu", contract) })
        .module("rust", |m| m.rust_crate("kernels"))
        .compile()?;
    Ok(())
}
