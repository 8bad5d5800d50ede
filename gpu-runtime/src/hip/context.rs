//! A GPU, and the streams that queue work on it.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::api::{self, Answer, Fault, answer, api, code};
use super::declarations::{Handle, Properties};
use super::event::Event;
use crate::device::{Chip, Device};
use crate::dim::Dim;
use crate::error::{Error, panic};
use crate::target::Vendor;

/// A stream reuses its events after so many marks.
const EVENTS_PER_STREAM: u64 = 64;

/// One of AMD's GPUs. There is one value for each, which lives as long as the process.
pub struct Context {
    pub(super) device: Device,
    pub(super) cache_bytes: usize,
    default_stream: OnceLock<Arc<Stream>>,
    /// Whether a second stream was ever made. Until then, no launch records an event.
    has_other_streams: AtomicBool,
    has_panicked: AtomicBool,
    /// It is held while the size of the stack is raised.
    stack: Mutex<()>,
}

/// The context of the AMD GPU with this ordinal.
///
/// # Errors
/// [`Error::NoDriver`] and [`Error::NoDevice`].
pub fn context(ordinal: usize) -> Result<&'static Context, Error> {
    static CONTEXTS: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());
    let count = api::require()?.device_count;
    if ordinal >= count {
        return Err(Error::NoDevice { vendor: Vendor::Amd, ordinal, count });
    }
    let mut contexts = lock(&CONTEXTS);
    if let Some(known) = contexts.iter().find(|known| known.ordinal() == ordinal) {
        return Ok(known);
    }
    let context = &*Box::leak(Box::new(Context::new(ordinal)?));
    contexts.push(context);
    Ok(context)
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    fn new(ordinal: usize) -> Answer<Self> {
        let mut properties = MaybeUninit::<Properties>::zeroed();
        // SAFETY: the pointer is valid, and any bytes are a `Properties`.
        let properties = unsafe {
            api().hipGetDevicePropertiesR0600(properties.as_mut_ptr(), ordinal as u32)?;
            properties.assume_init()
        };
        let text = |bytes| {
            CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
        };
        let device = Device {
            ordinal,
            name: text(&properties.name),
            chip: Chip::Processor(text(&properties.gcn_arch_name)),
            max_grid: Dim(properties.max_grid_size),
            max_block: Dim(properties.max_threads_dim),
            max_shared_memory: properties.shared_mem_per_block as u32,
            multiprocessors: properties.multi_processor_count,
            threads_per_multiprocessor: properties.max_threads_per_multi_processor,
            has_clusters: false,
        };
        let (default_stream, has_other_streams, has_panicked, stack) = Default::default();
        let cache_bytes = properties.l2_cache_size as usize;
        Ok(Self { device, cache_bytes, default_stream, has_other_streams, has_panicked, stack })
    }

    /// Its place among the AMD GPUs that this process sees.
    pub fn ordinal(&self) -> usize {
        self.device.ordinal
    }

    /// The name of the product.
    pub fn name(&self) -> &str {
        &self.device.name
    }

    /// Its processor with that one's features, such as `gfx90a:sramecc+:xnack-`.
    pub fn processor(&self) -> &str {
        self.device.chip.processor().unwrap_or_default()
    }

    /// HIP's null stream.
    pub fn default_stream(&'static self) -> Arc<Stream> {
        self.default_stream.get_or_init(|| Stream::new(self, std::ptr::null_mut())).clone()
    }

    /// A stream whose work may overlap that of all others.
    ///
    /// # Errors
    /// HIP's.
    pub fn new_stream(&'static self) -> Result<Arc<Stream>, Error> {
        self.make_current()?;
        self.has_other_streams.store(true, Ordering::Relaxed);
        // SAFETY: the pointer is valid.
        let handle = answer(|stream| unsafe {
            api().hipStreamCreateWithFlags(stream, code::hipStreamNonBlocking)
        })?;
        Ok(Stream::new(self, handle))
    }

    /// Waits until the work of all its streams has ended.
    ///
    /// # Errors
    /// [`Error::Panic`] if a kernel in Rust has panicked, or HIP's.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.make_current()?;
        // SAFETY: it has no preconditions.
        unsafe { api().hipDeviceSynchronize() }?;
        Ok(self.check_for_panic()?)
    }

    /// Gives each thread at least so many bytes of stack, in kernels that recurse or call through pointers. HIP starts
    /// with 1 KB.
    ///
    /// # Errors
    /// HIP's, as for more than it allows.
    pub fn set_stack_size(&self, bytes: usize) -> Result<(), Error> {
        self.make_current()?;
        Ok(self.raise_stack(bytes)?)
    }

    pub(super) fn raise_stack(&self, bytes: usize) -> Answer {
        let _turn = lock(&self.stack);
        // SAFETY: the pointer is valid.
        unsafe {
            let is_enough =
                answer(|size| api().hipDeviceGetLimit(size, code::hipLimitStackSize))? >= bytes;
            if is_enough { Ok(()) } else { api().hipDeviceSetLimit(code::hipLimitStackSize, bytes) }
        }
    }

    /// After a panic it fails, as CUDA's contexts do, since buffers may hold values that were half written.
    #[inline]
    pub(super) fn make_current(&self) -> Answer {
        if self.has_panicked.load(Ordering::Relaxed) {
            return Err(Fault::PANIC);
        }
        self.select()
    }

    #[inline]
    pub(super) fn select(&self) -> Answer {
        // SAFETY: it has no preconditions.
        unsafe { api().hipSetDevice(self.ordinal() as u32) }
    }

    /// A kernel that panics only ends early, since HIP answers a trap by ending the process. So each wait asks.
    pub(super) fn check_for_panic(&self) -> Answer {
        if panic::find(Vendor::Amd, Some(self.ordinal())).is_none() {
            return Ok(());
        }
        // SAFETY: it has no preconditions. A kernel on another stream may still be writing its message.
        let _ = unsafe { api().hipDeviceSynchronize() };
        self.has_panicked.store(true, Ordering::Relaxed);
        Err(Fault::PANIC)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Context({})", self.device)
    }
}

