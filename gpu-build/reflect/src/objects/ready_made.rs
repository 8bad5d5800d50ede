//! Reads cubins and fatbins that were made elsewhere: by another build system, or for a bundle.

use formats::fatbin::{self, Entry, Kind};
use formats::{cubin, ptx};
use model::binary::{Binary, Format, Image};
use model::interface::{Bounds, Kernel, Resources};
use model::target::Target;

use super::ptx_facts;
use super::untyped::{sized_signature, untyped_view};
use crate::sort::sort_by;
use crate::{Facts, KernelFacts, View, identity};

/// The objects in a cubin or fatbin that was made elsewhere, and what they hold.
#[derive(Default)]
pub struct ReadyMade {
    pub objects: Vec<(Target, Format)>,
    pub views: Vec<(Target, View)>,
    pub facts: Vec<(Target, Facts)>,
}

model::codec!(struct ReadyMade { objects, views, facts });

/// Reads the bytes as a fatbin if `format` says so, and otherwise as a cubin.
pub fn ready_made(format: Format, bytes: &[u8]) -> Result<ReadyMade, String> {
    let entries = entries(format, bytes)?;
    if entries.is_empty() {
        return Err("the fatbin holds no cubin and no PTX".into());
    }
    // PTX tells floats from integers and a cubin does not. So the PTX is read first, and lends its
    // signatures to the cubins.
    let mut found = ReadyMade::default();
    let mut from_ptx = View::default();
    for entry in entries.iter().filter(|entry| entry.kind == Kind::Ptx) {
        found.add_ptx(entry, &mut from_ptx)?;
    }
    for entry in entries.iter().filter(|entry| entry.kind == Kind::Cubin) {
        found.add_cubin(entry, &from_ptx)?;
    }
    sort_by(&mut found.facts, &|(a, _), (b, _)| a.cmp(b));
    Ok(found)
}

fn entries(format: Format, bytes: &[u8]) -> Result<Vec<Entry>, String> {
    if format == Format::Fatbin {
        return fatbin::parse(bytes);
    }
    let target = cubin::parse(bytes)?.target;
    Ok(vec![Entry { kind: Kind::Cubin, target, name: String::new(), bytes: bytes.to_vec() }])
}

impl ReadyMade {
    /// Also adds the entry's signatures and types to `from_ptx`.
    fn add_ptx(&mut self, entry: &Entry, from_ptx: &mut View) -> Result<(), String> {
        let target = Target::Nvidia(entry.target);
        let ptx = ptx::parse(&entry.bytes)?;
        let view = untyped_view(&ptx);
        from_ptx.kernels.extend_from_slice(&view.kernels);
        identity::add_missing(&view.types, &mut from_ptx.types);
        self.objects.push((target.clone(), Format::Ptx));
        self.facts.push((target.clone(), ptx_facts(&ptx)));
        self.views.push((target, view));
        Ok(())
    }

    fn add_cubin(&mut self, entry: &Entry, from_ptx: &View) -> Result<(), String> {
        let target = Target::Nvidia(entry.target);
        let mut view = View { types: from_ptx.types.clone(), ..View::default() };
        let mut facts = Facts::new();
        for kernel in cubin::parse(&entry.bytes)?.kernels {
            let signature =
                match from_ptx.kernels.iter().find(|known| known.symbol == kernel.symbol) {
                    Some(known) => known.clone(),
                    None => sized_signature(&kernel, &mut view.types),
                };
            view.kernels.push(signature);
            let resources =
                Resources { bounds: kernel.bounds, usage: Some(kernel.usage), spills: None };
            facts.insert(kernel.symbol, KernelFacts::sized(&kernel.parameter_sizes, resources));
        }
        self.objects.push((target.clone(), Format::Cubin));
        // The cubin is what will run, so its facts replace those of PTX for the same target.
        self.facts.retain(|(other, _)| *other != target);
        self.facts.push((target.clone(), facts));
        self.views.push((target, view));
        Ok(())
    }
}

/// Reads from a stored module's images which of its kernels have a grid that counts clusters,
/// since the bundle that it came from may not say.
pub fn recover_grid_units(module: &mut Binary) {
    if !module.interface.kernels.iter().any(grid_unit_is_in_doubt) {
        return;
    }
    // An image that cannot be read here is one that the driver refuses too.
    let facts = Vec::from_iter(module.package.loaded_images().filter_map(image_facts).flatten());
    for kernel in &mut module.interface.kernels {
        for (target, resources) in &mut kernel.resources {
            if let Some(real) = real_bounds(&facts, target, &kernel.signature.symbol) {
                resources.bounds.grid_counts_clusters = real.grid_counts_clusters;
            }
        }
    }
}

/// `.blocksareclusters` needs a fixed shape for both the block and the cluster. Few kernels have
/// both, so most modules' images need not be read.
fn grid_unit_is_in_doubt(kernel: &Kernel) -> bool {
    kernel.resources.iter().any(|(_, Resources { bounds, .. })| {
        bounds.block.is_some() && bounds.cluster.is_some() && !bounds.grid_counts_clusters
    })
}

fn image_facts(image: &Image) -> Option<Vec<(Target, Facts)>> {
    if matches!(image.format, Format::Fatbin | Format::Cubin) {
        return Some(ready_made(image.format, &image.bytes).ok()?.facts);
    }
    let target = image.target.clone()?;
    let ptx = ptx::parse(&image.bytes).ok()?;
    Some(vec![(target, ptx_facts(&ptx))])
}

/// A cubin for a family reads as the plain target, so only the capabilities are compared.
fn real_bounds<'a>(
    facts: &'a [(Target, Facts)],
    target: &Target,
    symbol: &str,
) -> Option<&'a Bounds> {
    let capability = |target: &Target| target.nvidia().map(|arch| arch.capability);
    let mut built = facts.iter().filter(|(built, _)| capability(built) == capability(target));
    built.find_map(|(_, kernels)| Some(&kernels.get(symbol)?.resources.bounds))
}
