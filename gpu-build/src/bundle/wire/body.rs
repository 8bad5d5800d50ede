//! What every version's body has: the manifest's length, the manifest in JSON, and then the images.

use std::collections::BTreeMap;

use jzon::{JsonValue, array, object};
use model::digest::{Blob, Digest};

use super::field::{Field, Read};
use crate::bundle::contents::Bundle;

/// The images by their digests, which stand for them in the manifest.
pub(super) type Blobs = BTreeMap<Digest, Blob>;

pub(super) fn write(bundle: JsonValue, blobs: &Blobs) -> Vec<u8> {
    let mut index = Vec::new();
    for (digest, blob) in blobs {
        index.push(array![digest.to_string(), blob.len()]);
    }
    let manifest = object! { bundle: bundle, blobs: JsonValue::Array(index) }.dump();

    let mut body = (manifest.len() as u64).to_le_bytes().to_vec();
    body.extend_from_slice(manifest.as_bytes());
    for blob in blobs.values() {
        body.extend_from_slice(blob);
    }
    body
}

/// `bundle` is the version's reader.
pub(super) fn read(body: &[u8], bundle: fn(Field, &Blobs) -> Read<Bundle>) -> Read<Bundle> {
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
    bundle(manifest.get("bundle"), &blobs)
}

fn split(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = body.split_first_chunk()?;
    rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)
}
