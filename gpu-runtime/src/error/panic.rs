//! The records in which kernels in Rust report a panic.
//!
//! On NVIDIA's GPUs a panic ends with a trap, after which the driver refuses every call in the context.
//! So the record is in the host's own memory, and is never freed.

use std::cell::UnsafeCell;
use std::ffi::CStr;
use std::sync::{Mutex, PoisonError};

use super::Error;
use crate::target::Vendor;

/// The module's variable for the record's address.
pub(crate) const RECORD: &CStr = c"__gpu_panic_record";
/// With a kernel's symbol, the name of a variable as large as the stack that the compiler did not count.
/// It has one byte if there is none. Any other odd size says that the kernel checks its stack. On NVIDIA's
/// GPUs it does so against the number of bytes at the variable's start.
pub(crate) const STACK_PREFIX: &[u8] = b"__gpu_stack_";

/// Every record that a module has been given, with the vendor and the ordinal of its device.
static RECORDS: Mutex<Vec<(Vendor, usize, &'static Record)>> = Mutex::new(Vec::new());

/// It fills one page.
#[repr(C, align(4096))]
pub(crate) struct Record(UnsafeCell<Content>);

// SAFETY: only a GPU writes it, and the host reads it once the driver has reported the kernel's end.
unsafe impl Sync for Record {}

/// Bundles hold kernels that write this, so its layout never changes. gpu-device has its twin.
#[derive(Clone, Copy)]
#[repr(C)]
struct Content {
    is_written: u32,
    line: u32,
    column: u32,
    /// What `values` are, each of which takes the place of a `{}` in the message.
    kind: u32,
    values: [u64; 2],
    kernel: Text<508>,
    file: Text<508>,
    message: Text<2044>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Text<const N: usize> {
    len: u32,
    bytes: [u8; N],
}

impl<const N: usize> Text<N> {
    fn to_text(self) -> String {
        String::from_utf8_lossy(&self.bytes[..N.min(self.len as usize)]).into_owned()
    }
}

impl Record {
    /// An empty one, for one module in one context.
    pub fn new() -> &'static Self {
        // SAFETY: it holds only integers.
        Box::leak(Box::new(Self(UnsafeCell::new(unsafe { std::mem::zeroed() }))))
    }

    /// Has [`find`] look at it for this device.
    pub fn register(&'static self, vendor: Vendor, ordinal: usize) {
        RECORDS.lock().unwrap_or_else(PoisonError::into_inner).push((vendor, ordinal, self));
    }

    pub fn as_ptr(&self) -> *mut std::ffi::c_void {
        self.0.get().cast()
    }
}

/// The panic of a kernel on this device, or with `None` on any.
pub(crate) fn find(vendor: Vendor, ordinal: Option<usize>) -> Option<Error> {
    let records = RECORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let of_device = records
        .iter()
        .filter(|one| one.0 == vendor && ordinal.is_none_or(|wanted| wanted == one.1));
    let mut contents = of_device.map(|(.., record)| record.0.get());
    // SAFETY: the memory is valid, and any bytes are a `Content`.
    let content = unsafe {
        contents.find(|one| (&raw const (**one).is_written).read_volatile() != 0)?.read_volatile()
    };
    Some(Error::Panic {
        kernel: content.kernel.to_text(),
        message: content.message(),
        file: content.file.to_text(),
        line: content.line,
        column: content.column,
    })
}

impl Content {
    fn message(&self) -> String {
        let mut message = self.message.to_text();
        for bits in self.values {
            let value = match self.kind {
                1 => bits.to_string(),
                2 => format!("{:?}", f32::from_bits(bits as u32)),
                3 => format!("{:?}", f64::from_bits(bits)),
                _ => break,
            };
            message = message.replacen("{}", &value, 1);
        }
        message
    }
}
