//! Opens LLVM's shared library, once for the process.

use std::ffi::c_uint;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use model::error::{self, Result};
use services::env::Env;
use services::lock;

use super::{forward, search};
use crate::backend::llvm::{Identity, Version};

/// The LLVM of the oldest Rust that compiles this crate.
const OLDEST: u32 = 20;

static CHOSEN: OnceLock<Library> = OnceLock::new();

pub(crate) struct Library {
    pub identity: Identity,
    handle: libloading::Library,
}

/// The library, if it has all that a build needs.
pub(crate) fn for_build(env: &Env) -> Result<&'static Library> {
    let library = choose(env)?;
    env.watch_file(&library.identity.path);
    // Only one that the program links can have been chosen without passing this check.
    if let Err(reason) = library.check() {
        let tried = format!("{}: {reason}", library.identity.path.display());
        let cure =
            "This program links that LLVM itself, and cannot use a second. Link a newer one.";
        return Err(error::not_found(wanted(), vec![tried], cure));
    }
    Ok(library)
}

/// The library that calls are forwarded to.
///
/// # Panics
/// If there is none. A build cannot cause that, since it calls [`for_build`] before LLVM. Other
/// code in the program can, and a C function has no way to return the error to it.
pub(super) fn current() -> &'static Library {
    if let Some(library) = CHOSEN.get() {
        return library;
    }
    match Env::new().and_then(|env| choose(&env)) {
        Ok(library) => library,
        Err(error) => panic!("{error}"),
    }
}

/// A failure is not remembered, so the next call searches again.
fn choose(env: &Env) -> Result<&'static Library> {
    static CHOOSING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = lock(&CHOOSING);
    if let Some(library) = CHOSEN.get() {
        return Ok(library);
    }
    // The program's own calls come to our forwarders too. They must reach the LLVM that its other
    // calls reach directly, or one library would be handed the other's objects.
    let library = match search::linked_by_program() {
        Some(path) => Library::open(&path).map_err(|reason| error::in_source(&path, reason))?,
        None => first_that_serves(env)?,
    };
    Ok(CHOSEN.get_or_init(|| library))
}

fn first_that_serves(env: &Env) -> Result<Library> {
    let candidates = search::candidates(env);
    let mut tried = Vec::new();
    for path in candidates.files {
        match Library::open(&path).and_then(|library| library.check().map(|()| library)) {
            Ok(library) => return Ok(library),
            Err(reason) => tried.push(format!("{}: {reason}", path.display())),
        }
    }
    for place in candidates.empty_places {
        tried.push(format!("{}: no shared LLVM", place.display()));
    }
    let cure = match env.var_os("GPU_BUILD_LLVM") {
        Some(_) => {
            "Point GPU_BUILD_LLVM at LLVM's shared library or its folder, or remove it to search."
        }
        None => {
            "Use a Rust toolchain from rustup, which has one on Linux, \
             or install LLVM's shared library. \
             If it is in an unusual place, set GPU_BUILD_LLVM to the library's path."
        }
    };
    Err(error::not_found(wanted(), tried, cure))
}

fn wanted() -> String {
    format!("LLVM {OLDEST} or later")
}

impl Library {
    fn open(path: &Path) -> Result<Self, String> {
        type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
        // SAFETY: LLVM's initialisers have no preconditions.
        let handle = unsafe { libloading::Library::new(path) }.map_err(|error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        })?;
        // A release before 16 cannot be asked, and keeps the version 0.
        let mut version = Version::default();
        // SAFETY: that is its type in llvm-c/Core.h, and the pointers are valid.
        unsafe {
            if let Ok(get_version) = handle.get::<GetVersion>("LLVMGetVersion") {
                get_version(&mut version.major, &mut version.minor, &mut version.patch);
            }
        }
        Ok(Self { identity: Identity { path: path.to_owned(), version }, handle })
    }

    /// Says why a build cannot use it.
    fn check(&self) -> Result<(), String> {
        match self.identity.version.major {
            0 => return Err("it is not LLVM, or is older than LLVM 16".into()),
            major @ ..OLDEST => return Err(format!("it is LLVM {major}")),
            _ => {}
        }
        for name in forward::NAMES {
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
