//! A target that compiles CUDA kernels for the CPU, as a grid of one thread. That suits kernels
//! which loop with the grid's stride.

use std::error::Error;

use gpu_build::{CustomJob, CustomTarget};

/// What a C++ compiler needs to read a kernel as a function that one thread runs.
const ONE_THREAD: &str = "
#include <math.h>
#define __global__
#define __device__
constexpr struct { unsigned x, y, z; } threadIdx{}, blockIdx{}, blockDim{1, 1, 1}, gridDim{1, 1, 1};
";

/// Makes a shared library, which the program finds as `MODULE.image("cpu")`.
pub struct Cpu;

impl CustomTarget for Cpu {
    fn name(&self) -> &str {
        "cpu"
    }

    fn compile(&self, job: &CustomJob) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        let prelude = job.scratch_dir().join("prelude.h");
        let library = job.scratch_dir().join("cpu.so");
        std::fs::write(&prelude, ONE_THREAD)?;
        let compiler = cc::Build::new().cpp(true).includes(job.includes()).try_get_compiler()?;
        let mut command = compiler.to_command();
        command.args(job.defines().iter().map(|define| format!("-D{define}")));
        command.args(["-shared", "-x", "c++"]);
        command.arg("-include").arg(prelude);
        command.arg(job.source()).arg("-o").arg(&library);
        let output = command.output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(std::fs::read(library)?)
    }
}
