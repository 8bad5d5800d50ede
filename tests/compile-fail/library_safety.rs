// A library's function is unsafe to call.
include!("../prelude.rs");

fn case(stream: &CudaStream, x: Ptr<f32>) {
    ops::run(x.as_ptr(), stream.cu_stream());
}
