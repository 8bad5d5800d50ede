//! The kernels with contracts, apart from those in Triton and in a bundle.

use gpu_build::{Build, Error, Module};

const PRODUCT: &str = "a[m * k] % 16, b[k * n], c[m * n]; k % 4 == 0;
    grid = (cdiv(n, SIDE), cdiv(m, SIDE)); block = (SIDE, SIDE)";
const REVERSE: &str = "rows: usize; x[rows * columns], bias[columns]?, strides = null;
    grid = rows; block = 64; shared = columns * sizeof(x); index = u64";

fn in_cpp(module: &mut Module) -> &mut Module {
    module.file("crates/contracts.cu").instances("product<{float,int},{8,16}>");
    module.instantiate("product<float, 4>", "small_product").family("twice_{}");
    // SAFETY: each thread writes only its own elements, which lie within these extents.
    unsafe {
        module.contract("saxpy", "x[n], y[n]; threads = n").contract("product", PRODUCT);
        module.contract("reverse", REVERSE).contract("twice", "x[n]; threads = n; block = 128")
    }
}

fn in_ptx(module: &mut Module) -> &mut Module {
    module.file("kernels/inputs/hand.ptx").signature("fill", "out: *mut f32, a: f32, skip: u64");
    // SAFETY: the one block's 32 threads each write one element, after those that are skipped.
    unsafe { module.contract("fill", "out[skip + 32]; grid = 1") }
}

fn in_tile_cpp(module: &mut Module) -> &mut Module {
    module.file("crates/tile.cu").std("c++20").flag("--tile-only");
    // SAFETY: each block has its own tile, which is masked at `n`.
    unsafe { module.contract("axpy", "x[n], y[n]; grid = cdiv(n, N)") }
}

pub fn build() -> Result<(), Error> {
    let mut build = Build::new();
    let report = build
        .name("checked")
        .archs("75;90")
        .module("cpp", in_cpp)
        .module("ptx", in_ptx)
        .compile()?;
    println!("cargo::rustc-check-cfg=cfg(has_tile)");
    if report.cuda_root().is_some_and(|root| root.join("bin/tileiras").exists()) {
        Build::new().name("tile").archs("90").module("tiles", in_tile_cpp).compile()?;
        println!("cargo::rustc-cfg=has_tile");
    }
    Ok(())
}
