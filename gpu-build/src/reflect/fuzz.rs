//! This stage's readers without a build around them.

use std::path::Path;

use super::view::{self, DebugUnit};
use super::{View, probe};
use crate::env::Env;
use crate::formats::ptx::Ptx;
use crate::formats::{dwarf, symbol};
use crate::interface::{Interface, Kernel, Signature};

pub(crate) fn debug_view(ptx: Ptx, source: &Path) -> Option<View> {
    let unit = DebugUnit { graph: dwarf::parse(&ptx.debug_abbrev, &ptx.debug_info).ok()?, ptx };
    probe::write(&unit, &probe::Names::new("", Vec::new()), &Default::default());
    view::read(&unit, source, 0, &Default::default(), &Env::new().ok()?).ok()
}

impl View {
    /// With a launcher for every kernel.
    pub(crate) fn into_interface(self) -> Interface {
        let kernel = |signature: Signature| {
            let name = symbol::name(&signature.symbol);
            Kernel {
                launcher: Some(symbol::segments(&name)),
                name,
                signature,
                targets: Vec::new(),
                resources: Vec::new(),
            }
        };
        Interface {
            kernels: self.kernels.into_iter().map(kernel).collect(),
            globals: self.globals,
            types: self.types,
        }
    }
}
