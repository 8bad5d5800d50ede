//! Queues and copies, and the thread that runs them.
//!
//! That thread lets work pile up until the host waits or pauses, and then takes what is ready in a random order. So two
//! pieces of work that nothing orders do run the wrong way round, sooner or later.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicU64};
use std::sync::{Mutex, Once};
use std::thread;
use std::time::Duration;

use super::signals::{Signal, WAITERS, now};
use super::{Handle, Out};
use crate::machine::{self, Gpu, memory};

/// How long after the latest work the GPU starts by itself, in nanoseconds.
const PATIENCE: u64 = 2_000_000;
const PACKET_BYTES: u64 = 64;
/// The kinds of packet.
const BARRIER_ON_VALUE: u16 = 0;
const INVALID: u16 = 1;
const DISPATCH: u16 = 2;
const BARRIER_ON_ALL: u16 = 3;

static QUEUES: Mutex<Vec<&'static Queue>> = Mutex::new(Vec::new());
static COPIES: Mutex<Vec<Copy>> = Mutex::new(Vec::new());
static LATEST_WORK: AtomicU64 = AtomicU64::new(0);

/// `amd_queue_t`, as far as HIP reads it.
#[derive(Default)]
#[repr(C, align(64))]
struct Queue {
    kind: u32,
    features: u32,
    packets: u64,
    doorbell: Handle,
    size: u32,
    unread: [u32; 7],
    written: AtomicU64,
    /// The upper halves of the addresses of shared and of private memory.
    apertures: [u32; 2],
    unread_later: [u32; 14],
    read: AtomicU64,
    unread_last: [u32; 30],
}

struct Copy {
    to: u64,
    from: u64,
    bytes: usize,
    after: Vec<Handle>,
    done: Handle,
}

impl Queue {
    fn packet(&self, index: u64) -> u64 {
        self.packets + index % u64::from(self.size) * PACKET_BYTES
    }

    fn header(&self, index: u64) -> &AtomicU16 {
        // SAFETY: the packets are never freed, and HIP writes a header atomically, after the rest.
        unsafe { AtomicU16::from_ptr(memory::pointer(self.packet(index)).cast()) }
    }

    /// The kind of the next packet, and its words.
    fn next(&self) -> (u16, [u64; 8]) {
        let index = self.read.load(SeqCst);
        let kind = self.header(index).load(SeqCst) & 0xff;
        // SAFETY: as in `header`.
        (kind, unsafe { memory::pointer(self.packet(index)).cast::<[u64; 8]>().read_volatile() })
    }

    fn is_ready(&self) -> bool {
        match self.next() {
            (INVALID, _) => false,
            (DISPATCH, _) => true,
            (BARRIER_ON_ALL, words) => have_ended(&words[1..6]),
            (BARRIER_ON_VALUE, [_, signal, wanted, mask, condition, ..]) => {
                let value = || Signal::at(signal).value.load(SeqCst) & mask as i64;
                signal == 0 || Signal::meets(value(), condition as u32, wanted as i64)
            }
            (kind, _) => crate::fail(format_args!("there is no packet of the kind {kind}")),
        }
    }

    fn run_next(&self, gpu: &mut Gpu) {
        let (index, start) = (self.read.load(SeqCst), now());
        let (kind, words) = self.next();
        if kind == DISPATCH {
            gpu.dispatch(self.packet(index)).unwrap_or_else(|problem| crate::fail(problem));
        }
        self.header(index).store(INVALID, SeqCst);
        self.read.store(index + 1, SeqCst);
        complete(words[7], start);
    }
}

fn have_ended(signals: &[Handle]) -> bool {
    signals.iter().all(|signal| *signal == 0 || Signal::at(*signal).value.load(SeqCst) == 0)
}

fn complete(signal: Handle, start: u64) {
    if signal != 0 {
        let Signal { value, times: [began, ended], .. } = Signal::at(signal);
        began.store(start, SeqCst);
        ended.store(now(), SeqCst);
        value.fetch_sub(1, SeqCst);
    }
}

