fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new().embed("template", "template.ll").embed_libdevice(true).compile()?;
    Ok(())
}
