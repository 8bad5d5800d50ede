//! One program, through NVRTC's C interface.

use std::ffi::{CStr, c_char, c_int};

use formats::ptx;
use model::error::{self, Result};
use services::toolkit::shared_library::{CStrings, Handle, Library};

use super::std_headers;

/// The name under which a program has its head.
pub(super) const HEAD: &str = "gpu-build-head.h";

#[derive(Clone, Default)]
pub(super) struct Program {
    pub text: String,
    pub name: String,
    pub head: String,
    /// Kernels to instantiate.
    pub expressions: Vec<String>,
    pub options: Vec<String>,
}

pub(super) struct Compiled {
    pub ptx: Vec<u8>,
    /// The symbol of each expression.
    pub symbols: Vec<String>,
}

type Text = *const c_char;
type Create =
    unsafe extern "C" fn(*mut Handle, *const u8, Text, c_int, *const Text, *const Text) -> c_int;
type AddName = unsafe extern "C" fn(Handle, Text) -> c_int;
type Compile = unsafe extern "C" fn(Handle, c_int, *const Text) -> c_int;
type GetLoweredName = unsafe extern "C" fn(Handle, Text, *mut Text) -> c_int;

impl Program {
    /// Adds an option that only some releases have, if this one does.
    pub fn add_if_known(&mut self, option: String, nvrtc: Library) -> Result<()> {
        // NVRTC stops at the first option that it does not know, and names it.
        const UNKNOWN: &str = "--no-such-option";
        let question = Self { options: vec![option.clone(), UNKNOWN.into()], ..Self::default() };
        let (_, log) = question.compile(nvrtc)?;
        self.options.extend(log.contains(UNKNOWN).then_some(option));
        Ok(())
    }

    /// The result if it succeeded, and the log.
    pub fn compile(&self, nvrtc: Library) -> Result<(Option<Compiled>, String)> {
        if self.text.contains('\0') {
            let problem = "it holds a NUL byte, where NVRTC would stop reading. Remove it";
            return Err(error::in_source(self.name.as_ref(), problem));
        }
        let text = ptx::terminated(self.text.as_bytes());
        let name = CStrings::with_paths([&self.name])?;
        let mut headers = std_headers::all();
        headers.push((HEAD, self.head.clone()));
        let names = CStrings::new(headers.iter().map(|(name, _)| name))?;
        let texts = CStrings::new(headers.iter().map(|(_, text)| text))?;
        let options = CStrings::with_paths(&self.options)?;
        let expressions = CStrings::new(&self.expressions)?;
        // SAFETY: the types are those in nvrtc.h, the strings are NUL-terminated and outlive the
        // program, and each list has the length given. A program that was not made is null, which
        // every function refuses.
        unsafe {
            let create = nvrtc.function::<Create>("nvrtcCreateProgram")?;
            let add_name = nvrtc.function::<AddName>("nvrtcAddNameExpression")?;
            let compile = nvrtc.function::<Compile>("nvrtcCompileProgram")?;
            let get_lowered_name = nvrtc.function::<GetLoweredName>("nvrtcGetLoweredName")?;

            let mut program = nvrtc.owner("nvrtcDestroyProgram")?;
            let count = headers.len() as c_int;
            let handle = &mut program.handle;
            create(handle, text.as_ptr(), name[0], count, texts.as_ptr(), names.as_ptr());
            for expression in expressions.iter() {
                add_name(program.handle, *expression);
            }
            let status = compile(program.handle, options.len() as c_int, options.as_ptr());
            let log = nvrtc.text(program.handle, "nvrtcGetProgramLog")?;
            let log = String::from_utf8_lossy(&log).into_owned();
            if status != 0 {
                return Ok((None, log));
            }

            let mut symbols = Vec::new();
            for expression in expressions.iter() {
                let mut symbol = c"".as_ptr();
                get_lowered_name(program.handle, *expression, &mut symbol);
                symbols.push(CStr::from_ptr(symbol).to_string_lossy().into_owned());
            }
            Ok((Some(Compiled { ptx: nvrtc.text(program.handle, "nvrtcGetPTX")?, symbols }), log))
        }
    }
}
