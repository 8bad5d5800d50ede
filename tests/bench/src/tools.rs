//! What is timed. Each builds `src` in the working folder into `OUT_DIR`, with `NUM_JOBS` jobs.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use gpu_build::{Compiler, Format};
use gpu_runtime::cudarc::driver::sys;

use crate::Result;

/// The flags of candle-kernels' own build script.
const FLAGS: [&str; 3] = ["--expt-relaxed-constexpr", "-std=c++17", "-O3"];

pub fn run(tool: &str) -> Result {
    let out_dir = PathBuf::from(std::env::var("OUT_DIR")?);
    let jobs = std::env::var("NUM_JOBS")?.parse()?;
    match tool {
        "fatbins" | "cubins" | "nvrtc" => {
            let compiler = if tool == "nvrtc" { Compiler::Nvrtc } else { Compiler::Auto };
            let format = if tool == "cubins" { Format::Cubin } else { Format::Fatbin };
            let mut build = gpu_build::Build::new();
            build.compiler(compiler).dir("src").archs("90").out_dir(out_dir).formats([format]);
            for flag in FLAGS {
                build.flag(flag);
            }
            eprint!("{}", build.compile()?);
            Ok(())
        }
        "cudaforge" => {
            let builder = cudaforge::KernelBuilder::new()
                .source_dir("src")
                .compute_cap(90)
                .args(FLAGS)
                .max_threads(jobs)
                .thread_percentage(1.0);
            Ok(builder.build_ptx()?.write(out_dir.join("ptx.rs"))?)
        }
        "nvcc" => nvcc(&[], &out_dir, jobs),
        "nvcc-split" => nvcc(&["-split-compile=0"], &out_dir, jobs),
        _ => load(),
    }
}

/// One process for each file, the largest first.
fn nvcc(more: &[&str], out_dir: &std::path::Path, jobs: usize) -> Result {
    let mut files: Vec<_> = std::fs::read_dir("src")?.flatten().map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "cu"));
    files.sort_by_key(|path| path.metadata().map_or(0, |file| file.len()));
    let files = Mutex::new(files);
    let worker = || {
        while let Some(file) = files.lock().map_or(None, |mut files| files.pop()) {
            let mut command = Command::new("nvcc");
            command
                .args(["-cubin", "-gencode=arch=compute_90,code=sm_90"])
                .args(FLAGS)
                .args(more)
                .arg("-odir")
                .arg(out_dir)
                .arg(file);
            assert!(command.status().is_ok_and(|status| status.success()));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(worker);
        }
    });
    Ok(())
}

/// Loads every kernel of the files in `IMAGES`, and prints the seconds that it took.
fn load() -> Result {
    let _context = gpu_runtime::context(0)?;
    let paths = std::env::var_os("IMAGES").ok_or("no images")?;
    let mut images = Vec::new();
    for path in std::env::split_paths(&paths) {
        let mut image = std::fs::read(path)?;
        // The driver takes PTX as a C string.
        image.push(0);
        images.push(image);
    }
    let start = Instant::now();
    for image in &images {
        // SAFETY: a context is current, and the image is a whole fatbin or NUL-terminated PTX.
        unsafe { sys::cuModuleLoadData(&mut std::ptr::null_mut(), image.as_ptr().cast()) }
            .result()?;
    }
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
