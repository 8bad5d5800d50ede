fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .archs("80;90;gfx942;gfx1100")
        .module("numbers", |m| m.rust_crate("kernels"))
        .compile()?;
    Ok(())
}
