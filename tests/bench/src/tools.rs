//! What is timed. Each tool builds `src` in the working folder into `OUT_DIR`, with `NUM_JOBS` jobs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use gpu_build::{Compiler, Format};
use gpu_runtime::cudarc::driver::sys;

use crate::Result;
use crate::measure::{CPU_TIME, files_below, own_cpu_seconds};

/// What a row asks of every tool.
struct Task {
    out_dir: PathBuf,
    jobs: usize,
    flags: Vec<String>,
    archs: Vec<String>,
}

pub fn run(tool: &str) -> Result {
    let words = |name| std::env::var(name).map(|text| text.split(' ').map(str::to_owned).collect());
    let task = Task {
        out_dir: std::env::var("OUT_DIR")?.into(),
        jobs: std::env::var("NUM_JOBS")?.parse()?,
        flags: words("BENCH_FLAGS")?,
        archs: words("BENCH_ARCHS")?,
    };
    if let Ok(cgroup) = std::env::var("BENCH_JOINS_CGROUP") {
        std::fs::write(Path::new(&cgroup).join("cgroup.procs"), std::process::id().to_string())?;
    }
    build(tool, &task)?;
    Ok(std::fs::write(task.out_dir.join(CPU_TIME), own_cpu_seconds()?.to_string())?)
}

fn build(tool: &str, task: &Task) -> Result {
    let archs = task.archs.join(";");
    let machine_code = task.archs.join("-real;") + "-real";
    match tool {
        "fatbins" => modules(task, &archs, &[Format::Fatbin], Compiler::Auto),
        "portable" => modules(task, "portable", &[Format::Fatbin], Compiler::Auto),
        "nvrtc" => modules(task, &archs, &[Format::Fatbin], Compiler::Nvrtc),
        "cubins" => modules(task, &archs, &[Format::Cubin], Compiler::Auto),
        "both" => modules(task, &machine_code, &[Format::Fatbin, Format::Cubin], Compiler::Auto),
        "narrowed" => modules(task, &format!("portable;{archs}"), &[Format::Cubin], Compiler::Auto),
        "images" => {
            let mut build = with_flags(task);
            build.launchers(false).dir("src").archs(archs).formats([Format::Cubin]);
            eprint!("{}", build.compile()?);
            Ok(())
        }
        "library" => {
            let mut build = with_flags(task);
            build.archs(machine_code).library("all", |library| library.dir("src"));
            eprint!("{}", build.compile()?);
            Ok(())
        }
        "rust" => {
            let mut build = gpu_build::Build::new();
            build.out_dir(&task.out_dir).archs(machine_code).formats([Format::Cubin]);
            eprint!("{}", build.module("five", |m| m.rust_crate("src/five")).compile()?);
            Ok(())
        }
        "cudaforge" => {
            let builder = cudaforge::KernelBuilder::new()
                .source_dir("src")
                .compute_cap(90)
                .args(&task.flags)
                .max_threads(task.jobs)
                .thread_percentage(1.0);
            Ok(builder.build_ptx()?.write(task.out_dir.join("ptx.rs"))?)
        }
        "nvcc" => nvcc(task, &["-cubin"]),
        "nvcc-split" => nvcc(task, &["-cubin", "-split-compile=0"]),
        // The cubins are among the files that it keeps.
        "nvcc-fatbins" => nvcc(task, &["-fatbin", "--keep", "--keep-dir=target/nvcc-fatbins"]),
        "nvcc-objects" => nvcc(task, &["-c", "-O3", "-Xcompiler=-fPIC"]),
        _ => load(),
    }
}

fn with_flags(task: &Task) -> gpu_build::Build {
    let mut build = gpu_build::Build::new();
    build.out_dir(&task.out_dir);
    for flag in &task.flags {
        build.flag(flag);
    }
    build
}

fn modules(task: &Task, archs: &str, formats: &[Format], compiler: Compiler) -> Result {
    let mut build = with_flags(task);
    build.compiler(compiler).dir("src").archs(archs).formats(formats.iter().copied());
    eprint!("{}", build.compile()?);
    Ok(())
}

/// One process for each file, the largest first.
fn nvcc(task: &Task, more: &[&str]) -> Result {
    let mut files = files_below(Path::new("src"), &["cu"]);
    files.sort_by_key(|path| path.metadata().map_or(0, |file| file.len()));
    let files = Mutex::new(files);
    let worker = || {
        while let Some(file) = files.lock().map_or(None, |mut files| files.pop()) {
            let mut command = Command::new("nvcc");
            for arch in &task.archs {
                command.arg(format!("-gencode=arch=compute_{arch},code=sm_{arch}"));
            }
            command.args(&task.flags).args(more).arg("-odir").arg(&task.out_dir).arg(file);
            assert!(command.status().is_ok_and(|status| status.success()));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..task.jobs {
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
