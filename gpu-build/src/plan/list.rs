//! A target list with its keywords expanded for this toolkit and machine.

use std::collections::BTreeMap;
use std::fmt::Display;

use model::error::{self, Result};
use model::target::{Arch, Capability, Code, Scope, Target, Vendor};
use model::text::list;
use services::env::Env;
use services::toolkit::{Finder, Toolkit, gpus};

use super::Goal;
use super::target_list::{self, Item};

/// What `portable` stands for, in ascending order.
const PORTABLE: [u32; 7] = [75, 80, 86, 89, 90, 100, 120];
pub(super) const LOWEST_PORTABLE: Capability = Capability(PORTABLE[0]);

pub(super) type TargetSet = BTreeMap<Target, Code>;

/// What a list's meaning depends on.
#[derive(Clone, Copy)]
pub(super) struct Machine<'a> {
    pub goal: Goal,
    pub env: &'a Env,
    pub toolkit: &'a Finder<'a>,
}

#[derive(Clone, Default)]
pub(super) struct List {
    /// Whether it has `portable`. That is expanded last, since it depends on the module.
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

/// Says that the toolkit cannot build this target, and which ones it can.
pub(super) fn lacks(toolkit: &Toolkit, target: &dyn Display) -> String {
    let scopes = [Scope::Plain, Scope::Family, Scope::Exact];
    let with_scopes = |&capability| scopes.map(|scope| Arch { capability, scope });
    let known =
        toolkit.capabilities.iter().flat_map(with_scopes).filter(|arch| toolkit.knows(*arch));
    let root = toolkit.root.display();
    let Toolkit { release, origin, .. } = toolkit;
    format!(
        "CUDA {release} ({root}) cannot build {target}. It has {}. It comes from {origin}",
        list(known)
    )
}

pub(super) fn warn_if_compiled_at_load(arch: Arch, gpu: Capability, env: &Env) {
    if !arch.cubin_serves(gpu) {
        env.warn(&format!(
            "this machine's GPU is sm_{0}, for which there is no machine code: the driver will compile PTX for \
             sm_{arch} when it is loaded. To avoid that wait, set GPU_BUILD_ARCHS={0} with a toolkit that knows it",
            gpu.0
        ));
    }
}

impl List {
    /// `setting` is where the text comes from, for messages.
    pub fn read(setting: &str, text: &str, usage: Use, machine: Machine) -> Result<Self> {
        let items = target_list::parse(text).map_err(|mut problem| {
            if let Ok(toolkit) = machine.toolkit.get() {
                let known = list(toolkit.capabilities.iter().map(|known| known.0));
                problem += &format!(". This toolkit has {known}");
            }
            error::setting(setting, problem)
        })?;
        let mut this = Self::default();
        for item in items {
            match item {
                Item::Portable => this.portable = true,
                // What is declared must not depend on this machine's GPUs.
                Item::Native if usage == Use::Declared => this.portable = true,
                Item::Native => this.add_native(setting, machine)?,
                Item::All => this.add_all(machine.toolkit.get()?.capabilities.clone()),
                Item::AllMajor => {
                    // As with nvcc, the lowest target counts even if it is not a major one.
                    let mut ladder = machine.toolkit.get()?.capabilities.clone();
                    let lowest = ladder[0];
                    ladder.retain(|known| known.0 % 10 == 0 || *known == lowest);
                    this.add_all(ladder);
                }
                Item::Target(target, code) => {
                    if let (Use::Built, Some(arch)) = (usage, target.nvidia()) {
                        let toolkit = machine.toolkit.get()?;
                        if !toolkit.knows(arch) {
                            return Err(error::setting(setting, lacks(toolkit, &target)));
                        }
                    }
                    this.targets.push((target, code));
                }
            }
        }
        Ok(this)
    }

    fn add(&mut self, capability: Capability, code: Code) {
        self.targets.push((Target::Nvidia(Arch::plain(capability)), code));
    }

