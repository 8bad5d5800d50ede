//! Finds the functions that a source declares as `extern "C"`, and defines with other parameters.
//!
//! C++ takes such a definition for an overload, so the C function is never defined. No compiler says so,
//! and no debug info has a declaration that nothing calls. So this is read from the text, for a warning only.

use formats::cpp::declarations::c_functions;
use formats::cpp::marker;
use formats::{host_object, symbol};
use model::types::Location;

use crate::nvcc::driver::Nvcc;
use crate::nvcc::shortcuts::compact::Text;

/// A C++ function with the name of a C function.
#[derive(Clone)]
pub(crate) struct Overload {
    pub name: String,
    /// Its name and parameter types.
    signature: String,
    /// Where the C function is declared.
    declared: Location,
}

model::codec!(struct Overload { name, signature, declared });

impl Overload {
    /// The warning for a library that does not define the C function.
    pub fn warning(&self, source: &std::path::Path) -> String {
        let Self { name, signature, declared } = self;
        format!(
            "{declared}: `{name}` is declared `extern \"C\"`, but {} defines `{signature}`, which has other \
             parameters. The library has no C function of that name. Make the two agree",
            source.display()
        )
    }
}

pub(super) fn find(nvcc: &Nvcc, object: &[u8], host_text: &Text) -> Vec<Overload> {
    let mut symbols = host_object::defined_functions(object).unwrap_or_default();
    symbols.retain(|symbol| symbol::global_name(symbol).is_some());
    if symbols.is_empty() {
        return Vec::new();
    }
    let text = String::from_utf8_lossy(&host_text.code);
    let path_of = |file: marker::File| host_text.places.source_file(&file.path()).to_owned();
    let is_own = |file: marker::File| !file.is_system && !nvcc.is_toolkit_header(&path_of(file));
    let declared = c_functions(&text, &is_own);
    let overload = |symbol: &String| {
        let name = symbol::global_name(symbol)?;
        let (file, line) = marker::place_at(&text, *declared.get(name)?)?;
        let file = model::paths::shown(&nvcc.services.env.shorten(path_of(file).as_ref()));
        let declared = Location { file, line: host_text.places.source_line(line).try_into().ok()? };
        // MSVC's symbols are not demangled.
        let signature = symbol::signature(symbol).unwrap_or_else(|| format!("{name}(…)"));
        Some(Overload { name: name.to_owned(), signature, declared })
    };
    symbols.iter().filter_map(overload).collect()
}
