//! What the rest of this crate needs of a vendor's driver. The folders `cuda` and `hip` each provide it.
//!
//! Nothing here can be named outside the crate. The items are `pub` only because public traits have them as bounds.

use std::ffi::{CStr, c_void};
use std::mem::{MaybeUninit, transmute};
use std::sync::Arc;
use std::time::Duration;

use crate::buffer::{Slice, SliceMut};
use crate::device::Device;
use crate::dim::Dim;
use crate::error::Error;
use crate::object::Object;
use crate::parameter::TileCopy;
use crate::shape::{Launch, Shape};
use crate::target::Vendor;
use crate::types::TensorMap;

/// One vendor's driver. Unless it says otherwise, a call needs its context to be current.
pub trait Backend: Sized + 'static {
    const VENDOR: Vendor;
    /// Whether an image is loaded for each device, and not once for all.
    const LOADS_FOR_EACH_DEVICE: bool;

    type Context: 'static;
    type Stream: 'static;
    /// What [`upload`](crate::upload) gives.
    type Buffer<T>: SliceMut<T> + crate::buffer::Sealed<Element = T>;
    /// The driver's own error.
    type Fault: Copy;
    /// A loaded image. It is never unloaded.
    type Library: Copy + Send + 'static;
    /// A kernel of a library, on one device.
    type Kernel: Send + Sync + 'static;
    /// That kernel in a context which lives for `'a`.
    type Function<'a>: Copy;
    /// The ordering of one launch against the other users of its buffers.
    type Order<'a>;
    /// What is left to do for one buffer once the launch is queued. The default is nothing.
    type Pending<'a>: Default;
    /// Memory that only its stream uses, and that is freed after that stream's work.
    type Scratch<'a>;
    /// Two events that tell the time.
    type Interval;
    /// While it lives, this thread's waits and allocations do not disturb another stream's capture.
    type BesideCaptures;

    // Errors.

    fn error(fault: Self::Fault, subject: Option<&'static str>) -> Error;
    /// Whether it says that an image lacks a symbol.
    fn is_not_found(fault: Self::Fault) -> bool;
    /// Why the driver refused an image, if that is what the fault means. `toolkit` is the release that built it.
    fn refusal(fault: Self::Fault, device: &Device, toolkit: Option<(u32, u32)>) -> Option<String>;
    /// What to do about a module with no code for the device, if that is not to build some.
    fn special_cure() -> Option<String> {
        None
    }

    // Devices. None of these needs a current context.

    fn device_count() -> Result<usize, Error>;
    fn context_of(stream: &Self::Stream) -> &Self::Context;
    fn ordinal(context: &Self::Context) -> usize;
    fn make_current(context: &Self::Context) -> Result<(), Error>;
    fn describe(context: &Self::Context) -> Result<Device, Error>;

    // Code.

    /// How well the device runs an object, where more is better. `None` if it cannot.
    fn fitness(object: &Object, device: &Device) -> Option<impl Ord>;

    /// # Safety
    /// The image is whole and aligned. The driver is given no length to check.
    unsafe fn load(image: &'static [u8]) -> Result<Self::Library, Self::Fault>;

    /// The address and the size of a variable.
    fn variable(library: Self::Library, symbol: &CStr) -> Result<(u64, usize), Self::Fault>;

    /// # Safety
    /// It is in Rust only if gpu-build made the library of a crate.
    unsafe fn kernel(
        library: Self::Library,
        symbol: &'static CStr,
        is_in_rust: bool,
        context: &Self::Context,
    ) -> Result<(Self::Kernel, KernelLimits), Self::Fault>;

    /// Makes the context current, and gives the kernel's function in it.
    fn function<'a>(
        kernel: &Self::Kernel,
        context: &'a Self::Context,
    ) -> Result<Self::Function<'a>, Self::Fault>;

    /// Loads the function's code now, if the driver puts that off.
    fn preload(_: Self::Function<'_>) -> Result<(), Self::Fault> {
        Ok(())
    }

    // Launches.

    /// Allows more dynamic shared memory than the kernel's plain limit. `most` is the same at every call.
    fn allow_shared_memory(_: &Self::Kernel, _most: u32) -> Result<(), Self::Fault> {
        Ok(())
    }

    /// Allows the largest clusters, and says how many blocks those have for such a launch.
    fn allow_large_clusters(
        _: &Self::Kernel,
        _: Self::Function<'_>,
        _: Shape,
    ) -> Result<u32, Self::Fault> {
        Ok(1)
    }

    /// How many such clusters the whole device holds.
    fn resident_clusters(
        _: Self::Function<'_>,
        _: Shape,
        _cluster: Dim,
    ) -> Result<u32, Self::Fault> {
        Ok(0)
    }

    /// How many multiprocessors the context has, if it may have fewer than its device.
    fn multiprocessors(_: Self::Function<'_>) -> Option<u32> {
        None
    }

    fn blocks_per_multiprocessor(
        function: Self::Function<'_>,
        shape: Shape,
    ) -> Result<u32, Self::Fault>;
    /// The block size that fills the device best, with so many bytes of dynamic shared memory.
    fn best_block_size(
        function: Self::Function<'_>,
        shared_memory: u32,
    ) -> Result<u32, Self::Fault>;

    /// Describes the matrix to the device's copy engine. A device whose code uses none gets zeros.
    fn tensor_map(
        _: Self::Function<'_>,
        _: &Device,
        _: &TiledMatrix,
    ) -> Result<TensorMap, Self::Fault> {
        Ok(TensorMap::default())
    }

    /// # Safety
    /// The stream is one of the function's context, `arguments` holds the address of a value for each parameter,
    /// and the kernel is sound with those values and this shape.
    unsafe fn launch(
        function: Self::Function<'_>,
        shape: Shape,
        stream: &Self::Stream,
        arguments: *mut *mut c_void,
    ) -> Result<(), Self::Fault>;

    // Ordering. A launch begins an order, acquires each buffer, is queued, records each buffer, and ends the order.

    /// Whether a launch needs no order at all, if each of its buffers has a quiet address.
    fn can_be_quiet(_: &Self::Stream, _: &Launch) -> bool {
        false
    }

    /// For after a launch without an order.
    fn end_quietly(_: &Self::Stream) -> Result<(), Self::Fault> {
        Ok(())
    }

    fn begin_order<'a>(
        stream: &'a Self::Stream,
        launch: &Launch,
        kernel: &'static str,
    ) -> Result<Self::Order<'a>, Error>;

    /// Whether a buffer with a quiet address need not be acquired.
    fn skips_quiet_buffers(_: &Self::Order<'_>) -> bool {
        false
    }

    /// Reports a wait that failed, unless the launch itself will.
    fn check_waits(_: &Self::Order<'_>) -> Result<(), Self::Fault> {
        Ok(())
    }

    /// Whether the launch that has just been queued may stand.
    fn confirm(_: &Self::Order<'_>, _: &Launch, _kernel: &'static str) -> Result<(), Error> {
        Ok(())
    }

    fn record(order: &Self::Order<'_>, pending: &Self::Pending<'_>) -> Result<(), Self::Fault>;

    fn end_order(_: &Self::Order<'_>) -> Result<(), Self::Fault> {
        Ok(())
    }

    // Buffers, which must be this vendor's. These calls make the context current themselves.

    /// Says why a safe launcher cannot trust the buffer on this stream, if it cannot.
    fn objection<T>(stream: &Self::Stream, buffer: &impl Slice<T>) -> Option<&'static str>;
    /// Finds the buffer's address, and orders nothing.
    fn address_of<T>(stream: &Self::Stream, buffer: &impl Slice<T>) -> Result<u64, Self::Fault>;
    fn upload<T: Copy>(stream: Holder<Self>, values: &[T]) -> Result<Self::Buffer<T>, Error>;
    fn download<T: Copy>(stream: &Self::Stream, buffer: &impl Slice<T>) -> Result<Vec<T>, Error>;
    fn duplicate<T: Copy>(
        stream: Holder<Self>,
        buffer: &impl Slice<T>,
    ) -> Result<Self::Buffer<T>, Error>;
    /// Copies between buffers of one length. The caller waits for the stream before it lets go of `from`.
    fn overwrite<T: Copy>(
        stream: &Self::Stream,
        from: &impl Slice<T>,
        to: &mut Self::Buffer<T>,
    ) -> Result<(), Error>;
    fn synchronize(stream: &Self::Stream) -> Result<(), Error>;

    // Plain memory.

    /// Copies the value after the work on the stream, and waits for the copy.
    ///
    /// # Safety
    /// There is room for a `T` at the address.
    unsafe fn write<T>(stream: &Self::Stream, address: u64, value: &T) -> Result<(), Self::Fault>;

    /// # Safety
    /// As for [`write`](Self::write).
    unsafe fn read<T>(
        stream: &Self::Stream,
        address: u64,
        value: &mut MaybeUninit<T>,
    ) -> Result<(), Self::Fault>;

    /// Gives the memory and its address.
    fn scratch(
        stream: &Self::Stream,
        bytes: usize,
    ) -> Result<(Self::Scratch<'_>, u64), Self::Fault>;

    /// Queues a fill with zeros.
    ///
    /// # Safety
    /// There are so many bytes at the address, which only this stream uses.
    unsafe fn clear(stream: &Self::Stream, address: u64, bytes: usize) -> Result<(), Self::Fault>;

    // Timing. These calls make the context current themselves.

    fn is_capturing(_: &Self::Stream) -> bool {
        false
    }

    fn beside_captures() -> Result<Self::BesideCaptures, Error>;
    fn cache_bytes(context: &Self::Context) -> Result<usize, Error>;
    fn interval(stream: &Self::Stream) -> Result<Self::Interval, Error>;
    fn start(interval: &Self::Interval, stream: &Self::Stream) -> Result<(), Error>;
    fn end(interval: &Self::Interval, stream: &Self::Stream) -> Result<(), Error>;
    /// It waits for the end.
    fn length(interval: &Self::Interval) -> Result<Duration, Error>;
}

