//! Joins this folder's parts to the trait that the rest of the crate knows.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DriverError};

use super::driver::{
    self, BesideCaptures, Function, Holder, Interval, KernelAttribute, KernelHandle, Library,
    StreamMemory,
};
use super::order::{Order, Pending};
use super::{Cuda, buffer, copy, images};
use crate::backend::{Backend, KernelLimits, TiledMatrix};
use crate::buffer::Slice;
use crate::device::Device;
use crate::dim::Dim;
use crate::error::Error;
use crate::object::Object;
use crate::shape::{Launch, Shape};
use crate::target::Vendor;
use crate::types::TensorMap;

type Answer<T = ()> = Result<T, DriverError>;

impl Backend for Cuda {
    const VENDOR: Vendor = Vendor::Nvidia;
    const LOADS_FOR_EACH_DEVICE: bool = false;

    type Context = CudaContext;
    type Stream = CudaStream;
    type Buffer<T> = CudaSlice<T>;
    type Fault = DriverError;
    type Library = Library;
    type Kernel = KernelHandle;
    type Function<'a> = Function<'a>;
    type Order<'a> = Order<'a>;
    type Pending<'a> = Pending<'a>;
    type Scratch<'a> = StreamMemory<'a>;
    type Interval = Interval;
    type BesideCaptures = BesideCaptures;

    fn error(fault: DriverError, subject: Option<&'static str>) -> Error {
        Error::of_driver(fault, subject, None)
    }

    fn is_not_found(fault: DriverError) -> bool {
        fault.0 == CUresult::CUDA_ERROR_NOT_FOUND
    }

    fn refusal(fault: DriverError, device: &Device, toolkit: Option<(u32, u32)>) -> Option<String> {
        images::refusal(fault, device, toolkit)
    }

    fn special_cure() -> Option<String> {
        let variable = images::forces_ptx()?;
        Some(format!(
            "With {variable}, the driver runs only PTX. Unset it, or rebuild with PTX for this GPU"
        ))
    }

    fn device_count() -> Result<usize, Error> {
        Ok(driver::require()?.device_count)
    }

    #[inline(always)]
    fn context_of(stream: &CudaStream) -> &CudaContext {
        stream.context()
    }

    #[inline(always)]
    fn ordinal(context: &CudaContext) -> usize {
        context.ordinal()
    }

    fn make_current(context: &CudaContext) -> Result<(), Error> {
        Ok(driver::make_current(context)?)
    }

    fn describe(context: &CudaContext) -> Result<Device, Error> {
        Ok(driver::describe_device(context)?)
    }

    fn fitness(object: &Object, device: &Device) -> Option<impl Ord> {
        images::fitness(object, device.chip.capability()?)
    }

    unsafe fn load(image: &'static [u8]) -> Answer<Library> {
        // A context is current, so there is a driver, though it may be too old.
        let driver =
            driver::require().map_err(|_| DriverError(CUresult::CUDA_ERROR_NOT_SUPPORTED))?;
        // SAFETY: the caller's promise is the same.
        unsafe { Library::load(driver, image) }
    }

    fn variable(library: Library, symbol: &CStr) -> Answer<(u64, usize)> {
        library.variable(symbol)
    }

    unsafe fn kernel(
        library: Library,
        symbol: &'static CStr,
        is_in_rust: bool,
        context: &CudaContext,
    ) -> Answer<(KernelHandle, KernelLimits)> {
        // SAFETY: the caller's promise is the same.
        let kernel = unsafe { library.kernel(symbol, is_in_rust, context) }?;
        let limits = KernelLimits {
            static_shared_memory: kernel.attribute(KernelAttribute::StaticSharedMemory)?,
            max_threads: kernel.attribute(KernelAttribute::MaxThreadsPerBlock)?,
            plain_shared_memory: kernel.attribute(KernelAttribute::MaxDynamicSharedMemory)?,
        };
        Ok((kernel, limits))
    }

