//! Where a toolkit keeps its libraries and headers.

use std::path::{Path, PathBuf};

use model::error::{self, Result};

use super::Toolkit;
use super::places::{first, newest_first};
use crate::env::Env;

const RUNTIME_WHEEL: &str = "nvidia-cuda-runtime";

/// Below a toolkit's root, in NVIDIA's, the wheels', conda's, Debian's and Windows's layouts.
const FOLDERS: [&str; 11] = [
    "lib",
    "lib/x64",
    "lib64",
    "nvvm/lib64",
    "targets/*/lib",
    "lib/*-linux-gnu",
    "bin/x64",
    "bin/x86_64",
    "bin",
    "nvvm/bin",
    "nvvm/bin/x64",
];

pub struct NvrtcFiles {
    /// Its built-in headers and functions, which must be loaded first.
    pub builtins: PathBuf,
    pub compiler: PathBuf,
    /// The toolkit's headers, which NVRTC does not find by itself.
    pub include_dirs: Vec<PathBuf>,
}

impl Toolkit {
    /// `stem` is the name without `lib`, and `wheel` the package that has it.
    pub fn find_library(&self, stem: &str, wheel: &str) -> Result<PathBuf> {
        let pattern = if cfg!(windows) { dll_pattern(stem) } else { format!("lib{stem}.so*") };
        self.find_file(&pattern, wheel)
    }

    /// It is looked for once, since every module that uses NVRTC asks.
    pub fn nvrtc(&self) -> Result<&NvrtcFiles> {
        const WHEEL: &str = "nvidia-cuda-nvrtc";
        if let Some(found) = self.nvrtc.get() {
            return Ok(found);
        }
        let found = NvrtcFiles {
            builtins: self.find_library("nvrtc-builtins", WHEEL)?,
            compiler: self.find_library(if cfg!(windows) { "nvrtc64" } else { "nvrtc" }, WHEEL)?,
            include_dirs: self.include_dirs(),
        };
        Ok(self.nvrtc.get_or_init(|| found))
    }

    /// The folders of the headers that nvcc would search.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        let for_this_processor = format!("targets/{}*/include", std::env::consts::ARCH);
        let mut places = Vec::new();
        for root in [&self.home, &self.root] {
            places.push(root.join("include"));
            places.extend(newest_first(root, &for_this_processor));
            places.push(root.join("targets/sbsa-linux/include"));
        }
        let Some(main) = places.iter().find(|place| place.join("cuda_fp16.h").is_file()) else {
            return Vec::new();
        };
        // From CUDA 13 on, CUB, Thrust and libcu++ have a folder of their own.
        let mut folders = vec![main.clone(), main.join("cccl")];
        folders.retain(|folder| folder.is_dir());
        folders
    }

    /// The library of device code that lets kernels launch kernels.
    pub fn device_runtime(&self) -> Result<PathBuf> {
        let name = if cfg!(windows) { "cudadevrt.lib" } else { "libcudadevrt.a" };
        self.find_file(name, RUNTIME_WHEEL)
    }

    /// A library of host code, for the machine that the program will run on.
    pub fn target_library(&self, name: &str, env: &Env) -> Result<PathBuf> {
        let triple = env.target_triple();
        let cpu = triple.split('-').next().unwrap_or_default();
        if env.host_triple().starts_with(&format!("{cpu}-")) {
            return self.find_file(name, RUNTIME_WHEEL);
        }
        let mut folders = Vec::new();
        if cpu == "aarch64" {
            // This is NVIDIA's name for Arm servers.
            folders.push("targets/sbsa-linux/lib".to_owned());
        }
        folders.push(format!("targets/{cpu}-linux/lib"));
        folders.push(format!("lib/{cpu}-linux-gnu"));
        let places = folders.iter().map(|folder| self.root.join(folder).join(name)).collect();
        let cure = "Install the toolkit's cross package, or link the runtime yourself with `cuda_runtime(CudaRuntime::None)`.";
        first(&format!("{name} for {cpu}"), places, Path::is_file, cure)
    }

    /// Finds what `-l` would link, for the machine that the program will run on. A stub serves only if
    /// the toolkit lacks the library itself, as it does the driver's.
    pub fn library_to_link(&self, name: &str, env: &Env) -> Option<PathBuf> {
        let runtime = if cfg!(windows) { "cudadevrt.lib" } else { "libcudadevrt.a" };
        let runtime = crate::files::real_path(&self.target_library(runtime, env).ok()?)?;
        let main = model::paths::folder_of(&runtime).to_owned();
        let mut folders = vec![main.clone()];
        if !env.is_cross() {
            folders.push(self.home.join("nvvm/lib64"));
            // The HPC SDK keeps cuBLAS and its like in a folder beside the toolkit's.
            let math = self.home.parent().and_then(|cuda| {
                Some(cuda.with_file_name("math_libs").join(self.home.file_name()?))
            });
            folders.extend(math.map(|math| math.join("lib64")));
        }
        folders.push(main.join("stubs"));
        folders.iter().find_map(|folder| {
            // NVIDIA's wheels have only the names with a version.
            let versioned = || newest_first(folder, &format!("lib{name}.so.*")).pop();
            library_in(folder, name, env).or_else(versioned)
        })
    }

    pub fn find_file(&self, pattern: &str, wheel: &str) -> Result<PathBuf> {
        file_below([&self.home, &self.root], pattern).ok_or_else(|| {
            let tried = format!("{}: {}", self.root.display(), FOLDERS.join(", "));
            let cure = format!(
                "Add that part of the toolkit (the wheel `{wheel}`), or remove the setting that asks for it."
            );
            error::not_found(pattern, vec![tried], cure)
        })
    }
}

