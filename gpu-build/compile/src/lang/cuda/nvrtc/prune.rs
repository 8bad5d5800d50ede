//! Drops from NVRTC's PTX what nvcc would not have written.

use std::collections::HashMap;

/// Removes the constants of CCCL's and NVRTC's own headers that nothing refers to. nvcc drops them;
/// NVRTC keeps them, where they take room and renumber the table of addresses.
pub fn without_unused_constants(ptx: Vec<u8>) -> Vec<u8> {
    let Ok(text) = std::str::from_utf8(&ptx) else { return ptx };
    let mut kept = Vec::with_capacity(ptx.len());
    // Everything before this position has been kept or dropped.
    let mut done = 0;
    for at in symbols_mentioned_once(text) {
        let line_start = text[..at].rfind('\n').map_or(0, |before| before + 1);
        // A symbol after a `=` is the variable's value, and not its name.
        let is_declared_here = line_start >= done
            && text[line_start..].starts_with(".global ")
            && !text[line_start..at].contains('=');
        if is_declared_here && belongs_to_toolkit(symbol_at(text, at)) {
            kept.extend_from_slice(&ptx[done..line_start]);
            done = text[at..].find('\n').map_or(ptx.len(), |end| at + end + 1);
        }
    }
    kept.extend_from_slice(&ptx[done..]);
    kept
}

/// The position of each namespaced symbol that occurs nowhere else in the text, in order.
fn symbols_mentioned_once(text: &str) -> Vec<usize> {
    let mut mentions = Vec::new();
    let mut counts = HashMap::<&str, usize>::new();
    for (at, _) in text.match_indices("_ZN") {
        let symbol = symbol_at(text, at);
        mentions.push((at, symbol));
        *counts.entry(symbol).or_default() += 1;
    }
    mentions.into_iter().filter(|(_, symbol)| counts[symbol] == 1).map(|(at, _)| at).collect()
}

fn symbol_at(text: &str, start: usize) -> &str {
    let bytes = text.as_bytes();
    let mut end = start;
    while end < bytes.len() && (bytes[end].is_ascii_alphanumeric() || bytes[end] == b'_') {
        end += 1;
    }
    &text[start..end]
}

fn belongs_to_toolkit(symbol: &str) -> bool {
    let name = formats::symbol::name(symbol);
    let is_internal = symbol.contains("_INTERNAL_");
    name.starts_with("cuda::std::")
        || name.starts_with("__nv_")
        || (is_internal && name.starts_with("cuda::"))
}
