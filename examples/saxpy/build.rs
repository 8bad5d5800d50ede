fn main() -> Result<(), gpu_build::Error> {
    let contract = "x[n], y[n]; threads = n";
    gpu_build::Build::new()
        // SAFETY: thread `i` uses only `x[i]` and `y[i]`, and only if `i < n`.
        .module("blas", |m| unsafe { m.file("kernels/blas.cu").contract("saxpy", contract) })
        .compile()?;
    Ok(())
}
