//! A bundle's bytes: a header with the format version, the body, and a checksum of both.

use super::check;
use super::contents::{Bundle, StoredLibrary};
use super::wire;

/// The first bytes of a bundle. The NUL stops git from treating it as text and changing line endings.
pub(crate) const MAGIC: &[u8; 8] = b"GPUBNDL\0";
/// The newest format version, which is the only one written.
pub(super) const VERSION: u32 = 4;

/// Adds the header and the checksum to a body.
pub(crate) fn sealed(version: u32, body: &[u8]) -> Vec<u8> {
    let mut bytes = [&MAGIC[..], &version.to_le_bytes(), body].concat();
    let checksum = blake3::hash(&bytes);
    bytes.extend_from_slice(checksum.as_bytes());
    bytes
}

/// Parses and validates a bundle of any known version.
pub(crate) fn read(bytes: &[u8]) -> Result<Bundle, String> {
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("it is a Git LFS pointer, not the bundle itself. Run `git lfs pull`".into());
    }
    let (version, body) =
        unseal(bytes).ok_or("the bundle is cut short or damaged: its checksum is wrong")?;
    if !(1..=VERSION).contains(&version) {
        return Err(format!(
            "the bundle has format version {version}, and this gpu-build reads up to {VERSION}. Run `cargo update gpu-build`"
        ));
    }
    let mut bundle = wire::read(version, body)
        .and_then(validate)
        .map_err(|problem| format!("the bundle is malformed: {problem}"))?;
    for module in &mut bundle.contents.modules {
        reflect::objects::recover_grid_units(module);
    }
    Ok(bundle)
}

/// Verifies the checksum and the magic bytes, and returns the version and the body.
fn unseal(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (content, checksum) = bytes.split_last_chunk()?;
    if blake3::hash(content) != *checksum {
        return None;
    }
    let (version, body) = content.strip_prefix(MAGIC)?.split_first_chunk()?;
    Some((u32::from_le_bytes(*version), body))
}

fn validate(bundle: Bundle) -> Result<Bundle, String> {
    let modules = &bundle.contents.modules;
    let described = bundle.recipes.iter().map(|recipe| &recipe.module);
    if !modules.iter().map(|module| &module.path).eq(described) {
        return Err("its modules are not those of its recipes".into());
    }
    let blame =
        |kind, name: &str, problem| format!("the {kind} `{}` has {problem}", name.escape_debug());
    for module in modules {
        check::module(module).map_err(|problem| blame("module", &module.name(), problem))?;
    }
    for StoredLibrary { archive, .. } in &bundle.libraries {
        check::library(archive).map_err(|problem| blame("library", &archive.name, problem))?;
    }
    Ok(bundle)
}
