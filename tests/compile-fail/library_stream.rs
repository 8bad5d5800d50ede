// A `cudaStream_t` is not a number or any other pointer.
include!("../prelude.rs");

fn case(x: Ptr<f32>) {
    unsafe { ops::run(x.as_ptr(), std::ptr::null_mut::<std::ffi::c_void>()) };
}
