//! What PTX and cubins say by themselves: each parameter's size, and each kernel's resources.

use serde::{Deserialize, Serialize};

use super::{Facts, KernelFacts, Slot, View, comments, identity};
use crate::binary::Binary;
use crate::cache::Key;
use crate::compile::Compiled;
use crate::error::{Error, Result};
use crate::formats::ptx::{self, Declaration, Ptx};
use crate::formats::{cubin, fatbin, symbol};
use crate::interface::{
    Bounds, Definitions, Global, Layout, Location, Parameter, Resources, Scalar, Signature, Type,
};
use crate::package::Image;
use crate::plan::{Language, ModulePlan};
use crate::session::Session;
use crate::settings::Format;
use crate::target::Target;

pub(crate) fn facts(plan: &ModulePlan, compiled: &Compiled, session: &Session) -> Result<Facts> {
    session.cache.derived(
        Key::new("facts").with(&[&compiled.ptx, &compiled.cubin, &compiled.hsaco]),
        || {
            let unreadable = |problem| {
                Error::in_source(
                    &plan.source.path,
                    format!("its code for {}: {problem}", compiled.target),
                )
            };
            if let Some(hsaco) = &compiled.hsaco {
                let kernels = crate::llvm::get(&session.env)?
                    .read_code_object(hsaco)
                    .map_err(unreadable)?
                    .into_iter();
                return Ok(kernels
                    .map(|kernel| {
                        (
                            kernel.symbol,
                            KernelFacts::sized(&kernel.parameter_sizes, kernel.resources),
                        )
                    })
                    .collect());
            }
            let mut facts = ptx_facts(
                &ptx::parse(compiled.ptx.as_deref().unwrap_or_default()).map_err(unreadable)?,
            );
            let cubin =
                compiled.cubin.as_deref().map(cubin::parse).transpose().map_err(unreadable)?;
            for kernel in cubin.into_iter().flat_map(|cubin| cubin.kernels) {
                if let Some(KernelFacts { resources, .. }) = facts.get_mut(&kernel.symbol) {
                    resources.usage = Some(kernel.usage);
                    resources.spills = compiled.spills.get(&kernel.symbol).copied();
                }
            }
            Ok(facts)
        },
    )
}

fn ptx_facts(ptx: &Ptx) -> Facts {
    let slot = |p: &Declaration| Slot { size: p.layout.size, align: p.len.map(|_| p.layout.align) };
    let kernels = ptx.entries.iter().map(|entry| {
        let resources = Resources { bounds: entry.bounds.clone(), ..Resources::default() };
        (
            entry.symbol.clone(),
            KernelFacts { parameters: entry.parameters.iter().map(slot).collect(), resources },
        )
    });
    kernels.collect()
}

/// The view of a source that is PTX itself.
pub(crate) fn ptx_view(plan: &ModulePlan) -> Result<View> {
    let path = &plan.source.path;
    let text =
        ptx::clean(&plan.source.content).map_err(|problem| Error::in_source(path, problem))?;
    let ptx = ptx::parse(&text).map_err(|problem| Error::in_source(path, problem))?;
    let mut view = untyped_view(&ptx);
    let text = String::from_utf8_lossy(&text);
    let (lines, mut line, mut counted): (Vec<_>, _, _) = (text.lines().collect(), 1, 0);
    for (kernel, entry) in view.kernels.iter_mut().zip(&ptx.entries) {
        line += text[counted..entry.position].matches('\n').count();
        counted = entry.position;
        kernel.location = Some(Location { file: super::view::shown_path(path), line: line as u32 });
        kernel.docs = comments::above(&lines, line);
    }
    Ok(view)
}

pub(crate) fn untyped_view(ptx: &Ptx) -> View {
    let mut view = View::default();
    for entry in &ptx.entries {
        let parameters = entry.parameters.iter().map(|declaration| {
            let name = declaration
                .name
                .strip_prefix(&entry.symbol)
                .and_then(|rest| rest.strip_prefix('_'));
            let ty = match (declaration.element, declaration.len) {
                (Scalar::Uint(8), None) => Type::Word,
                (Scalar::Uint(1), Some(_)) => {
                    identity::add_opaque(declaration.layout, &mut view.types)
                }
                _ => declared_type(declaration),
            };
            Parameter {
                name: Some(name.unwrap_or(&declaration.name).to_owned()),
                spelling: spelling(declaration),
                ty,
            }
        });
        let parameters = parameters.collect();
        view.kernels.push(Signature::new(entry.symbol.clone(), parameters));
    }
    for ptx::Variable { declaration, .. } in &ptx.variables {
        if let Some(path) = symbol::variable_path(&declaration.name) {
            let (symbol, spelling, ty) =
                (declaration.name.clone(), spelling(declaration), declared_type(declaration));
            view.globals.push(Global { symbol, path, spelling, ty, location: None });
        }
    }
    view
}

fn declared_type(declaration: &Declaration) -> Type {
    let element = Type::Scalar(declaration.element);
    declaration.len.map_or(element.clone(), |len| Type::Array { element: element.into(), len })
}

fn spelling(declaration: &Declaration) -> String {
    format!(
        ".{}{}",
        declaration.type_name,
        declaration.len.map(|len| format!("[{len}]")).unwrap_or_default()
    )
}

