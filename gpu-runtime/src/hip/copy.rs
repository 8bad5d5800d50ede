//! Allocating buffers, and copies to, from and between them.

use cudarc::driver::ValidAsZeroBits;

use super::api::{Answer, api, pointer};
use super::buffer::{Buffer, Span, span_of};
use super::context::Stream;
use super::order::Order;
use crate::buffer::{Access, Slice, SliceMut};
use crate::error::Error;
use crate::target::Vendor;

/// Each of these fails with [`Error::InvalidLaunch`] for a buffer of another GPU or of another length, with
/// [`Error::Panic`] once a kernel in Rust has panicked, and with HIP's own errors.
impl Stream {
    /// A new buffer of zeros.
    pub fn alloc_zeros<T: ValidAsZeroBits>(&self, len: usize) -> Result<Buffer<T>, Error> {
        // SAFETY: the fill writes every element.
        let mut buffer = unsafe { Buffer::uninit(self.context(), len) }?;
        self.memset_zeros(&mut buffer)?;
        Ok(buffer)
    }

    /// Queues a fill with zeros.
    pub fn memset_zeros<T: ValidAsZeroBits>(
        &self,
        buffer: &mut impl SliceMut<T>,
    ) -> Result<(), Error> {
        let (to, bytes) = (self.span("memset_zeros", buffer, None)?, buffer.num_bytes());
        // SAFETY: the buffer has so many bytes.
        Ok(self
            .in_order(bytes, [(to, Access::Write)], || unsafe { self.clear(to.address, bytes) })?)
    }

    /// A new buffer with these values.
    pub fn clone_htod<T: Copy>(&self, values: &[T]) -> Result<Buffer<T>, Error> {
        // SAFETY: the copy writes every element.
        let mut buffer = unsafe { Buffer::uninit(self.context(), values.len()) }?;
        self.memcpy_htod(values, &mut buffer)?;
        Ok(buffer)
    }

    /// A new buffer with the values of another.
    pub fn clone_dtod<T: Copy>(&self, from: &impl Slice<T>) -> Result<Buffer<T>, Error> {
        // SAFETY: the copy writes every element.
        let mut buffer = unsafe { Buffer::uninit(self.context(), from.len()) }?;
        self.memcpy_dtod(from, &mut buffer)?;
        Ok(buffer)
    }

    /// The values of a buffer, once the work that writes them has ended.
    pub fn clone_dtoh<T: Copy>(&self, buffer: &impl Slice<T>) -> Result<Vec<T>, Error> {
        let from = self.span("download", buffer, None)?;
        let mut values = Vec::<T>::with_capacity(from.len);
        let to = values.as_mut_ptr().cast();
        let bytes = buffer.num_bytes();
        // SAFETY: both sides have so many bytes. The vector gets its length only if no kernel has panicked, which
        // could leave an invalid value.
        unsafe {
            self.in_order(bytes, [(from, Access::Read)], || self.read(from.address, to, bytes))?;
            self.synchronize()?;
            values.set_len(from.len);
        }
        Ok(values)
    }

    /// Copies the values into a buffer, and waits for the copy.
    pub fn memcpy_htod<T: Copy>(
        &self,
        values: &[T],
        buffer: &mut impl SliceMut<T>,
    ) -> Result<(), Error> {
        let (to, bytes) =
            (self.span("memcpy_htod", buffer, Some(values.len()))?, size_of_val(values));
        // SAFETY: both sides have so many bytes.
        let copy = || unsafe { self.write(to.address, values.as_ptr().cast(), bytes) };
        Ok(self.in_order(bytes, [(to, Access::Write)], copy)?)
    }

    /// Queues a copy between two buffers.
    pub fn memcpy_dtod<T: Copy>(
        &self,
        from: &impl Slice<T>,
        to: &mut impl SliceMut<T>,
    ) -> Result<(), Error> {
        let bytes = from.num_bytes();
        let (from, to) = (
            self.span("memcpy_dtod", from, None)?,
            self.span("memcpy_dtod", to, Some(from.len()))?,
        );
        // SAFETY: both have so many bytes, and the borrows keep them apart.
        let copy = || unsafe {
            api().hipMemcpyDtoDAsync(
                pointer(to.address),
                pointer(from.address),
                bytes,
                self.0.handle,
            )
        };
        Ok(self.in_order(bytes, [(from, Access::Read), (to, Access::Write)], copy)?)
    }
}

impl Stream {
    /// Checks that a buffer is on this stream's GPU, and has any length that is demanded. `caller` is for errors.
    fn span<'a, T: 'a, B: Slice<T>>(
        &self,
        caller: &'static str,
        buffer: &'a B,
        len: Option<usize>,
    ) -> Result<&'a Span, Error> {
        let refuse = |reason: String| Error::invalid_launch(caller, format!("the buffer {reason}"));
        let foreign = || Error::mixed_vendors(caller, &"the buffer", B::VENDOR, Vendor::Amd);
        let span = span_of::<T, B>(buffer).ok_or_else(foreign)?;
        match (self.objection(span), len) {
            (Some(objection), _) => Err(refuse(objection.to_owned())),
            (_, Some(len)) if len != span.len => {
                Err(refuse(format!("has {} elements, and its source has {len}", span.len)))
            }
            _ => Ok(span),
        }
    }

    #[inline]
    pub(super) fn objection(&self, span: &Span) -> Option<&'static str> {
        (span.ordinal() != self.context().ordinal()).then_some("is on another GPU than the stream")
    }

    /// Queues work on so many bytes after the earlier users of its buffers.
    fn in_order<const N: usize>(
        &self,
        bytes: usize,
        uses: [(&Span, Access); N],
        work: impl FnOnce() -> Answer,
    ) -> Answer {
        let order = Order::on(self)?;
        if bytes == 0 {
            return Ok(());
        }
        let acquired = uses.map(|(span, access)| span.acquire(&order, access));
        order.check()?;
        let outcome = work();
        acquired.iter().flatten().for_each(|one| order.record(one));
        outcome
    }

    /// Copies from the host, and waits.
    ///
    /// # Safety
    /// Both sides have so many bytes, and the context is current.
    pub(super) unsafe fn write(&self, address: u64, from: *const u8, bytes: usize) -> Answer {
        // SAFETY: the caller's promise, and the copy ends before this returns.
        unsafe {
            api().hipMemcpyHtoDAsync(pointer(address), from.cast_mut().cast(), bytes, self.0.handle)
        }?;
        self.wait()
    }

    /// Copies to the host, and waits.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    pub(super) unsafe fn read(&self, address: u64, to: *mut u8, bytes: usize) -> Answer {
        // SAFETY: the caller's promise, and the copy ends before this returns.
        unsafe { api().hipMemcpyDtoHAsync(to.cast(), pointer(address), bytes, self.0.handle) }?;
        self.wait()
    }

    /// # Safety
    /// There are so many bytes at the address, and the context is current.
    pub(super) unsafe fn clear(&self, address: u64, bytes: usize) -> Answer {
        // SAFETY: the caller's promise.
        unsafe { api().hipMemsetD8Async(pointer(address), 0, bytes, self.0.handle) }
    }
}
