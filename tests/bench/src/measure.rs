//! Runs a tool in a fresh folder, and measures its time and the memory of all its processes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::Result;

/// A tool leaves its CPU seconds in this file of its output folder.
pub const CPU_TIME: &str = "cpu-time";

/// Sources, in a folder of this name beside the executable.
#[derive(Clone, Copy)]
pub struct Corpus {
    folder: &'static str,
    /// Those of their own build scripts.
    flags: &'static str,
}

/// The 11 PTX files of candle-kernels.
pub const CANDLE: Corpus =
    Corpus { folder: "candle", flags: "--expt-relaxed-constexpr -std=c++17 -O3" };

/// The 26 files of mistral.rs that take seconds, and not minutes.
pub const INFERENCE: Corpus = Corpus {
    folder: "inference",
    flags: "-std=c++17 --expt-relaxed-constexpr --expt-extended-lambda --use_fast_math -DENABLE_FP8",
};

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    /// The user and system time of all its processes.
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
}

pub struct Bench {
    pub cores: usize,
    toolkit: PathBuf,
}

pub struct Work<'a> {
    bench: &'a Bench,
    folder: TempDir,
    pub cores: usize,
    /// These two are separated by spaces.
    pub flags: String,
    pub archs: &'static str,
    pub variables: Vec<(&'static str, String)>,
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
        let cores = cores.min(self.cores);
        Ok(Work {
            bench: self,
            folder,
            cores,
            flags: CANDLE.flags.into(),
            archs: "90",
            variables: Vec::new(),
        })
    }

    pub fn corpus(&self, corpus: Corpus, cores: usize) -> Result<Work<'_>> {
        let work = Work { flags: corpus.flags.into(), ..self.work(cores)? };
        let folder = std::env::current_exe()?.with_file_name(corpus.folder);
        for file in files_below(&folder, &["cu", "cuh", "h", "hpp"]) {
            let copy = work.source("").join(file.strip_prefix(&folder)?);
            fs::create_dir_all(copy.with_file_name(""))?;
            fs::copy(file, copy)?;
        }
        Ok(work)
    }
}

pub fn files_below(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let mut files: Vec<_> = entries.map(walkdir::DirEntry::into_path).collect();
    files.retain(|path| {
        extensions.iter().any(|one| path.extension().is_some_and(|own| own == *one))
    });
    files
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

    /// Removes the cache too.
    pub fn forget(&self) -> Result {
        self.clean()?;
        Ok(fs::remove_dir_all(self.folder.path().join("cache"))?)
    }

    pub fn sources(&self) -> Vec<PathBuf> {
        files_below(&self.source(""), &["cu"])
    }

    /// Removes every other source, and gives this one's path.
    pub fn keep_only(&self, name: &str) -> Result<PathBuf> {
        let (kept, others): (Vec<_>, Vec<_>) =
            self.sources().into_iter().partition(|path| path.ends_with(name));
        others.iter().try_for_each(fs::remove_file)?;
        Ok(kept.into_iter().next().ok_or("the corpus lacks that file")?)
    }

    /// The images that a tool made.
    pub fn outputs(&self, tool: &str) -> Vec<PathBuf> {
        files_below(&self.out_dir(tool), &["ptx", "cubin", "fatbin"])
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
            .env("GPU_BUILD_CACHE_DIR", self.folder.path().join("cache").join(tool))
            .env_remove("GPU_BUILD_ARCHS");
        command.env("BENCH_FLAGS", &self.flags).env("BENCH_ARCHS", self.archs);
        command.env("GPU_BUILD_WRAPPER", "off").envs(self.variables.iter().cloned());
        Ok(command)
    }

    pub fn run(&self, tool: &str) -> Result<Cost> {
        let log = self.folder.path().join(format!("{tool}.log"));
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
            let cpu_seconds = fs::read_to_string(self.out_dir(tool).join(CPU_TIME))?.parse()?;
            Ok(Cost { seconds, cpu_seconds, peak_bytes })
        } else {
            Err(format!("{tool} failed").into())
        }
    }

    /// Times the loading of a tool's images. The driver's own cache is off, as on a machine that
    /// has never run the program.
    pub fn load(&self, tool: &str) -> Result<Cost> {
        let mut command = self.command("load")?;
        command
            .env("IMAGES", std::env::join_paths(self.outputs(tool))?)
            .env("CUDA_CACHE_DISABLE", "1")
            .env("CUDA_MODULE_LOADING", "EAGER");
        let output = command.stderr(Stdio::inherit()).output()?;
        let seconds = String::from_utf8(output.stdout)?.trim().parse()?;
        Ok(Cost { seconds, ..Cost::default() })
    }
}

/// The CPU time of this process, and of its descendants that have ended.
pub fn own_cpu_seconds() -> Result<f64> {
    const TICKS_PER_SECOND: f64 = 100.0;
    let status = fs::read_to_string("/proc/self/stat")?;
    // The fields from `utime` to `cstime`, counted from the one after the program's name.
    let fields = status.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(4);
    Ok(fields.map(str::parse::<f64>).sum::<std::result::Result<f64, _>>()? / TICKS_PER_SECOND)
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