    #[inline(always)]
    fn function<'a>(kernel: &KernelHandle, context: &'a CudaContext) -> Answer<Function<'a>> {
        kernel.function(context)
    }

    fn preload(function: Function<'_>) -> Answer {
        function.load()
    }

    fn allow_shared_memory(kernel: &KernelHandle, most: u32) -> Answer {
        kernel.allow_shared_memory(most)
    }

    fn allow_large_clusters(
        kernel: &KernelHandle,
        function: Function<'_>,
        shape: Shape,
    ) -> Answer<u32> {
        // The opt-in comes first, because the driver's answer depends on it.
        kernel.allow_large_clusters()?;
        function.largest_cluster(shape)
    }

    fn resident_clusters(function: Function<'_>, shape: Shape, cluster: Dim) -> Answer<u32> {
        function.resident_clusters(shape, cluster)
    }

    fn multiprocessors(function: Function<'_>) -> Option<u32> {
        function.multiprocessors()
    }

    fn blocks_per_multiprocessor(function: Function<'_>, shape: Shape) -> Answer<u32> {
        function.blocks_per_multiprocessor(shape)
    }

    fn best_block_size(function: Function<'_>, shared_memory: u32) -> Answer<u32> {
        function.best_block_size(shared_memory)
    }

    /// Only the code for sm_90a reads maps.
    fn tensor_map(
        function: Function<'_>,
        device: &Device,
        matrix: &TiledMatrix,
    ) -> Answer<TensorMap> {
        let is_hopper = device.chip.capability().is_some_and(|gpu| gpu.number() == 90);
        if is_hopper { function.tensor_map(matrix) } else { Ok(TensorMap::default()) }
    }

    #[inline(always)]
    unsafe fn launch(
        function: Function<'_>,
        shape: Shape,
        stream: &CudaStream,
        arguments: *mut *mut c_void,
    ) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { function.launch(shape, stream, arguments) }
    }

    #[inline(always)]
    fn can_be_quiet(stream: &CudaStream, launch: &Launch) -> bool {
        !Order::uses_events_on(stream, launch.is_safe)
            && (!launch.is_safe || driver::is_default(stream))
    }

    #[inline(always)]
    fn end_quietly(stream: &CudaStream) -> Answer {
        Order::end_without_events(stream)
    }

    #[inline(always)]
    fn begin_order<'a>(
        stream: &'a CudaStream,
        launch: &Launch,
        kernel: &'static str,
    ) -> Result<Order<'a>, Error> {
        let order = Order::on(stream, launch.is_safe);
        if must_run_now(launch) && order.is_captured() { Err(captured(kernel)) } else { Ok(order) }
    }

    #[inline(always)]
    fn skips_quiet_buffers(order: &Order<'_>) -> bool {
        !order.uses_events()
    }

    /// Another thread may have begun a capture meanwhile. To wait for its stream makes it fail.
    #[inline(always)]
    fn confirm(order: &Order<'_>, launch: &Launch, kernel: &'static str) -> Result<(), Error> {
        if must_run_now(launch) && driver::is_capturing(order.stream()) {
            let _ = driver::wait_for(order.stream());
            return Err(captured(kernel));
        }
        Ok(())
    }

    #[inline(always)]
    fn record(order: &Order<'_>, pending: &Pending<'_>) -> Answer {
        order.record(pending)
    }

    #[inline(always)]
    fn end_order(order: &Order<'_>) -> Answer {
        order.end()
    }

    #[inline]
    fn objection<T>(stream: &CudaStream, buffer: &impl Slice<T>) -> Option<&'static str> {
        // cudarc orders streams only within one context value, so another's buffer could be in use.
        if !Arc::ptr_eq(buffer.stream().context(), stream.context()) {
            return Some(
                "belongs to another `CudaContext` value than the stream. Make both from `gpu_runtime::context`",
            );
        }
        (!buffer::has_its_length(buffer, stream)).then_some(buffer::TOO_LONG)
    }

    #[inline]
    fn address_of<T>(stream: &CudaStream, buffer: &impl Slice<T>) -> Answer<u64> {
        buffer::address_of(buffer, stream)
    }

    fn upload<T: Copy>(stream: Holder, values: &[T]) -> Result<CudaSlice<T>, Error> {
        driver::upload(stream, values)
    }

    fn download<T: Copy>(stream: &CudaStream, buffer: &impl Slice<T>) -> Result<Vec<T>, Error> {
        copy::download(stream, buffer)
    }

    fn duplicate<T: Copy>(stream: Holder, buffer: &impl Slice<T>) -> Result<CudaSlice<T>, Error> {
        copy::duplicate(stream, buffer)
    }

    fn overwrite<T: Copy>(
        stream: &CudaStream,
        from: &impl Slice<T>,
        to: &mut CudaSlice<T>,
    ) -> Result<(), Error> {
        copy::overwrite(stream, from, to)
    }

    fn synchronize(stream: &CudaStream) -> Result<(), Error> {
        driver::synchronize(stream)
    }

    unsafe fn write<T>(stream: &CudaStream, address: u64, value: &T) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { driver::copy_to_device(stream, value, address) }
    }

    unsafe fn read<T>(stream: &CudaStream, address: u64, value: &mut MaybeUninit<T>) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { driver::copy_from_device(stream, address, value) }
    }

    fn scratch(stream: &CudaStream, bytes: usize) -> Answer<(StreamMemory<'_>, u64)> {
        let memory = StreamMemory::new(stream, bytes)?;
        let address = memory.address;
        Ok((memory, address))
    }

    unsafe fn clear(stream: &CudaStream, address: u64, bytes: usize) -> Answer {
        // SAFETY: the caller's promise is the same.
        unsafe { driver::clear(stream, address, bytes) }
    }

    fn is_capturing(stream: &CudaStream) -> bool {
        driver::is_capturing(stream)
    }

    fn beside_captures() -> Result<BesideCaptures, Error> {
        BesideCaptures::new()
    }

    fn cache_bytes(context: &CudaContext) -> Result<usize, Error> {
        Ok(driver::cache_bytes(context)?)
    }

    fn interval(stream: &CudaStream) -> Result<Interval, Error> {
        Interval::new(stream)
    }

    fn start(interval: &Interval, stream: &CudaStream) -> Result<(), Error> {
        interval.start(stream)
    }

    fn end(interval: &Interval, stream: &CudaStream) -> Result<(), Error> {
        interval.end(stream)
    }

    fn length(interval: &Interval) -> Result<Duration, Error> {
        interval.length()
    }
}

/// Whether a graph must not keep the launch.
#[inline(always)]
fn must_run_now(launch: &Launch) -> bool {
    launch.is_safe && !launch.is_capturable
}

#[cold]
fn captured(kernel: &'static str) -> Error {
    let reason = "the stream is being captured, and the graph could outlive the buffers. To promise \
                  that it does not, give the launch `unsafe { launch.capturable() }`. In place of `checked`, call \
                  the kernel's unsafe launcher";
    Error::invalid_launch(kernel, reason.into())
}
