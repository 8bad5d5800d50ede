fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new().dir("kernels").compile()?;
    Ok(())
}
