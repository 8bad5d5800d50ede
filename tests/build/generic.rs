//! The settings for `kernels/generic.cuh`.

/// What is given to `instances`.
pub const INSTANCES: [&str; 11] = [
    "shift<{float,__half},{64,128},{true,false}>",
    "shift<double, 8, true>",
    "ops::convert<{float,__half}, int, ops::Rounding::{Down,Nearest,Up}>",
    "apply<{Double,Add}>",
    "stride<{RowMajor,ColumnMajor}>",
    "total<{float,__half}>",
    "last_weight<{2,3}>",
    "{sum_of<>, sum_of<int>, sum_of<float, char, double>}",
    "{volume<>, volume<5>, volume<2,3,4>}",
    "size_of<{char,double,long,long long}>",
    "mark<float>",
];

/// What is given to `family`.
pub const FAMILIES: [&str; 3] = ["affine_{}", "cast_{}_{}", "block_bytes_{}"];
