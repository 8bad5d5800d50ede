//! Builds the kernels that the cases call wrongly.

use gpu_build::{Build, Error};

const MAPPED: &str = "struct Mapped { float a, b; }; __global__ void k(Mapped m) {}";

fn main() -> Result<(), Error> {
    Build::new()
        .archs("90")
        .module("kernels", |m| {
            m.file("kernels.cu")
                .instances("scale<{float,double}, Mode::On>")
                .instances("{convert<float,double>, convert<double,float>, print<>, print<int,int>}")
                .family("fill_{}");
            // SAFETY: the kernel does nothing.
            unsafe { m.contract("saxpy", "x[n], y[n]; threads = n") }
        })
        .library("ops", |l| l.file("host.cu"))
        .library("later", |l| l.file("host.cu").min_arch("100").optional(true))
        .module("raw", |m| m.file("raw.ptx").signature("stated", "x: *mut f32"))
        .compile()?;
    for (name, rust_type) in [("mapped_size", "[f32; 3]"), ("mapped_alignment", "f64")] {
        Build::new()
            .name(name)
            .archs("90")
            .source("mapped.cu", MAPPED)
            .map_type("Mapped", rust_type)
            .compile()?;
    }
    Ok(())
}
