//! The machine that a test describes, and the objects that the program has made on it.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::calls::{Call, Handle, Launch, PER_THREAD_STREAM};
use crate::status::{self, Status};

static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// This thread's current context, or zero.
    pub(crate) static CURRENT_CONTEXT: Cell<Handle> = const { Cell::new(0) };
    static OWN_STREAM: Handle = THREADS.fetch_add(1, Ordering::Relaxed) << 32 | PER_THREAD_STREAM;
}

/// The handle that is recorded for a stream.
pub(crate) fn recorded(stream: Handle) -> Handle {
    if stream == PER_THREAD_STREAM { OWN_STREAM.with(|own| *own) } else { stream }
}

/// One GPU. Its limits on grids and blocks are those of every real one.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    /// Its compute capability, as 86 for 8.6.
    pub capability: u32,
    /// Static plus dynamic shared memory of one block, with the opt-in.
    pub shared_memory: u32,
}

impl Gpu {
    /// How many multiprocessors each GPU has.
    pub const MULTIPROCESSORS: u32 = 10;
    /// How many threads one multiprocessor holds.
    pub const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
    /// How many of the multiprocessors clusters can use. On a real GPU too, some stay idle.
    pub const CLUSTER_MULTIPROCESSORS: u32 = 8;
    /// The most blocks in a cluster, with the opt-in.
    pub const LARGEST_CLUSTER: u32 = 16;

    /// A GPU of this compute capability, with 100 KB of shared memory.
    pub fn new(capability: u32) -> Self {
        Self { capability, shared_memory: 100 << 10 }
    }
}

/// What the real driver would read about a kernel from its image.
#[derive(Clone, Debug)]
pub struct KernelFacts {
    /// The size of each parameter. A launch records the bytes of so many arguments.
    pub parameter_sizes: Vec<usize>,
    /// The most threads in a block.
    pub max_threads: u32,
    /// Bytes of static shared memory.
    pub static_shared_memory: u32,
}

impl Default for KernelFacts {
    fn default() -> Self {
        Self { parameter_sizes: Vec::new(), max_threads: 1024, static_shared_memory: 0 }
    }
}

/// All that the stand-in knows.
#[derive(Default)]
pub struct State {
    /// The CUDA release that the driver supports, as 12040 for 12.4.
    pub version: i32,
    /// The GPUs, by ordinal.
    pub gpus: Vec<Gpu>,
    /// Whether cudarc allocates and frees in a stream's order, as it does on most real GPUs.
    pub has_memory_pools: bool,
    /// The multiprocessors of every context, if those are green ones.
    pub green_multiprocessors: Option<u32>,
    /// `CU_LIMIT_STACK_SIZE`, in every context.
    pub stack_limit: usize,
    /// Kernels by symbol. Any other symbol is a kernel with the default facts.
    pub kernels: HashMap<String, KernelFacts>,
    /// The size of each variable, by symbol. Any other symbol is not found.
    pub variables: HashMap<String, usize>,
    /// The functions that fail, by name, and what each returns.
    pub failures: HashMap<&'static str, Status>,
    /// How many milliseconds a launch takes, as events tell them. Without it, no time passes.
    pub duration_of: Option<fn(&Launch) -> f64>,
    /// What has been done so far.
    pub calls: Vec<Call>,
    /// The name of every function that has been called, with queries and failures.
    pub entered: Vec<&'static str>,

    pub(crate) handles_made: usize,
    pub(crate) contexts: HashMap<Handle, Context>,
    pub(crate) streams: HashMap<Handle, Stream>,
    /// Each event, and the capture that its last record was in.
    pub(crate) events: HashMap<Handle, Option<u64>>,
    /// The time of the launches so far, and what it was at each event's last record.
    pub(crate) clock: f64,
    pub(crate) event_times: HashMap<Handle, f64>,
    /// The ID of the capture that each stream is in, by its recorded handle.
    pub(crate) captures: HashMap<Handle, u64>,
    /// The address of each library's image.
    pub(crate) libraries: HashMap<Handle, usize>,
    pub(crate) loaded_kernels: HashMap<Handle, Kernel>,
    pub(crate) functions: HashMap<Handle, Function>,
    pub(crate) allocations: Vec<Allocation>,
}

pub(crate) struct Context {
    pub ordinal: usize,
    /// Unlike its handle, this is never given to another context.
    pub id: u64,
    /// How often a primary context has been retained. It is `None` for any other.
    pub users: Option<usize>,
    /// The address of each variable, by library and symbol.
    pub variables: HashMap<(Handle, String), u64>,
}

