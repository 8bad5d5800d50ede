//! Shortcut: give one target's PTX to another, with a new `.target` line.
//!
//! PTX for an older target always means the same on a newer one, as in nvcc's
//! `arch=compute_80,code=sm_86`. But the optimiser is tuned for each target, and no tool says how. So
//! PTX is shared only among targets, and with releases, for which tests show that it comes out the same.

use formats::cpp::attribute;
use formats::search::contains;
use model::digest::Blob;
use model::target::{Arch, Capability, Scope, Targets};

const HAS_BOUNDS: &str = "a kernel has launch bounds";

#[derive(Clone, Copy, PartialEq)]
enum Tuning {
    /// These differ in how many blocks they hold, which matters only to kernels with launch bounds.
    AmpereAndAda,
    /// sm_103 and sm_121 unroll loops differently.
    Blackwell,
}

fn tuning(arch: Arch) -> Option<Tuning> {
    match (arch.scope, arch.capability) {
        (Scope::Plain, Capability(80 | 86 | 87 | 89)) => Some(Tuning::AmpereAndAda),
        (Scope::Plain, Capability(100 | 120)) => Some(Tuning::Blackwell),
        _ => None,
    }
}

/// Finds the oldest built target that is tuned like this one and has the same text, which `text_of` gives.
pub(crate) fn leader(
    targets: &Targets,
    arch: Arch,
    text_of: &dyn Fn(Arch) -> Option<Blob>,
) -> Result<Arch, &'static str> {
    let mut older = Vec::from_iter(targets.built_for_nvidia().into_iter().map(|(arch, _)| arch));
    older.retain(|other| {
        *other < arch && tuning(*other).is_some() && tuning(*other) == tuning(arch)
    });
    let text =
        text_of(arch).filter(|_| !older.is_empty()).ok_or("no two targets are tuned alike")?;
    let is_same = |other: &Arch| text_of(*other).is_some_and(|other| other.digest == text.digest);
    let leader = older.into_iter().find(is_same).ok_or("its text differs between targets")?;
    // `retarget` decides. This only spares a wait for PTX that it is going to turn down.
    let bounds = attribute("launch_bounds(");
    let is_bounded = || contains(&*text, bounds.trim_end_matches([')', '_']));
    if tuning(arch) == Some(Tuning::AmpereAndAda) && is_bounded() {
        Err(HAS_BOUNDS)
    } else {
        Ok(leader)
    }
}

/// Gives the leader's PTX for another target, unless that one's own may differ.
pub(crate) fn retarget(ptx: &[u8], from: Arch, to: Arch) -> Result<Blob, &'static str> {
    const BOUNDS: [&str; 4] = [".maxntid", ".reqntid", ".minnctapersm", ".maxnreg"];
    if tuning(to) == Some(Tuning::AmpereAndAda) && BOUNDS.iter().any(|name| contains(ptx, name)) {
        return Err(HAS_BOUNDS);
    }
    let text = std::str::from_utf8(ptx).unwrap_or_default();
    let (before, after) =
        text.split_once(&format!("\n.target sm_{from}")).ok_or("its PTX is not as expected")?;
    Ok(format!("{before}\n.target sm_{to}{after}").into_bytes().into())
}
