// Inline PTX can do anything.
include!("../prelude.rs");

#[kernel]
fn case() {
    gpu_device::ptx!("membar.gl;");
}
