use gpu_build::{Build, Spills};

fn main() -> Result<(), gpu_build::Error> {
    Build::new()
        .std("c++17")
        .spills(Spills::Deny)
        .line_info(true)
        .module("matmul", |m| {
            m.file("kernels/matmul.cu").instantiate("tiled<float, 16>", "tiled_f32")
        })
        .compile()?;
    Ok(())
}