pub(crate) struct Stream {
    pub context: Handle,
}

pub(crate) struct Kernel {
    pub library: Handle,
    pub symbol: String,
    /// The dynamic shared memory that was opted in to, by the ordinal of the GPU.
    pub shared_memory: HashMap<usize, u32>,
    /// The ordinals of the GPUs on which its clusters may be large.
    pub large_clusters: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub kernel: Handle,
    pub context_id: u64,
}

/// Host memory that stands for the device's. It is never freed, so no address is used twice.
pub(crate) struct Allocation {
    pub address: u64,
    pub size: usize,
    pub is_managed: bool,
}

impl State {
    /// Makes a context that is not its GPU's primary one, as `cuCtxCreate` does.
    pub fn create_context(&mut self, ordinal: usize) -> Handle {
        let handle = self.new_handle();
        self.add_context(handle, ordinal, None);
        handle
    }

    pub(crate) fn add_context(&mut self, handle: Handle, ordinal: usize, users: Option<usize>) {
        let id = self.new_handle() as u64;
        self.contexts.insert(handle, Context { ordinal, id, users, variables: HashMap::new() });
    }

    /// A handle that nothing else has, above the small numbers that name the built-in streams.
    pub(crate) fn new_handle(&mut self) -> Handle {
        self.handles_made += 1;
        0x1000 + self.handles_made
    }

    pub(crate) fn gpu(&self, ordinal: usize) -> Result<Gpu, Status> {
        self.gpus.get(ordinal).copied().ok_or(status::INVALID_DEVICE)
    }

    pub(crate) fn current_context(&self) -> Result<Handle, Status> {
        let handle = CURRENT_CONTEXT.get();
        if self.contexts.contains_key(&handle) { Ok(handle) } else { Err(status::INVALID_CONTEXT) }
    }

    pub(crate) fn context_of_stream(&self, stream: Handle) -> Result<Handle, Status> {
        if stream == 0 || stream == PER_THREAD_STREAM {
            return self.current_context();
        }
        let stream = self.streams.get(&stream).ok_or(status::INVALID_HANDLE)?;
        Ok(stream.context)
    }

    pub(crate) fn capture_of(&self, stream: Handle) -> Result<Option<u64>, Status> {
        self.context_of_stream(stream)?;
        // The default stream waits for each thread's own.
        if stream == 0 && self.captures.keys().any(|captured| crate::is_per_thread(*captured)) {
            return Err(status::STREAM_CAPTURE_IMPLICIT);
        }
        Ok(self.captures.get(&recorded(stream)).copied())
    }

    /// The kernel behind a function, which must be one of the current context.
    pub(crate) fn kernel_of(&self, function: Handle) -> Result<&Kernel, Status> {
        let context = &self.contexts[&self.current_context()?];
        let function = self.functions.get(&function).ok_or(status::INVALID_HANDLE)?;
        if function.context_id != context.id {
            return Err(status::INVALID_HANDLE);
        }
        Ok(&self.loaded_kernels[&function.kernel])
    }

    pub(crate) fn current_ordinal(&self) -> Result<usize, Status> {
        Ok(self.contexts[&self.current_context()?].ordinal)
    }

    pub(crate) fn facts(&self, kernel: &Kernel) -> KernelFacts {
        self.kernels.get(&kernel.symbol).cloned().unwrap_or_default()
    }

    /// Without the opt-in, static and dynamic shared memory have 48 KB between them.
    pub(crate) fn dynamic_shared_memory(&self, kernel: &Kernel, ordinal: usize) -> u32 {
        let without_opt_in = (48 << 10) - self.facts(kernel).static_shared_memory;
        kernel.shared_memory.get(&ordinal).copied().unwrap_or(without_opt_in)
    }

    pub(crate) fn allocate(&mut self, size: usize, is_managed: bool) -> u64 {
        // The elements are wide so that the memory is aligned for any type that a test uses.
        let memory = vec![0u128; size / 16 + 1].leak();
        let address = memory.as_mut_ptr().expose_provenance() as u64;
        self.allocations.push(Allocation { address, size, is_managed });
        address
    }

    /// The allocation that holds all of these bytes.
    pub(crate) fn allocation(&self, address: u64, size: usize) -> Result<&Allocation, Status> {
        let holds_them = |allocation: &&Allocation| {
            let end = allocation.address + allocation.size as u64;
            allocation.address <= address && address + size as u64 <= end
        };
        self.allocations.iter().rfind(holds_them).ok_or(status::INVALID_VALUE)
    }
}
