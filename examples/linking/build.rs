fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .module("separate", |m| m.file("kernels/curve.cu").file("kernels/horner.cu"))
        // The same, with the call inlined when the two are linked.
        .module("optimised", |m| m.file("kernels/curve.cu").file("kernels/horner.cu").lto(true))
        .module("nested", |m| m.file("kernels/rows.cu").relocatable(true))
        .compile()?;
    Ok(())
}
