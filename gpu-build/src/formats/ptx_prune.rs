//! Drops from NVRTC's PTX what nvcc would not have written.

use std::collections::{BTreeSet, HashMap};

/// Without the constants of CCCL's and NVRTC's own headers that nothing refers to. nvcc drops them;
/// NVRTC keeps them, where they take room and renumber the table of addresses.
pub(crate) fn without_unused_constants(ptx: Vec<u8>) -> Vec<u8> {
    let Ok(text) = std::str::from_utf8(&ptx) else { return ptx };
    let name_at = |at: usize| {
        text[at..]
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default()
    };
    let mut mentions = HashMap::<&str, Vec<usize>>::new();
    for (at, _) in text.match_indices("_ZN") {
        mentions.entry(name_at(at)).or_default().push(at);
    }
    let alone: BTreeSet<_> =
        mentions.into_values().filter(|all| all.len() == 1).flatten().collect();
    let (mut kept, mut from) = (Vec::with_capacity(ptx.len()), 0);
    for at in alone {
        let start = text[..at].rfind('\n').map_or(0, |before| before + 1);
        if start >= from
            && text[start..].starts_with(".global ")
            && !text[start..at].contains('=')
            && is_the_toolkit_s(name_at(at))
        {
            kept.extend_from_slice(&ptx[from..start]);
            from = text[at..].find('\n').map_or(ptx.len(), |end| at + end + 1);
        }
    }
    kept.extend_from_slice(&ptx[from..]);
    kept
}

fn is_the_toolkit_s(symbol: &str) -> bool {
    let name = super::symbol::name(symbol);
    let is_internal = symbol.contains("_INTERNAL_");
    name.starts_with("cuda::std::")
        || name.starts_with("__nv_")
        || (is_internal && name.starts_with("cuda::"))
}
