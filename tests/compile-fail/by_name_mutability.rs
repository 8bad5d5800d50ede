// A shared borrow is no output of a launch by name either.
include!("../prelude.rs");

fn case(x: &CudaSlice<f32>) {
    Arg::output::<f32>(x);
}
