use gpu_device::atomic::{self, Atomic};
use gpu_device::{Disjoint, Shared, SharedAtomics, kernel, publish};
use gpu_runtime::cudarc::driver::{CudaSlice, CudaStream};
use gpu_runtime::{Launch, Ptr};

gpu_runtime::include_kernels!();

fn main() {}
