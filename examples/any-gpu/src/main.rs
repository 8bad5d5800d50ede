//! Takes NVIDIA's GPU if there is one, and otherwise AMD's.

use gpu_runtime::{Error, Launch, Stream, download, hip, upload};

mod kernels {
    gpu_runtime::include_kernels!();
}

/// This is compiled once for each vendor.
fn run(stream: &impl Stream) -> Result<(), Error> {
    let starts = Vec::from_iter(1..=5000);
    let mut steps = upload(stream, &vec![0; starts.len()])?;
    kernels::numbers::collatz(
        stream,
        Launch::for_len(starts.len()),
        &upload(stream, &starts)?,
        &mut steps,
    )?;
    let steps = download(stream, &steps)?;
    assert!(
        starts.iter().map(|start| any_gpu_kernels::steps_from(*start)).eq(steps.iter().copied())
    );
    println!("{} steps in all, which matches the CPU", steps.iter().sum::<u32>());
    Ok(())
}

fn main() -> Result<(), Error> {
    match gpu_runtime::context(0) {
        Ok(context) => run(&context.default_stream()),
        Err(Error::NoDriver { .. } | Error::NoDevice { .. }) => {
            run(&hip::context(0)?.default_stream())
        }
        Err(error) => Err(error),
    }
}
