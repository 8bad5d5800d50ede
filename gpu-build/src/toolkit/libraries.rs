//! The toolkit's shared libraries, which are loaded only when a build asks for them.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use super::search::newest_first;
use super::{Toolkit, first};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::jobs::lock;

/// An opaque handle that one of the libraries gave.
pub(crate) type Handle = *mut c_void;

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

impl Toolkit {
    /// `stem` is the name without `lib`, and `wheel` the package that has it.
    pub fn find_library(&self, stem: &str, wheel: &str) -> Result<PathBuf> {
        let pattern = if cfg!(windows) { dll_pattern(stem) } else { format!("lib{stem}.so*") };
        self.find_file(&pattern, wheel)
    }

    /// NVRTC's two libraries, in the order in which to load them, and the folders of the headers
    /// that nvcc would search.
    pub fn nvrtc(&self) -> Result<&([PathBuf; 2], Vec<PathBuf>)> {
        if let Some(found) = self.nvrtc.get() {
            return Ok(found);
        }
        let [builtins, nvrtc] = ["nvrtc-builtins", if cfg!(windows) { "nvrtc64" } else { "nvrtc" }]
            .map(|stem| self.find_library(stem, "nvidia-cuda-nvrtc"));
        let libraries = [builtins?, nvrtc?];
        Ok(self.nvrtc.get_or_init(|| (libraries, self.include_dirs())))
    }

    /// The folders of the headers that nvcc would search.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        let below = |root: &PathBuf| {
            [root.join("include")]
                .into_iter()
                .chain(newest_first(root, &format!("targets/{}*/include", std::env::consts::ARCH)))
                .chain([root.join("targets/sbsa-linux/include")])
        };
        let folder = [&self.home, &self.root]
            .into_iter()
            .flat_map(below)
            .find(|folder| folder.join("cuda_fp16.h").is_file());
        folder
            .iter()
            .flat_map(|folder| [folder.clone(), folder.join("cccl")])
            .filter(|folder| folder.is_dir())
            .collect()
    }

    /// The library of device code that lets kernels launch kernels.
    pub fn device_runtime(&self) -> Result<PathBuf> {
        self.find_file(
            if cfg!(windows) { "cudadevrt.lib" } else { "libcudadevrt.a" },
            RUNTIME_WHEEL,
        )
    }

    /// A library of host code, for the machine that the program will run on.
    pub fn target_library(&self, name: &str, env: &Env) -> Result<PathBuf> {
        let triple = env.target_triple();
        let cpu = triple.split('-').next().unwrap_or_default();
        if env.host_triple().starts_with(&format!("{cpu}-")) {
            return self.find_file(name, RUNTIME_WHEEL);
        }
        let server = (cpu == "aarch64").then(|| "targets/sbsa-linux/lib".to_owned());
        let folders = server
            .into_iter()
            .chain([format!("targets/{cpu}-linux/lib"), format!("lib/{cpu}-linux-gnu")]);
        let places: Vec<_> = folders.map(|folder| self.root.join(folder).join(name)).collect();
        let cure = "Install the toolkit's cross package, or link the runtime yourself with `cuda_runtime(CudaRuntime::None)`.";
        first(&format!("{name} for {cpu}"), places, Path::is_file, cure)
    }

    pub fn find_file(&self, pattern: &str, wheel: &str) -> Result<PathBuf> {
        file_below([&self.home, &self.root], pattern).ok_or_else(|| Error::NotFound {
            what: pattern.to_owned(),
            tried: vec![format!("{}: {}", self.root.display(), FOLDERS.join(", "))],
            cure: format!("Add that part of the toolkit (the wheel `{wheel}`), or remove the setting that asks for it."),
        })
    }
}

/// A DLL has its release in its name, as in `nvrtc64_130_0.dll`.
fn dll_pattern(stem: &str) -> String {
    format!("{stem}*_*.dll")
}

/// The newest file that matches, in the first of the usual folders that has one.
fn file_below(roots: [&Path; 2], pattern: &str) -> Option<PathBuf> {
    let mut matches = roots.into_iter().flat_map(|root| {
        FOLDERS.iter().flat_map(move |folder| newest_first(root, &format!("{folder}/{pattern}")))
    });
    matches.find(|path| !is_alternate_build(path))
}

