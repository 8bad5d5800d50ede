use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Arg, AsMemRef, Launch, MemRef, Ptr};

gpu_runtime::include_kernels!();

mod ops {
    gpu_runtime::include_library!("ops");
}

mod later {
    gpu_runtime::include_library!("later");
}

fn main() {}
