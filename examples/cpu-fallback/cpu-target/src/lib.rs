//! A target that compiles CUDA kernels for the CPU, as a grid of one thread. That suits kernels
//! which loop with the grid's stride.

use std::error::Error;

use gpu_build::{CustomJob, CustomTarget};

const ONE_THREAD: &str = "#include <math.h>\n#define __global__\n#define __device__\n\
    constexpr struct { unsigned x, y, z; } threadIdx{}, blockIdx{}, blockDim{1, 1, 1}, gridDim{1, 1, 1};\n";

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
        let mut command =
            cc::Build::new().cpp(true).includes(job.includes()).try_get_compiler()?.to_command();
        command.args(job.defines().iter().map(|define| format!("-D{define}")));
        command
            .args(["-shared", "-x", "c++", "-include"])
            .arg(prelude)
            .arg(job.source())
            .arg("-o")
            .arg(&library);
        let output = command.output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(std::fs::read(library)?)
    }
}
