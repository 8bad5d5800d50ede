//! Builds the kernels with clusters by each route on which a grid's unit must be found out.

use std::path::Path;

use gpu_build::{Build, Error, Format};

/// No variable may name targets, since the images for Hopper are needed whatever the list is.
pub fn build(out_dir: &Path) -> Result<(), Error> {
    let source = "kernels/clusters.cu";
    let report = Build::new()
        .name("compiled_clusters")
        .archs("90")
        .module("whole", |m| m.file(source).formats([Format::Fatbin, Format::Cubin, Format::Ptx]))
        .module("split", |m| m.file(source).split(true))
        .compile()?;
    println!("cargo::rustc-check-cfg=cfg(has_block_size)");
    if report.cuda_version().is_some_and(|(major, _)| major >= 13) {
        println!("cargo::rustc-cfg=has_block_size");
    }

    let made = out_dir.join("gpu-build/compiled_clusters");
    Build::new()
        .name("ready_clusters")
        .archs("90")
        .module("from_ptx", |m| m.file(made.join("whole.sm_90.ptx")))
        .module("from_cubin", |m| m.file(made.join("whole.sm_90.cubin")))
        .module("from_fatbin", |m| m.file(made.join("whole.fatbin")))
        .compile()?;

    // No build can use this toolkit, so the kernels come from the bundle or not at all.
    Build::new()
        .name("stored_clusters")
        .toolkit("bundle-clusters")
        .prebuilt("bundle-clusters")
        .file("bundle-clusters/stored.cu")
        .archs("90")
        .compile()?;
    Ok(())
}
