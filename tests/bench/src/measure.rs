//! Runs a tool in a fresh folder, and measures its time and the memory of all its processes.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub peak_bytes: u64,
}

pub struct Bench {
    pub cores: usize,
    toolkit: PathBuf,
}

pub struct Work<'a> {
    bench: &'a Bench,
    folder: TempDir,
    cores: usize,
}

impl Bench {
    pub fn new() -> Result<Self> {
        let report = gpu_build::Build::new()
            .out_dir(tempfile::tempdir()?)
            .embed_libdevice(true)
            .compile()?;
        let cores = std::thread::available_parallelism()?.get();
        let cpu_info = fs::read_to_string("/proc/cpuinfo")?;
        let cpu = cpu_info.lines().find_map(|line| line.strip_prefix("model name"));
        let cpu = cpu.unwrap_or_default().trim_start_matches(['\t', ':', ' ']);
        println!("{}; {cores} cores of {cpu}", report.to_string().trim());
        Ok(Self { cores, toolkit: report.cuda_root().ok_or("no toolkit")?.into() })
    }

    pub fn work(&self, cores: usize) -> Result<Work<'_>> {
        let folder = tempfile::tempdir()?;
        fs::create_dir(folder.path().join("src"))?;
        Ok(Work { bench: self, folder, cores })
    }

    pub fn corpus(&self, cores: usize) -> Result<Work<'_>> {
        let work = self.work(cores)?;
        for file in std::env::current_exe()?.with_file_name("corpus").read_dir()?.flatten() {
            fs::copy(file.path(), work.source(&file.file_name().to_string_lossy()))?;
        }
        Ok(work)
    }
}

impl Work<'_> {
    pub fn source(&self, name: &str) -> PathBuf {
        self.folder.path().join("src").join(name)
    }

    fn out_dir(&self, tool: &str) -> PathBuf {
        self.folder.path().join("target").join(tool)
    }

    /// Removes every output and keeps the cache, as `cargo clean` does.
    pub fn clean(&self) -> Result {
        Ok(fs::remove_dir_all(self.folder.path().join("target"))?)
    }

    /// The images that a tool made.
    pub fn outputs(&self, tool: &str) -> std::io::Result<Vec<PathBuf>> {
        let folders = [self.out_dir(tool), self.out_dir(tool).join("gpu-build/kernels")];
        let mut images = Vec::new();
        for folder in folders {
            // Only gpu-build makes the second folder.
            let Ok(entries) = fs::read_dir(folder) else { continue };
            for entry in entries {
                let path = entry?.path();
                let kind = path.extension().unwrap_or_default();
                if kind == "ptx" || kind == "cubin" || kind == "fatbin" {
                    images.push(path);
                }
            }
        }
        Ok(images)
    }

    fn command(&self, tool: &str) -> Result<Command> {
        fs::create_dir_all(self.out_dir(tool))?;
        let mut path = vec![self.bench.toolkit.join("bin")];
        path.extend(std::env::split_paths(&std::env::var("PATH")?));
        let mut command = Command::new("taskset");
        command
            .args(["-c", &format!("0-{}", self.cores - 1)])
            .arg(std::env::current_exe()?)
            .args(["--tool", tool])
            .current_dir(&self.folder);
        command
            .env("OUT_DIR", self.out_dir(tool))
            .env("NUM_JOBS", self.cores.to_string())
            .env("PATH", std::env::join_paths(path)?);
        command
            .env("CUDA_PATH", &self.bench.toolkit)
            .env("GPU_BUILD_CACHE_DIR", self.folder.path().join("cache"))
            .env_remove("GPU_BUILD_ARCHS");
        Ok(command)
    }

    pub fn run(&self, tool: &str) -> Result<Cost> {
        let log = self.folder.path().join("log");
        let mut command = self.command(tool)?;
        let start = Instant::now();
        let mut child = command.stdout(Stdio::null()).stderr(fs::File::create(&log)?).spawn()?;
        let mut peak_bytes = 0;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            peak_bytes = peak_bytes.max(resident_bytes(&child.id().to_string()));
            // A warm build takes only some tens of milliseconds.
            let is_young = start.elapsed() < Duration::from_millis(500);
            std::thread::sleep(Duration::from_millis(if is_young { 2 } else { 20 }));
        };
        let seconds = start.elapsed().as_secs_f64();
        if !status.success() || std::env::var_os("BENCH_VERBOSE").is_some() {
            eprint!("{}", fs::read_to_string(log)?);
        }
        if status.success() {
            Ok(Cost { seconds, peak_bytes })
        } else {
            Err(format!("{tool} failed").into())
        }
    }

    /// Times the loading of a tool's images. The driver's own cache is off, as on a machine that
    /// has never run the program.
    pub fn load(&self, tool: &str) -> Result<Cost> {
        let mut command = self.command("load")?;
        command
            .env("IMAGES", std::env::join_paths(self.outputs(tool)?)?)
            .env("CUDA_CACHE_DISABLE", "1")
            .env("CUDA_MODULE_LOADING", "EAGER");
        let output = command.stderr(Stdio::inherit()).output()?;
        let seconds = String::from_utf8(output.stdout)?.trim().parse()?;
        Ok(Cost { seconds, peak_bytes: 0 })
    }
}

/// The memory that a process and its descendants hold. One that has just ended counts as nothing.
fn resident_bytes(process: &str) -> u64 {
    let read = |path: PathBuf| fs::read_to_string(path).unwrap_or_default();
    let folder = PathBuf::from("/proc").join(process);
    let sizes = read(folder.join("statm"));
    let resident_pages = sizes.split(' ').nth(1).unwrap_or_default();
    let mut bytes = resident_pages.parse::<u64>().unwrap_or(0) * 4096;
    // Each thread lists the children that it started.
    let mut children = String::new();
    if let Ok(threads) = folder.join("task").read_dir() {
        for thread in threads.flatten() {
            children += &read(thread.path().join("children"));
        }
    }
    for child in children.split_whitespace() {
        bytes += resident_bytes(child);
    }
    bytes
}
