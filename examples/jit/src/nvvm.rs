//! Just enough of libNVVM.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;

use libloading::Library;

type Program = *mut c_void;

// These are the types of the functions in nvvm.h.
type CreateOrDestroy = unsafe extern "C" fn(*mut Program) -> c_int;
type AddModule = unsafe extern "C" fn(Program, *const u8, usize, *const c_char) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const *const c_char) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetText = unsafe extern "C" fn(Program, *mut u8) -> c_int;

pub struct Nvvm(Library);

impl Nvvm {
    pub fn load() -> Result<Self, Box<dyn Error>> {
        let root = PathBuf::from(std::env::var_os("CUDA_PATH").unwrap_or("/usr/local/cuda".into()));
        let places = [
            "libnvvm.so.4".into(),
            root.join("nvvm/lib64/libnvvm.so.4"),
            root.join("lib/libnvvm.so.4"),
        ];
        for path in &places {
            // SAFETY: the library's initialisers have no preconditions.
            if let Ok(library) = unsafe { Library::new(path) } {
                return Ok(Self(library));
            }
        }
        Err("libnvvm.so.4 was not found: put it on the library path, or set CUDA_PATH".into())
    }

    /// PTX for the IR, with what it needs from the library.
    pub fn compile(&self, ir: &[u8], library: &[u8]) -> Result<String, Box<dyn Error>> {
        // SAFETY: the types are those in nvvm.h, and each buffer has the size that goes with it.
        unsafe {
            let create = self.0.get::<CreateOrDestroy>("nvvmCreateProgram")?;
            let add = self.0.get::<AddModule>("nvvmAddModuleToProgram")?;
            let add_lazily = self.0.get::<AddModule>("nvvmLazyAddModuleToProgram")?;
            let compile = self.0.get::<Compile>("nvvmCompileProgram")?;
            let destroy = self.0.get::<CreateOrDestroy>("nvvmDestroyProgram")?;

            let mut program = std::ptr::null_mut();
            create(&mut program);
            add(program, ir.as_ptr(), ir.len(), c"kernel".as_ptr());
            add_lazily(program, library.as_ptr(), library.len(), c"libdevice".as_ptr());
            let options = [c"-arch=compute_75".as_ptr()];
            let succeeded = compile(program, 1, options.as_ptr()) == 0;

            let getter = if succeeded { "nvvmGetCompiledResult" } else { "nvvmGetProgramLog" };
            let text = self.text(program, getter);
            destroy(&mut program);
            if succeeded { text } else { Err(text?.into()) }
        }
    }

    /// # Safety
    /// The program is alive, and `getter` names one of the functions that copy out its text.
    unsafe fn text(&self, program: Program, getter: &str) -> Result<String, Box<dyn Error>> {
        // SAFETY: the types are those in nvvm.h, and the buffer has the size that libNVVM asks for.
        unsafe {
            let get_size = self.0.get::<GetSize>(format!("{getter}Size"))?;
            let get_text = self.0.get::<GetText>(getter)?;
            let mut size = 0;
            get_size(program, &mut size);
            let mut bytes = vec![0; size + 1];
            get_text(program, bytes.as_mut_ptr());
            Ok(CStr::from_bytes_until_nul(&bytes)?.to_string_lossy().into_owned())
        }
    }
}
