use gpu_build::{Build, Module};

/// The tiles that the tuner chooses among. The last of each kernel fits in the shared memory of any GPU from sm_80 on.
pub fn instances(module: &mut Module) -> &mut Module {
    for tile in ["128, 256, 2, 1, 4", "256, 128, 1, 2, 4", "128, 128, 1, 1, 3"] {
        module.instances(format!("product::product<{{f16, bf16}}, {tile}>"));
    }
    for tile in ["128, 128, 2, 2", "128, 64, 2, 2"] {
        module.instances(format!("attention::attention<f16, {tile}>"));
    }
    module
}

fn main() -> Result<(), gpu_build::Error> {
    // With the default targets this takes longer, and gives Hopper the same code.
    Build::new()
        .archs("80;90-real")
        .module("tensor", |m| instances(m.rust_crate("kernels")))
        .compile()?;
    Ok(())
}
