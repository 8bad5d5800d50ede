//! Joins the targets' views into one interface, and fails unless they and the real code agree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Facts, Slot, View, identity};
use crate::error::{Error, Result, gather};
use crate::formats::symbol;
use crate::interface::{
    Definitions, Global, Interface, Kernel, Member, Parameter, Place, Signature, Type,
};
use crate::plan::ModulePlan;
use crate::target::Target;

pub(crate) fn merge(
    plan: &ModulePlan,
    views: &[(Target, View)],
    facts: &[(Target, Facts)],
) -> Result<Interface> {
    let mut types = Definitions::new();
    for (key, definition) in views.iter().flat_map(|(_, view)| &view.types) {
        types.entry(*key).or_insert_with(|| definition.clone());
    }
    let (mut problems, mut ambiguous) = (Vec::new(), BTreeSet::new());
    let mut kernels = BTreeMap::<&str, Kernel>::new();
    let mut globals = BTreeMap::<&[String], (&Target, &Global)>::new();
    for (target, view) in views {
        for signature in &view.kernels {
            let kernel = kernels.entry(&signature.symbol).or_insert_with(|| Kernel {
                name: symbol::name(&signature.symbol),
                launcher: None,
                signature: signature.clone(),
                targets: Vec::new(),
                resources: Vec::new(),
            });
            let first = kernel.targets.first().unwrap_or(target);
            // HIP has types of its own for CUDA's, so across vendors only sizes are compared.
            let is_comparable = first.vendor() == target.vendor();
            let difference = signature_difference(
                &kernel.name,
                [first, target],
                [&kernel.signature, signature],
                &types,
            );
            problems.extend(difference.filter(|_| is_comparable));
            if !kernel.targets.contains(target) {
                kernel.targets.push(target.clone());
            }
        }
        for global in &view.globals {
            let (first, known) = *globals.entry(&global.path).or_insert((target, global));
            // Linked files may each have a `static` one of this name.
            if first == target && known.symbol != global.symbol {
                ambiguous.insert(&global.path);
            }
            if first.vendor() != target.vendor() || ambiguous.contains(&global.path) {
                continue;
            }
            let what = format!("the variable `{}`", global.path.join("::"));
            problems.extend(type_difference(
                &what,
                [first, target],
                [(&known.spelling, &known.ty), (&global.spelling, &global.ty)],
                &types,
            ));
        }
    }
    for (target, facts) in facts {
        for (symbol, real) in facts {
            let Some(kernel) =
                kernels.get_mut(symbol.as_str()).filter(|kernel| kernel.targets.contains(target))
            else {
                let name = symbol::name(symbol);
                problems.push(format!("the code for {target} has the kernel `{name}`, but its debug compile does not. The source must not depend on the optimisation level"));
                continue;
            };
            problems.extend(slot_difference(kernel, target, &real.parameters, &types));
            kernel.resources.push((target.clone(), real.resources.clone()));
        }
    }
    let mut kernels: Vec<_> = kernels.into_values().collect();
    problems.extend(same_kernel_with_other_types(&kernels, &types));
    gather(
        problems
            .into_iter()
            .map(|problem| Err::<(), _>(Error::Layout { path: plan.source.path.clone(), problem })),
    )?;
    name_kernels(&mut kernels, plan, views)?;
    gather(
        plan.signatures.iter().map(|stated| super::stated::apply(stated, &mut kernels, &types)),
    )?;
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    globals.retain(|_, (_, global)| !ambiguous.contains(&global.path));
    let globals: Vec<_> = globals.into_values().map(|(_, global)| global.clone()).collect();
    let parameters = kernels
        .iter()
        .flat_map(|kernel| &kernel.signature.parameters)
        .map(|parameter| &parameter.ty);
    let roots = parameters.chain(globals.iter().map(|global| &global.ty)).filter_map(Type::key);
    let used: BTreeSet<_> = identity::reachable(roots, &types).into_iter().collect();
    types.retain(|key, _| used.contains(key));
    Ok(Interface { kernels, globals, types })
}

/// A plain kernel's launcher has its name. Templates and overloads have one only from `instantiate`.
fn name_kernels(kernels: &mut [Kernel], plan: &ModulePlan, views: &[(Target, View)]) -> Result<()> {
    let mut counts = HashMap::<String, usize>::new();
    kernels.iter().for_each(|kernel| *counts.entry(kernel.name.clone()).or_default() += 1);
    for kernel in kernels.iter_mut() {
        let path = symbol::segments(&kernel.name);
        if counts[&kernel.name] > 1 {
            kernel.name =
                symbol::signature(&kernel.signature.symbol).unwrap_or(kernel.name.clone());
        } else if !kernel.name.contains('<') {
            kernel.launcher = Some(path);
        }
    }
    let mut taken = HashMap::new();
    for (index, instance) in plan.instances.iter().enumerate() {
        let fail = |problem: String| {
            Error::setting(
                format!("instantiate({:?}, {:?})", instance.expression, instance.rust_name),
                problem,
            )
        };
        let symbols: BTreeSet<_> =
            views.iter().filter_map(|(_, view)| view.instances.get(index)?.as_ref()).collect();
        if symbols.len() > 1 {
            return Err(fail(
                "it names a different kernel on different targets. Make a module for each".into(),
            ));
        }
        let kernel = kernels.iter_mut().find(|kernel| symbols.contains(&kernel.signature.symbol));
        let kernel = kernel.ok_or_else(|| {
            fail(format!(
                "it is not a `__global__` function defined in {}",
                plan.source.path.display()
            ))
        })?;
        if let Some(other) = taken.insert(kernel.signature.symbol.clone(), &instance.rust_name) {
            return Err(fail(format!("it is the same kernel as `{other}`. Remove one of them")));
        }
        kernel.name.clone_from(&instance.rust_name);
        kernel.launcher = Some(vec![instance.rust_name.clone()]);
    }
    Ok(())
}

