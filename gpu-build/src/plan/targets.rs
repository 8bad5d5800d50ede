//! Decides which targets each module is built for, and which ones its API covers.

use std::collections::{BTreeMap, BTreeSet};

use super::target_list::{self, Code, Item};
use super::{Language, Source};
use crate::error::{Error, Result};
use crate::formats::ptx;
use crate::session::Session;
use crate::settings::{Build, Module};
use crate::target::{Arch, Capability, Scope, Target, list};
use crate::toolkit::{Toolkit, gpus};

const PORTABLE: [u32; 7] = [75, 80, 86, 89, 90, 100, 120];
const VARIABLES: [&str; 3] = ["GPU_BUILD_ARCHS", "CUDAARCHS", "CUDA_COMPUTE_CAP"];

type TargetSet = BTreeMap<Target, Code>;

#[derive(Debug, Default)]
pub(crate) struct Targets {
    pub built: TargetSet,
    /// Those built, and those that `build.rs` asks for but this build leaves out.
    pub declared: BTreeSet<Target>,
    /// What the module's `archs` or `min_arch` demands, as text for messages.
    pub requirement: Option<String>,
}

/// A list with its keywords expanded, except `portable`, which depends on the module.
#[derive(Clone, Default)]
struct List {
    portable: bool,
    targets: TargetSet,
}

/// What a module demands.
enum Requirement {
    From(Capability),
    Only(List),
}

pub(super) struct BuildTargets {
    declared: List,
    effective: List,
    /// The local GPUs, where they narrow `portable`.
    narrow_to: Vec<Capability>,
}

/// Whether a list must be buildable, or is only declared while another replaces it.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Built,
    Declared,
}

impl BuildTargets {
    pub fn resolve(build: &Build, session: &Session) -> Result<Self> {
        let env = &session.env;
        let from_env = VARIABLES.into_iter().find_map(|name| Some((name, env.var(name)?)));
        let usage = if from_env.is_some() { Use::Declared } else { Use::Built };
        let declared = match &build.options.archs {
            Some(text) => List::read(&format!("archs({text:?})"), text, usage, session)?,
            None => List { portable: true, ..List::default() },
        };
        let effective = match &from_env {
            Some((name, text)) => List::read(&format!("{name}={text}"), text, Use::Built, session)?,
            None => declared.clone(),
        };
        let narrows = from_env.is_none()
            && build.options.archs.is_none()
            && env.is_unoptimised()
            && !env.is_cross();
        let narrow_to = if narrows { gpus::local(env) } else { Vec::new() };
        Ok(Self { declared, effective, narrow_to })
    }

    pub fn for_module(
        &self,
        module: &Module,
        source: &Source,
        session: &Session,
    ) -> Result<Targets> {
        let toolkit = session.toolkit()?;
        let mut floor = Capability(0);
        if let Some(text) = &module.min_arch {
            let arch =
                Arch::parse(&text.trim().to_lowercase()).filter(|arch| arch.scope == Scope::Plain);
            let problem = "give one plain target, such as `80`. For one like `90a`, use `archs`";
            floor = arch
                .ok_or_else(|| Error::setting(format!("min_arch({text:?})"), problem))?
                .capability;
        }
        let setting = module.options.archs.as_ref().map(|text| (format!("archs({text:?})"), text));
        let mut only = setting
            .as_ref()
            .map(|(setting, text)| List::read(setting, text, Use::Declared, session))
            .transpose()?;
        if source.language == Language::Ptx {
            match ptx::header(&source.content)
                .map_err(|problem| Error::in_source(&source.path, problem))?
                .target
            {
                Arch { capability, scope: Scope::Plain } => floor = floor.max(capability),
                arch => {
                    _ = only.get_or_insert(List {
                        portable: false,
                        targets: [(Target::Nvidia(arch), Code::Both)].into(),
                    })
                }
            }
        }
        let requirement = only.map_or(Requirement::From(floor), Requirement::Only);
        let (declared, mut built, text) = match &requirement {
            Requirement::From(floor) => (
                self.declared.from(*floor, toolkit),
                self.effective.from(*floor, toolkit),
                (floor.0 > 0).then(|| format!("sm_{} or later", floor.0)),
            ),
            Requirement::Only(list) => {
                let all = list.from(floor, toolkit);
                let kept = if self.effective.portable {
                    all.clone()
                } else {
                    serving(&all, &self.effective.gpus())
                };
                let text = all.keys().map(Target::to_string).collect::<Vec<_>>().join(" or ");
                (all, kept, Some(text))
            }
        };
        if !self.narrow_to.is_empty() {
            built = self.narrow(built, &requirement, session);
        }
        built.retain(|target, _| target.nvidia().is_some());
        let mut declared: BTreeSet<_> = declared.into_keys().chain(built.keys().cloned()).collect();
        declared.retain(|target| target.nvidia().is_some());
        if declared.is_empty() && matches!(requirement, Requirement::From(_)) {
            // Nothing is built, but the API still needs a target to be read from.
            let lowest = toolkit
                .capabilities
                .iter()
                .find(|known| **known >= floor.max(Capability(PORTABLE[0])));
            declared.extend(lowest.map(|known| Target::Nvidia(Arch::plain(*known))));
        }
        let setting = || {
            setting
                .as_ref()
                .map_or(source.path.display().to_string(), |(setting, _)| setting.clone())
        };
        let is_known = |target: &Target| target.nvidia().is_some_and(|arch| toolkit.knows(arch));
        let needed =
            built.keys().chain(declared.first().filter(|_| !declared.iter().any(is_known)));
        if let Some(unknown) = needed.into_iter().find(|target| !is_known(target)) {
            return Err(Error::setting(setting(), lacks(toolkit, unknown)));
        }
        declared.retain(is_known);
        if declared.is_empty() {
            return Err(Error::setting(setting(), lacks(toolkit, &text.unwrap_or_default())));
        }
        Ok(Targets { built, declared, requirement: text })
    }

