//! Managed toolkits: NVIDIA's wheels, unpacked in the user's cache folder by `gpu-build toolkit
//! install`. A build only ever looks for them.

use std::path::PathBuf;

use super::places::newest_first;
use crate::env::Env;

pub fn folder(env: &Env) -> Option<PathBuf> {
    Some(env.user_cache()?.join("toolkits"))
}

/// An install gets its `cuda-*` name only once it is whole.
pub fn roots(env: &Env) -> Vec<PathBuf> {
    folder(env).map_or_else(Vec::new, |folder| newest_first(&folder, "cuda-*/nvidia/cu[0-9][0-9]"))
}
