//! The back end for NVIDIA's GPUs, on cudarc's contexts, streams and buffers.

mod backend;
pub(crate) mod borrow;
mod borrowed;
mod buffer;
mod capture;
mod copy;
mod driver;
mod images;
mod order;
mod shared_input;
mod texture;

use cudarc::driver::{CudaContext, CudaStream, LaunchConfig};

pub use borrowed::{BorrowedMemory, borrow_memory};
pub use driver::{borrow_stream, context};
pub use shared_input::SharedInput;
pub use texture::{Edge, Sampling, Texel, Texture};

use crate::shape::Launch;

pub enum Cuda {}

crate::stream::streams!(Cuda: CudaContext, CudaStream);

impl From<LaunchConfig> for Launch {
    fn from(config: LaunchConfig) -> Self {
        Self::new(config.grid_dim, config.block_dim).shared_memory(config.shared_mem_bytes)
    }
}
