use gpu_build::{Build, Module};

/// The generic kernels, in both types.
pub fn instances(module: &mut Module) -> &mut Module {
    for arguments in ["<f32, 4>", "<bf16, 8>"] {
        module.instances(format!("flat::{{saxpy,sum}}{arguments}"));
        module.instances(format!("rows::{{softmax,layer_norm}}{arguments}"));
    }
    module
}

fn main() -> Result<(), gpu_build::Error> {
    Build::new().module("fast", |m| instances(m.rust_crate("kernels"))).compile()?;
    Ok(())
}
