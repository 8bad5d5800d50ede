// CudaSlice<f64>` cannot be passed as `const f32*`
include!("../prelude.rs");

fn call(stream: &CudaStream, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    let doubles = x.stream().alloc_zeros::<f64>(1).unwrap();
    unsafe { plain::saxpy(stream, Launch::for_len(1), 2.0, &doubles, y, 1) };
}
