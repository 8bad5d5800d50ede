fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new().module("rays", |m| m.rust_crate("tracer")).compile()?;
    Ok(())
}
