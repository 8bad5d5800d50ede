// Only the caller can vouch for another library's stream.
include!("../prelude.rs");

fn case(handle: *mut std::ffi::c_void) {
    gpu_runtime::borrow_stream(0, handle);
}