    /// Machine code for each, and PTX for the last, which serves GPUs that come later.
    fn add_all(&mut self, ladder: Vec<Capability>) {
        for &capability in &ladder {
            let is_last = ladder.last() == Some(&capability);
            self.add(capability, if is_last { Code::Both } else { Code::Real });
        }
    }

    fn add_native(&mut self, setting: &str, machine: Machine) -> Result<()> {
        let Machine { goal, env, toolkit } = machine;
        if goal == Goal::Export {
            let problem = "a bundle is for every machine, and `native` for this one. Name the targets, or use `portable`";
            return Err(error::setting(setting, problem));
        }
        let (gpus, of_amd) =
            if env.is_cross() { Default::default() } else { (gpus::local(env), gpus::of_amd(env)) };
        if gpus.is_empty() && of_amd.is_empty() {
            let problem = "`native` needs a GPU that `nvidia-smi` or AMD's driver sees, and a build for this machine. Name the targets, or use `portable`";
            return Err(error::setting(setting, problem));
        }
        self.targets.extend(of_amd.into_iter().map(|name| (Target::Amd(name), Code::Real)));
        for gpu in gpus {
            let toolkit = toolkit.get()?;
            let known = toolkit.capabilities.iter().copied().map(Arch::plain);
            let Some(nearest) = Arch::nearest(known, gpu) else {
                let problem = lacks(toolkit, &format!("this machine's sm_{}", gpu.0));
                return Err(error::setting(setting, problem));
            };
            warn_if_compiled_at_load(nearest, gpu, env);
            let code = if nearest.capability == gpu { Code::Real } else { Code::Both };
            self.add(nearest.capability, code);
        }
        Ok(())
    }

    /// The NVIDIA GPUs that the list names. A family stands for all its members.
    pub fn gpus(&self) -> Vec<Capability> {
        let mut gpus = Vec::new();
        for arch in self.targets.iter().filter_map(|(target, _)| target.nvidia()) {
            let first = arch.capability.0;
            let last =
                if arch.scope == Scope::Family { arch.capability.major() * 10 + 9 } else { first };
            gpus.extend((first..=last).map(Capability).filter(|gpu| arch.cubin_serves(*gpu)));
        }
        gpus
    }

    /// The list's targets of these vendors, NVIDIA's from `floor` up.
    pub fn expand(
        &self,
        floor: Capability,
        vendors: &[Vendor],
        toolkit: &Finder,
    ) -> Result<TargetSet> {
        let mut all = self.clone();
        if self.portable && vendors.contains(&Vendor::Nvidia) {
            all.add_portable(floor, toolkit.get()?);
        }
        let mut targets = TargetSet::new();
        for (target, code) in all.targets {
            let is_high_enough = target.nvidia().is_none_or(|arch| arch.capability >= floor);
            if vendors.contains(&target.vendor()) && is_high_enough {
                let known = targets.entry(target).or_insert(code);
                *known = known.or(code);
            }
        }
        Ok(targets)
    }

    fn add_portable(&mut self, floor: Capability, toolkit: &Toolkit) {
        // A floor between two portable targets is built too, or its own GPU would have no code.
        let is_rung = |known: &Capability| {
            *known >= floor
                && (PORTABLE.contains(&known.0) || (*known == floor && floor > LOWEST_PORTABLE))
        };
        let ladder: Vec<_> = toolkit.capabilities.iter().copied().filter(is_rung).collect();
        for (index, &capability) in ladder.iter().enumerate() {
            // The lowest PTX reaches every GPU. One that runs none of the cubins, as a Jetson
            // does, gets the nearest PTX below it, and so the kernels that need a newer target.
            let is_unserved = |gpu| !Arch::plain(capability).cubin_serves(Capability(gpu));
            let next = ladder.get(index + 1);
            let is_before_a_gap = next.is_none_or(|next| (capability.0..next.0).any(is_unserved));
            let has_ptx = index == 0 || is_before_a_gap;
            self.add(capability, if has_ptx { Code::Both } else { Code::Real });
        }
    }
}