/// The NVRTC wheel has a second build of its library, such as `nvrtc64_130_0.alt.dll`. That one
/// needs builtins of its own, and fails with the ordinary ones.
pub(crate) fn is_alternate_build(library: &Path) -> bool {
    library.file_name().is_some_and(|name| name.to_string_lossy().contains(".alt"))
}

#[derive(Clone, Copy)]
pub(crate) struct Library {
    path: &'static Path,
    library: &'static libloading::Library,
}

impl Library {
    /// Each is loaded once, and stays: they start threads and register handlers.
    pub fn open(path: &Path) -> Result<Self> {
        static OPEN: LazyLock<Mutex<HashMap<PathBuf, Library>>> = LazyLock::new(Mutex::default);
        let mut open = lock(&OPEN);
        if let Some(library) = open.get(path) {
            return Ok(*library);
        }
        // SAFETY: it is a part of the toolkit, whose initialisers have no preconditions.
        let library =
            unsafe { libloading::Library::new(path) }.map_err(|error| failure(path, error))?;
        let library = Self { path: Box::leak(path.into()), library: Box::leak(library.into()) };
        open.insert(path.to_owned(), library);
        Ok(library)
    }

    /// # Safety
    /// `F` is the function's type.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise, and the library is never unloaded.
        unsafe { self.library.get::<F>(name) }
            .map(|symbol| *symbol)
            .map_err(|error| failure(self.path, error))
    }

    /// Reads an output through the usual pair of functions, `getter` and `getter` + `Size`.
    ///
    /// # Safety
    /// `handle` is live, and the two functions take it with a size pointer and with a buffer.
    pub unsafe fn output(self, handle: Handle, getter: &str) -> Result<Vec<u8>> {
        // SAFETY: the caller's promise; the buffer has the size given, and room for a NUL after it.
        unsafe {
            let mut size = 0;
            self.function::<unsafe extern "C" fn(Handle, *mut usize) -> c_int>(&format!(
                "{getter}Size"
            ))?(handle, &mut size);
            let mut bytes = vec![0u8; size + 1];
            self.function::<unsafe extern "C" fn(Handle, *mut u8) -> c_int>(getter)?(
                handle,
                bytes.as_mut_ptr(),
            );
            bytes.truncate(size);
            Ok(bytes)
        }
    }

    /// As `output`, without the NULs at its end.
    ///
    /// # Safety
    /// As for `output`.
    pub unsafe fn text(self, handle: Handle, getter: &str) -> Result<Vec<u8>> {
        // SAFETY: the caller's promise is the same.
        let mut bytes = unsafe { self.output(handle, getter) }?;
        bytes.truncate(bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1));
        Ok(bytes)
    }

    /// Takes charge of a handle, which `destructor` frees on drop.
    ///
    /// # Safety
    /// The destructor takes a pointer to the handle that will be stored.
    pub unsafe fn owner(self, destructor: &str) -> Result<Owned> {
        // SAFETY: the caller's promise.
        Ok(Owned { handle: std::ptr::null_mut(), destroy: unsafe { self.function(destructor) }? })
    }
}

pub(crate) struct Owned {
    pub handle: Handle,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle is live, and this is its destructor.
            unsafe { (self.destroy)(&mut self.handle) };
        }
    }
}

fn failure(path: &Path, error: libloading::Error) -> Error {
    let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
    Error::io("load", path)(std::io::Error::other(cause))
}

/// Strings as C takes a list of them.
pub(crate) struct CStrings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    pub fn new<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> Result<Self> {
        let convert = |item: S| {
            CString::new(item.as_ref()).map_err(|_| {
                Error::setting(format!("{:?}", item.as_ref()), "an option cannot hold a NUL")
            })
        };
        let strings = items.into_iter().map(convert).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            pointers: strings.iter().map(|string| string.as_ptr()).collect(),
            _strings: strings,
        })
    }
}

impl std::ops::Deref for CStrings {
    type Target = [*const c_char];

    fn deref(&self) -> &Self::Target {
        &self.pointers
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Scratch;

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
