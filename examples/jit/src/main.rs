//! Makes a kernel for each of some math functions at run time, as a DSL would. libdevice comes
//! from the executable, so the only file needed besides the driver is the libNVVM library.

mod nvvm;

use gpu_runtime::cudarc::driver::{LaunchConfig, PushKernelArg};
use gpu_runtime::cudarc::nvrtc::Ptx;

mod embedded {
    gpu_runtime::include_kernels!();
}

type OnCpu = fn(f64) -> f64;

/// The name of each function in libdevice, and the same function on the CPU.
const FUNCTIONS: [(&str, OnCpu); 3] = [("tanh", f64::tanh), ("cbrt", f64::cbrt), ("log", f64::ln)];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = gpu_runtime::context(0)?;
    let stream = context.default_stream();
    let nvvm = nvvm::Nvvm::load()?;
    let values: Vec<f64> = (1..=256).map(|i| f64::from(i) / 40.0).collect();
    for (function, on_cpu) in FUNCTIONS {
        let ir = std::str::from_utf8(embedded::template())?.replace("FUNCTION", function);
        let ptx = nvvm.compile(ir.as_bytes(), embedded::libdevice())?;
        let map = context.load_module(Ptx::from_src(ptx))?.load_function("map")?;
        let mut on_gpu = stream.clone_htod(&values)?;
        let shape =
            LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: there is one value for each thread.
        unsafe { stream.launch_builder(&map).arg(&mut on_gpu).launch(shape)? };
        for (x, y) in values.iter().zip(stream.clone_dtoh(&on_gpu)?) {
            assert!((on_cpu(*x) - y).abs() < 1e-14, "{function}({x}) is not {y}");
        }
        println!("{function} matches the CPU");
    }
    Ok(())
}
