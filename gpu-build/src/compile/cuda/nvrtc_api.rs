//! One program, through NVRTC's C interface.

use std::ffi::{CStr, c_char, c_int};

use super::std_headers;
use crate::error::{Error, Result};
use crate::formats::ptx;
use crate::toolkit::libraries::{CStrings, Handle, Library};

/// The name under which a program has its head.
pub(super) const HEAD: &str = "gpu-build-head.h";

#[derive(Default)]
pub(super) struct Program {
    pub text: String,
    pub name: String,
    pub head: String,
    /// Kernels to instantiate.
    pub expressions: Vec<String>,
    pub options: Vec<String>,
}

/// PTX, and the symbol of each expression.
type Compiled = (Vec<u8>, Vec<String>);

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
        type Text = *const c_char;
        type Create = unsafe extern "C" fn(
            *mut Handle,
            *const u8,
            Text,
            c_int,
            *const Text,
            *const Text,
        ) -> c_int;
        if self.text.contains('\0') {
            return Err(Error::in_source(
                self.name.as_ref(),
                "it holds a NUL byte, where NVRTC would stop reading. Remove it",
            ));
        }
        let names = CStrings::new(std_headers::names().chain([HEAD]))?;
        let headers = CStrings::new(
            std_headers::names().filter_map(std_headers::text).chain([self.head.clone()]),
        )?;
        let (text, name) = (ptx::terminated(self.text.as_bytes()), CStrings::new([&self.name])?);
        let (options, expressions) =
            (CStrings::new(&self.options)?, CStrings::new(&self.expressions)?);
        // SAFETY: the types are those in nvrtc.h, the strings are NUL-terminated and outlive the
        // program, and each list has the length given. A program that was not made is null, which
        // every function refuses.
        unsafe {
            let mut program = nvrtc.owner("nvrtcDestroyProgram")?;
            nvrtc.function::<Create>("nvrtcCreateProgram")?(
                &mut program.handle,
                text.as_ptr(),
                name[0],
                names.len() as c_int,
                headers.as_ptr(),
                names.as_ptr(),
            );
            for expression in expressions.iter() {
                nvrtc.function::<unsafe extern "C" fn(Handle, Text) -> c_int>(
                    "nvrtcAddNameExpression",
                )?(program.handle, *expression);
            }
            let compile = nvrtc
                .function::<unsafe extern "C" fn(Handle, c_int, *const Text) -> c_int>(
                    "nvrtcCompileProgram",
                )?;
            let status = compile(program.handle, options.len() as c_int, options.as_ptr());
            let log = String::from_utf8_lossy(&nvrtc.text(program.handle, "nvrtcGetProgramLog")?)
                .into_owned();
            if status != 0 {
                return Ok((None, log));
            }
            let lowered = nvrtc
                .function::<unsafe extern "C" fn(Handle, Text, *mut Text) -> c_int>(
                    "nvrtcGetLoweredName",
                )?;
            let symbols = expressions.iter().map(|expression| {
                let mut symbol = c"".as_ptr();
                lowered(program.handle, *expression, &mut symbol);
                CStr::from_ptr(symbol).to_string_lossy().into_owned()
            });
            Ok((Some((nvrtc.text(program.handle, "nvrtcGetPTX")?, symbols.collect())), log))
        }
    }
}
