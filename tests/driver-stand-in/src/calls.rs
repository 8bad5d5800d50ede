//! What the stand-in records.

/// A context, stream, event, library, kernel or function. The driver's are all pointers.
pub type Handle = usize;

/// A call that loaded something, queued work or ordered it. Queries and failures are left out.
///
/// A thread's own stream has a handle here that no other thread's has. See [`is_per_thread`].
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    /// `cuLibraryLoadData`, with the address of the image.
    LoadImage(usize),
    /// `cuFuncLoad`, with the kernel's symbol.
    LoadFunction(String),
    /// `cuKernelSetAttribute`, with the ordinal of the GPU.
    OptIn(OptIn, usize),
    /// `cuLaunchKernel` or `cuLaunchKernelEx`.
    Launch(Launch),
    /// `cuStreamWaitEvent`.
    Wait {
        /// The stream that waits.
        stream: Handle,
        /// The event that it waits for.
        event: Handle,
    },
    /// `cuEventRecord`.
    Record {
        /// The stream whose work the event now stands for.
        stream: Handle,
        /// The event.
        event: Handle,
    },
    /// `cuStreamCreate`, with the stream that it made.
    CreateStream(Handle),
    /// `cuStreamDestroy`.
    DestroyStream(Handle),
    /// `cuStreamSynchronize`.
    SynchronizeStream(Handle),
    /// `cuCtxSynchronize`.
    SynchronizeContext,
    /// `cuMemAllocAsync`.
    Allocate {
        /// The stream that the allocation is ordered on.
        stream: Handle,
        /// The address that it gave.
        address: u64,
        /// How many bytes were asked for.
        size: usize,
    },
    /// `cuMemFreeAsync`.
    Free {
        /// The stream that it is ordered on.
        stream: Handle,
        /// The allocation's address.
        address: u64,
    },
    /// `cuMemcpyHtoDAsync`, `cuMemcpyDtoHAsync`, `cuMemsetD8Async`, or one side of `cuMemcpyDtoDAsync`.
    Copy {
        /// The stream that the copy is ordered on.
        stream: Handle,
        /// The address on the device's side.
        address: u64,
        /// How many bytes were copied.
        size: usize,
        /// Whether they were written, and not read.
        is_write: bool,
    },
}

/// `CU_STREAM_PER_THREAD`, which is also the recorded handle for the first thread that uses it.
pub const PER_THREAD_STREAM: Handle = 2;

/// Whether a recorded handle is that of some thread's own stream.
pub fn is_per_thread(stream: Handle) -> bool {
    stream as u32 as Handle == PER_THREAD_STREAM
}

/// An attribute of a kernel that was raised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OptIn {
    /// Launches may have this many bytes of dynamic shared memory.
    SharedMemory(u32),
    /// Clusters may have more than 8 blocks.
    LargeClusters,
}

/// A launch that the stand-in accepted.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// The kernel's symbol.
    pub symbol: String,
    /// The address of the image that the kernel came from.
    pub image: usize,
    /// The context that it ran in.
    pub context: Handle,
    /// The stream that it was queued on.
    pub stream: Handle,
    /// The grid, as it was given.
    pub grid: [u32; 3],
    /// The threads of a block.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_memory: u32,
    /// The attributes that have an effect, in the order in which they were given.
    pub attributes: Vec<Attribute>,
    /// The bytes of each argument, for a kernel whose parameter sizes the test has stated.
    pub arguments: Vec<Vec<u8>>,
}

/// An attribute of a launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attribute {
    /// Blocks are grouped into clusters of this shape.
    Cluster([u32; 3]),
    /// All blocks are resident at once.
    Cooperative,
    /// The kernel may start before the previous one ends.
    Programmatic,
}