/// A queue of launches and copies. Buffers are ordered between streams, so that no two uses race.
#[derive(Debug)]
pub struct Stream(pub(super) Arc<Queue>);

/// What a stream shares with the buffers that remember its work.
#[derive(Debug)]
pub(super) struct Queue {
    pub context: &'static Context,
    pub handle: Handle,
    marks: Mutex<Marks>,
}

// SAFETY: HIP's calls on a stream are thread-safe.
unsafe impl Send for Queue {}
// SAFETY: as for `Send`.
unsafe impl Sync for Queue {}

#[derive(Debug, Default)]
struct Marks {
    count: u64,
    events: Vec<Event>,
}

/// A point in a stream's work. Later points are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    /// The record with this number. Its event may stand for a later one by now, which is as safe to wait for.
    Recorded(u64),
    /// Whatever has been queued when someone asks.
    Latest,
}

impl Stream {
    fn new(context: &'static Context, handle: Handle) -> Arc<Self> {
        Arc::new(Self(Arc::new(Queue { context, handle, marks: Mutex::default() })))
    }

    /// The GPU that it belongs to.
    #[inline]
    pub fn context(&self) -> &'static Context {
        self.0.context
    }

    /// Its `hipStream_t`, for another library. Work that is queued through this is not ordered with other streams.
    pub fn hip_stream(&self) -> *mut c_void {
        self.0.handle
    }

    /// Waits until its work has ended.
    ///
    /// # Errors
    /// [`Error::Panic`] if a kernel in Rust has panicked on its GPU, or HIP's.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.context().make_current()?;
        Ok(self.wait()?)
    }

    pub(super) fn wait(&self) -> Answer {
        // SAFETY: the stream is alive.
        unsafe { api().hipStreamSynchronize(self.0.handle) }?;
        self.context().check_for_panic()
    }
}

impl Queue {
    /// Marks the end of the work so far. The context must be current.
    pub fn mark(&self) -> Mark {
        let is_shared = self.context.has_other_streams.load(Ordering::Relaxed);
        is_shared.then(|| self.record().ok()).flatten().map_or(Mark::Latest, Mark::Recorded)
    }

    fn record(&self) -> Answer<u64> {
        let mut marks = lock(&self.marks);
        // All are made at once, so that no later launch allocates.
        while (marks.events.len() as u64) < EVENTS_PER_STREAM {
            marks.events.push(Event::new(false)?);
        }
        // SAFETY: the stream is alive.
        unsafe { marks.events[(marks.count % EVENTS_PER_STREAM) as usize].record(self.handle) }?;
        marks.count += 1;
        Ok(marks.count - 1)
    }

    /// Makes another stream of the current context wait for a mark, which then is a recorded one.
    pub fn hold_up(&self, other: &Self, mark: &mut Mark) -> Answer {
        let number = match *mark {
            Mark::Recorded(number) => number,
            Mark::Latest => self.record()?,
        };
        *mark = Mark::Recorded(number);
        // SAFETY: the stream is alive.
        unsafe {
            lock(&self.marks).events[(number % EVENTS_PER_STREAM) as usize].hold_up(other.handle)
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: it is not used again, and HIP lets its work end. The null stream is never dropped.
        let _ = unsafe { api().hipStreamDestroy(self.handle) };
    }
}
