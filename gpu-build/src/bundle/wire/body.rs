//! Reads and writes a bundle's body: the manifest's length, the manifest, and then the images.

use jzon::{JsonValue, array, object};
use model::digest::Blob;
use model::target::{Code, Target};

use super::basic::list;
use super::macros::stored_struct;
use super::stored::{Blobs, Field, Result, Stored};
use crate::bundle::contents::{Bundle, Contents, StoredLibrary};
use crate::bundle::recipe::Recipe;
use crate::bundle::surroundings::Surroundings;

/// Writes a body in the newest version.
pub(in crate::bundle) fn write(
    targets: &[(Target, Code)],
    recipes: &[Recipe],
    contents: &Contents,
    libraries: &[StoredLibrary],
) -> Vec<u8> {
    let blobs = &mut Blobs::new();
    let bundle = object! {
        "targets": list(targets, blobs),
        "recipes": list(recipes, blobs),
        "contents": contents.to_json(blobs),
        "libraries": list(libraries, blobs),
    };
    let index = blobs.values().map(|blob| array![blob.digest.to_string(), blob.len()]);
    let manifest = object! { "bundle": bundle, "blobs": JsonValue::Array(index.collect()) }.dump();

    let mut body = (manifest.len() as u64).to_le_bytes().to_vec();
    body.extend_from_slice(manifest.as_bytes());
    for blob in blobs.values() {
        body.extend_from_slice(blob);
    }
    body
}

/// Reads a body. The caller has checked that `version` is a known one.
pub(in crate::bundle) fn read(version: u32, body: &[u8]) -> Result<Bundle> {
    let (manifest, mut images) = split(body).ok_or("the manifest is longer than the file")?;
    let manifest = str::from_utf8(manifest).map_err(|cause| cause.to_string())?;
    let manifest = jzon::parse(manifest).map_err(|cause| cause.to_string())?;
    let root = Field { name: "the manifest", value: &manifest, version, blobs: &Blobs::new() };

    // Each image is hashed again and the stored digest is ignored, so a replaced image is not found.
    let mut blobs = Blobs::new();
    for (_digest, length) in root.get("blobs").read::<Vec<(JsonValue, usize)>>()? {
        let bytes = images.split_off(..length).ok_or("an image is longer than the file")?;
        let blob = Blob::from(bytes.to_vec());
        blobs.insert(blob.digest, blob);
    }

    let object = Field { blobs: &blobs, ..root }.get("bundle");
    let mut bundle = Bundle {
        targets: object.get("targets").read()?,
        recipes: object.get("recipes").read()?,
        contents: object.get("contents").read()?,
        libraries: if version >= 2 { object.get("libraries").read()? } else { Vec::new() },
    };
    // The sources of a version 3 bundle called gpu-device `gpu-kernel`.
    for recipe in &mut bundle.recipes {
        recipe.has_former_name = version == 3;
    }
    Ok(bundle)
}

/// Splits a body into the manifest and the images.
fn split(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = body.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)
}

stored_struct!(Contents { "modules": modules, "libdevice": libdevice });

stored_struct!(Recipe {
    "module": module,
    "settings": settings,
    "files": files,
    "folders": folders,
    "names": names,
    "surroundings": surroundings = Surroundings::default();
    has_former_name = false,
});

stored_struct!(Surroundings {
    "absent": absent,
    "listings": listings,
    "outside": outside,
    "variables": variables,
    "packages": packages,
});
