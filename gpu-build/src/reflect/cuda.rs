//! The views of a CUDA source, from debug compiles of it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::probe::{self, Names, Probe};
use super::view::{self, DebugUnit};
use super::{View, identity};
use crate::cache::Entry;
use crate::compile::{self, Frontend};
use crate::error::{Error, Result};
use crate::formats::{declarations, symbol};
use crate::plan::ModulePlan;
use crate::report::Stage;
use crate::session::Session;
use crate::target::{Arch, Target, list};

/// A round can complete a struct whose members then need a round of their own.
const MAX_ROUNDS: usize = 12;

#[derive(Serialize, Deserialize)]
struct Reflected {
    /// Each view, with the targets that have it.
    views: Vec<(Vec<Arch>, View)>,
    /// The kernel templates of the source itself that no target has an instance of.
    unused_templates: BTreeSet<String>,
}

/// One view for each declared target that compiles. A target that this build leaves out need not.
pub(crate) fn views(
    plan: &ModulePlan,
    frontend: &Frontend,
    session: &Session,
) -> Result<Vec<(Target, View)>> {
    let reflector = Reflector { plan, frontend, session };
    let mut archs: Vec<_> = plan.targets.declared.iter().filter_map(Target::nvidia).collect();
    if archs.is_empty() {
        return Ok(Vec::new());
    }
    archs.sort_by_key(|arch| std::cmp::Reverse((reflector.is_built(*arch), *arch)));
    let built: Vec<_> = archs.iter().filter(|arch| reflector.is_built(**arch)).collect();
    let key = frontend.key("views").with(&(&archs, built));
    let compute = || Ok((Entry::new(reflector.all(&archs)?, []), frontend.reading(&archs)?));
    let (entry, inputs) = session.cache.tracked(key, || frontend.reread(&archs), compute)?;
    session.watch(&plan.name, &inputs);

    let Reflected { views, unused_templates } = entry.facts;
    // A script that names instances knows how to, and may well want only some of the templates.
    if let Some(first) = unused_templates.first().filter(|_| plan.instances.is_empty()) {
        session.warn(format!(
            "{}: no instance is built of the kernel template {}. Ask for one on its module, as in `.instantiate(\"{first}<…>\", \"a_rust_name\")`",
            plan.source.path.display(),
            list(unused_templates.iter().map(|name| format!("`{name}`")))
        ));
    }
    let mut all = Vec::new();
    for (archs, view) in views {
        all.extend(archs.into_iter().map(|arch| (Target::Nvidia(arch), view.clone())));
    }
    all.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(all)
}

struct Reflector<'a> {
    plan: &'a ModulePlan,
    frontend: &'a Frontend<'a>,
    session: &'a Session,
}

/// What one group of targets gave.
struct Group {
    archs: Vec<Arch>,
    view: View,
    /// The probe that was needed, which is likely to be the one that other targets need.
    probe: Probe,
}

