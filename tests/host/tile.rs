//! Kernels in CUDA Tile C++.

use gpu_build_tests::harness::assert_has;

use crate::project::{Project, has_option, real_toolkit};

#[test]
fn tile_kernels_get_launchers_or_the_toolkit_is_named() {
    let project = Project::with_cases(&["tile.cu"]);
    let module = |name, flag| [name, "file=tile.cu", flag];
    let apart = [
        &["archs=80;90", "std=c++20"][..],
        &module("module=tiles", "flag=--tile-only"),
        &module("module=rest", "flag=--simt-only"),
    ];
    if !has_option("nvcc", "--tile-only") || !real_toolkit().join("bin/tileiras").exists() {
        return assert_has(project.error(&apart.concat()), &["tile"]);
    }
    let built = project.build(&apart.concat());
    assert_eq!(built.launchers(), ["ordinary", "axpy"]);
    assert_has(built.parameters("axpy<T>"), &["a: T, x: impl Input<T>, y: impl Output<T>, n: i32"]);
    assert_has(built.rust(), &["with_block([1, 1, 1])"]);
    let together = project.error(&["archs=90", "std=c++20", "file=tile.cu", "flag=--enable-tile"]);
    assert_has(together, &["`ordinary` is no Tile kernel", "--simt-only"]);
}
