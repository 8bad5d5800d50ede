//! Builds the libraries that `main.rs` calls.

fn main() -> Result<(), gpu_build::Error> {
    gpu_build::Build::new()
        .archs("90")
        .map_type("Pair", "crate::Pair")
        .library("ops", |l| l.file("ops.cu").file("c.c"))
        .library("more-ops", |l| l.file("more.cpp"))
        .module("letters", |m| m.file("letters.cu").instances("widen<{char,short}>"))
        .compile()?;
    Ok(())
}
