//! A bundle's bytes: a header, a JSON manifest, the images, and a checksum of all that.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Bundle, check};
use crate::cache::{Blob, Digest};

/// The NUL keeps git from taking the file for text and changing its line ends.
pub(crate) const MAGIC: &[u8; 8] = b"GPUBNDL\0";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest<B> {
    bundle: B,
    /// The digest and length of each image after the manifest, in order.
    blobs: Vec<(Digest, usize)>,
}

fn blobs_mut(bundle: &mut Bundle) -> impl Iterator<Item = &mut Blob> {
    let contents = &mut bundle.contents;
    let images = contents.modules.iter_mut().flat_map(|module| module.package.blobs_mut());
    images.chain(&mut contents.libdevice)
}

pub(super) fn write(bundle: &mut Bundle) -> Result<Vec<u8>, String> {
    let blobs: BTreeMap<_, _> = blobs_mut(bundle).map(|blob| (blob.digest, blob.clone())).collect();
    let index = blobs.iter().map(|(digest, blob)| (*digest, blob.len())).collect();
    let manifest = serde_json::to_vec(&Manifest { bundle, blobs: index })
        .map_err(|error| error.to_string())?;
    let mut bytes =
        [&MAGIC[..], &VERSION.to_le_bytes(), &(manifest.len() as u64).to_le_bytes(), &manifest]
            .concat();
    blobs.values().for_each(|blob| bytes.extend_from_slice(blob));
    let bytes = sealed(bytes);
    // What could not be read back must never be published.
    read(&bytes).map(|_| bytes)
}

pub(crate) fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = blake3::hash(&bytes);
    bytes.extend_from_slice(checksum.as_bytes());
    bytes
}

pub(crate) fn read(bytes: &[u8]) -> Result<Bundle, String> {
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("it is a Git LFS pointer, not the bundle itself. Run `git lfs pull`".into());
    }
    let whole =
        bytes.split_last_chunk().filter(|(body, checksum)| blake3::hash(body) == **checksum);
    let (version, rest) = whole
        .and_then(|(body, _)| body.strip_prefix(MAGIC)?.split_first_chunk())
        .ok_or("the bundle is cut short or damaged: its checksum is wrong")?;
    match u32::from_le_bytes(*version) {
        1 => version_1(rest).map_err(|problem| format!("the bundle is malformed: {problem}")),
        other => Err(format!(
            "the bundle has format version {other}, and this gpu-build reads up to {VERSION}. Run `cargo update gpu-build`"
        )),
    }
}

fn version_1(bytes: &[u8]) -> Result<Bundle, String> {
    let (manifest, mut rest) = bytes
        .split_first_chunk()
        .and_then(|(length, rest)| {
            rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)
        })
        .ok_or("the manifest is longer than the file")?;
    let Manifest::<Bundle> { mut bundle, blobs: index } =
        serde_json::from_slice(manifest).map_err(|error| error.to_string())?;
    let mut blobs = HashMap::new();
    for (digest, length) in index {
        let bytes = rest.split_off(..length).ok_or("an image is longer than the file")?;
        blobs.insert(digest, Blob::from(bytes.to_vec()));
    }
    for blob in blobs_mut(&mut bundle) {
        *blob = blobs
            .get(&blob.digest)
            .filter(|found| found.digest == blob.digest)
            .ok_or("an image is missing")?
            .clone();
    }
    let modules = &bundle.contents.modules;
    if !modules
        .iter()
        .map(|module| &module.path)
        .eq(bundle.recipes.iter().map(|recipe| &recipe.module))
    {
        return Err("its modules are not those of its recipes".into());
    }
    for module in modules {
        check::module(module).map_err(|problem| {
            format!("the module `{}` has {problem}", module.name().escape_debug())
        })?;
    }
    bundle.contents.modules.iter_mut().for_each(crate::reflect::recover_grid_units);
    Ok(bundle)
}
