//! Joins this folder's parts to the trait that the rest of the crate knows.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;

use super::api::{self, Answer, Fault, code};
use super::buffer::{Allocation, Buffer, span_of};
use super::context::{Context, Stream};
use super::event::Event;
use super::images;
use super::kernel::{Function, Library};
use super::order::{Acquired, Order};
use crate::backend::{Backend, Holder, KernelLimits};
use crate::buffer::Slice;
use crate::device::Device;
use crate::error::Error;
use crate::object::{Format, Object};
use crate::shape::{Launch, Shape};
use crate::target::Vendor;

pub enum Hip {}

impl Backend for Hip {
    const VENDOR: Vendor = Vendor::Amd;
    const LOADS_FOR_EACH_DEVICE: bool = true;

    type Context = Context;
    type Stream = Stream;
    type Buffer<T> = Buffer<T>;
    type Fault = Fault;
    type Library = Library;
    type Kernel = Function;
    type Function<'a> = Function;
    type Order<'a> = Order<'a>;
    type Pending<'a> = Option<Acquired<'a>>;
    type Scratch<'a> = Allocation;
    type Interval = (&'static Context, [Event; 2]);
    type BesideCaptures = ();

    fn error(fault: Fault, subject: Option<&'static str>) -> Error {
        fault.about(subject)
    }

    fn is_not_found(fault: Fault) -> bool {
        fault.0 == code::hipErrorNotFound
    }

    fn refusal(fault: Fault, device: &Device, _: Option<(u32, u32)>) -> Option<String> {
        let refusals = [
            code::hipErrorInvalidImage,
            code::hipErrorNoBinaryForGpu,
            code::hipErrorInvalidKernelFile,
            code::hipErrorSharedObjectInitFailed,
        ];
        let (major, minor) = api::require().ok().filter(|_| refusals.contains(&fault.0))?.release;
        Some(format!(
            "was refused for {device} by HIP {major}.{minor}: {}. A generic target needs HIP 6.4, and a new version of \
             code object needs a new HIP. Update it, or rebuild for {} with `rocdl(Rocdl::new().abi(500))`",
            fault.about(None),
            device.chip.target()
        ))
    }

    fn device_count() -> Result<usize, Error> {
        Ok(api::require()?.device_count)
    }

    #[inline(always)]
    fn context_of(stream: &Stream) -> &Context {
        stream.context()
    }

    #[inline(always)]
    fn ordinal(context: &Context) -> usize {
        context.ordinal()
    }

    fn make_current(context: &Context) -> Result<(), Error> {
        Ok(context.make_current()?)
    }

    fn describe(context: &Context) -> Result<Device, Error> {
        Ok(context.device.clone())
    }

    fn fitness(object: &Object, device: &Device) -> Option<impl Ord> {
        let target = object.target.name().filter(|_| object.format == Format::Hsaco)?;
        images::fitness(target, device.chip.processor()?)
    }

    unsafe fn load(image: &'static [u8]) -> Answer<Library> {
        // SAFETY: the caller's promise is the same.
        unsafe { Library::load(image) }
    }

    fn variable(library: Library, symbol: &CStr) -> Answer<(u64, usize)> {
        library.variable(symbol)
    }

    unsafe fn kernel(
        library: Library,
        symbol: &'static CStr,
        is_in_rust: bool,
        context: &Context,
    ) -> Answer<(Function, KernelLimits)> {
        let function = library.function(symbol)?;
        if is_in_rust {
            // SAFETY: the caller's promise is the same.
            unsafe { library.prepare_for_rust(symbol, function, context) }?;
        }
        Ok((function, function.limits(context)?))
    }

    #[inline(always)]
    fn function(kernel: &Function, context: &Context) -> Answer<Function> {
        context.make_current().map(|()| *kernel)
    }

    fn blocks_per_multiprocessor(function: Function, shape: Shape) -> Answer<u32> {
        function.blocks_per_multiprocessor(shape)
    }

    fn best_block_size(function: Function, shared_memory: u32) -> Answer<u32> {
        function.best_block_size(shared_memory)
    }

    #[inline(always)]
    unsafe fn launch(
        function: Function,
        shape: Shape,
        stream: &Stream,
        arguments: *mut *mut c_void,
    ) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { function.launch(shape, stream, arguments) }
    }

