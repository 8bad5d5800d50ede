//! The views of a CUDA source: from what its real compile wrote if that says enough, and otherwise from
//! debug compiles of it.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use formats::cpp::declarations::kernels;
use formats::cpp::marker::file_at;
use formats::symbol;
use model::error::{self, Result, Verdict};
use model::target::{Arch, Target};
use model::text::list;
use reflect::probe::{self, Names, Probe};
use reflect::view::{self, DebugUnit};
use reflect::{Files, View, identity};
use services::cache::Entry;

use super::cached::CachedCompiler;
use crate::backend::wrapper;
use crate::route::per_target::Gathered;

/// A round can complete a struct whose members then need a round of their own.
const MAX_ROUNDS: usize = 12;

struct Reflected {
    /// Each view, with the targets that have it.
    views: Vec<(Vec<Arch>, View)>,
    /// The kernel templates of the source itself that no target has an instance of.
    unused_templates: BTreeSet<String>,
}

model::codec!(struct Reflected { views, unused_templates });

/// Makes a view for each declared target that compiles. A target that this build leaves out need
/// not.
pub(super) fn describe(cached: &CachedCompiler) -> Result<Gathered> {
    let unit = cached.unit;
    if !unit.options.has_launchers {
        return Ok(Gathered::default());
    }
    // The newest that is built comes first, and leads the others.
    let newest_first = unit.targets.declared_for_nvidia().into_iter().rev();
    let (built, left_out): (Vec<_>, Vec<_>) =
        newest_first.partition(|arch| unit.targets.builds(*arch));
    let key = cached.key("views").with(&built).with(&left_out);
    let archs = [built, left_out].concat();
    let compute =
        || Ok((Entry::new(Reflector { cached }.all(&archs)?, Vec::new()), cached.reading(&archs)?));
    let (entry, inputs) =
        cached.services.cache.tracked(key, &|| cached.reread(&archs), &compute)?;

    let Reflected { views, unused_templates } = entry.facts;
    let mut gathered = Gathered { inputs, ..Gathered::default() };
    // A script that names instances knows how to, and may well want only some of the templates.
    if let Some(first) = unused_templates.first().filter(|_| unit.instances.is_empty()) {
        gathered.diagnostics.warnings.push(format!(
            "{}: no instance is built of the kernel template {}. Ask for one on its module, as in `.instances(\"{first}<…>\")`",
            unit.source.path.display(),
            list(unused_templates.iter().map(|name| format!("`{name}`")))
        ));
    }
    for (archs, view) in views {
        gathered.views.extend(archs.into_iter().map(|arch| (Target::Nvidia(arch), view.clone())));
    }
    sort_by_target(&mut gathered.views);
    Ok(gathered)
}

/// Sorts the views by target. The views of one target keep their order.
pub(super) fn sort_by_target(views: &mut [(Target, View)]) {
    views.sort_by(|a, b| a.0.cmp(&b.0));
}

