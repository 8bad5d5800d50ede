//! A panic writes a record into the host's memory, and then stops the kernel.
//!
//! gpu-build puts the exported functions here in place of the standard library's. Formatting takes
//! registers from the whole kernel, so the common panics leave their numbers for the host to format.

use std::fmt::{self, Write};
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use crate::atomic::{self, Atomic, System};

/// Bundles hold kernels that write this, so its layout never changes. gpu-runtime has its twin.
#[repr(C)]
struct Record {
    is_written: u32,
    line: u32,
    column: u32,
    /// What `values` are, each of which takes the place of a `{}` in the message.
    kind: Values,
    values: [u64; 2],
    kernel: Text<508>,
    file: Text<508>,
    message: Text<2044>,
}

#[derive(Clone, Copy)]
#[repr(u32)]
enum Values {
    None = 0,
    Integers = 1,
    F32 = 2,
    F64 = 3,
}

#[repr(C)]
struct Text<const N: usize> {
    len: u32,
    bytes: [u8; N],
}

/// gpu-runtime sets it before the module's first launch. Without it, a panic only stops the kernel.
#[unsafe(export_name = "__gpu_panic_record")]
static mut RECORD: *mut Record = std::ptr::null_mut();

/// Whether a thread has panicked. Only the first writes the record.
static HAS_PANICKED: Atomic<u32> = Atomic::new(0);

/// How often a later thread looks at that before it gives up, which is about a second. It cannot
/// stop the kernel at once, since the first would not finish the record.
const PATIENCE: u32 = 1 << 21;

// SAFETY: gpu-build defines these with the same types.
unsafe extern "Rust" {
    /// The name of the kernel that is running, with a NUL after it.
    safe fn __gpu_kernel_name() -> *const u8;
    safe fn __gpu_trap() -> !;
    safe fn __gpu_is_nvidia() -> u32;
}

/// Appends to a text in the host's memory, which is too slow to read back. It cuts off what does not fit.
struct Writer<const N: usize> {
    text: *mut Text<N>,
    len: usize,
}

impl<const N: usize> Writer<N> {
    /// # Safety
    /// The text is valid, and no other thread writes it.
    #[inline(always)]
    unsafe fn new(text: *mut Text<N>) -> Self {
        Self { text, len: 0 }
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        if self.len < N {
            // SAFETY: the promise made to `new`. Volatile writes keep the loops around this short.
            unsafe {
                (&raw mut (*self.text).bytes).cast::<u8>().add(self.len).write_volatile(byte);
                self.len += 1;
                (&raw mut (*self.text).len).write_volatile(self.len as u32);
            }
        }
    }

    #[inline(always)]
    fn push_all(&mut self, text: &str) {
        let mut rest = text.as_bytes();
        // The exit in the middle keeps the loop from being unrolled.
        while self.len < N
            && let [byte, later @ ..] = rest
        {
            self.push(*byte);
            rest = later;
        }
    }
}

impl<const N: usize> Write for Writer<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_all(text);
        Ok(())
    }
}

/// Gives the record to the first thread that panics. Only the message is then missing in it.
///
/// On NVIDIA's GPUs it returns to no other thread. On AMD's, a thread can only stop with its whole wavefront, which
/// may hold the first. So it returns to all, and they stop together.
#[inline(never)]
fn begin(mut kernel: *const u8, location: &Location) -> Option<NonNull<Record>> {
    // SAFETY: the host writes it before any kernel runs.
    let record = unsafe { (&raw const RECORD).read_volatile() };
    if record.is_null() || HAS_PANICKED.swap(1, Ordering::Relaxed) != 0 {
        if __gpu_is_nvidia() == 0 {
            return None;
        }
        let mut looks = 0;
        while looks < PATIENCE && !record.is_null() {
            looks += HAS_PANICKED.load(Ordering::Relaxed);
        }
        __gpu_trap();
    }
    // SAFETY: the record is valid, only this thread gets here, and the name ends in a NUL.
    unsafe {
        (*record).line = location.line();
        (*record).column = location.column();
        Writer::new(&raw mut (*record).file).push_all(location.file());
        let mut name = Writer::new(&raw mut (*record).kernel);
        while kernel.read() != 0 {
            name.push(kernel.read());
            kernel = kernel.add(1);
        }
        (&raw mut (*record).is_written).write_volatile(1);
    }
    NonNull::new(record)
}

fn finish() -> ! {
    atomic::fence::<System>(Ordering::SeqCst);
    __gpu_trap()
}

/// What is mostly constant about a panic, as the first arguments of `report` have it.
#[repr(C)]
struct Site<'a> {
    kernel: *const u8,
    location: &'a Location<'a>,
    message: *const u8,
    len: usize,
    kind: Values,
}

/// Where the first five arguments are constants, gpu-build calls the next function in its place, with
/// a constant `Site`. ptxas would otherwise load them into registers on the kernel's usual path.
#[unsafe(export_name = "__gpu_report")]
fn report(
    kernel: *const u8,
    location: &Location,
    message: &str,
    kind: Values,
    first: u64,
    second: u64,
) -> ! {
    let site = Site { kernel, location, message: message.as_ptr(), len: message.len(), kind };
    report_site(&site, first, second)
}

