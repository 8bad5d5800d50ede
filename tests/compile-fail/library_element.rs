// A library's function takes the pointers that C declares.
include!("../prelude.rs");

fn case(stream: &CudaStream, x: Ptr<f64>) {
    unsafe { ops::run(x.as_ptr(), stream.cu_stream()) };
}