    #[inline(always)]
    fn begin_order<'a>(
        stream: &'a Stream,
        _: &Launch,
        kernel: &'static str,
    ) -> Result<Order<'a>, Error> {
        Order::on(stream).map_err(|fault| fault.about(Some(kernel)))
    }

    #[inline(always)]
    fn check_waits(order: &Order<'_>) -> Answer {
        order.check()
    }

    #[inline(always)]
    fn record(order: &Order<'_>, pending: &Option<Acquired<'_>>) -> Answer {
        pending.iter().for_each(|acquired| order.record(acquired));
        Ok(())
    }

    #[inline]
    fn objection<T>(stream: &Stream, buffer: &impl Slice<T>) -> Option<&'static str> {
        stream.objection(span_of::<T, _>(buffer)?)
    }

    #[inline]
    fn address_of<T>(_: &Stream, buffer: &impl Slice<T>) -> Answer<u64> {
        span_of::<T, _>(buffer).map(|span| span.address).ok_or(Fault(code::hipErrorInvalidDevice))
    }

    fn upload<T: Copy>((stream, _): Holder<Self>, values: &[T]) -> Result<Buffer<T>, Error> {
        stream.clone_htod(values)
    }

    fn download<T: Copy>(stream: &Stream, buffer: &impl Slice<T>) -> Result<Vec<T>, Error> {
        stream.clone_dtoh(buffer)
    }

    fn duplicate<T: Copy>(
        (stream, _): Holder<Self>,
        buffer: &impl Slice<T>,
    ) -> Result<Buffer<T>, Error> {
        stream.clone_dtod(buffer)
    }

    fn overwrite<T: Copy>(
        stream: &Stream,
        from: &impl Slice<T>,
        to: &mut Buffer<T>,
    ) -> Result<(), Error> {
        stream.memcpy_dtod(from, to)
    }

    fn synchronize(stream: &Stream) -> Result<(), Error> {
        stream.synchronize()
    }

    unsafe fn write<T>(stream: &Stream, address: u64, value: &T) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { stream.write(address, std::ptr::from_ref(value).cast(), size_of::<T>()) }
    }

    unsafe fn read<T>(stream: &Stream, address: u64, value: &mut MaybeUninit<T>) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { stream.read(address, value.as_mut_ptr().cast(), size_of::<T>()) }
    }

    fn scratch(stream: &Stream, bytes: usize) -> Answer<(Allocation, u64)> {
        let memory = Allocation::new(stream.context(), bytes)?;
        let address = memory.address;
        Ok((memory, address))
    }

    unsafe fn clear(stream: &Stream, address: u64, bytes: usize) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { stream.clear(address, bytes) }
    }

    fn beside_captures() -> Result<(), Error> {
        Ok(())
    }

    fn cache_bytes(context: &Context) -> Result<usize, Error> {
        Ok(context.cache_bytes)
    }

    fn interval(stream: &Stream) -> Result<Self::Interval, Error> {
        stream.context().make_current()?;
        Ok((stream.context(), [Event::new(true)?, Event::new(true)?]))
    }

    fn start((_, [start, _]): &Self::Interval, stream: &Stream) -> Result<(), Error> {
        record_time(start, stream)
    }

    fn end((_, [_, end]): &Self::Interval, stream: &Stream) -> Result<(), Error> {
        record_time(end, stream)
    }

    fn length((context, [start, end]): &Self::Interval) -> Result<Duration, Error> {
        context.make_current()?;
        let length = start.until(end)?;
        context.check_for_panic()?;
        Ok(length)
    }
}

fn record_time(event: &Event, stream: &Stream) -> Result<(), Error> {
    stream.context().make_current()?;
    // SAFETY: the stream is alive.
    Ok(unsafe { event.record(stream.hip_stream()) }?)
}
