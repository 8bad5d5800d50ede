//! Streams, events and captures.

use super::{Out, require};
use crate::calls::{Call, Handle};
use crate::state::{Stream, recorded};
use crate::status;

export! {
    fn cuStreamCreate(state, stream: Out<Handle>, _flags: u32) {
        let context = state.current_context()?;
        let handle = state.new_handle();
        state.streams.insert(handle, Stream { context });
        state.calls.push(Call::CreateStream(handle));
        stream.write(handle);
    }

    fn cuStreamDestroy_v2(state, stream: Handle) {
        state.streams.remove(&stream).ok_or(status::INVALID_HANDLE)?;
        state.calls.push(Call::DestroyStream(stream));
    }

    fn cuStreamGetCtx(state, stream: Handle, context: Out<Handle>) {
        context.write(state.context_of_stream(stream)?);
    }

    fn cuStreamSynchronize(state, stream: Handle) {
        state.context_of_stream(stream)?;
        state.calls.push(Call::SynchronizeStream(recorded(stream)));
    }

    fn cuStreamWaitEvent(state, stream: Handle, event: Handle, _flags: u32) {
        let of_event = *state.events.get(&event).ok_or(status::INVALID_HANDLE)?;
        let has_work = state.event_times.contains_key(&event);
        match (state.capture_of(stream)?, of_event) {
            // A captured stream cannot depend on work outside its capture.
            (Some(own), other) => require(other == Some(own) || !has_work, status::STREAM_CAPTURE_ISOLATION)?,
            (None, Some(capture)) => {
                require(state.captures.values().any(|id| *id == capture), status::INVALID_VALUE)?;
                state.captures.insert(recorded(stream), capture);
            }
            (None, None) => {}
        }
        state.calls.push(Call::Wait { stream: recorded(stream), event });
    }

    fn cuStreamBeginCapture_v2(state, stream: Handle, _mode: u32) {
        state.context_of_stream(stream)?;
        let id = state.new_handle() as u64;
        state.captures.insert(recorded(stream), id);
    }

    // No graph is made, which cudarc reports as `None`.
    fn cuStreamEndCapture(state, stream: Handle, graph: Out<Handle>) {
        let ended = state.capture_of(stream)?;
        state.captures.retain(|_, id| Some(*id) != ended);
        graph.write(0);
    }

    fn cuStreamIsCapturing(state, stream: Handle, is_capturing: Out<u32>) {
        is_capturing.write(state.capture_of(stream)?.is_some().into());
    }

    fn cuStreamGetCaptureInfo_v2(
        state,
        stream: Handle,
        is_capturing: Out<u32>,
        id: Out<u64>,
        graph: usize,
        dependencies: usize,
        count: usize,
    ) {
        require([graph, dependencies, count] == [0; 3], status::INVALID_VALUE)?;
        let capture = state.capture_of(stream)?;
        is_capturing.write(capture.is_some().into());
        id.write(capture.unwrap_or(0));
    }

    fn cuThreadExchangeStreamCaptureMode(_state, _mode: &mut u32) {}

    fn cuEventCreate(state, event: Out<Handle>, _flags: u32) {
        state.current_context()?;
        let handle = state.new_handle();
        state.events.insert(handle, None);
        event.write(handle);
    }

    fn cuEventDestroy_v2(state, event: Handle) {
        state.events.remove(&event).ok_or(status::INVALID_HANDLE)?;
    }

    fn cuEventRecord(state, event: Handle, stream: Handle) {
        require(state.events.contains_key(&event), status::INVALID_HANDLE)?;
        let capture = state.capture_of(stream)?;
        state.events.insert(event, capture);
        state.event_times.insert(event, state.clock);
        state.calls.push(Call::Record { stream: recorded(stream), event });
    }

    fn cuEventElapsedTime(state, milliseconds: Out<f32>, start: Handle, end: Handle) {
        let time_of = |event| state.event_times.get(&event).ok_or(status::INVALID_HANDLE);
        milliseconds.write((time_of(end)? - time_of(start)?) as f32);
    }

    fn cuEventSynchronize(state, event: Handle) {
        let capture = *state.events.get(&event).ok_or(status::INVALID_HANDLE)?;
        require(capture.is_none(), status::CAPTURED_EVENT)?;
    }
}
