//! Builds the kernels that the GPU tests launch.

mod clusters;
mod contracts;
mod generic;
mod random;
mod routes;
mod rust;
mod triton;

use std::path::PathBuf;

use gpu_build::{Build, Format};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    println!("cargo::rustc-env=OWN_TRIPLE={}", std::env::var("TARGET")?);
    Build::new()
        .dir("kernels")
        .define("TEXT", r#""a$b, `c` \"d\" 'é'""#)
        .map_type("Ray", "gpu_build_tests::Ray")
        .embed("header", "kernels/shared.cuh")
        .embed_libdevice(true)
        .module("plus_one", |m| {
            m.file("kernels/templates.cuh")
                .define("OFFSET", "1")
                .instantiate("total<float, 3>", "total_3")
                .instantiate("store(int*, int)", "store_int")
        })
        .module("plus_two", |m| {
            m.file("kernels/templates.cuh")
                .define("OFFSET", "2")
                .instantiate("total<float, 3>", "total_3")
        })
        // SAFETY: as the README says.
        .modules("blas", |m| unsafe { m.contract("saxpy", "x[n], y[n]; threads = n") })
        .module("generic", generic::configure)
        .module("in_pieces", |m| {
            m.file("kernels/pieces.cu").split(true).instances("{mirror,mirror_alone}<{2,3,4}>")
        })
        .module("in_parts", |m| m.file("kernels/parts.cu").split(true))
        .module("math::exact", |m| m.file("kernels/math.cu").opt_level(1))
        .module("math::flushing", |m| m.file("kernels/math.cu").ftz(true))
        .module("math::fast", |m| m.file("kernels/math.cu").fast_math(true).ftz(false))
        .module("math::debug", |m| m.file("kernels/math.cu").device_debug(true).archs("75"))
        .module("only::cubins", |m| m.file("kernels/math.cu").formats([Format::Cubin]))
        .module("only::text", |m| m.file("kernels/math.cu").formats([Format::Ptx]).archs("75"))
        .module("only::turing", |m| m.file("kernels/math.cu").archs("75-real"))
        .module("basic", |m| m.file("kernels/basic.cu"))
        .module("only::fallback", |m| m.file("kernels/basic.cu").archs("75-virtual"))
        .compile()?;

    // Images made by one build are ready-made inputs for the next.
    let made = out_dir.join("gpu-build/made");
    Build::new()
        .name("made")
        .module("basic", |m| m.file("kernels/basic.cu").formats([Format::Fatbin, Format::Cubin]))
        .compile()?;
    let mut cubins: Vec<_> =
        made.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    cubins.retain(|path| path.extension().is_some_and(|extension| extension == "cubin"));
    let for_hopper = cubins.iter().find(|path| path.ends_with("basic.sm_90.cubin"));
    let cubin = for_hopper.or(cubins.first()).ok_or("the target list has no machine code")?;
    Build::new()
        .name("ready")
        .module("from_fatbin", |m| m.file(made.join("basic.fatbin")))
        .module("from_cubin", |m| m.file(cubin))
        .compile()?;

    routes::build()?;
    contracts::build()?;

    println!("cargo::rerun-if-env-changed=GPU_BUILD_TEST_SEED");
    let seed = std::env::var("GPU_BUILD_TEST_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let release = Build::new().resolve()?.cuda_version().ok_or("the toolkit has no version")?;
    let sources = random::generate(seed, release);
    std::fs::write(out_dir.join("random_cases.rs"), sources.rust)?;
    Build::new()
        .name("random")
        .module("echo", |m| {
            m.source("echo.cu", sources.cuda).archs("75;90").formats([Format::Fatbin, Format::Ptx])
        })
        .compile()?;

    forget_build_variables();
    clusters::build(&out_dir)?;
    version_1_bundle()
}

fn forget_build_variables() {
    for name in [
        "GPU_BUILD_ARCHS",
        "CUDAARCHS",
        "CUDA_COMPUTE_CAP",
        "NVCC_PREPEND_FLAGS",
        "NVCC_APPEND_FLAGS",
    ] {
        // SAFETY: the builds above have ended, and no other thread reads the environment.
        unsafe { std::env::remove_var(name) };
    }
}

fn version_1_bundle() -> Result<(), Box<dyn std::error::Error>> {
    // No build can use this toolkit, so the kernels come from the bundle or not at all.
    Build::new()
        .name("v1")
        .toolkit("bundle-v1")
        .prebuilt("bundle-v1")
        .dir("bundle-v1/kernels")
        .archs("75;90")
        .define("OFFSET", "100")
        .module("all", |m| {
            m.file("bundle-v1/kernels/all.cu")
                .formats([Format::Fatbin, Format::Ptx, Format::Cubin])
                .instantiate("store<7>", "store_7");
            // SAFETY: one thread writes one element.
            unsafe { m.contract("store_7", "out[1]; grid = 1; block = 1") }
        })
        .compile()?;
    Ok(())
}
