//! Which of AMD's code objects a device runs.

/// Each generic target, with the processors that run its code. gpu-build has the same table.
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

/// Code for the very processor is best, and then that which states more of the device's features. Both texts are
/// like `gfx90a:xnack-`. A target that leaves a feature out runs with it on or off.
pub(super) fn fitness(target: &str, device: &str) -> Option<(bool, usize)> {
    let (mut stated, mut features) = (target.split(':'), device.split(':'));
    let (own, processor) = (stated.next()?, features.next()?);
    let is_member =
        GENERIC.iter().any(|(name, members)| *name == own && members.contains(&processor));
    let has_features = stated.clone().all(|feature| features.clone().any(|has| has == feature));
    ((own == processor || is_member) && has_features).then(|| (own == processor, stated.count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_processor_wins_and_then_the_most_features() {
        let targets = [
            "gfx90a",
            "gfx90a:xnack-",
            "gfx90a:sramecc-:xnack+",
            "gfx11-generic",
            "gfx1101",
            "gfx942:xnack+",
        ];
        let chosen = |device| {
            targets
                .iter()
                .filter_map(|one| Some((fitness(one, device)?, *one)))
                .max()
                .map(|best| best.1)
        };
        assert_eq!(chosen("gfx90a:sramecc+:xnack-"), Some("gfx90a:xnack-"));
        assert_eq!(chosen("gfx90a:sramecc+:xnack+"), Some("gfx90a"));
        assert_eq!(chosen("gfx90a:sramecc-:xnack+"), Some("gfx90a:sramecc-:xnack+"));
        assert_eq!(
            [chosen("gfx1100"), chosen("gfx1101")],
            [Some("gfx11-generic"), Some("gfx1101")]
        );
        assert_eq!([chosen("gfx942:sramecc+:xnack-"), chosen("gfx1200")], [None; 2]);
    }
}