struct Reflector<'a> {
    cached: &'a CachedCompiler<'a>,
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
        self.cached.unit.targets.builds(arch)
    }

    /// `archs` starts with those that are built.
    fn all(&self, archs: &[Arch]) -> Result<Reflected> {
        let groups = self.cached.compiler.groups(archs);
        let Some(views) = self.cached.compiler.quick_views(&groups)? else {
            return self.by_debug_info(&groups);
        };
        let group = |(archs, view)| Group { archs, view, probe: Probe::default() };
        self.summary(views.into_iter().map(group).collect())
    }

    fn by_debug_info(&self, groups: &[Vec<Arch>]) -> Result<Reflected> {
        let leader = match self.group(&groups[0], &Probe::default()) {
            Err(error) if self.is_built(groups[0][0]) => return Err(error),
            result => result,
        };
        let hint = leader.as_ref().map(|leader| leader.probe.clone()).unwrap_or_default();
        let followers =
            self.cached.services.runner.jobs.map(&groups[1..], &|group| self.group(group, &hint));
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

    /// Compiles with ever larger probes, until the debug info raises no new question.
    fn one(&self, arch: Arch, hint: &Probe) -> Result<(View, Probe)> {
        let unit = self.cached.unit;
        let (mut probe, mut described) = match self.compile(arch, hint) {
            Err(error) if error.is_refusal() && !hint.is_empty() => {
                (Probe::default(), self.compile(arch, &Probe::default())?)
            }
            result => (hint.clone(), result?),
        };
        let text = self.cached.compiler.text(arch)?;
        let names = Names::new(&text, wrapper::instance_pointers(unit.instances, &text));
        let mut refused = HashSet::new();
        for _ in 0..MAX_ROUNDS {
            let next = probe::write(&described, &names, &refused);
            if next.asks_nothing_beyond(&probe) {
                break;
            }
            match self.compile(arch, &next) {
                Ok(answered) => {
                    probe = next;
                    described = answered;
                }
                Err(error) => {
                    let Some(output) = error.refusal_output() else { return Err(error) };
                    // What cannot be asked is inferred, so a refused probe never fails the build.
                    let blamed = next.lines_blamed_in(output);
                    if blamed.is_empty() {
                        break;
                    }
                    refused.extend(blamed);
                }
            }
        }
        let read =
            |files: Files| view::read(&described, &unit.source.path, unit.instances.len(), files);
        Ok((self.with_files(arch, read)?, probe))
    }

    fn compile(&self, arch: Arch, probe: &Probe) -> Result<DebugUnit> {
        let (ptx, places) = self.cached.compiler.debug(arch, &probe.text())?;
        self.with_files(arch, |files| {
            DebugUnit::parse(&ptx, &places, files)
                .map_err(|problem| error::in_source(&self.cached.unit.source.path, problem))
        })
    }

    /// Gives `work` the files that have been read for this target.
    fn with_files<T>(&self, arch: Arch, work: impl FnOnce(Files) -> Result<T>) -> Result<T> {
        let inputs = self.cached.reading(&[arch])?.inputs;
        let root = &self.cached.services.env.root;
        work(Files { root, inputs: &inputs, read: &|path| std::fs::read(path).ok() })
    }

    fn summary(&self, groups: Vec<Group>) -> Result<Reflected> {
        let CachedCompiler { unit, services, .. } = self.cached;
        let mut unused_templates = BTreeSet::new();
        let mut parameter_names = Vec::new();
        if let Some(first) = groups.first() {
            let text = self.cached.compiler.text(first.archs[0])?;
            for kernel in kernels(&text) {
                let Some((name, parameters)) = kernel.template(&text) else { continue };
                let file = file_at(&text, kernel.keyword).map(|file| file.path());
                let is_own = file
                    .is_some_and(|file| services.env.shorten(Path::new(&file)) == unit.source.path);
                if is_own && kernel.is_tile(&text) == unit.options.tile.is_built() {
                    unused_templates.insert(name.to_owned());
                }
                let parameters: Vec<_> = parameters.into_iter().map(str::to_owned).collect();
                parameter_names.push((name.to_owned(), parameters));
            }
        }
        let mut used_templates = HashSet::new();
        for kernel in groups.iter().flat_map(|group| &group.view.kernels) {
            let last = symbol::segments(&symbol::name(&kernel.symbol)).pop().unwrap_or_default();
            used_templates.extend(last.split_once('<').map(|(template, _)| template.to_owned()));
        }
        unused_templates.retain(|name| !used_templates.contains(name));
        parameter_names.retain(|(name, _)| used_templates.contains(name));

        let views = groups.into_iter().map(|Group { archs, view, .. }| {
            (archs, View { parameter_names: parameter_names.clone(), ..view })
        });
        Ok(Reflected { views: views.collect(), unused_templates })
    }
}
