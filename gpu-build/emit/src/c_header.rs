//! The header that declares the images which are exported as C symbols.

use std::collections::HashMap;
use std::fmt::Write;

use model::error::{self, Result};

use crate::names::Name;

/// The name of an image's bytes; that of their count has `_size` after it.
pub(crate) fn symbol(prefix: &str, file_name: &str) -> String {
    let stem = file_name.trim_end_matches(".bin").trim_end_matches(".custom");
    Name::new(&format!("{prefix}_{stem}")).to_string()
}

pub(crate) fn text<'a>(prefix: &str, file_names: impl Iterator<Item = &'a str>) -> Result<String> {
    if !prefix.is_ascii() || !model::text::is_identifier(prefix) {
        return Err(error::setting(
            format!("c_symbols({prefix:?})"),
            "the prefix must be a C identifier",
        ));
    }
    let mut declarations = String::new();
    let mut owners = HashMap::new();
    for file in file_names {
        let bytes = symbol(prefix, file);
        let size = format!("{bytes}_size");
        let _ = writeln!(
            declarations,
            "extern const unsigned char {bytes}[];\nextern const size_t {size};"
        );
        for name in [bytes, size] {
            if let Some(other) = owners.insert(name.clone(), file) {
                let problem = format!("{other} and {file} would both be `{name}` in C. Rename one");
                return Err(error::setting(format!("c_symbols({prefix:?})"), problem));
            }
        }
    }
    Ok(format!(
        "{}\n#pragma once\n#include <stddef.h>\n\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
         {declarations}\n#ifdef __cplusplus\n}}\n#endif\n",
        model::text::GENERATED_HEADER
    ))
}
