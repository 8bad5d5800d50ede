//! Version 1 of a bundle's body: the manifest's length, the manifest in JSON, and then the images.
//!
//! This folder owns every name and shape in that JSON. `read` and `write` convert between it and the
//! model, field by field, so a change to the model changes nothing that is stored.

mod field;
mod read;
mod read_types;
mod write;
mod write_types;

use std::collections::BTreeMap;

use jzon::{JsonValue, array, object};
use model::digest::{Blob, Digest};
use model::target::{Code, Target};

use super::contents::{Bundle, Contents};
use super::recipe::Recipe;
use field::Field;

/// The images by their digests, which stand for them in the manifest.
type Blobs = BTreeMap<Digest, Blob>;

pub(super) fn write(
    targets: &[(Target, Code)],
    recipes: &[Recipe],
    contents: &Contents,
) -> Result<Vec<u8>, String> {
    let mut blobs = Blobs::new();
    let bundle = write::bundle(targets, recipes, contents, &mut blobs)?;
    let mut index = Vec::new();
    for (digest, blob) in &blobs {
        index.push(array![digest.to_string(), blob.len()]);
    }
    let manifest = object! { bundle: bundle, blobs: JsonValue::Array(index) }.dump();

    let mut body = (manifest.len() as u64).to_le_bytes().to_vec();
    body.extend_from_slice(manifest.as_bytes());
    for blob in blobs.values() {
        body.extend_from_slice(blob);
    }
    Ok(body)
}

pub(super) fn read(body: &[u8]) -> Result<Bundle, String> {
    let (manifest, mut images) = split(body).ok_or("the manifest is longer than the file")?;
    let manifest = str::from_utf8(manifest).map_err(|cause| cause.to_string())?;
    let manifest = jzon::parse(manifest).map_err(|cause| cause.to_string())?;
    let manifest = Field::root(&manifest);

    // An image is known by the digest that it really has, so one that was swapped is not found.
    let mut blobs = Blobs::new();
    for entry in manifest.get("blobs").items()? {
        let (_digest, length) = entry.pair()?;
        let bytes = images
            .split_off(..length.number::<usize>()?)
            .ok_or("an image is longer than the file")?;
        let blob = Blob::from(bytes.to_vec());
        blobs.insert(blob.digest, blob);
    }
    read::bundle(manifest.get("bundle"), &blobs)
}

fn split(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = body.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)
}