/// A mangled name changes with the parameter types, so such a kernel looks like two.
fn same_kernel_with_other_types(kernels: &[Kernel], types: &Definitions) -> Vec<String> {
    let mut seen = HashMap::<_, &Kernel>::new();
    let pairs = kernels.iter().filter_map(|kernel| {
        let location = kernel.signature.location.as_ref()?;
        let first = *seen.entry((&kernel.name, &location.file, location.line)).or_insert(kernel);
        let is_elsewhere = !first.targets.iter().any(|target| kernel.targets.contains(target));
        let targets = [first.targets.first()?, kernel.targets.first()?];
        signature_difference(&kernel.name, targets, [&first.signature, &kernel.signature], types)
            .filter(|_| is_elsewhere)
    });
    pairs.collect()
}

const CURE: &str = "One Rust type cannot mirror both: make it the same on every target, or give the module `archs` that agree";

fn signature_difference(
    name: &str,
    targets: [&Target; 2],
    [a, b]: [&Signature; 2],
    types: &Definitions,
) -> Option<String> {
    let [first, second] = targets;
    let (count, other_count) = (a.parameters.len(), b.parameters.len());
    if count != other_count {
        return Some(format!(
            "`{name}` has {count} parameters on {first} and {other_count} on {second}. {CURE}"
        ));
    }
    a.parameters.iter().zip(&b.parameters).enumerate().find_map(|(index, (a, b))| {
        if a.ty == b.ty {
            return None;
        }
        let what =
            format!("parameter `{}` of `{name}`", a.name.clone().unwrap_or(index.to_string()));
        type_difference(&what, targets, [(&a.spelling, &a.ty), (&b.spelling, &b.ty)], types)
    })
}

fn type_difference(
    what: &str,
    [first, second]: [&Target; 2],
    [a, b]: [(&String, &Type); 2],
    types: &Definitions,
) -> Option<String> {
    if a.1 == b.1 {
        return None;
    }
    // The definition that really differs is the last one whose own content does.
    let [in_a, in_b] = [a.1, b.1].map(|ty| identity::reachable(ty.key(), types));
    let describe = |key| {
        let definition = &types[key];
        let member = |member: &Member| match member.place {
            Place::Bytes(offset) => format!("{} at byte {offset}", member.name),
            Place::Bits { start, width } => format!("{}:{width} at bit {start}", member.name),
        };
        format!(
            "{} ({})",
            definition.layout,
            crate::target::list(definition.members().iter().map(member))
        )
    };
    let pairs = in_a.iter().zip(&in_b).filter(|(a, b)| a != b && types[*a].name == types[*b].name);
    let culprit =
        pairs.clone().rfind(|(a, b)| describe(*a) != describe(*b)).or(pairs.clone().next_back());
    Some(match culprit {
        Some((a, b)) if describe(a) != describe(b) => {
            format!(
                "the type `{}`, used by {what}, has {} on {first}, but {} on {second}. {CURE}",
                types[a].cpp_name(),
                describe(a),
                describe(b)
            )
        }
        Some((a, _)) => format!(
            "the type `{}`, used by {what}, has other member types or values on {first} than on {second}. {CURE}",
            types[a].cpp_name()
        ),
        None => {
            format!("{what}, a `{}`, is not the same type on {first} and on {second}. {CURE}", a.0)
        }
    })
}

fn slot_difference(
    kernel: &Kernel,
    target: &Target,
    slots: &[Slot],
    types: &Definitions,
) -> Option<String> {
    let name = &kernel.name;
    // AMD's code has no room for an empty struct, where it has fewer parameters.
    let has_room = |parameter: &&Parameter| {
        parameter.ty != Type::Empty || slots.len() == kernel.signature.parameters.len()
    };
    let parameters: Vec<_> = kernel.signature.parameters.iter().filter(has_room).collect();
    if parameters.len() != slots.len() {
        return Some(format!(
            "`{name}` has {} parameters, but its code for {target} takes {}",
            parameters.len(),
            slots.len()
        ));
    }
    parameters.iter().zip(slots).find_map(|(parameter, slot)| {
        let layout = parameter.ty.layout(types)?;
        let align_agrees = !matches!(parameter.ty, Type::Defined(_) | Type::Vector(_)) || slot.align.is_none_or(|align| align >= layout.align);
        (layout.size != slot.size || !align_agrees).then(|| {
            let (spelling, size, align) = (&parameter.spelling, slot.size, slot.align.unwrap_or(slot.size));
            format!("the type `{spelling}`, a parameter of `{name}`, has {layout} in debug info, but size {size} and alignment {align} in the code for {target}. {CURE}")
        })
    })
}
