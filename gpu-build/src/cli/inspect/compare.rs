//! Compares the machine code of two builds, kernel by kernel.

use std::collections::BTreeMap;
use std::fmt;

use jzon::{JsonValue, object};
use model::error::{self, Result};

use super::super::Outcome;
use super::read::{Kernel, Module};

/// Each figure's name, and how it is read. Spills go to local memory, and only a bundle tells them apart.
type Figure = (&'static str, fn(&Kernel) -> Option<u32>);

const FIGURES: [Figure; 6] = [
    ("registers", |kernel| Some(kernel.usage.as_ref()?.registers)),
    ("spills", |kernel| Some(kernel.spills?.stores)),
    ("local", |kernel| Some(kernel.usage.as_ref()?.local_bytes)),
    ("shared", |kernel| Some(kernel.usage.as_ref()?.shared_bytes)),
    ("dynamic shared", |kernel| kernel.bounds.dynamic_shared_bytes),
    ("code", |kernel| kernel.code_bytes),
];

/// What is the same for a kernel in both builds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    module: String,
    /// An overload's has its parameters. Any other stays the same when they change.
    kernel: String,
    target: String,
    /// How many earlier ones have all the above in common, as in two builds of one program.
    repeat: usize,
}

/// `tolerance` is in percent.
pub(super) fn run(earlier: &[Module], present: &[Module], tolerance: u32) -> Result<Outcome> {
    let before = by_identity(earlier);
    let after = by_identity(present);
    let common = Vec::from_iter(
        after.iter().filter_map(|(identity, new)| Some((identity, before.get(identity)?, new))),
    );
    if common.is_empty() {
        let problem = "the two builds have machine code for no kernel and target in common";
        return Err(error::setting("--against", problem));
    }
    let mut lines = Vec::new();
    let mut changes = Vec::new();
    let mut regressions = 0;
    for (kernel, old, new) in &common {
        for (figure, read) in FIGURES {
            let changed = read(old).zip(read(new)).filter(|(old, new)| old != new);
            let Some((before, after)) = changed else { continue };
            let is_regression =
                u128::from(after) * 100 > u128::from(before) * (100 + u128::from(tolerance));
            regressions += usize::from(is_regression);
            let verdict = if is_regression { "  (worse)" } else { "" };
            lines.push(format!("{kernel}: {figure} {before} -> {after}{verdict}"));
            let mut fields = kernel.json();
            fields["figure"] = figure.into();
            fields["before"] = before.into();
            fields["after"] = after.into();
            fields["is_regression"] = is_regression.into();
            changes.push(fields);
        }
    }
    let added = Vec::from_iter(after.keys().filter(|identity| !before.contains_key(identity)));
    let removed = Vec::from_iter(before.keys().filter(|identity| !after.contains_key(identity)));
    lines.extend(added.iter().map(|identity| format!("{identity}: new")));
    lines.extend(removed.iter().map(|identity| format!("{identity}: gone")));
    lines.push(format!(
        "{} kernels compared; {regressions} figures grew by more than {tolerance}%",
        common.len()
    ));
    let identities = |all: &[&Identity]| Vec::from_iter(all.iter().map(|identity| identity.json()));
    let facts = object! {
        compared: common.len(),
        changes: changes,
        added: identities(&added),
        removed: identities(&removed),
    };
    Ok(Outcome { has_failed: regressions > 0, ..Outcome::new(lines.join("\n"), facts) })
}

/// Only a bundle has the names that `instantiate` gives, so names are taken from the symbols.
fn by_identity(modules: &[Module]) -> BTreeMap<Identity, &Kernel> {
    let mut kernels = BTreeMap::new();
    for module in modules {
        for code in &module.objects {
            let name_of = |kernel: &Kernel| formats::symbol::name(&kernel.symbol);
            let names = Vec::from_iter(code.kernels.iter().map(name_of));
            let named = code.kernels.iter().zip(&names);
            for (kernel, name) in named.filter(|(kernel, _)| kernel.usage.is_some()) {
                let is_overloaded = names.iter().filter(|other| *other == name).count() > 1;
                let with_parameters =
                    formats::symbol::signature(&kernel.symbol).filter(|_| is_overloaded);
                let mut identity = Identity {
                    module: module.shown_name().to_owned(),
                    kernel: with_parameters.unwrap_or_else(|| name.clone()),
                    target: code.object.to_string(),
                    repeat: 0,
                };
                while kernels.contains_key(&identity) {
                    identity.repeat += 1;
                }
                kernels.insert(identity, kernel);
            }
        }
    }
    kernels
}

impl Identity {
    fn json(&self) -> JsonValue {
        object! { module: self.module.as_str(), kernel: self.kernel.as_str(), target: self.target.as_str() }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { module, kernel, target, .. } = self;
        write!(f, "{}::{} on {target}", module.escape_debug(), kernel.escape_debug())
    }
}
