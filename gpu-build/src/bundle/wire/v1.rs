//! Version 1 has the target list, and the modules with their recipes. It is only read.

use super::body::{self, Blobs};
use super::field::{Field, Read};
use super::read::{blob, listed_target, module, recipe};
use crate::bundle::contents::{Bundle, Contents};

pub(in crate::bundle) fn read(bytes: &[u8]) -> Read<Bundle> {
    body::read(bytes, bundle)
}

pub(super) fn bundle(field: Field, blobs: &Blobs) -> Read<Bundle> {
    let contents = field.get("contents");
    Ok(Bundle {
        targets: field.get("targets").list(&listed_target)?,
        recipes: field.get("recipes").list(&recipe)?,
        contents: Contents {
            modules: contents.get("modules").list(&|one| module(one, blobs))?,
            libdevice: contents.get("libdevice").optional(&|one| blob(one, blobs))?,
        },
        libraries: Vec::new(),
    })
}
