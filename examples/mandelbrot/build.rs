fn main() -> Result<(), gpu_build::Error> {
    // Without fused multiply-adds, every pixel is exactly the CPU's.
    gpu_build::Build::new().dir("kernels").flag("--fmad=false").compile()?;
    Ok(())
}
