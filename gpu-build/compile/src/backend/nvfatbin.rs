//! nvFatbin: fatbinary in this process.

use std::ffi::{CStr, c_char, c_int};

use formats::ptx;
use model::digest::Blob;
use model::error::Result;
use model::target::Arch;
use services::toolkit::shared_library::{CStrings, Handle, Library};

use crate::unit::Unit;

/// One object of a fatbin.
pub(crate) struct Member {
    pub arch: Arch,
    /// Otherwise it is a cubin.
    pub is_ptx: bool,
    pub bytes: Blob,
}

model::encode!(struct Member { arch, is_ptx, bytes });

/// All that a fatbin is made from.
pub(super) struct Contents<'a> {
    pub name: &'a str,
    pub members: &'a [Member],
    pub options: Vec<String>,
    /// The options with which the driver compiles the PTX.
    pub for_driver: String,
}

type Text = *const c_char;
type Create = unsafe extern "C" fn(*mut Handle, *const Text, usize) -> c_int;
type AddPtx = unsafe extern "C" fn(Handle, *const u8, usize, Text, Text, Text) -> c_int;
type AddCubin = unsafe extern "C" fn(Handle, *const u8, usize, Text, Text) -> c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type Get = unsafe extern "C" fn(Handle, *mut u8) -> c_int;
type GetErrorString = unsafe extern "C" fn(c_int) -> Text;

pub(super) fn pack(library: Library, contents: &Contents, unit: Unit) -> Result<Vec<u8>> {
    let check = |status: c_int| {
        if status == 0 {
            return Ok(());
        }
        let options = contents.options.join(" ");
        let reason = describe(library, status)?;
        Err(unit.refusal(None, format!("nvFatbin, given `{options}`: {reason}")))
    };
    let options = CStrings::new(&contents.options)?;
    // SAFETY: the types are those in nvFatbin.h, each buffer has the length given, the strings
    // outlive their calls, and the handle is used only while every step has succeeded.
    unsafe {
        let mut fatbin = library.owner("nvFatbinDestroy")?;
        let create = library.function::<Create>("nvFatbinCreate")?;
        check(create(&mut fatbin.handle, options.as_ptr(), options.len()))?;
        for member in contents.members {
            let strings =
                CStrings::new([&member.arch.to_string(), contents.name, &contents.for_driver])?;
            let (arch, name) = (strings[0], strings[1]);
            check(if member.is_ptx {
                let add = library.function::<AddPtx>("nvFatbinAddPTX")?;
                let text = ptx::terminated(&member.bytes);
                add(fatbin.handle, text.as_ptr(), text.len(), arch, name, strings[2])
            } else {
                let add = library.function::<AddCubin>("nvFatbinAddCubin")?;
                add(fatbin.handle, member.bytes.as_ptr(), member.bytes.len(), arch, name)
            })?;
        }
        let mut size = 0;
        check(library.function::<GetSize>("nvFatbinSize")?(fatbin.handle, &mut size))?;
        let mut bytes = vec![0; size];
        check(library.function::<Get>("nvFatbinGet")?(fatbin.handle, bytes.as_mut_ptr()))?;
        Ok(bytes)
    }
}

fn describe(library: Library, status: c_int) -> Result<String> {
    // SAFETY: the type is the one in nvFatbin.h, and what it gives is null or a static string.
    unsafe {
        let reason = library.function::<GetErrorString>("nvFatbinGetErrorString")?(status);
        let reason = if reason.is_null() { c"unknown error" } else { CStr::from_ptr(reason) };
        Ok(reason.to_string_lossy().into_owned())
    }
}
