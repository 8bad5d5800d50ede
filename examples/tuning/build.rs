use gpu_build::{Build, Error};

fn main() -> Result<(), Error> {
    Build::new()
        .archs("80;90")
        .line_info(true)
        .module("cuda", |m| {
            m.file("kernels/gemm.cu").instances("gemm<{64,128,256},{64,128},{32,64}>")
        })
        .compile()?;

    let with_triton = Build::new()
        .name("with_triton")
        .archs("80;90")
        .module("triton", |m| {
            m.file("kernels/gemm.py")
                .signature("gemm", "a: *const f16 % 16, b: *const f16 % 16, c: *mut f16 % 16, n: i32 % 16, k: i32 % 16")
                .instances("gemm<128, 128, 64, num_warps={4,8}, num_stages={3,5}>")
                .instances("gemm<128, 256, 64, num_warps=8, num_stages={3,4,5}>")
                .instances("gemm<64, 64, {32,64}, num_warps=4, num_stages=4>")
        })
        .compile();
    println!("cargo::rustc-check-cfg=cfg(has_triton)");
    match with_triton {
        Ok(_) => println!("cargo::rustc-cfg=has_triton"),
        Err(Error::NotFound { .. }) => {
            println!("cargo::warning=Triton was not found, so only the C++ is tuned")
        }
        Err(error) => return Err(error),
    }
    Ok(())
}
