//! When one target's PTX is another's too, but for its `.target` line.
//!
//! PTX for an older target always means the same on a newer one, as in nvcc's
//! `arch=compute_80,code=sm_86`. But the optimiser is tuned for each target, and no tool says how. So
//! PTX is shared only among targets, and with releases, for which tests show that it comes out the same.

use formats::preprocessed::attribute;
use formats::search::contains;
use model::digest::Blob;
use model::error::Result;
use model::options::{DebugInfo, Link};
use model::target::{Arch, Capability, Release, Scope};

use super::{Text, Texts};
use crate::backend::nvcc::Nvcc;

/// The newest release that those tests have run on.
const NEWEST_TESTED: Release = Release { major: 13, minor: 5 };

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

/// The oldest target of the build that is tuned like this one and has the same text.
pub(super) fn leader(nvcc: &Nvcc, arch: Arch, text: &Text, texts: Texts) -> Result<Option<Arch>> {
    let options = nvcc.unit.options;
    let is_plain = options.debug == DebugInfo::None && options.link == Link::None;
    if !is_plain || tuning(arch).is_none() || nvcc.services.cuda()?.release > NEWEST_TESTED {
        return Ok(None);
    }
    let mut older = nvcc.unit.targets.built_for_nvidia().into_iter().map(|(arch, _)| arch);
    let leader = older.find(|other| {
        *other < arch
            && tuning(*other) == tuning(arch)
            && texts(*other).is_ok_and(|other| other.code.digest == text.code.digest)
    });
    // `retarget` decides. This only spares a wait for PTX that it is going to turn down.
    let bounds = attribute("launch_bounds(");
    let is_bounded = || contains(&*text.code, bounds.trim_end_matches([')', '_']));
    Ok(leader.filter(|_| tuning(arch) == Some(Tuning::Blackwell) || !is_bounded()))
}

/// `None` if the other target's own PTX may differ.
pub(super) fn retarget(ptx: &[u8], from: Arch, to: Arch) -> Option<Blob> {
    const BOUNDS: [&str; 4] = [".maxntid", ".reqntid", ".minnctapersm", ".maxnreg"];
    if tuning(to) == Some(Tuning::AmpereAndAda) && BOUNDS.iter().any(|name| contains(ptx, name)) {
        return None;
    }
    let (before, after) =
        std::str::from_utf8(ptx).ok()?.split_once(&format!("\n.target sm_{from}"))?;
    Some(format!("{before}\n.target sm_{to}{after}").into_bytes().into())
}
