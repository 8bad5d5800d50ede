//! Opens LLVM's shared library, once for the process.

use std::ffi::c_uint;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use model::error::{self, Result};
use services::env::Env;
use services::lock;
use services::toolkit::shared_library;

use super::search;
use crate::backend::llvm::interface::{Identity, Version};

/// The LLVM of the oldest Rust that compiles this crate.
const OLDEST: u32 = 20;

static CHOSEN: OnceLock<Library> = OnceLock::new();

pub(crate) struct Library {
    pub identity: Identity,
    handle: libloading::Library,
}

/// Opens the library, and checks that it is new enough and has the `required` functions.
pub(super) fn open_for_build(env: &Env, required: &[&str]) -> Result<&'static Library> {
    let library = choose(env, required)?;
    env.watch_file(&library.identity.path);
    // A library that the program links itself was chosen without this check.
    if let Err(reason) = library.check(required) {
        let tried = format!("{}: {reason}", library.identity.path.display());
        let help =
            "This program links that LLVM itself, and cannot use a second. Link a newer one.";
        return Err(error::not_found(wanted(), vec![tried], help));
    }
    Ok(library)
}

/// Returns the library, if one has been opened.
pub(super) fn current() -> Option<&'static Library> {
    CHOSEN.get()
}

/// Finds and opens the library, once. After a failure, the next call searches again.
pub(super) fn choose(env: &Env, required: &[&str]) -> Result<&'static Library> {
    static CHOOSING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = lock(&CHOOSING);
    if let Some(library) = CHOSEN.get() {
        return Ok(library);
    }
    // The program's own calls also go through our forwarders. They must reach the same LLVM as its
    // direct calls, or one library would get the other's objects.
    let library = match search::linked_by_program() {
        Some(path) => Library::open(&path).map_err(|reason| error::in_source(&path, reason))?,
        None => first_usable(env, required)?,
    };
    Ok(CHOSEN.get_or_init(|| library))
}

fn first_usable(env: &Env, required: &[&str]) -> Result<Library> {
    let candidates = search::candidates(env);
    let mut tried = Vec::new();
    for path in candidates.files {
        match Library::open(&path).and_then(|library| library.check(required).map(|()| library)) {
            Ok(library) => return Ok(library),
            Err(reason) => tried.push(format!("{}: {reason}", path.display())),
        }
    }
    for place in candidates.empty_places {
        tried.push(format!("{}: no shared LLVM", place.display()));
    }
    let help = match env.var_os("GPU_BUILD_LLVM") {
        Some(_) => {
            "Point GPU_BUILD_LLVM at LLVM's shared library or its folder, or remove it to search."
        }
        None if cfg!(windows) => {
            "Activate a conda environment that has conda-forge's LLVM, \
             or set GPU_BUILD_LLVM to an LLVM-C.dll with the NVPTX and AMDGPU targets."
        }
        None => {
            "Use a Rust toolchain from rustup, which has one on Linux, \
             or install LLVM's shared library. \
             If it is in an unusual place, set GPU_BUILD_LLVM to the library's path."
        }
    };
    Err(error::not_found(wanted(), tried, help))
}

fn wanted() -> String {
    format!("LLVM {OLDEST} or later")
}

impl Library {
    fn open(path: &Path) -> Result<Self, String> {
        type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
        // SAFETY: LLVM's initialisers have no preconditions.
        let handle = unsafe { shared_library::load(path) }.map_err(|error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        })?;
        // Releases before 16 lack this function, so their version stays 0.
        let mut version = Version::default();
        // SAFETY: that is its type in llvm-c/Core.h, and the pointers are valid.
        unsafe {
            if let Ok(get_version) = handle.get::<GetVersion>("LLVMGetVersion") {
                get_version(&mut version.major, &mut version.minor, &mut version.patch);
            }
        }
        Ok(Self { identity: Identity { path: path.to_owned(), version }, handle })
    }

    /// Checks that a build can use the library.
    fn check(&self, required: &[&str]) -> Result<(), String> {
        match self.identity.version.major {
            0 => return Err("it is not LLVM, or is older than LLVM 16".into()),
            major @ ..OLDEST => return Err(format!("it is LLVM {major}")),
            _ => {}
        }
        for name in required {
            // SAFETY: the function is never called, so its type does not matter.
            let function = unsafe { self.function::<unsafe extern "C" fn()>(name) };
            if function.is_none() {
                return Err(format!("it has no function `{name}`"));
            }
        }
        Ok(())
    }

    /// # Safety
    /// `F` is the function's type, and it is called only while the library is open.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise.
        unsafe { self.handle.get::<F>(name) }.ok().map(|symbol| *symbol)
    }
}
