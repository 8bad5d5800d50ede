// An optional library that was left out has no functions.
include!("../prelude.rs");

fn case(stream: &CudaStream, x: Ptr<f32>) {
    unsafe { later::run(x.as_ptr(), stream.cu_stream()) };
}
