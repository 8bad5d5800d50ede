// A raw handle is no stream until `borrow_stream` has checked it.
include!("../prelude.rs");

fn case(handle: *mut std::ffi::c_void, launch: Launch) {
    unsafe { raw::word(&handle, launch, 1) };
}
