//! The target list that the environment asks for, in place of the build's own.

use model::target::{Arch, Code, Scope, Target};
use model::text::list;
use services::env::Env;
use services::toolkit::gpus;

use super::target_list::{self, Item};

const OVERRIDES: [&str; 2] = ["GPU_BUILD_ARCHS", "CUDA_COMPUTE_CAP"];
/// As in CMake, it applies only where nothing else names targets. conda sets it for every user.
pub(super) const DEFAULT: &str = "CUDAARCHS";

/// The variable that replaces the build's list, and its value. `archs` is the script's list.
pub(crate) fn from_env(archs: Option<&str>, env: &Env) -> Option<(&'static str, String)> {
    let mut names = OVERRIDES.into_iter().chain(archs.is_none().then_some(DEFAULT));
    names.find_map(|name| Some((name, env.var(name)?)))
}

/// Describes the difference if the environment asks for more than a bundle's targets give. `archs` is
/// the list that those came from. It needs no toolkit.
pub(crate) fn unmet_archs(
    archs: Option<&str>,
    built: &[(Target, Code)],
    env: &Env,
) -> Option<String> {
    let (variable, text) = from_env(archs, env)?;
    let is_served = |wanted: Arch, wanted_code: Code| {
        built.iter().any(|(target, code)| serves(target, *code, wanted, wanted_code))
    };
    let is_served_by_amd = |gpu: &str| {
        built
            .iter()
            .any(|(target, _)| matches!(target, Target::Amd(own) if model::amd::serves(own, gpu)))
    };
    let own = target_list::parse(archs.unwrap_or("portable")).unwrap_or_default();
    let is_met = |item: &Item| match item {
        _ if own.contains(item) => true,
        Item::Target(Target::Nvidia(arch), code) => is_served(*arch, *code),
        Item::Target(Target::Amd(gpu), _) => is_served_by_amd(gpu),
        Item::Native => {
            let (gpus, of_amd) = (gpus::local(env), gpus::of_amd(env));
            gpus.len() + of_amd.len() > 0
                && gpus.iter().all(|gpu| is_served(Arch::plain(*gpu), Code::Real))
                && of_amd.iter().all(|gpu| is_served_by_amd(gpu))
        }
        _ => false,
    };
    if target_list::parse(&text).is_ok_and(|items| items.iter().all(is_met)) {
        return None;
    }
    let names = list(built.iter().map(|(target, _)| target));
    Some(format!("{variable}={text} asks for more than its targets, {names}"))
}

fn serves(target: &Target, code: Code, wanted: Arch, wanted_code: Code) -> bool {
    let Some(arch) = target.nvidia() else { return false };
    let runs = if wanted_code.has_cubin() {
        code.has_cubin() && arch.cubin_serves(wanted.capability)
    } else {
        code.has_ptx() && arch.ptx_serves(wanted.capability)
    };
    // Whoever asks for `90a` wants its instructions, which code for plain `90` does not have.
    runs && (wanted.scope == Scope::Plain || arch == wanted)
}
