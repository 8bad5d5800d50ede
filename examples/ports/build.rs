// In those crates themselves, each folder here is their own, or comes from a `DEP_…` variable.
#[expect(dead_code, reason = "mistral.rs's packages are not needed here")]
#[path = "../mistral/package.rs"]
mod package;

use gpu_build::Build;
use package::folder_of_version;

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

fn risc0() -> Result {
    let own = folder_of_version("risc0-sys", "1.5.1")?;
    let sppark = folder_of_version("sppark", "0.1.16")?.join("sppark");
    let blst = folder_of_version("blst", "0.3.17")?.join("blst/src");
    Build::new()
        .name("risc0")
        .std("c++17")
        .define("FEATURE_BABY_BEAR", None)
        .include(own.join("cxx"))
        .include(&sppark)
        .include(blst)
        .library("risc0", |library| {
            library.dir(own.join("kernels/zkp/cuda"));
            // sppark's own script builds this file. It is CUDA, in spite of its name.
            library
                .file(sppark.join("util/all_gpus.cpp"))
                .files("all_gpus.cpp", |f| f.flag("-x=cu"))
        })
        .compile()?;
    Ok(())
}

fn tfhe() -> Result {
    let own = folder_of_version("tfhe-cuda-backend", "0.16.0")?.join("cuda");
    let common = folder_of_version("tfhe-cuda-common", "0.1.1")?.join("cuda");
    let mut build = Build::new();
    let has_hopper = build.name("tfhe").resolve()?.arch_at_least(90);
    build
        .std("c++17")
        .define("CUDA_ARCH", if has_hopper { "900" } else { "750" })
        .include(own.join("include"))
        .include(own.join("src"))
        .include(common.join("include"))
        .fast_math(true)
        .flag("--expt-relaxed-constexpr")
        .flag("--no-exceptions")
        .flag("-Wno-deprecated-declarations")
        .flag("-Xcompiler=-fopenmp")
        .library("tfhe", |library| {
            library.dir(common.join("src")).dir(own.join("src/linearalgebra"));
            library.file(own.join("src/crypto/ciphertext.cu")).relocatable(true)
        })
        .compile()?;
    Ok(())
}

fn main() -> Result {
    risc0()?;
    tfhe()
}
