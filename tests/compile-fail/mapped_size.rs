// A type from `map_type` has the size of the device's.
gpu_runtime::include_kernels!("mapped_size");

fn main() {}