pub fn note_new_work() {
    LATEST_WORK.store(now(), SeqCst);
}

pub fn start_gpu() {
    static STARTED: Once = Once::new();
    let run = || {
        let (mut gpu, mut random) = (Gpu::default(), fastrand::Rng::with_seed(1));
        loop {
            let is_due = WAITERS.load(SeqCst) > 0 || now() > LATEST_WORK.load(SeqCst) + PATIENCE;
            if !(is_due && run_one(&mut gpu, &mut random)) {
                thread::sleep(Duration::from_micros(30));
            }
        }
    };
    STARTED.call_once(|| drop(thread::spawn(run)));
}

/// Returns whether anything was ready.
fn run_one(gpu: &mut Gpu, random: &mut fastrand::Rng) -> bool {
    let queues =
        Vec::from_iter(QUEUES.lock().unwrap().iter().copied().filter(|queue| queue.is_ready()));
    let mut copies = COPIES.lock().unwrap();
    let ready_copies =
        Vec::from_iter((0..copies.len()).filter(|index| have_ended(&copies[*index].after)));
    let Some(choice) = random.choice(0..queues.len() + ready_copies.len()) else { return false };
    if let Some(queue) = queues.get(choice) {
        drop(copies);
        queue.run_next(gpu);
    } else {
        let (Copy { to, from, bytes, done, .. }, start) =
            (copies.remove(ready_copies[choice - queues.len()]), now());
        let [to, from] = [to, from].map(|address| {
            memory::checked(address, bytes).unwrap_or_else(|problem| crate::fail(problem))
        });
        // SAFETY: both sides were checked.
        unsafe { to.copy_from(from, bytes) };
        complete(done, start);
    }
    true
}

export! {
    fn hsa_queue_create(_agent: Handle, size: u32, kind: u32, _on_error: Out, _data: Out, _private: u32, _shared: u32, out: *mut Out) {
        let (packets, doorbell) = (memory::allocate(size as usize * PACKET_BYTES as usize, 0), Signal::create(0));
        let apertures = [machine::SHARED_APERTURE, machine::PRIVATE_APERTURE];
        let queue = &*Box::leak(Box::new(Queue { kind, features: 1, packets, doorbell, size, apertures, ..Queue::default() }));
        (0..size).for_each(|index| queue.header(index.into()).store(INVALID, SeqCst));
        QUEUES.lock().unwrap().push(queue);
        *out = std::ptr::from_ref(queue).cast_mut().cast()
    }

    fn hsa_queue_destroy() {}

    fn hsa_queue_add_write_index_screlease(queue: Out, count: u64) -> u64 {
        (*queue.cast::<Queue>()).written.fetch_add(count, SeqCst)
    }

    fn hsa_queue_load_write_index_relaxed(queue: Out) -> u64 {
        (*queue.cast::<Queue>()).written.load(SeqCst)
    }

    fn hsa_queue_load_read_index_relaxed(queue: Out) -> u64 {
        (*queue.cast::<Queue>()).read.load(SeqCst)
    }

    fn hsa_queue_load_read_index_scacquire(queue: Out) -> u64 {
        hsa_queue_load_read_index_relaxed(queue)
    }

    fn hsa_amd_memory_copy_engine_status(_to: Handle, _from: Handle, free_engines: *mut u32) {
        *free_engines = 0b11
    }

    fn hsa_amd_memory_async_copy(to: u64, _its: Handle, from: u64, _other: Handle, bytes: usize, count: u32, after: *const Handle, done: Handle) {
        let after = Vec::from_iter((0..count as usize).map(|index| *after.add(index)));
        COPIES.lock().unwrap().push(Copy { to, from, bytes, after, done });
        note_new_work()
    }

    fn hsa_amd_memory_async_copy_on_engine(to: u64, its: Handle, from: u64, other: Handle, bytes: usize, count: u32, after: *const Handle, done: Handle) {
        hsa_amd_memory_async_copy(to, its, from, other, bytes, count, after, done)
    }
}
