// A type from `map_type` has the alignment of the device's.
gpu_runtime::include_kernels!("mapped_alignment");

fn main() {}
