//! Reads what PTX, cubins and code objects say by themselves: each parameter's size, and each
//! kernel's resources.

mod ready_made;
mod untyped;

use formats::cubin;
use formats::ptx::{self, Ptx};
use model::compiled::Compiled;
use model::interface::Resources;

use crate::{Facts, KernelFacts, Slot};
pub use ready_made::{ReadyMade, ready_made, recover_grid_units};
pub use untyped::{ptx_view, untyped_view};

/// What one target's objects say of their kernels.
pub fn facts(compiled: &Compiled) -> Result<Facts, String> {
    #[cfg(feature = "llvm")]
    if let Some(hsaco) = &compiled.hsaco {
        return hsaco_facts(hsaco);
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

#[cfg(feature = "llvm")]
fn hsaco_facts(hsaco: &[u8]) -> Result<Facts, String> {
    let mut facts = Facts::new();
    for kernel in formats::hsaco::parse(hsaco)? {
        facts.insert(kernel.symbol, KernelFacts::sized(&kernel.parameter_sizes, kernel.resources));
    }
    Ok(facts)
}

fn ptx_facts(ptx: &Ptx) -> Facts {
    let mut facts = Facts::new();
    for entry in &ptx.entries {
        let mut parameters = Vec::new();
        for declaration in &entry.parameters {
            let is_aggregate = declaration.len.is_some();
            let align = is_aggregate.then_some(declaration.layout.align);
            parameters.push(Slot { size: declaration.layout.size, align });
        }
        let resources = Resources { bounds: entry.bounds.clone(), ..Resources::default() };
        facts.insert(entry.symbol.clone(), KernelFacts { parameters, resources });
    }
    facts
}
