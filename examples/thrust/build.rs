fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .archs("80;90")
        .dir("kernels")
        .c_symbols("images")
        .library("sorting", |l| l.dir("host"))
        .compile()?;
    Ok(())
}
