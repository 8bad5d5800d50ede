//! Applies the signatures that the user states, where they fit the code.

use crate::error::{Error, Result};
use crate::interface::{Definitions, Kernel, Type};
use crate::plan::Stated;

pub(super) fn apply(stated: &Stated, kernels: &mut [Kernel], types: &Definitions) -> Result<()> {
    let fail = |problem: String| Error::setting(&stated.setting, problem);
    let known = crate::target::list(kernels.iter().map(|kernel| &kernel.name));
    let kernel = kernels
        .iter_mut()
        .find(|kernel| [&kernel.name, &kernel.signature.symbol].contains(&&stated.kernel));
    let signature = &mut kernel
        .ok_or_else(|| fail(format!("there is no such kernel. The module has: {known}")))?
        .signature;
    let positions: Vec<_> = signature.arguments().collect();
    if positions.len() != stated.parameters.len() {
        return Err(fail(format!(
            "it has {} parameters, and the kernel has {}",
            stated.parameters.len(),
            positions.len()
        )));
    }
    for ((index, memref), new) in positions.into_iter().zip(&stated.parameters) {
        let old = &mut signature.parameters[index];
        old.name = new.name.clone().or(old.name.take());
        let Some((ty, spelling)) = &new.ty else { continue };
        let size = |ty: &Type| ty.layout(types).map(|layout| layout.size);
        let loses_pointer =
            matches!(old.ty, Type::Pointer { .. }) && !matches!(ty, Type::Pointer { .. });
        if memref.is_some() || loses_pointer || size(ty) != size(&old.ty) {
            return Err(fail(format!(
                "`{spelling}` cannot stand for the kernel's `{}`. Write `_` to keep a type",
                old.spelling
            )));
        }
        (old.ty, old.spelling) = (ty.clone(), spelling.clone());
    }
    Ok(())
}