/// Finds the file in a folder that a linker would take for `-l<name>`.
pub fn library_in(folder: &Path, name: &str, env: &Env) -> Option<PathBuf> {
    let files = match name.strip_prefix(':') {
        Some(file) => vec![file.to_owned()],
        None if env.target_triple().ends_with("msvc") => vec![format!("{name}.lib")],
        None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
    };
    files.iter().map(|file| folder.join(file)).find(|path| path.is_file())
}

/// A DLL has its release in its name, as in `nvrtc64_130_0.dll`.
fn dll_pattern(stem: &str) -> String {
    format!("{stem}*_*.dll")
}

/// The newest file that matches, in the first of the usual folders that has one.
fn file_below(roots: [&Path; 2], pattern: &str) -> Option<PathBuf> {
    let folders = roots.into_iter().flat_map(|root| FOLDERS.map(|folder| (root, folder)));
    folders
        .flat_map(|(root, folder)| newest_first(root, &format!("{folder}/{pattern}")))
        .find(|path| !is_alternate_build(path))
}

/// The NVRTC wheel has a second build of its library, such as `nvrtc64_130_0.alt.dll`. That one
/// needs builtins of its own, and fails with the ordinary ones.
pub fn is_alternate_build(library: &Path) -> bool {
    library.file_name().is_some_and(|name| name.to_string_lossy().contains(".alt"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn the_windows_wheel_s_alternate_nvrtc_is_passed_over() {
        let root = Scratch::new(&std::env::temp_dir()).unwrap();
        let folder = root.path().join("bin/x86_64");
        std::fs::create_dir_all(&folder).unwrap();
        let names = [
            "nvrtc64_130_0.alt.dll",
            "nvrtc64_130_0.dll",
            "nvrtc-builtins.alt64_130.dll",
            "nvrtc-builtins64_130.dll",
        ];
        for name in names {
            std::fs::write(folder.join(name), "").unwrap();
        }
        let chosen = |stem| file_below([root.path(); 2], &dll_pattern(stem));
        assert_eq!(chosen("nvrtc64"), Some(folder.join("nvrtc64_130_0.dll")));
        assert_eq!(chosen("nvrtc-builtins"), Some(folder.join("nvrtc-builtins64_130.dll")));
    }
}
