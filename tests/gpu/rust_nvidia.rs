//! What kernels in Rust can do only on NVIDIA's GPUs.

use gpu_runtime::cudarc::driver::CudaContext;
use gpu_runtime::{Launch, download, upload};

use crate::one_thread;
use crate::vendor::{Outcome, Stream, assert_has, features as k, gpu_tests};

gpu_tests! {
    inline_ptx,
    unified_memory,
    a_buffer_of_another_context_is_an_error,
}

fn inline_ptx(stream: &Stream) -> Outcome {
    let mut values = upload(stream, &[[1, 0, 0], [0x8000_0003, 0, 0]])?;
    k::numbers::by_ptx(stream, Launch::for_len(2), &mut values)?;
    assert_eq!(download(stream, &values)?, [[1 << 31, 2, 0], [0xc000_0001, 6, 1]]);
    Ok(())
}

fn unified_memory(stream: &Stream) -> Outcome {
    // SAFETY: it is filled before it is read.
    let mut unified = unsafe { stream.context().alloc_unified::<usize>(3, true) }?;
    unified.as_mut_slice()?.fill(10);
    k::buffers::all(stream, one_thread(), &mut unified)?;
    assert_eq!(unified.as_slice()?, [11, 12, 13]);
    Ok(())
}

fn a_buffer_of_another_context_is_an_error(stream: &Stream) -> Outcome {
    let mut out = stream.alloc_zeros(10)?;
    let other = CudaContext::new(0)?.default_stream();
    assert_has(
        k::buffers::all(&other, one_thread(), &mut out).unwrap_err(),
        &["`out` belongs to another"],
    );
    Ok(())
}
