//! Reads the C functions of a source from the host compiler's debug info.
//!
//! That takes a compile of its own, so the object that is linked stays exactly what nvcc makes.

use std::fs;

use formats::cpp::places::Places;
use formats::host_object::{self, HostObject};
use model::error::{self, Result, Verdict};
use model::inputs::Inputs;
use model::library::Declarations;
use reflect::Files;

use crate::nvcc::driver::Nvcc;

/// These come last, and so undo any of the user's flags that would hide the debug info.
pub(super) const FOR_DEBUG_INFO: &str = match cfg!(windows) {
    true => "/Z7 /Od /GL- /w",
    false => {
        "-g2 -gdwarf-4 -gz=none -gno-split-dwarf -fno-debug-types-section -fno-lto -fpermissive -w"
    }
};

/// gcc's debug info does not show a function's calling convention. With these, a source that gives
/// any function Microsoft's does not compile.
const AGAINST_OTHER_CONVENTIONS: &str = "-Dms_abi=@ -D__ms_abi__=@";
/// These change the convention of every function.
const CONVENTION_FLAGS: [&str; 2] = ["-mabi=ms", "-fpcc-struct-return"];

/// Whether each function of a source is called as C's are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Convention {
    C,
    Unknown,
}

/// Has `compile` describe a source, with the further flags that it is given.
pub(super) fn compile_described<T>(
    arguments: &[String],
    compile: &dyn Fn(&str) -> Result<T>,
) -> Result<(T, Convention)> {
    // MSVC's debug info shows it.
    if cfg!(windows) {
        return Ok((compile("")?, Convention::C));
    }
    let has_flag =
        arguments.iter().any(|one| CONVENTION_FLAGS.iter().any(|flag| one.contains(flag)));
    let convention = if has_flag { Convention::Unknown } else { Convention::C };
    // No optimisation is fastest, but some intrinsics need it. Before the preprocessor, a macro would show it.
    let is_preprocessed = arguments.iter().any(|one| one.ends_with(".cudafe1.cpp"));
    for level in is_preprocessed.then_some("-O0").into_iter().chain([""]) {
        match compile(&format!("{AGAINST_OTHER_CONVENTIONS} {level}")) {
            Err(error) if error.is_refusal() => {}
            result => return Ok((result?, convention)),
        }
    }
    Ok((compile("")?, Convention::Unknown))
}

/// `host_text` is the preprocessed source. Only MSVC's debug info needs it.
pub(super) fn parse(nvcc: &Nvcc, object: &[u8], host_text: &[u8]) -> Result<HostObject> {
    host_object::parse(object, host_text).map_err(|cause| {
        error::in_source(&nvcc.unit.source.path, format!("its host object cannot be read: {cause}"))
    })
}

/// `places` maps the text that the object was compiled from to the source.
pub(super) fn read(
    nvcc: &Nvcc,
    object: HostObject,
    convention: Convention,
    places: &Places,
    inputs: &Inputs,
) -> Declarations {
    let files = Files { root: &nvcc.services.env.root, inputs, read: &|path| fs::read(path).ok() };
    let mut declarations = reflect::host::read(object, places, files);
    if convention == Convention::Unknown {
        let reason = "its source uses another calling convention than C's, and debug info does not say \
                      for which functions. Move those to a source of their own";
        let functions = std::mem::take(&mut declarations.functions).into_iter();
        declarations.omissions.extend(functions.map(|function| (function.name, reason.to_owned())));
        declarations.types.clear();
    }
    declarations
}
