fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .dir("kernels")
        .modules("*", |m| m.custom_target(cpu_target::Cpu))
        .compile()?;
    Ok(())
}
