// A `float4` is a `Float4`, since an array lacks its alignment.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, value: [f32; 4]) {
    unsafe { kernels::vector(stream, launch, value) };
}
