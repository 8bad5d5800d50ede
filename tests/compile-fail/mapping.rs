// error[E0080]: evaluation panicked: `[f32;3]` cannot stand for `Mapped`, which has size 8 and alignment 4
gpu_runtime::include_kernels!("wrongly_mapped");

fn main() {}
