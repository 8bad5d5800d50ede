mod package;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // In candle-kernels itself, this is just `src`.
    let src = package::folder("candle-kernels")?.join("src");
    let mut build = gpu_build::Build::new();
    build.dir(&src).std("c++17").flag("--expt-relaxed-constexpr").exclude("moe_align.cu");
    build.modules("affine", |module| module.family("affine_{}"));
    build.library("moe", |library| {
        library.dir(src.join("moe")).dir(src.join("mmq_gguf")).file(src.join("mmvq_gguf.cu"));
        if cfg!(feature = "cutile") {
            library.file(src.join("moe/moe_align.cu"));
        }
        // cudaforge gives this flag unasked. The macro is for MSVC.
        library.flag("--default-stream=per-thread").define("_USE_MATH_DEFINES", None);
        // Its bf16 tensor-core kernels need Ampere.
        library.min_arch("80")
    });
    build.compile()?;
    Ok(())
}
