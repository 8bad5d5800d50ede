//! A target list with its keywords expanded for this toolkit and machine.

use std::collections::{BTreeMap, BTreeSet};

use super::target_list::{self, Code, Item};
use crate::error::{Error, Result};
use crate::session::{Goal, Session};
use crate::target::{Arch, Capability, Scope, Target, Vendor, list};
use crate::toolkit::{Toolkit, gpus};

pub(super) const PORTABLE: [u32; 7] = [75, 80, 86, 89, 90, 100, 120];

pub(super) type TargetSet = BTreeMap<Target, Code>;

#[derive(Clone, Default)]
pub(super) struct List {
    /// It is expanded last, since it depends on the module.
    pub portable: bool,
    /// As they were written.
    pub targets: Vec<(Target, Code)>,
}

/// Whether a list must be buildable, or is only declared and may be replaced or filtered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Built,
    Declared,
}

pub(super) fn lacks(toolkit: &Toolkit, target: &impl std::fmt::Display) -> String {
    let scopes = [Scope::Plain, Scope::Family, Scope::Exact];
    let all = toolkit
        .capabilities
        .iter()
        .flat_map(|&capability| scopes.map(|scope| Arch { capability, scope }));
    let known = list(all.filter(|arch| toolkit.knows(*arch)));
    format!(
        "CUDA {} ({}) cannot build {target}. It has {known}",
        toolkit.release,
        toolkit.root.display()
    )
}

pub(super) fn warn_if_compiled_at_load(arch: Arch, gpu: Capability, session: &Session) {
    if !arch.cubin_serves(gpu) {
        session.warn(format!(
            "this machine's GPU is sm_{0}, for which there is no machine code: the driver will compile PTX for \
             sm_{arch} when it is loaded. To avoid that wait, set GPU_BUILD_ARCHS={0} with a toolkit that knows it",
            gpu.0
        ));
    }
}

impl List {
    pub fn read(setting: &str, text: &str, usage: Use, session: &Session) -> Result<Self> {
        let items = target_list::parse(text).map_err(|problem| {
            let known = session.toolkit().map(|toolkit| {
                format!(
                    ". This toolkit has {}",
                    list(toolkit.capabilities.iter().map(|known| known.0))
                )
            });
            Error::setting(setting, problem + &known.unwrap_or_default())
        })?;
        let mut list = Self::default();
        for item in items {
            match item {
                Item::Portable => list.portable = true,
                // What is declared must not depend on this machine's GPUs.
                Item::Native if usage == Use::Declared => list.portable = true,
                Item::Native => list.add_native(setting, session)?,
                Item::All | Item::AllMajor => {
                    let mut ladder = session.toolkit()?.capabilities.clone();
                    let first = ladder[0];
                    ladder
                        .retain(|known| item == Item::All || known.0 % 10 == 0 || *known == first);
                    for &capability in &ladder {
                        list.add(
                            capability,
                            if ladder.last() == Some(&capability) {
                                Code::Both
                            } else {
                                Code::Real
                            },
                        );
                    }
                }
                Item::Target(target, code) => {
                    if let (Use::Built, Some(arch)) = (usage, target.nvidia())
                        && !session.toolkit()?.knows(arch)
                    {
                        return Err(Error::setting(setting, lacks(session.toolkit()?, &target)));
                    }
                    list.targets.push((target, code));
                }
            }
        }
        Ok(list)
    }

    fn add(&mut self, capability: Capability, code: Code) {
        self.targets.push((Target::Nvidia(Arch::plain(capability)), code));
    }

    fn add_native(&mut self, setting: &str, session: &Session) -> Result<()> {
        if session.goal == Goal::Export {
            return Err(Error::setting(
                setting,
                "a bundle is for every machine, and `native` for this one. Name the targets, or use `portable`",
            ));
        }
        let toolkit = session.toolkit()?;
        let gpus = if session.env.is_cross() { Vec::new() } else { gpus::local(&session.env) };
        if gpus.is_empty() {
            let problem = "`native` needs a GPU that `nvidia-smi` sees, and a build for this machine. Name the targets, or use `portable`";
            return Err(Error::setting(setting, problem));
        }
        for gpu in gpus {
            let known = toolkit.capabilities.iter().copied().map(Arch::plain);
            let nearest = Arch::nearest(known, gpu).ok_or_else(|| {
                Error::setting(setting, lacks(toolkit, &format!("this machine's sm_{}", gpu.0)))
            })?;
            warn_if_compiled_at_load(nearest, gpu, session);
            let code = if nearest.capability == gpu { Code::Real } else { Code::Both };
            self.add(nearest.capability, code);
        }
        Ok(())
    }

    /// The NVIDIA GPUs that the list names: a family stands for all its members.
    pub fn gpus(&self) -> Vec<Capability> {
        let members = |arch: Arch| {
            let last = if arch.scope == Scope::Family {
                arch.capability.major() * 10 + 9
            } else {
                arch.capability.0
            };
            (arch.capability.0..=last).map(Capability).filter(move |gpu| arch.cubin_serves(*gpu))
        };
        self.targets.iter().filter_map(|(target, _)| target.nvidia()).flat_map(members).collect()
    }

    pub fn position(&self, target: &Target) -> Option<usize> {
        self.targets.iter().position(|(known, _)| known == target)
    }

    /// The list's targets of these vendors, NVIDIA's from `floor` up.
    pub fn expand(
        &self,
        floor: Capability,
        vendors: &[Vendor],
        session: &Session,
    ) -> Result<TargetSet> {
        let mut all = self.clone();
        if self.portable && vendors.contains(&Vendor::Nvidia) {
            let known = &session.toolkit()?.capabilities;
            let floor_itself = Some(floor).filter(|floor| floor.0 > PORTABLE[0]);
            let ladder: BTreeSet<_> =
                PORTABLE.map(Capability).into_iter().chain(floor_itself).collect();
            let ladder: Vec<_> =
                ladder.into_iter().filter(|rung| *rung >= floor && known.contains(rung)).collect();
            for (index, &capability) in ladder.iter().enumerate() {
                // The lowest PTX reaches every GPU. One that runs none of the cubins, as a Jetson
                // does, gets the nearest PTX below it, and so the kernels that need a newer target.
                let is_unserved = |gpu| !Arch::plain(capability).cubin_serves(Capability(gpu));
                let before_a_gap = ladder
                    .get(index + 1)
                    .is_none_or(|next| (capability.0..next.0).any(is_unserved));
                all.add(
                    capability,
                    if index == 0 || before_a_gap { Code::Both } else { Code::Real },
                );
            }
        }
        let mut targets = TargetSet::new();
        for (target, code) in all.targets {
            if vendors.contains(&target.vendor())
                && target.nvidia().is_none_or(|arch| arch.capability >= floor)
            {
                targets.entry(target).and_modify(|known| *known = known.or(code)).or_insert(code);
            }
        }
        Ok(targets)
    }
}
