//! Buffers for the cases, and the calls that ordering them should make.

use std::sync::Arc;

use driver_stand_in::{Call, Handle};
use gpu_build_tests::kernels::basic;
use gpu_runtime::cudarc::driver::sys::CUmemAttach_flags;
use gpu_runtime::cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, SyncOnDrop, UnifiedSlice,
};
use gpu_runtime::{Error, Input, Launch, Output};

pub fn device<T: DeviceRepr>(stream: &Arc<CudaStream>, len: usize) -> CudaSlice<T> {
    // SAFETY: no case reads a buffer's elements.
    unsafe { stream.alloc(len) }.unwrap()
}

/// Unified memory that any stream may use.
pub fn unified(stream: &CudaStream) -> UnifiedSlice<f32> {
    // SAFETY: any bytes are an `f32`.
    unsafe { stream.context().alloc_unified(32, true) }.unwrap()
}

/// Unified memory that only this stream may use.
pub fn attached(stream: &Arc<CudaStream>) -> UnifiedSlice<f32> {
    let mut memory = unified(stream);
    memory.attach(stream, CUmemAttach_flags::CU_MEM_ATTACH_SINGLE).unwrap();
    memory
}

/// The events that cudarc keeps for a buffer. Unified memory has one event for both uses.
#[derive(Clone, Copy)]
pub struct Events {
    pub read: Handle,
    pub write: Handle,
}

impl Events {
    pub fn of<B>(buffer: &mut B) -> Self
    where
        B: DevicePtr<f32> + DevicePtrMut<f32>,
    {
        let stream = buffer.stream().clone();
        let read = event_in(buffer.device_ptr(&stream).1);
        let write = event_in(buffer.device_ptr_mut(&stream).1);
        Self { read, write }
    }
}

/// The event that the guard would have recorded.
fn event_in(mut guard: SyncOnDrop<'_>) -> Handle {
    let SyncOnDrop::Record(target) = &mut guard else { panic!("the guard records no event") };
    let (event, _) = target.take().expect("the buffer has no events");
    event.cu_event().addr()
}

pub fn handle(stream: &CudaStream) -> Handle {
    stream.cu_stream().addr()
}

/// Launches a kernel that has one input and one output.
pub fn copy(stream: &CudaStream, from: impl Input<f32>, to: impl Output<f32>) -> Result<(), Error> {
    // SAFETY: the stand-in runs no kernel.
    unsafe { basic::copy_slowly(&stream, Launch::new(1, 32), from, to, 0) }
}

/// A call that queues or orders work, without the details that ordering does not depend on.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// The stream waits for the event.
    Wait(Handle, Handle),
    /// The stream records the event.
    Record(Handle, Handle),
    /// A kernel is queued on the stream.
    Run(Handle),
    /// A stream is made.
    Create(Handle),
    /// A stream is destroyed.
    Destroy(Handle),
    /// The host waits for the GPU.
    Block,
}

pub fn steps(calls: Vec<Call>) -> Vec<Step> {
    let step = |call| match call {
        Call::Wait { stream, event } => Some(Step::Wait(stream, event)),
        Call::Record { stream, event } => Some(Step::Record(stream, event)),
        Call::Launch(launch) => Some(Step::Run(launch.stream)),
        Call::CreateStream(stream) => Some(Step::Create(stream)),
        Call::DestroyStream(stream) => Some(Step::Destroy(stream)),
        Call::SynchronizeStream(_) | Call::SynchronizeContext => Some(Step::Block),
        _ => None,
    };
    calls.into_iter().filter_map(step).collect()
}
