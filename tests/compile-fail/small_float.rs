// A `__half` is an `f16`, and not another float of that width.
include!("../prelude.rs");

fn case(stream: &CudaStream, launch: Launch, value: gpu_runtime::half::bf16) {
    unsafe { kernels::small(stream, launch, value) };
}
