// Global::<T>::new` is unsafe
include!("../prelude.rs");

fn case() {
    let _ = gpu_runtime::Global::<&u8>::new(&plain::MODULE, "x", c"x");
}
