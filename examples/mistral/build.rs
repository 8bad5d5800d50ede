//! Each of the first three functions is all that one crate's build script needs for CUDA. In that
//! crate, its `root` would be left out.

mod package;

use std::path::Path;

use gpu_build::Build;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn mistralrs_core(root: &Path) -> Result {
    let mut build = with_flags("core");
    if !build.resolve()?.arch_at_least(80) {
        build.define("NO_BF16_KERNEL", None);
    }
    build.library("mistralrscuda", |library| library.dir(root.join("src/cuda"))).compile()?;
    Ok(())
}

fn mistralrs_quant(root: &Path) -> Result {
    let mut build = with_flags("quant");
    // Before Ampere, files with stubs take the place of these kernels.
    let excluded: &[&str] = match build.resolve()?.arch_at_least(80) {
        true => &["dummy_*.cu", "*_dummy.cu"],
        false => &["marlin_*.cu", "*_fp8.cu", "*_fp8_gemm.cu", "*_wmma.cu"],
    };
    for glob in excluded {
        build.exclude(*glob);
    }
    build.library("mistralrsquant", |library| library.dir(root.join("kernels"))).compile()?;
    Ok(())
}

fn mistralrs_paged_attn(root: &Path) -> Result {
    let mut build = with_flags("paged_attn");
    if build.resolve()?.arch_at_least(80) {
        build.define("ENABLE_FP8", None);
    }
    build.library("mistralrspagedattention", |l| l.dir(root.join("src/cuda"))).compile()?;
    Ok(())
}

/// The flags that the three have in common.
fn with_flags(name: &str) -> Build {
    let mut build = Build::new();
    build.name(name).std("c++17").fast_math(true);
    build.flag("--expt-relaxed-constexpr").flag("--expt-extended-lambda");
    for name in ["HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS", "BFLOAT16_CONVERSIONS"] {
        build.flag(format!("-U__CUDA_NO_{name}__"));
    }
    if let Some(flags) = option_env!("CUDA_NVCC_FLAGS") {
        build.flag("--compiler-options").flag(flags);
    }
    build
}

/// mistral.rs has none of this. The same files are built as modules too, so that their kernel
/// templates get launchers.
fn launchers(core: &Path, quant: &Path, paged_attn: &Path) -> Result {
    let mut build = with_flags("kernels");
    build.define("ENABLE_FP8", None).modules("*", |module| module.min_arch("80"));
    build.file(core.join("src/cuda/sort.cu"));
    build.file(quant.join("kernels/rotary/rotary.cu"));
    build.file(quant.join("kernels/scalar_fp8/scalar_fp8.cu"));
    build.file(paged_attn.join("src/cuda/concat_and_cache_mla_kernel.cu")).compile()?;

    if cfg!(feature = "corpus") {
        let mut corpus = with_flags("corpus");
        corpus.define("ENABLE_FP8", None).modules("*", |module| module.min_arch("80"));
        corpus
            .dir(core.join("src/cuda"))
            .dir(quant.join("kernels"))
            .dir(paged_attn.join("src/cuda"));
        // Most of these take minutes each.
        for word in ["dummy", "marlin", "pagedattention", "flashinfer", "q_gemm", "gdn"] {
            corpus.exclude(format!("*{word}*"));
        }
        corpus.compile()?;
    }
    Ok(())
}

fn main() -> Result {
    let core = package::folder("mistralrs-core")?;
    let quant = package::folder("mistralrs-quant")?;
    let paged_attn = package::folder("mistralrs-paged-attn")?;
    launchers(&core, &quant, &paged_attn)?;
    mistralrs_core(&core)?;
    mistralrs_quant(&quant)?;
    mistralrs_paged_attn(&paged_attn)
}