/// gpu-build never inlines this, nor the functions before and after it.
#[unsafe(export_name = "__gpu_report_site")]
fn report_site(site: &Site, first: u64, second: u64) -> ! {
    if let Some(record) = begin(site.kernel, site.location).map(NonNull::as_ptr) {
        // SAFETY: `begin` gave the record to this thread alone, and the site has the parts of a `str`.
        unsafe {
            (*record).kind = site.kind;
            (*record).values = [first, second];
            let message =
                str::from_utf8_unchecked(std::slice::from_raw_parts(site.message, site.len));
            Writer::new(&raw mut (*record).message).push_all(message);
        }
    }
    finish()
}

#[unsafe(export_name = "__gpu_report_formatted")]
fn report_formatted(kernel: *const u8, location: &Location, message: &dyn fmt::Display) -> ! {
    if let Some(record) = begin(kernel, location).map(NonNull::as_ptr) {
        // SAFETY: `begin` gave the record to this thread alone.
        let mut writer = unsafe { Writer::new(&raw mut (*record).message) };
        // A message that stops short is better than none.
        let _ = write!(writer, "{message}");
    }
    finish()
}

/// gpu-build calls it in place of a call for which the stack has no room.
#[unsafe(export_name = "__gpu_report_overflow")]
fn report_overflow(kernel: *const u8) -> ! {
    let message = match __gpu_is_nvidia() {
        0 => "the stack overflowed. Give it more with `context.set_stack_size(bytes)`",
        _ => {
            "the stack overflowed. Give it more with `context.set_limit(CU_LIMIT_STACK_SIZE, bytes)`"
        }
    };
    report(kernel, Location::caller(), message, Values::None, 0, 0)
}

#[track_caller]
fn with_values(message: &str, kind: Values, [first, second]: [u64; 2]) -> ! {
    report(__gpu_kernel_name(), Location::caller(), message, kind, first, second)
}

#[track_caller]
fn with_integers(message: &str, first: usize, second: usize) -> ! {
    with_values(message, Values::Integers, [first as u64, second as u64])
}

/// The panic handler.
#[unsafe(export_name = "__gpu_replace.handler")]
fn handler(info: &core::panic::PanicInfo) -> ! {
    let kernel = __gpu_kernel_name();
    let location = info.location().unwrap_or(Location::caller());
    match info.message().as_str() {
        Some(message) => report(kernel, location, message, Values::None, 0, 0),
        None => report_formatted(kernel, location, &info.message()),
    }
}

#[unsafe(export_name = "__gpu_replace.message")]
#[track_caller]
fn message(message: &str) -> ! {
    with_values(message, Values::None, [0; 2])
}

#[unsafe(export_name = "__gpu_replace.abort")]
fn abort() -> ! {
    message("the kernel aborted")
}

/// It starts each function that needs an optional feature of the host's processor.
#[unsafe(export_name = "__gpu_replace.host_feature")]
fn host_feature() -> ! {
    message(
        "a function needs a feature of the host's processor, and its caller did not check for that",
    )
}

#[unsafe(export_name = "__gpu_replace.index")]
#[track_caller]
fn index(index: usize, len: usize) -> ! {
    with_integers("index out of bounds: the len is {} but the index is {}", len, index)
}

#[unsafe(export_name = "__gpu_replace.range")]
#[track_caller]
fn range(start: usize, end: usize, len: usize) -> ! {
    if start > len {
        range_start(start, len)
    } else if start > end && end <= len {
        range_order(start, end)
    } else {
        range_end(end, len)
    }
}

#[unsafe(export_name = "__gpu_replace.range_start")]
#[track_caller]
fn range_start(start: usize, len: usize) -> ! {
    with_integers("range start index {} out of range for slice of length {}", start, len)
}

#[unsafe(export_name = "__gpu_replace.range_end")]
#[track_caller]
fn range_end(end: usize, len: usize) -> ! {
    with_integers("range end index {} out of range for slice of length {}", end, len)
}

#[unsafe(export_name = "__gpu_replace.range_order")]
#[track_caller]
fn range_order(start: usize, end: usize) -> ! {
    with_integers("slice index starts at {} but ends at {}", start, end)
}

#[unsafe(export_name = "__gpu_replace.copy")]
#[track_caller]
fn copy(destination: usize, source: usize) -> ! {
    let message = "copy_from_slice: the source has {} elements and the destination has {}";
    with_integers(message, source, destination)
}

const BAD_CLAMP: &str = "min > max, or either was NaN. min = {}, max = {}";

#[unsafe(export_name = "__gpu_replace.clamp_f32")]
#[track_caller]
fn clamp_f32(min: f32, max: f32) -> ! {
    with_values(BAD_CLAMP, Values::F32, [min.to_bits().into(), max.to_bits().into()])
}

#[unsafe(export_name = "__gpu_replace.clamp_f64")]
#[track_caller]
fn clamp_f64(min: f64, max: f64) -> ! {
    with_values(BAD_CLAMP, Values::F64, [min.to_bits(), max.to_bits()])
}
