//! Just enough of libNVVM.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;

use libloading::Library;

type Program = *mut c_void;

pub struct Nvvm(Library);

impl Nvvm {
    pub fn load() -> Result<Self, Box<dyn Error>> {
        let root = PathBuf::from(std::env::var_os("CUDA_PATH").unwrap_or("/usr/local/cuda".into()));
        let places = [
            "libnvvm.so.4".into(),
            root.join("nvvm/lib64/libnvvm.so.4"),
            root.join("lib/libnvvm.so.4"),
        ];
        // SAFETY: the library's initialisers have no preconditions.
        let library = places.iter().find_map(|path: &PathBuf| unsafe { Library::new(path) }.ok());
        Ok(Self(
            library.ok_or(
                "libnvvm.so.4 was not found: put it on the library path, or set CUDA_PATH",
            )?,
        ))
    }

    /// PTX for the IR, with what it needs from the library.
    pub fn compile(&self, ir: &[u8], library: &[u8]) -> Result<String, Box<dyn Error>> {
        type Add = unsafe extern "C" fn(Program, *const u8, usize, *const c_char) -> c_int;
        type Lifetime = unsafe extern "C" fn(*mut Program) -> c_int;
        // SAFETY: the types are those in nvvm.h, and each buffer has the size that goes with it.
        unsafe {
            let mut program = std::ptr::null_mut();
            self.0.get::<Lifetime>("nvvmCreateProgram")?(&mut program);
            self.0.get::<Add>("nvvmAddModuleToProgram")?(
                program,
                ir.as_ptr(),
                ir.len(),
                c"kernel".as_ptr(),
            );
            self.0.get::<Add>("nvvmLazyAddModuleToProgram")?(
                program,
                library.as_ptr(),
                library.len(),
                c"libdevice".as_ptr(),
            );
            let compile =
                self.0.get::<unsafe extern "C" fn(Program, c_int, *const *const c_char) -> c_int>(
                    "nvvmCompileProgram",
                )?;
            let succeeded = compile(program, 1, [c"-arch=compute_75".as_ptr()].as_ptr()) == 0;

            let getter = if succeeded { "nvvmGetCompiledResult" } else { "nvvmGetProgramLog" };
            let mut size = 0;
            self.0.get::<unsafe extern "C" fn(Program, *mut usize) -> c_int>(format!(
                "{getter}Size"
            ))?(program, &mut size);
            let mut text = vec![0; size + 1];
            self.0.get::<unsafe extern "C" fn(Program, *mut u8) -> c_int>(getter)?(
                program,
                text.as_mut_ptr(),
            );
            self.0.get::<Lifetime>("nvvmDestroyProgram")?(&mut program);
            let text = CStr::from_bytes_until_nul(&text)?.to_string_lossy().into_owned();
            if succeeded { Ok(text) } else { Err(text.into()) }
        }
    }
}
