// A pointer in a struct keeps its element type.
include!("../prelude.rs");

fn case(weights: Ptr<f64>) {
    kernels::Node { weights };
}
