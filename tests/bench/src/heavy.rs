//! The rows on the kernels that take longest to compile: CUTLASS, CuTe, flash attention, sppark, risc0
//! and ggml. `cargo xtask bench` fetches them from their packages.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::measure::{Bench, Cost, Work};
use crate::report::{cpu_time, machine_code, memory, time};

const CORES: usize = 16;

/// Paths are below the folder `heavy` beside the executable.
#[derive(Clone, Copy)]
pub struct Corpus {
    pub name: &'static str,
    folder: &'static str,
    files: &'static [&'static str],
    includes: &'static [&'static str],
    /// The flags of their own builds.
    flags: &'static str,
    arch: &'static str,
}

const CUTLASS: Corpus = Corpus {
    name: "cutlass-14",
    folder: "cutlass/examples/14_ampere_tf32_tensorop_gemm",
    files: &["ampere_tf32_tensorop_gemm.cu"],
    includes: &[
        "cutlass/include",
        "cutlass/tools/util/include",
        "cutlass/examples/common",
        "headers",
    ],
    flags: "-std=c++17 -O3 -DNDEBUG --expt-relaxed-constexpr",
    arch: "90",
};

pub const CORPORA: [Corpus; 7] = [
    CUTLASS,
    Corpus {
        name: "cutlass-48",
        folder: "cutlass/examples/48_hopper_warp_specialized_gemm",
        files: &["48_hopper_warp_specialized_gemm.cu"],
        arch: "90a",
        ..CUTLASS
    },
    Corpus {
        name: "cute",
        folder: "cutlass/examples/cute/tutorial/hopper",
        files: &["wgmma_tma_sm90.cu"],
        arch: "90a",
        ..CUTLASS
    },
    Corpus {
        name: "flash",
        folder: "flash",
        files: &["flash_fwd_hdim64_fp16_causal_sm80.cu"],
        includes: &["cutlass/include"],
        flags: "-std=c++17 -O3 --expt-relaxed-constexpr --expt-extended-lambda --use_fast_math",
        arch: "90",
    },
    Corpus {
        name: "sppark",
        folder: "sppark",
        files: &["msm.cu"],
        includes: &["blst"],
        flags: "-std=c++17 -O3 -DFEATURE_BLS12_381 -DTAKE_RESPONSIBILITY_FOR_ERROR_MESSAGE",
        arch: "90",
    },
    Corpus {
        name: "risc0",
        folder: "risc0/kernels/zkp/cuda",
        files: &[
            "combos.cu",
            "eltwise.cu",
            "ffi.cu",
            "kernels.cu",
            "sha.cu",
            "supra/api.cu",
            "supra/ntt.cu",
        ],
        includes: &["risc0/kernels/zkp/cuda/supra", "risc0/cxx", "sppark", "blst"],
        flags: "-std=c++17 -O3 -DFEATURE_BABY_BEAR",
        arch: "90",
    },
    Corpus {
        name: "ggml",
        folder: "ggml/src/ggml-cuda",
        files: &["binbcast.cu", "cpy.cu", "norm.cu", "rope.cu", "softmax.cu", "unary.cu"],
        includes: &["ggml/include", "ggml/src", "headers"],
        flags: "-std=c++17 -O3 -DNDEBUG --use_fast_math --extended-lambda",
        arch: "90",
    },
];

fn path(below: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("heavy").join(below))
}

impl Corpus {
    fn work<'a>(&self, bench: &'a Bench) -> Result<Work<'a>> {
        let mut work = bench.work(CORES)?;
        work.archs = self.arch;
        work.flags = self.flags.to_owned();
        for folder in [self.folder].iter().chain(self.includes) {
            work.flags += &format!(" -I{}", path(folder)?.display());
        }
        for file in self.files {
            let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
            fs::copy(path(self.folder)?.join(file), work.source(&name))?;
        }
        Ok(work)
    }

    pub fn measure(&self, bench: &Bench) -> Result {
        let work = self.work(bench)?;
        let mut narrowed = self.work(bench)?;
        narrowed.variables.push(("GPU_BUILD_ARCHS", format!("{}-real", self.arch)));
        let tools = ["nvcc", "cubins", "images", "nvcc-objects", "library", "narrowed"];
        let run = |tool| {
            if tool == "narrowed" { &narrowed } else { &work }
                .run(tool)
                .map_err(|error| error.to_string())
        };
        // One file keeps one core busy. So its tools run at once, and meet the same changes in the machine's speed.
        let costs = if self.files.len() == 1 && bench.cores >= CORES {
            let joined = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().expect("a run does not panic")
            };
            std::thread::scope(|scope| tools.map(|tool| scope.spawn(move || run(tool))).map(joined))
        } else {
            tools.map(run)
        };
        let costs: Vec<Cost> = costs.into_iter().collect::<std::result::Result<_, _>>()?;
        let [nvcc, modules, images, objects, library, narrowed] = costs[..] else { unreachable!() };

        let name = self.name;
        cpu_time(&format!("{name} as modules"), modules, nvcc);
        time(&format!("{name} as modules, {} cores", work.cores), modules, "nvcc", nvcc);
        cpu_time(&format!("{name} with launchers(false)"), images, nvcc);
        cpu_time(&format!("{name} as a library"), library, objects);
        cpu_time(&format!("{name}, the default list narrowed"), narrowed, nvcc);
        memory(work.cores, modules, nvcc);
        machine_code(&work, "cubins", "nvcc")
    }
}

/// Builds 16 copies of a CUTLASS example with 16 jobs, in a cgroup that has too little memory for that.
pub fn capped(bench: &Bench) -> Result {
    let Ok(cgroup) = std::env::var("BENCH_CGROUP") else {
        println!(
            "under a memory cap: not run. Set BENCH_CGROUP to the folder of a cgroup with a limit of 3 GB"
        );
        return Ok(());
    };
    let mut work = CUTLASS.work(bench)?;
    for index in 1..CORES {
        fs::copy(work.source(CUTLASS.files[0]), work.source(&format!("copy{index}.cu")))?;
    }
    work.variables.extend([("BENCH_JOINS_CGROUP", cgroup), ("NUM_JOBS", CORES.to_string())]);
    for (tool, name) in [("nvcc", "nvcc"), ("cubins", "gpu-build")] {
        match work.run(tool) {
            Ok(cost) => println!("under a memory cap, 16 jobs: {name} took {:.1} s", cost.seconds),
            Err(_) => println!("under a memory cap, 16 jobs: {name} failed"),
        }
    }
    Ok(())
}