    fn narrow(&self, all: TargetSet, requirement: &Requirement, session: &Session) -> TargetSet {
        if matches!(requirement, Requirement::Only(_)) {
            return serving(&all, &self.narrow_to);
        }
        let mut kept = TargetSet::new();
        for &gpu in &self.narrow_to {
            let nearest = all.keys().filter_map(Target::nvidia).rfind(|arch| arch.ptx_serves(gpu));
            if let Some(arch) = nearest {
                warn_if_compiled_at_load(arch, gpu, session);
                kept.insert(Target::Nvidia(arch), Code::Both);
            }
        }
        // GPUs too old for `portable` say nothing about where the program will run.
        if self.narrow_to.iter().all(|gpu| gpu.0 < PORTABLE[0]) { all } else { kept }
    }
}

fn warn_if_compiled_at_load(arch: Arch, gpu: Capability, session: &Session) {
    if !arch.cubin_serves(gpu) {
        session.warn(format!(
            "this machine's GPU is sm_{0}, for which there is no machine code: the driver will compile PTX for \
             sm_{arch} when it is loaded. To avoid that wait, set GPU_BUILD_ARCHS={0} with a toolkit that knows it",
            gpu.0
        ));
    }
}

fn lacks(toolkit: &Toolkit, target: &impl std::fmt::Display) -> String {
    let all = toolkit.capabilities.iter().flat_map(|&capability| {
        [Scope::Plain, Scope::Family, Scope::Exact].map(|scope| Arch { capability, scope })
    });
    let known = list(all.filter(|arch| toolkit.knows(*arch)));
    format!(
        "CUDA {} ({}) cannot build {target}. It has {known}",
        toolkit.release,
        toolkit.root.display()
    )
}

/// The members of `all` whose machine code runs on one of the GPUs; for a GPU that has none, the
/// nearest member whose PTX does.
fn serving(all: &TargetSet, gpus: &[Capability]) -> TargetSet {
    let mut kept = TargetSet::new();
    let members = || all.iter().filter_map(|(target, code)| Some((target.nvidia()?, *code)));
    for &gpu in gpus {
        let native: Vec<_> = members().filter(|(arch, _)| arch.cubin_serves(gpu)).collect();
        let fallback = members()
            .rfind(|(arch, code)| native.is_empty() && code.has_ptx() && arch.ptx_serves(gpu));
        kept.extend(
            native.into_iter().chain(fallback).map(|(arch, code)| (Target::Nvidia(arch), code)),
        );
    }
    kept
}

