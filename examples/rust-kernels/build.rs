use gpu_build::{Build, Compiler};

fn main() -> Result<(), gpu_build::Error> {
    Build::new()
        .module("rust", |m| m.rust_crate("kernels"))
        .module("cuda", |m| m.file("cuda/five.cu").compiler(Compiler::Nvcc))
        .compile()?;
    Ok(())
}
