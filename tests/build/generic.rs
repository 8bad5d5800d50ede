//! The settings for `kernels/generic.cuh`.

use gpu_build::Module;

pub fn configure(module: &mut Module) -> &mut Module {
    module
        .file("kernels/generic.cuh")
        .archs("75;90")
        .instances("shift<{float,__half},{64,128},{true,false}>")
        .instances("shift<double, 8, true>")
        .instances("ops::convert<{float,__half}, int, ops::Rounding::{Down,Nearest,Up}>")
        .instances("apply<{Double,Add}>")
        .instances("stride<{RowMajor,ColumnMajor}>")
        .instances("total<{float,__half}>")
        .instances("last_weight<{2,3}>")
        .instances("{sum_of<>, sum_of<int>, sum_of<float, char, double>}")
        .instances("{volume<>, volume<5>, volume<2,3,4>}")
        .instances("size_of<{char,double}>")
        .instances("mark<float>")
        .family("affine_{}")
        .family("cast_{}_{}")
        .family("block_bytes_{}")
}