impl List {
    fn read(setting: &str, text: &str, usage: Use, session: &Session) -> Result<Self> {
        let toolkit = session.toolkit()?;
        let fail = |problem: String| Error::setting(setting, problem);
        let known = || list(toolkit.capabilities.iter().map(|capability| capability.0));
        let items = target_list::parse(text)
            .map_err(|problem| fail(format!("{problem}. This toolkit has {}", known())))?;
        let mut list = Self::default();
        for item in items {
            match item {
                Item::Portable => list.portable = true,
                // What is declared must not depend on this machine's GPUs.
                Item::Native if usage == Use::Declared => list.portable = true,
                Item::Native => {
                    list.add_native(setting, session)?;
                }
                Item::All => list.add_ladder(toolkit.capabilities.clone()),
                Item::AllMajor => {
                    let first = toolkit.capabilities[0];
                    list.add_ladder(
                        toolkit
                            .capabilities
                            .iter()
                            .copied()
                            .filter(|c| c.0 % 10 == 0 || *c == first)
                            .collect(),
                    );
                }
                Item::Target(target, code) => {
                    if usage == Use::Built
                        && target.nvidia().is_some_and(|arch| !toolkit.knows(arch))
                    {
                        return Err(fail(lacks(toolkit, &target)));
                    }
                    add(&mut list.targets, target, code);
                }
            }
        }
        Ok(list)
    }

    fn add_native(&mut self, setting: &str, session: &Session) -> Result<()> {
        let toolkit = session.toolkit()?;
        let gpus = if session.env.is_cross() { Vec::new() } else { gpus::local(&session.env) };
        if gpus.is_empty() {
            let problem = "`native` needs a GPU that `nvidia-smi` sees, and a build for this machine. Name the targets, or use `portable`";
            return Err(Error::setting(setting, problem));
        }
        for gpu in gpus {
            let nearest = toolkit
                .capabilities
                .iter()
                .rfind(|known| **known <= gpu)
                .map(|known| Arch::plain(*known));
            let arch = nearest.ok_or_else(|| {
                Error::setting(setting, lacks(toolkit, &format!("this machine's sm_{}", gpu.0)))
            })?;
            warn_if_compiled_at_load(arch, gpu, session);
            add(
                &mut self.targets,
                Target::Nvidia(arch),
                if arch.capability == gpu { Code::Real } else { Code::Both },
            );
        }
        Ok(())
    }

    /// Machine code for each, and PTX for the last.
    fn add_ladder(&mut self, capabilities: Vec<Capability>) {
        for &capability in &capabilities {
            let code =
                if capabilities.last() == Some(&capability) { Code::Both } else { Code::Real };
            add(&mut self.targets, Target::Nvidia(Arch::plain(capability)), code);
        }
    }

    /// The GPUs that the list names: a family stands for all its members.
    fn gpus(&self) -> Vec<Capability> {
        let members = |arch: Arch| {
            let last = if arch.scope == Scope::Family {
                arch.capability.major() * 10 + 9
            } else {
                arch.capability.0
            };
            (arch.capability.0..=last).map(Capability)
        };
        self.targets.keys().filter_map(Target::nvidia).flat_map(members).collect()
    }

    /// The list's targets from `floor` up.
    fn from(&self, floor: Capability, toolkit: &Toolkit) -> TargetSet {
        let mut targets = self.targets.clone();
        targets.retain(|target, _| target.nvidia().is_none_or(|arch| arch.capability >= floor));
        if self.portable {
            let floor_itself = Some(floor).filter(|floor| floor.0 > PORTABLE[0]);
            let ladder: BTreeSet<_> =
                PORTABLE.map(Capability).into_iter().chain(floor_itself).collect();
            let ladder: Vec<_> = ladder
                .into_iter()
                .filter(|c| *c >= floor && toolkit.capabilities.contains(c))
                .collect();
            for (index, &capability) in ladder.iter().enumerate() {
                // The lowest PTX reaches every GPU. A GPU of a generation that has no cubin gets
                // the nearest PTX below it, and so the kernels that need a newer target.
                let before_a_gap =
                    ladder.get(index + 1).is_none_or(|next| next.major() > capability.major() + 1);
                let code = if index == 0 || before_a_gap { Code::Both } else { Code::Real };
                add(&mut targets, Target::Nvidia(Arch::plain(capability)), code);
            }
        }
        targets
    }
}

fn add(targets: &mut TargetSet, target: Target, code: Code) {
    targets.entry(target).and_modify(|known| *known = known.or(code)).or_insert(code);
}
