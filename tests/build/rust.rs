//! The kernels in `tests/rust`.

use gpu_build::{Build, Module};

fn features(module: &mut Module) -> &mut Module {
    module
        .rust_crate("rust/features")
        .instances("generic::shift<{f32,f16,i64},{32,64},{true,false}>")
        .instances("generic::map<{generic::Square,Negate},{-1,2}>")
        .instantiate("generic::shift<bf16, 8, true>", "shift_bf16")
        .family("generic::fill_{}")
}

pub fn configure(build: &mut Build) -> &mut Build {
    let types: Vec<_> = (0..24).map(|index| format!("T{index}")).collect();
    build.name("rust").archs("90").module("features", features).module("random", |m| {
        m.rust_crate("rust/random").instances(format!("echo<{{{}}}>", types.join(",")))
    })
}
