use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Arg, AsMemRef, Launch, MemRef, Ptr};

gpu_runtime::include_kernels!();

fn main() {}
