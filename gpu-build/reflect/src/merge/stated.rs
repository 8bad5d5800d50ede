//! Applies the signatures that the user states, where they fit the code.

use model::error::{self, Result};
use model::interface::{Kernel, Passing};
use model::plan::StatedSignature;
use model::types::{Definitions, Type};

/// Reports every signature that does not fit, and not only the first.
pub(super) fn apply_all(
    signatures: &[StatedSignature],
    kernels: &mut [Kernel],
    types: &Definitions,
) -> Result<()> {
    let results = signatures.iter().map(|stated| {
        apply(stated, kernels, types).map_err(|problem| error::setting(&stated.setting, problem))
    });
    error::none_of(results.filter_map(Result::err).collect())
}

fn apply(
    stated: &StatedSignature,
    kernels: &mut [Kernel],
    types: &Definitions,
) -> Result<(), String> {
    let index = find_kernel(&stated.kernel, kernels)?;
    let signature = &mut kernels[index].signature;
    let arguments = signature.arguments();
    if arguments.len() != stated.parameters.len() {
        return Err(format!(
            "it has {} parameters, and the kernel has {}",
            stated.parameters.len(),
            arguments.len()
        ));
    }
    for (index, new) in stated.parameters.iter().enumerate() {
        if new.divisor.is_some() {
            return Err("only a Triton kernel takes a hint with `%`".into());
        }
        let argument = arguments[index];
        let old = &mut signature.parameters[argument.first];
        old.name = new.name.clone().or(old.name.take());
        let Some((ty, spelling)) = &new.ty else { continue };
        let is_memref = matches!(argument.passing, Passing::MemRef { .. });
        if is_memref || !can_stand_for(ty, &old.ty, types) {
            return Err(format!(
                "`{spelling}` cannot stand for the kernel's `{}`. Write `_` to keep a type",
                old.spelling
            ));
        }
        old.ty = ty.clone();
        old.spelling = spelling.clone();
    }
    Ok(())
}

/// The index of the kernel that has this name or symbol.
fn find_kernel(name: &str, kernels: &[Kernel]) -> Result<usize, String> {
    let index = kernels.iter().position(|one| one.name == name || one.signature.symbol == name);
    index.ok_or_else(|| {
        let known = model::text::list(kernels.iter().map(|kernel| &kernel.name));
        format!("there is no such kernel. The module has: {known}")
    })
}

/// A stated type must have the same size, and what is known to be a pointer must stay one.
fn can_stand_for(new: &Type, old: &Type, types: &Definitions) -> bool {
    let size = |ty: &Type| ty.layout(types).map(|layout| layout.size);
    let is_pointer = |ty: &Type| matches!(ty, Type::Pointer { .. });
    size(new) == size(old) && (is_pointer(new) || !is_pointer(old))
}
