//! Loads one of the toolkit's shared libraries and calls its functions. A build does so only when it
//! needs that library.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::Mutex;

use model::error::{self, Error, Result};

use crate::{code_page, lock};

/// An opaque handle that one of the libraries gave.
pub type Handle = *mut c_void;

#[derive(Clone, Copy)]
pub struct Library {
    path: &'static Path,
    library: &'static libloading::Library,
}

impl Library {
    /// Each is loaded once and never unloaded, because they start threads and register handlers.
    pub fn open(path: &Path) -> Result<Self> {
        static OPEN: Mutex<Vec<Library>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(library) = open.iter().find(|library| library.path == path) {
            return Ok(*library);
        }
        // SAFETY: it is a part of the toolkit, whose initialisers have no preconditions.
        let library = unsafe { load(path) }.map_err(|error| failure(path, error))?;
        let library = Self { path: Box::leak(path.into()), library: Box::leak(library.into()) };
        open.push(library);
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
        type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
        type Get = unsafe extern "C" fn(Handle, *mut u8) -> c_int;
        // SAFETY: the caller's promise; the buffer has the size given, and room for a NUL after it.
        unsafe {
            let mut size = 0;
            self.function::<GetSize>(&format!("{getter}Size"))?(handle, &mut size);
            let mut bytes = vec![0u8; size + 1];
            self.function::<Get>(getter)?(handle, bytes.as_mut_ptr());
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

/// Opens a library. On Windows, those that it needs are looked for beside it first.
///
/// # Safety
/// Its initialisers have no preconditions.
pub unsafe fn load(path: &Path) -> Result<libloading::Library, libloading::Error> {
    #[cfg(windows)]
    {
        use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
        // That option takes only backslashes.
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        // SAFETY: the caller's promise.
        unsafe { Library::load_with_flags(&path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into)
    }
    #[cfg(not(windows))]
    // SAFETY: the caller's promise.
    unsafe {
        libloading::Library::new(path)
    }
}

/// A handle that is freed on drop.
pub struct Owned {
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
    error::io("load", path)(std::io::Error::other(cause))
}

/// Strings as C takes a list of them.
pub struct CStrings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    pub fn new<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> Result<Self> {
        Self::encoded(items, &|text| Some(text.into()))
    }

    /// For strings with paths in them, which the library gives to the system.
    pub fn with_paths<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> Result<Self> {
        Self::encoded(items, &code_page::encode)
    }

    fn encoded<S: AsRef<str>>(
        items: impl IntoIterator<Item = S>,
        encode: &dyn Fn(&str) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        const FOREIGN: &str = "NVIDIA's tools take only the characters of the system's code page. \
                               Rename it, or set Windows to use UTF-8";
        let convert = |item: S| {
            let fail = |problem| error::setting(format!("{:?}", item.as_ref()), problem);
            let bytes = encode(item.as_ref()).ok_or_else(|| fail(FOREIGN))?;
            CString::new(bytes).map_err(|_| fail("an option cannot hold a NUL"))
        };
        let strings = items.into_iter().map(convert).collect::<Result<Vec<_>>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).collect();
        Ok(Self { pointers, _strings: strings })
    }
}

impl std::ops::Deref for CStrings {
    type Target = [*const c_char];

    fn deref(&self) -> &Self::Target {
        &self.pointers
    }
}
