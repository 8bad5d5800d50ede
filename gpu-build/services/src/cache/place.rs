//! Where the shared cache is, and how large it may grow.

use std::path::PathBuf;

use model::error::{self, Result};

use crate::env::Env;

const DEFAULT_MAX_BYTES: u64 = 5 << 30;

/// `None` if it is switched off. It is always a folder of our own, named after the format's version.
pub fn shared_folder(env: &Env) -> Option<PathBuf> {
    let parent = match env.var_os("GPU_BUILD_CACHE_DIR") {
        Some(setting) if setting.eq_ignore_ascii_case("off") => None,
        Some(folder) => Some(PathBuf::from(folder)),
        None => env.user_cache(),
    };
    Some(parent?.join("cache-1"))
}

pub fn max_bytes(env: &Env) -> Result<u64> {
    let Some(text) = env.var("GPU_BUILD_CACHE_SIZE") else { return Ok(DEFAULT_MAX_BYTES) };
    let problem = "write a size such as `500M` or `20G`";
    parse_size(&text).ok_or_else(|| error::setting(format!("GPU_BUILD_CACHE_SIZE={text}"), problem))
}

/// `500M`, `1.5 GiB` or a number of bytes.
fn parse_size(text: &str) -> Option<u64> {
    const UNITS: [(char, u64); 4] =
        [('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30), ('T', 1 << 40)];
    let text = text.to_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let with_unit =
        UNITS.iter().find_map(|(letter, unit)| Some((text.strip_suffix(*letter)?, *unit)));
    let (digits, unit) = with_unit.unwrap_or((text, 1));
    let number: f64 = digits.trim().parse().ok()?;
    (number >= 0.0).then_some((number * unit as f64) as u64)
}
