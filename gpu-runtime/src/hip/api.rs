//! Opens HIP's library, once and without panicking.

use std::ffi::{CStr, c_char};
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

use super::declarations::{Handle, Properties, constants, functions};
use crate::error::{Error, list, panic};
use crate::target::Vendor;

/// The newest comes first. A library without a number may be a later release.
const NAMES: &[&str] = match cfg!(windows) {
    true => &["amdhip64_7.dll", "amdhip64_6.dll"],
    false => &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"],
};

/// A `hipError_t` that is not success.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault(pub u32);

pub type Answer<T = ()> = Result<T, Fault>;

macro_rules! declare_constants {
    ($($name:ident = $value:literal,)*) => {
        /// The headers' constants, under their own names.
        #[allow(non_upper_case_globals)]
        pub mod code {
            $(pub const $name: u32 = $value;)*
        }
    };
}
constants!(declare_constants);

macro_rules! declare_functions {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*);)*) => {
        /// Each method is HIP's function of that name, and is safe to call where that is.
        #[allow(non_snake_case)]
        pub struct Api {
            $($name: unsafe extern "C" fn($($ty),*) -> u32,)*
            hipGetErrorName: extern "C" fn(u32) -> *const c_char,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Api {
            /// # Safety
            /// The library is HIP's, and is never closed.
            unsafe fn of(library: &Library) -> Result<Self, &'static str> {
                // SAFETY: the signatures are those in the headers.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name)).map_err(|_| stringify!($name))?,)*
                        hipGetErrorName: *library.get("hipGetErrorName").map_err(|_| "hipGetErrorName")?,
                    })
                }
            }

            $(
                #[inline(always)]
                pub unsafe fn $name(&self, $($parameter: $ty),*) -> Answer {
                    // SAFETY: the caller's promise.
                    let code = unsafe { (self.$name)($($parameter),*) };
                    if code == 0 { Ok(()) } else { Err(Fault(code)) }
                }
            )*
        }
    };
}
functions!(declare_functions);

pub struct Driver {
    pub api: Api,
    /// The major and the minor number.
    pub release: (u32, u32),
    pub device_count: usize,
}

/// The initialised library, or the reason why there is none.
pub fn require() -> Result<&'static Driver, Error> {
    static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
    let driver = DRIVER.get_or_init(open).as_ref();
    driver.map_err(|reason| Error::NoDriver { vendor: Vendor::Amd, reason: reason.clone() })
}

/// The library of a process that has a context or a stream.
#[inline(always)]
pub fn api() -> &'static Api {
    &require().expect("a context was made, so HIP is open").api
}

fn open() -> Result<Driver, String> {
    const CURE: &str =
        "Install HIP 6 or later, and put its folder on the library path or in ROCM_PATH";
    let (path, library) =
        find().ok_or(format!("none of {} could be loaded. {CURE}", list(NAMES)))?;
    let path = path.display();
    // SAFETY: the library has HIP's name, and is leaked. HIP 5 lacks one of the functions.
    let api = unsafe { Api::of(Box::leak(Box::new(library))) };
    let api = api.map_err(|name| format!("{path} lacks {name}, so it is too old. {CURE}"))?;
    // SAFETY: these calls have no preconditions, and the pointers are valid.
    let (started, version, count) = unsafe {
        (
            api.hipInit(0),
            answer(|out| api.hipRuntimeGetVersion(out)),
            answer(|out| api.hipGetDeviceCount(out)),
        )
    };
    let release = version.map_or((0, 0), |number| (number / 10_000_000, number / 100_000 % 100));
    match started {
        // A library without a GPU is usable. The error comes when a GPU is asked for, and names it.
        Ok(()) | Err(Fault(code::hipErrorNoDevice | code::hipErrorInvalidDevice)) => {
            Ok(Driver { api, release, device_count: count.unwrap_or(0) as usize })
        }
        Err(Fault(code)) => {
            Err(format!("hipInit failed with error {code}. Run `gpu-build doctor`"))
        }
    }
}

/// Looks in `ROCM_PATH`, on the library path, and where ROCm installs itself.
fn find() -> Option<(PathBuf, Library)> {
    let lib = if cfg!(windows) { "bin" } else { "lib" };
    let chosen = std::env::var_os("ROCM_PATH").map(|root| PathBuf::from(root).join(lib));
    let folders = chosen.into_iter().chain([PathBuf::new(), "/opt/rocm/lib".into()]);
    let mut paths = folders.flat_map(|folder| NAMES.iter().map(move |name| folder.join(name)));
    // SAFETY: the library's initialisers have no preconditions.
    paths.find_map(|path| Some((path.clone(), unsafe { Library::new(&path) }.ok()?)))
}

/// Calls a function that answers through a pointer, and gives its answer.
pub fn answer<T: Default>(call: impl FnOnce(*mut T) -> Answer) -> Answer<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

/// The pointer for a device address.
#[inline(always)]
pub fn pointer(address: u64) -> Handle {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

impl Fault {
    /// What this back end returns once a kernel has panicked, as CUDA does.
    pub const PANIC: Self = Self(code::hipErrorLaunchFailure);

    #[cold]
    pub fn about(self, subject: Option<&'static str>) -> Error {
        let panicked = (self == Self::PANIC).then(|| panic::find(Vendor::Amd, None)).flatten();
        // SAFETY: HIP gives a constant text for every code.
        let name = unsafe { CStr::from_ptr((api().hipGetErrorName)(self.0)) };
        panicked.unwrap_or(Error::Hip {
            subject,
            code: self.0,
            name: name.to_str().unwrap_or_default(),
        })
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.about(None)
    }
}
