//! The kernels in `tests/rust`. `tests/amd` builds them too.

use gpu_build::{Build, Module};

pub fn features(module: &mut Module) -> &mut Module {
    module
        .instances("generic::shift<{f32,f16,i64},{32,64},{true,false}>")
        .instances("generic::map<{generic::Square,Negate},{-1,2}>")
        .instantiate("generic::shift<bf16, 8, true>", "shift_bf16")
        .instances("block::unwritten<{0,1,2,3}>")
        .instances("copies::add_constant<{-4,5}>")
        .family("generic::fill_{}")
}

pub fn random(module: &mut Module) -> &mut Module {
    let types: Vec<_> = (0..24).map(|index| format!("T{index}")).collect();
    module.instances(format!("echo<{{{}}}>", types.join(",")))
}

fn tiles(module: &mut Module) -> &mut Module {
    for types_and_tile in
        ["f16, f32, 64, 64, 1, 1", "bf16, bf16, 128, 128, 1, 2", "f16, f16, 128, 128, 2, 1"]
    {
        module.instances(format!("products::forms<{types_and_tile}>"));
    }
    module
        .instances("products::strips<{2, 3}>")
        .instances("products::chained<bf16>")
        .instances("copies::window<u8, 256>")
        .instances("copies::window<f64, 48>")
}

pub fn configure(build: &mut Build) -> &mut Build {
    build.name("rust").archs("90").module("features", |m| features(m.rust_crate("rust/features")));
    build.module("tiles", |m| tiles(m.rust_crate("rust/tensor")));
    build.module("tiles_80", |m| tiles(m.rust_crate("rust/tensor").archs("80-virtual")));
    build.module("random", |m| random(m.rust_crate("rust/random")))
}
