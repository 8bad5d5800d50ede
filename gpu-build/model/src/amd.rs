//! The names of AMD's targets: a processor or a generic family, and then features, as in `gfx90a:sramecc+:xnack-`.

/// Each generic target, with the processors that run its code. gpu-runtime has the same table.
const GENERIC: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    (
        "gfx10-3-generic",
        &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"],
    ),
    (
        "gfx11-generic",
        &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"],
    ),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];
const FEATURES: [&str; 2] = ["sramecc", "xnack"];

/// Checks a name in lower case, and puts its features in AMD's order.
pub fn parse(name: &str) -> Result<String, String> {
    let mut parts = Vec::from_iter(name.split(':'));
    let number = parts[0].strip_prefix("gfx").unwrap_or_default();
    let is_processor =
        (3..=4).contains(&number.len()) && number.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_processor && members(name).is_none() {
        let generic = crate::text::list(GENERIC.map(|(name, _)| name));
        return Err(format!("Write a processor such as `gfx942`, or one of {generic}"));
    }
    parts[1..].sort_unstable();
    let names = Vec::from_iter(parts[1..].iter().map(|feature| feature.strip_suffix(['+', '-'])));
    let is_known = |name: &Option<&str>| name.is_some_and(|name| FEATURES.contains(&name));
    if !names.iter().all(is_known) || names.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err("Its features are `sramecc` and `xnack`, each once and with `+` or `-`, as in `gfx90a:xnack-`".into());
    }
    Ok(parts.join(":"))
}

/// The name without its features.
pub fn processor(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

/// The processors of a generic target.
pub fn members(name: &str) -> Option<&'static [&'static str]> {
    GENERIC.iter().find(|(generic, _)| *generic == processor(name)).map(|(_, members)| *members)
}

/// The processor, or for a generic target its first member.
pub fn first_processor(name: &str) -> &str {
    members(name).map_or(processor(name), |members| members[0])
}

/// Its features as LLVM writes them, such as `-xnack`.
pub fn llvm_features(name: &str) -> impl Iterator<Item = String> {
    name.split(':').skip(1).filter_map(|feature| {
        let (name, sign) = feature.split_at_checked(feature.len().checked_sub(1)?)?;
        Some(format!("{sign}{name}"))
    })
}

/// Whether a target's code runs on a processor, if that has the right features.
pub fn serves(name: &str, gpu: &str) -> bool {
    processor(name) == processor(gpu)
        || members(name).is_some_and(|members| members.contains(&processor(gpu)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_sorted_and_checked() {
        assert_eq!(parse("gfx90a:xnack-:sramecc+").unwrap(), "gfx90a:sramecc+:xnack-");
        assert_eq!(Vec::from_iter(llvm_features("gfx90a:sramecc+:xnack-")), ["+sramecc", "-xnack"]);
        assert_eq!(first_processor("gfx9-4-generic:xnack+"), "gfx942");
        for wrong in [
            "gfx",
            "gfx13-generic",
            "gfx90a:",
            "gfx90a:xnack",
            "gfx90a:xnack+:xnack-",
            "gfx90a:fast+",
        ] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
