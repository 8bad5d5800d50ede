//! Joins the targets' views into one interface, and fails unless they and the real code agree.

mod differences;
mod naming;
mod stated;

use std::collections::HashMap;

use formats::symbol;
use model::error::{self, Result};
use model::generic::Hints;
use model::interface::{Global, Interface, Kernel, Signature};
use model::plan::ModulePlan;
use model::target::Target;
use model::types::{Definitions, Type};

use crate::identity::{self, Reachable};
use crate::sort::sort_by;
use crate::{Facts, View};
use differences::Comparison;

pub fn merge(
    plan: &ModulePlan,
    views: &[(Target, View)],
    facts: &[(Target, Facts)],
) -> Result<Interface> {
    let mut merger = Merger::default();
    for (_, view) in views {
        identity::add_missing(&view.types, &mut merger.types);
    }
    for (target, view) in views {
        for signature in &view.kernels {
            merger.add_kernel(target, signature);
        }
        for global in &view.globals {
            merger.add_global(target, global);
        }
    }
    for (target, facts) in facts {
        merger.add_facts(target, facts);
    }
    let mut interface = merger.finish(plan)?;
    naming::name_kernels(&mut interface.kernels, plan, views)?;
    // A language that declares its kernels has made them from the stated signatures.
    if interface.kernels.iter().all(|kernel| kernel.signature.declaration.is_none()) {
        stated::apply_all(&plan.signatures, &mut interface.kernels, &interface.types)?;
    }
    sort_by(&mut interface.kernels, &|a, b| a.name.cmp(&b.name));
    interface.hints = Some(hints(plan, views, &interface.types));
    interface.types = used_types(&interface);
    Ok(interface)
}

/// What the targets have declared so far. The first target to declare something gives its form,
/// and the later ones are compared with that.
#[derive(Default)]
struct Merger<'a> {
    types: Definitions,
    kernels: Vec<Kernel>,
    kernels_by_symbol: HashMap<&'a str, usize>,
    globals: Vec<KnownGlobal<'a>>,
    globals_by_path: HashMap<&'a [String], usize>,
    problems: Vec<String>,
}

struct KnownGlobal<'a> {
    global: &'a Global,
    first_target: &'a Target,
    /// Linked files may each have a `static` variable of one name. None of them gets an accessor.
    is_ambiguous: bool,
}

impl<'a> Merger<'a> {
    fn add_kernel(&mut self, target: &Target, signature: &'a Signature) {
        let Some(&index) = self.kernels_by_symbol.get(signature.symbol.as_str()) else {
            self.kernels_by_symbol.insert(&signature.symbol, self.kernels.len());
            self.kernels.push(Kernel {
                name: symbol::of_kernel(signature),
                launcher: None,
                signature: signature.clone(),
                targets: vec![target.clone()],
                resources: Vec::new(),
            });
            return;
        };
        let kernel = &mut self.kernels[index];
        if let Some(comparison) = Comparison::within_vendor(&kernel.targets[0], target, &self.types)
        {
            self.problems.extend(comparison.signatures(&kernel.name, &kernel.signature, signature));
        }
        if !kernel.targets.contains(target) {
            kernel.targets.push(target.clone());
        }
    }

    fn add_global(&mut self, target: &'a Target, global: &'a Global) {
        let Some(&index) = self.globals_by_path.get(global.path.as_slice()) else {
            self.globals_by_path.insert(&global.path, self.globals.len());
            self.globals.push(KnownGlobal { global, first_target: target, is_ambiguous: false });
            return;
        };
        let known = &mut self.globals[index];
        known.is_ambiguous |= known.first_target == target && known.global.symbol != global.symbol;
        if !known.is_ambiguous
            && let Some(comparison) =
                Comparison::within_vendor(known.first_target, target, &self.types)
        {
            self.problems.extend(comparison.globals(known.global, global));
        }
    }

    /// Checks the kernels against one target's real code, and records what they use there.
    fn add_facts(&mut self, target: &Target, facts: &Facts) {
        for (symbol, real) in facts {
            let kernel = match self.kernels_by_symbol.get(symbol.as_str()) {
                Some(&index) if self.kernels[index].targets.contains(target) => {
                    &mut self.kernels[index]
                }
                _ => {
                    let name = symbol::name(symbol);
                    self.problems.push(format!(
                        "the code for {target} has the kernel `{name}`, but its debug compile does \
                         not. The source must not depend on the optimisation level"
                    ));
                    continue;
                }
            };
            self.problems.extend(differences::from_code(
                kernel,
                target,
                &real.parameters,
                &self.types,
            ));
            kernel.resources.push((target.clone(), real.resources.clone()));
        }
    }

    /// The interface with its kernels in the order of their symbols, or else every problem.
    fn finish(self, plan: &ModulePlan) -> Result<Interface> {
        let Self { types, mut kernels, globals: mut known_globals, mut problems, .. } = self;
        sort_by(&mut kernels, &|a, b| a.signature.symbol.cmp(&b.signature.symbol));
        problems.append(&mut differences::hidden_by_mangling(&kernels, &types));
        let source = &plan.source().path;
        error::none_of(problems.into_iter().map(|one| error::layout(source, one)).collect())?;

        sort_by(&mut known_globals, &|a, b| a.global.path.cmp(&b.global.path));
        known_globals.retain(|known| !known.is_ambiguous);
        let globals = known_globals.iter().map(|known| known.global.clone()).collect();
        Ok(Interface { kernels, globals, types, ..Interface::default() })
    }
}

/// `types` has those of all the views.
fn hints(plan: &ModulePlan, views: &[(Target, View)], types: &Definitions) -> Hints {
    let mut hints = Hints { families: plan.families.clone(), ..Hints::default() };
    for (_, view) in views {
        for key in view.enums.iter().filter_map(Type::key) {
            hints.enums.insert(key, types[&key].clone());
        }
        for names in &view.parameter_names {
            if !hints.parameter_names.contains(names) {
                hints.parameter_names.push(names.clone());
            }
        }
    }
    hints
}

/// The definitions that the kernels and the globals lead to.
fn used_types(interface: &Interface) -> Definitions {
    let mut roots = Vec::new();
    for kernel in &interface.kernels {
        roots.extend(kernel.signature.parameters.iter().filter_map(|one| one.ty.key()));
        roots.extend(kernel.signature.type_arguments().filter_map(Type::key));
    }
    roots.extend(interface.globals.iter().filter_map(|global| global.ty.key()));
    let used = Reachable::from_keys(roots, &interface.types).keys;
    used.into_iter().map(|key| (key, interface.types[&key].clone())).collect()
}