/// The objects in a cubin or fatbin that was made elsewhere, and what they hold.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ReadyMade {
    pub objects: Vec<(Target, Format)>,
    pub views: Vec<(Target, View)>,
    pub facts: Vec<(Target, Facts)>,
}

pub(crate) fn ready_made(plan: &ModulePlan, session: &Session) -> Result<ReadyMade> {
    let source = &plan.source;
    session.cache.derived(Key::new("ready-made").with(&source.content.digest), || {
        read_ready_made(source.language, &source.content)
            .map_err(|problem| Error::in_source(&source.path, problem))
    })
}

fn read_ready_made(language: Language, bytes: &[u8]) -> Result<ReadyMade, String> {
    let entries = match language {
        Language::Fatbin => fatbin::parse(bytes)?,
        _ => vec![fatbin::Entry {
            kind: fatbin::Kind::Cubin,
            target: cubin::parse(bytes)?.target,
            name: String::new(),
            bytes: bytes.to_vec(),
        }],
    };
    if entries.is_empty() {
        return Err("the fatbin holds no cubin and no PTX".into());
    }
    let mut found = ReadyMade::default();
    let (cubins, texts): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| entry.kind == fatbin::Kind::Cubin);
    let mut typed = View::default();
    for entry in texts {
        let (target, ptx) = (Target::Nvidia(entry.target), ptx::parse(&entry.bytes)?);
        let view = untyped_view(&ptx);
        typed.kernels.extend(view.kernels.iter().cloned());
        typed.types.extend(view.types.clone());
        found.objects.push((target.clone(), Format::Ptx));
        found.facts.push((target.clone(), ptx_facts(&ptx)));
        found.views.push((target, view));
    }
    for entry in cubins {
        let target = Target::Nvidia(entry.target);
        let (mut view, mut facts) =
            (View { types: typed.types.clone(), ..View::default() }, Facts::new());
        for kernel in cubin::parse(&entry.bytes)?.kernels {
            // PTX tells floats from integers, and a cubin does not.
            let from_ptx =
                typed.kernels.iter().find(|known| known.symbol == kernel.symbol).cloned();
            view.kernels
                .push(from_ptx.unwrap_or_else(|| sized_signature(&kernel, &mut view.types)));
            let resources =
                Resources { bounds: kernel.bounds, usage: Some(kernel.usage), spills: None };
            facts.insert(kernel.symbol, KernelFacts::sized(&kernel.parameter_sizes, resources));
        }
        found.objects.push((target.clone(), Format::Cubin));
        found.facts.retain(|(other, _)| *other != target);
        found.facts.push((target.clone(), facts));
        found.views.push((target, view));
    }
    found.facts.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// Reads from a stored module's images which of its kernels have a grid that counts clusters,
/// since the bundle that it came from may not say.
pub(crate) fn recover_grid_units(module: &mut Binary) {
    // `.blocksareclusters` needs both shapes, so most modules' images stay unread.
    let is_in_doubt = |bounds: &Bounds| {
        bounds.block.is_some() && bounds.cluster.is_some() && !bounds.grid_counts_clusters
    };
    let mut rows = module.interface.kernels.iter().flat_map(|kernel| &kernel.resources);
    if !rows.any(|(_, resources)| is_in_doubt(&resources.bounds)) {
        return;
    }
    // An image that cannot be read here is one that the driver refuses too.
    let facts: Vec<_> = module.package.loaded_images().filter_map(image_facts).flatten().collect();
    for kernel in &mut module.interface.kernels {
        for (target, resources) in &mut kernel.resources {
            // A cubin for a family reads as the plain target, so the suffix is not compared.
            let capability = |target: &Target| target.nvidia().map(|arch| arch.capability);
            let found = (facts.iter())
                .filter(|(built, _)| capability(built) == capability(target))
                .find_map(|(_, kernels)| kernels.get(&kernel.signature.symbol));
            if let Some(found) = found {
                resources.bounds.grid_counts_clusters = found.resources.bounds.grid_counts_clusters;
            }
        }
    }
}

fn image_facts(image: &Image) -> Option<Vec<(Target, Facts)>> {
    match image.format {
        Format::Fatbin => Some(read_ready_made(Language::Fatbin, &image.bytes).ok()?.facts),
        Format::Cubin => Some(read_ready_made(Language::Cubin, &image.bytes).ok()?.facts),
        _ => Some(vec![(image.target.clone()?, ptx_facts(&ptx::parse(&image.bytes).ok()?))]),
    }
}

fn sized_signature(kernel: &cubin::Kernel, types: &mut Definitions) -> Signature {
    let parameters = kernel.parameter_sizes.iter().map(|&size| {
        let ty = match size {
            1 | 2 | 4 => Type::Scalar(Scalar::Uint(size as u8)),
            8 => Type::Word,
            // The driver copies the bytes to their place, so the alignment here does not matter.
            _ => identity::add_opaque(Layout { size, align: 1 }, types),
        };
        Parameter { name: None, spelling: format!(".b8[{size}]"), ty }
    });
    let docs =
        symbol::signature(&kernel.symbol).map(|signature| format!("Compiled from `{signature}`."));
    Signature {
        docs: Vec::from_iter(docs),
        ..Signature::new(kernel.symbol.clone(), parameters.collect())
    }
}
