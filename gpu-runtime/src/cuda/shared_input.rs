//! A buffer that launches on several streams read at the same time.

use std::sync::Arc;

use cudarc::driver::{CudaEvent, CudaStream, CudaView, DevicePtr, DeviceSlice, SyncOnDrop};

use super::buffer::with_write_event;
use super::driver::Readers;
use super::order::{Order, Pending, event_of};
use crate::error::Error;

/// Lets launches on different streams read one buffer at the same time. Pass `&shared` for `&buffer`.
///
/// Launches that borrow a plain buffer run one after another, even if they only read it, because
/// cudarc may have written it in between. This type borrows the buffer, so nothing can. Later writes
/// and the buffer's drop still wait for every launch.
///
/// ```no_run
/// # use gpu_runtime::{*, cudarc::driver::*};
/// # fn layer(_: &impl Stream, _: impl Input<f32>) -> Result<(), Error> { Ok(()) }
/// # let context = context(0)?;
/// # let (first, second) = (context.new_stream()?, context.new_stream()?);
/// # let weights = first.alloc_zeros::<f32>(1)?;
/// let shared = SharedInput::new(weights.as_view())?;
/// layer(&first, &shared)?;
/// layer(&second, &shared)?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct SharedInput<'a, T> {
    view: CudaView<'a, T>,
    address: u64,
    /// The buffer's write event. It is `None` if cudarc keeps no events for it.
    events: Option<(&'a CudaEvent, Readers)>,
}

impl<'a, T> SharedInput<'a, T> {
    /// It makes a stream and two events, so keep it for many launches. Make it before a capture begins.
    ///
    /// # Errors
    /// The driver's.
    pub fn new(view: CudaView<'a, T>) -> Result<Self, Error> {
        let readers = Readers::new(view.stream().context())?;
        let (address, guard) = with_write_event(&view, readers.collector());
        // SAFETY: the event is a field of the buffer that the view borrows for `'a`.
        let event =
            event_of(guard).ok().flatten().map(|event| unsafe { &*std::ptr::from_ref(event) });
        readers.start()?;
        Ok(Self { view, address, events: event.map(|event| (event, readers)) })
    }

    pub(super) fn view(&self) -> CudaView<'a, T> {
        self.view.slice(..)
    }

    /// `None` if the launch is to treat it as any other buffer.
    pub(super) fn acquire(&self, order: &Order) -> Option<(u64, Pending<'_>)> {
        let is_usable = order.uses_events() && !order.is_captured();
        let (event, readers) = self.events.as_ref().filter(|_| is_usable)?;
        let stream = order.stream();
        stream.context().record_err(readers.admit(stream));
        Some((self.address, Pending::JoinAside(event, readers)))
    }
}

impl<T> DeviceSlice<T> for SharedInput<'_, T> {
    fn len(&self) -> usize {
        self.view.len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.view.stream()
    }
}

impl<T> DevicePtr<T> for SharedInput<'_, T> {
    fn device_ptr<'s>(&'s self, stream: &'s CudaStream) -> (u64, SyncOnDrop<'s>) {
        self.view.device_ptr(stream)
    }
}
