//! Prints what the build embedded, then runs the kernel if there is a GPU.

use gpu_runtime::Error;

mod kernels {
    gpu_runtime::include_kernels!();
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    print_embedded();
    let stream = match gpu_runtime::context(0) {
        Ok(context) => context.default_stream(),
        Err(error @ (Error::NoDriver { .. } | Error::NoDevice { .. })) => {
            println!("Not run: {error}");
            return Ok(());
        }
        Err(error) => return Err(error.into()),
    };

    let n = 1_000_003;
    let x: Vec<f32> = (0..n).map(|i| (i % 1000) as f32).collect();
    let y: Vec<f32> = (0..n).map(|i| (i % 7) as f32).collect();
    let x_gpu = stream.clone_htod(&x)?;
    let mut y_gpu = stream.clone_htod(&y)?;
    kernels::blas::saxpy::checked(&stream, 2.0, &x_gpu, &mut y_gpu, n)?;

    let expected: Vec<f32> = x.iter().zip(&y).map(|(x, y)| 2.0 * x + y).collect();
    assert!(stream.clone_dtoh(&y_gpu)? == expected);
    println!("saxpy over {n} elements on {} matches the CPU", stream.context().name()?);
    Ok(())
}

fn print_embedded() {
    for module in kernels::MODULES {
        println!("module {}: {} bytes", module.name(), module.embedded_bytes());
        let targets: Vec<_> = module.objects().iter().map(ToString::to_string).collect();
        println!("  targets: {}", targets.join(" "));
        for kernel in module.kernels() {
            let parameters: Vec<_> = kernel.parameters().iter().map(ToString::to_string).collect();
            println!("  kernel:  {}({})", kernel.name(), parameters.join(", "));
        }
    }
}
