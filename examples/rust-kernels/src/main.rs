//! Checks the kernels in `kernels` against the CPU.

mod check;

use gpu_runtime::Error;

mod kernels {
    gpu_runtime::include_kernels!();
}

fn main() -> Result<(), Error> {
    let stream = match gpu_runtime::context(0) {
        Ok(context) => context.default_stream(),
        Err(error @ (Error::NoDriver { .. } | Error::NoDevice { .. })) => {
            println!("Not run: {error}");
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    check::all(&stream)?;
    println!("each kernel in Rust on {} matches the CPU", stream.context().name()?);
    Ok(())
}