impl Reflector<'_> {
    fn is_built(&self, arch: Arch) -> bool {
        self.plan.targets.built.contains_key(&Target::Nvidia(arch))
    }

    /// `archs` starts with those that are built.
    fn all(&self, archs: &[Arch]) -> Result<Reflected> {
        let groups = self.with_equal_text(archs);
        let leader = match self.group(&groups[0], &Probe::default()) {
            Err(error) if self.is_built(archs[0]) => return Err(error),
            result => result,
        };
        let hint = leader.as_ref().map(|leader| leader.probe.clone()).unwrap_or_default();
        let followers = self.session.jobs.map(&groups[1..], |group| self.group(group, &hint));
        let mut reflected: Vec<Group> = Vec::new();
        let mut refusal = None;
        for (group, result) in groups.iter().zip([leader].into_iter().chain(followers)) {
            match result {
                Ok(mut group) => {
                    if let Some(first) = reflected.first() {
                        identity::follow(&mut group.view, &first.view);
                    }
                    reflected.push(group);
                }
                Err(error) if error.is_refusal() && !self.is_built(group[0]) => {
                    refusal.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        match refusal {
            Some(error) if reflected.is_empty() => Err(error),
            _ => self.summary(reflected),
        }
    }

    /// Targets whose preprocessed text is the same declare the same.
    fn with_equal_text(&self, archs: &[Arch]) -> Vec<Vec<Arch>> {
        let Some(texts) = self.frontend.texts(archs, Stage::Preprocess) else {
            return archs.iter().map(|arch| vec![*arch]).collect();
        };
        let mut groups: Vec<(_, Vec<Arch>)> = Vec::new();
        for (arch, text) in archs.iter().zip(texts) {
            match groups.iter_mut().find(|(known, _)| *known == text) {
                Some((_, group)) => group.push(*arch),
                None => groups.push((text, vec![*arch])),
            }
        }
        groups.into_iter().map(|(_, group)| group).collect()
    }

    /// The first target stands for the group. If it is not built and is refused, the next does.
    fn group(&self, archs: &[Arch], hint: &Probe) -> Result<Group> {
        match self.one(archs[0], hint) {
            Ok((view, probe)) => Ok(Group { archs: archs.to_vec(), view, probe }),
            Err(error) if error.is_refusal() && !self.is_built(archs[0]) && archs.len() > 1 => {
                self.group(&archs[1..], hint)
            }
            Err(error) => Err(error),
        }
    }

    fn one(&self, arch: Arch, hint: &Probe) -> Result<(View, Probe)> {
        let Self { plan, frontend, session } = self;
        let compile = |probe: &Probe| {
            let ptx = frontend.debug(arch, &probe.text())?;
            let inputs = frontend.reading(&[arch])?.inputs;
            DebugUnit::parse(&ptx, &inputs, &session.env)
                .map_err(|problem| Error::in_source(&plan.source.path, problem))
        };
        let (mut probe, mut unit) = match compile(hint) {
            Err(error) if error.is_refusal() && !hint.is_empty() => {
                (Probe::default(), compile(&Probe::default())?)
            }
            result => (hint.clone(), result?),
        };
        let text = frontend.text(arch)?;
        let names = Names::new(&text, compile::instance_pointers(plan, &text));
        let mut refused = HashSet::new();
        for _ in 0..MAX_ROUNDS {
            let next = probe::write(&unit, &names, &refused);
            if next.asks_nothing_beyond(&probe) {
                break;
            }
            match compile(&next) {
                Ok(answered) => {
                    probe = next;
                    unit = answered;
                }
                // What cannot be asked is inferred, so a refused probe never fails the build.
                Err(error) if error.is_refusal() => {
                    let blamed = next.lines_blamed_in(&error.to_string());
                    if blamed.is_empty() {
                        break;
                    }
                    refused.extend(blamed);
                }
                Err(error) => return Err(error),
            }
        }
        let inputs = frontend.reading(&[arch])?.inputs;
        let view =
            view::read(&unit, &plan.source.path, plan.instances.len(), &inputs, &session.env)?;
        Ok((view, probe))
    }

    fn summary(&self, groups: Vec<Group>) -> Result<Reflected> {
        let mut unused_templates = BTreeSet::new();
        if let Some(first) = groups.first() {
            let text = self.frontend.text(first.archs[0])?;
            for (file, name) in declarations::kernel_templates(&text) {
                if self.session.env.shorten(Path::new(&file)) == self.plan.source.path {
                    unused_templates.insert(name.to_owned());
                }
            }
        }
        for kernel in groups.iter().flat_map(|group| &group.view.kernels) {
            let last = symbol::segments(&symbol::name(&kernel.symbol)).pop().unwrap_or_default();
            if let Some((template, _)) = last.split_once('<') {
                unused_templates.remove(template);
            }
        }
        let views = groups.into_iter().map(|group| (group.archs, group.view)).collect();
        Ok(Reflected { views, unused_templates })
    }
}
