//! Streams, events and captures.

use super::{Out, require};
use crate::calls::{Call, Handle};
use crate::state::Stream;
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
        state.calls.push(Call::SynchronizeStream(stream));
    }

    fn cuStreamWaitEvent(state, stream: Handle, event: Handle, _flags: u32) {
        let is_captured = *state.events.get(&event).ok_or(status::INVALID_HANDLE)?;
        // A captured stream cannot depend on work outside its capture.
        require(is_captured || !state.is_capturing(stream)?, status::STREAM_CAPTURE_ISOLATION)?;
        state.calls.push(Call::Wait { stream, event });
    }

    fn cuStreamBeginCapture_v2(state, stream: Handle, _mode: u32) {
        let context = state.context_of_stream(stream)?;
        state.captures.push((stream, context));
    }

    // No graph is made, which cudarc reports as `None`.
    fn cuStreamEndCapture(state, stream: Handle, graph: Out<Handle>) {
        let context = state.context_of_stream(stream)?;
        state.captures.retain(|capture| *capture != (stream, context));
        graph.write(0);
    }

    fn cuStreamIsCapturing(state, stream: Handle, is_capturing: Out<u32>) {
        is_capturing.write(state.is_capturing(stream)?.into());
    }

    fn cuThreadExchangeStreamCaptureMode(_state, _mode: &mut u32) {}

    fn cuEventCreate(state, event: Out<Handle>, _flags: u32) {
        state.current_context()?;
        let handle = state.new_handle();
        state.events.insert(handle, false);
        event.write(handle);
    }

    fn cuEventDestroy_v2(state, event: Handle) {
        state.events.remove(&event).ok_or(status::INVALID_HANDLE)?;
    }

    fn cuEventRecord(state, event: Handle, stream: Handle) {
        require(state.events.contains_key(&event), status::INVALID_HANDLE)?;
        let is_captured = state.is_capturing(stream)?;
        state.events.insert(event, is_captured);
        state.event_times.insert(event, state.clock);
        state.calls.push(Call::Record { stream, event });
    }

    fn cuEventElapsedTime(state, milliseconds: Out<f32>, start: Handle, end: Handle) {
        let time_of = |event| state.event_times.get(&event).ok_or(status::INVALID_HANDLE);
        milliseconds.write((time_of(end)? - time_of(start)?) as f32);
    }

    fn cuEventSynchronize(state, event: Handle) {
        let is_captured = *state.events.get(&event).ok_or(status::INVALID_HANDLE)?;
        require(!is_captured, status::CAPTURED_EVENT)?;
    }
}
