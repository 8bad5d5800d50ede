//! Reads what PTX, cubins and code objects say by themselves: each parameter's size, and each
//! kernel's resources.

mod ready_made;
mod untyped;

use formats::cubin;
use formats::ptx::{self, Ptx};
use model::compiled::Compiled;
use model::interface::{Bounds, Resources};

use crate::{Facts, KernelFacts, Slot};
pub use ready_made::{ReadyMade, ready_made, recover_grid_units};
pub use untyped::{ptx_view, untyped_view};

/// Reads the facts about the kernels in one target's objects.
pub fn facts(compiled: &Compiled) -> Result<Facts, String> {
    #[cfg(feature = "llvm")]
    if let Some(hsaco) = &compiled.hsaco {
        let kernels = formats::hsaco::parse(hsaco)?.into_iter();
        let facts = kernels
            .map(|one| (one.symbol, KernelFacts::sized(&one.parameter_sizes, one.resources)));
        return Ok(facts.collect());
    }
    if let (None, Some(cubin)) = (&compiled.ptx, &compiled.cubin) {
        return tile_facts(cubin);
    }
    let ptx = ptx::parse(compiled.ptx.as_deref().unwrap_or_default())?;
    let mut facts = ptx_facts(&ptx);
    let Some(cubin) = &compiled.cubin else { return Ok(facts) };
    for kernel in cubin::parse(cubin)?.kernels {
        if let Some(KernelFacts { resources, .. }) = facts.get_mut(&kernel.symbol) {
            resources.usage = Some(kernel.usage);
            resources.spills = compiled.spills.get(&kernel.symbol).copied();
        }
    }
    Ok(facts)
}

/// A Tile kernel is launched with one thread in a block, and the driver starts as many as its code needs.
fn tile_facts(cubin: &[u8]) -> Result<Facts, String> {
    let facts = |kernel: cubin::Kernel| {
        let bounds = Bounds { block: Some([1, 1, 1]), ..Bounds::default() };
        let resources = Resources { bounds, usage: Some(kernel.usage), spills: None };
        (kernel.symbol, KernelFacts::sized(&kernel.parameter_sizes, resources))
    };
    Ok(cubin::parse(cubin)?.kernels.into_iter().map(facts).collect())
}

fn ptx_facts(ptx: &Ptx) -> Facts {
    let slot = |ptx::Declaration { len, layout, .. }: &_| Slot {
        size: layout.size,
        align: len.map(|_| layout.align),
    };
    let mut facts = Facts::new();
    for entry in &ptx.entries {
        let parameters = entry.parameters.iter().map(slot).collect();
        let resources = Resources { bounds: entry.bounds.clone(), ..Resources::default() };
        facts.insert(entry.symbol.clone(), KernelFacts { parameters, resources });
    }
    facts
}