/// For `map_err`: names what a driver call was about.
pub fn about<B: Backend>(subject: &'static str) -> impl Fn(B::Fault) -> Error + Copy {
    move |fault| B::error(fault, Some(subject))
}

/// A stream, with the `Arc` that holds it if the caller had one.
pub type Holder<'a, B> = (&'a <B as Backend>::Stream, Option<&'a Arc<<B as Backend>::Stream>>);

/// What the driver says of a loaded kernel.
pub struct KernelLimits {
    pub max_threads: u32,
    pub static_shared_memory: u32,
    /// The most dynamic shared memory that needs no opt-in.
    pub plain_shared_memory: u32,
}

/// A matrix that a kernel in Rust reads in tiles.
pub struct TiledMatrix {
    pub address: u64,
    pub rows: u64,
    pub columns: u64,
    pub pitch_bytes: u64,
    pub element_bytes: u64,
    pub copy: TileCopy,
}

/// Makes a launch's stream wait for a buffer's earlier users, and gives the buffer's address.
pub type Acquire<B> = for<'s, 'o> unsafe fn(
    *mut (),
    &'s <B as Backend>::Order<'o>,
) -> (u64, <B as Backend>::Pending<'s>);

/// A buffer that a launch borrows, without its type.
pub struct Borrow {
    pub vendor: Vendor,
    buffer: *mut (),
    acquire: *const (),
    /// Its address, if it has no event to wait for or to record.
    pub quiet_address: Option<u64>,
}

impl Borrow {
    #[inline(always)]
    pub fn new<B: Backend>(
        buffer: *mut (),
        acquire: Acquire<B>,
        quiet_address: Option<u64>,
    ) -> Self {
        Self { vendor: B::VENDOR, buffer, acquire: acquire as *const (), quiet_address }
    }

    /// `None` for another vendor's buffer.
    ///
    /// # Safety
    /// The buffer is still borrowed, for `'a`.
    #[inline(always)]
    pub unsafe fn acquire<'a, B: Backend>(
        self,
        order: &'a B::Order<'_>,
    ) -> Option<(u64, B::Pending<'a>)> {
        // SAFETY: each vendor has one back end, so the function has the type that `new` was given.
        (self.vendor == B::VENDOR).then(|| unsafe {
            transmute::<*const (), Acquire<B>>(self.acquire)(self.buffer, order)
        })
    }
}
