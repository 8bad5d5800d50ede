//! The records in which kernels in Rust report a panic.
//!
//! A panic ends with a trap, after which the driver refuses every call in the context. So the record
//! is in the host's own memory, and is never freed.

use std::cell::UnsafeCell;
use std::sync::{Mutex, PoisonError};

use super::Error;

/// Every record that a module has been given, with the ordinal of its device.
static RECORDS: Mutex<Vec<(usize, &'static Record)>> = Mutex::new(Vec::new());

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
    /// An empty one, for one module in one context of this device.
    pub fn new(ordinal: usize) -> &'static Self {
        // SAFETY: it holds only integers.
        let record = Box::leak(Box::new(Self(UnsafeCell::new(unsafe { std::mem::zeroed() }))));
        RECORDS.lock().unwrap_or_else(PoisonError::into_inner).push((ordinal, record));
        record
    }

    pub fn as_ptr(&self) -> *mut std::ffi::c_void {
        self.0.get().cast()
    }
}

/// The panic of a kernel on this device, or with `None` on any.
pub(crate) fn find(ordinal: Option<usize>) -> Option<Error> {
    let records = RECORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let of_device = records.iter().filter(|(own, _)| ordinal.is_none_or(|wanted| wanted == *own));
    // SAFETY: the memory is valid, and any bytes are a `Content`.
    let mut contents = of_device.map(|(_, record)| unsafe { record.0.get().read_volatile() });
    let content = contents.find(|content| content.is_written != 0)?;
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
