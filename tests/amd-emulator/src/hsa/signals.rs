//! Signals: counters that the host and the GPU change and wait for.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use super::{Handle, Out, queues};
use crate::machine::memory;

/// How many of the host's threads are waiting for the GPU.
pub static WAITERS: AtomicUsize = AtomicUsize::new(0);
/// A waiter looks less often the longer it has waited, since HIP may keep hundreds of them.
const PAUSES: [Duration; 2] = [Duration::from_micros(30), Duration::from_millis(5)];

/// The start of `amd_signal_t`, which kernels read too.
#[repr(C)]
pub struct Signal {
    kind: u64,
    pub value: AtomicI64,
    mailbox: [u64; 2],
    /// When the work that it stands for began and ended.
    pub times: [AtomicU64; 2],
}

impl Signal {
    /// Signals are never freed.
    pub fn create(value: i64) -> Handle {
        let handle = memory::allocate(64, 0);
        Self::at(handle).value.store(value, SeqCst);
        handle
    }

    pub fn at(handle: Handle) -> &'static Self {
        // SAFETY: HIP passes only handles that `create` made.
        unsafe { &*memory::pointer(handle).cast() }
    }

    /// `condition` is an `hsa_signal_condition_t`.
    pub fn meets(value: i64, condition: u32, wanted: i64) -> bool {
        [value == wanted, value != wanted, value < wanted, value >= wanted][condition as usize]
    }

    fn wait(&self, condition: u32, wanted: i64, limit: Duration) -> i64 {
        let start = Instant::now();
        loop {
            let value = self.value.load(SeqCst);
            if Self::meets(value, condition, wanted) || start.elapsed() >= limit {
                return value;
            }
            thread::sleep((start.elapsed() / 2).clamp(PAUSES[0], PAUSES[1]));
        }
    }
}

/// The time in nanoseconds.
pub fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    1 + START.elapsed().as_nanos() as u64
}

export! {
    fn hsa_signal_create(value: i64, _count: u32, _agents: Out, signal: *mut Handle) {
        *signal = Signal::create(value)
    }

    fn hsa_amd_signal_create(value: i64, _count: u32, _agents: Out, _flags: u64, signal: *mut Handle) {
        *signal = Signal::create(value)
    }

    fn hsa_signal_destroy() {}

    fn hsa_signal_load_relaxed(signal: Handle) -> i64 {
        Signal::at(signal).value.load(SeqCst)
    }

    fn hsa_signal_add_relaxed(signal: Handle, amount: i64) {
        Signal::at(signal).value.fetch_add(amount, SeqCst)
    }

    fn hsa_signal_subtract_relaxed(signal: Handle, amount: i64) {
        Signal::at(signal).value.fetch_sub(amount, SeqCst)
    }

    fn hsa_signal_silent_store_relaxed(signal: Handle, value: i64) {
        Signal::at(signal).value.store(value, SeqCst)
    }

    fn hsa_signal_store_relaxed(signal: Handle, value: i64) {
        Signal::at(signal).value.store(value, SeqCst)
    }

    // HIP rings a queue's doorbell with this.
    fn hsa_signal_store_screlease(signal: Handle, value: i64) {
        Signal::at(signal).value.store(value, SeqCst);
        queues::note_new_work()
    }

    fn hsa_signal_wait_scacquire(signal: Handle, condition: u32, wanted: i64, nanoseconds: u64, _hint: u32) -> i64 {
        WAITERS.fetch_add(1, SeqCst);
        let value = Signal::at(signal).wait(condition, wanted, Duration::from_nanos(nanoseconds));
        WAITERS.fetch_sub(1, SeqCst);
        value
    }

    // The handler is called again for as long as it returns true.
    fn hsa_amd_signal_async_handler(signal: Handle, condition: u32, wanted: i64, handler: extern "C" fn(i64, usize) -> bool, data: usize) {
        thread::spawn(move || while handler(Signal::at(signal).wait(condition, wanted, Duration::MAX), data) {})
    }

    fn hsa_amd_profiling_get_dispatch_time(_agent: Handle, signal: Handle, times: *mut [u64; 2]) {
        *times = Signal::at(signal).times.each_ref().map(|time| time.load(SeqCst))
    }

    fn hsa_amd_profiling_get_async_copy_time(signal: Handle, times: *mut [u64; 2]) {
        hsa_amd_profiling_get_dispatch_time(0, signal, times)
    }
}
