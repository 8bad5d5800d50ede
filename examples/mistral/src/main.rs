//! Runs five kernels of mistral.rs in three types, each through its generic launcher and through its
//! host wrapper, and compares them with the CPU.

// mistral.rs sets a cfg of its own for each group of kernels that needs Ampere. This one is the build's.
#[cfg(gpu_arch_at_least = "80")]
mod checks;
#[cfg(gpu_arch_at_least = "80")]
mod element;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[cfg(gpu_arch_at_least = "80")]
fn main() -> Result {
    let stream = gpu_runtime::context(0)?.default_stream();
    checks::all::<f32>(&stream)?;
    checks::all::<gpu_runtime::half::f16>(&stream)?;
    checks::all::<gpu_runtime::half::bf16>(&stream)?;
    println!("each of five kernels, in three types and by two routes, matches the CPU");
    Ok(())
}

#[cfg(not(gpu_arch_at_least = "80"))]
fn main() -> Result {
    Err("the FP8 kernels need Ampere. Set GPU_BUILD_ARCHS to 80 or later".into())
}
