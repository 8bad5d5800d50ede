use gpu_kernel::atomic::{self, Atomic};
use gpu_kernel::{Disjoint, Shared, SharedAtomics, kernel, publish};
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Launch, Ptr};

gpu_runtime::include_kernels!();

fn main() {}
