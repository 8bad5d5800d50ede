//! The reflect stage: compiler output becomes a module's checked [`Interface`].
//!
//! Each declared target gives a [`View`] of what the source declares, from debug info where there
//! is any. Each built target gives [`Facts`] about the code that will run. `merge` checks that
//! they all agree.

mod builtin;
mod comments;
mod cuda;
#[cfg(feature = "__fuzz")]
mod fuzz;
mod identity;
mod ir;
mod merge;
mod mirror;
mod objects;
mod probe;
mod spelling;
mod stated;
mod view;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use cuda::views as cuda_views;
pub(crate) use ir::ir_view;
pub(crate) use merge::merge;
pub(crate) use objects::{facts, ptx_view, ready_made, recover_grid_units};
pub(crate) use view::shown_path;
#[cfg(feature = "__fuzz")]
pub(crate) use {fuzz::debug_view, objects::untyped_view};

use crate::interface::{Definitions, Global, Resources, Signature};

/// What a source declares when it is compiled for one target.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct View {
    kernels: Vec<Signature>,
    globals: Vec<Global>,
    types: Definitions,
    /// The symbol of each `instantiate`, if this target has it.
    instances: Vec<Option<String>>,
}

/// The kernels in one target's real code, by symbol.
pub(crate) type Facts = BTreeMap<String, KernelFacts>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct KernelFacts {
    parameters: Vec<Slot>,
    resources: Resources,
}

impl KernelFacts {
    fn sized(sizes: &[u64], resources: Resources) -> Self {
        Self {
            parameters: sizes.iter().map(|&size| Slot { size, align: None }).collect(),
            resources,
        }
    }
}

/// The room that real code has for a parameter. Only an aggregate has an alignment of its own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Slot {
    size: u64,
    align: Option<u64>,
}
