//! The header that declares the images which are exported as C symbols.

use std::collections::HashMap;

use model::error::{self, Result};

use crate::names::Name;

/// The name of an image's bytes; that of their count has `_size` after it.
pub(crate) fn symbol(prefix: &str, file_name: &str) -> String {
    let stem = file_name.trim_end_matches(".bin").trim_end_matches(".custom");
    Name::new(&format!("{prefix}_{stem}")).to_string()
}

pub(crate) fn text<'a>(prefix: &str, file_names: impl Iterator<Item = &'a str>) -> Result<String> {
    let fail = |problem: &str| Err(error::setting(format!("c_symbols({prefix:?})"), problem));
    if !prefix.is_ascii() || !model::text::is_identifier(prefix) {
        return fail("the prefix must be a C identifier");
    }
    let mut declarations = String::new();
    let mut owners = HashMap::new();
    for file in file_names {
        let bytes = symbol(prefix, file);
        let size = format!("{bytes}_size");
        declarations += &format!("extern const unsigned char {bytes}[];\n");
        declarations += &format!("extern const size_t {size};\n");
        for name in [bytes, size] {
            if let Some(other) = owners.insert(name.clone(), file) {
                return fail(&format!(
                    "{other} and {file} would both be `{name}` in C. Rename one"
                ));
            }
        }
    }
    Ok(format!(
        "{}\n#pragma once\n#include <stddef.h>\n\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
         {declarations}\n#ifdef __cplusplus\n}}\n#endif\n",
        model::text::GENERATED_HEADER
    ))
}
