//! What a crate declares, in the terms that all languages share.

use formats::rust_names;
use model::digest::Digest;
use model::error::{self, Result, gather};
use model::interface::{
    Declaration, GenericArgument, Parameter, Passing, Signature, Syntax, TensorMap,
};
use model::plan::ModulePlan;
use model::types::{Access, Definition, Scalar, Type, TypeKey};
use reflect::View;

use super::build::Described;
use crate::backend::llvm::rust::{self, Generic, Kernel, TensorCores};

pub(super) fn of(described: &Described, cores: TensorCores, plan: &ModulePlan) -> Result<View> {
    let is_there = |kernel: &&Kernel| kernel.runs_with(cores);
    let kernels = gather(described.kernels.iter().filter(is_there).map(|kernel| {
        signature(kernel, described)
            .map_err(|problem| error::in_source(&plan.source().path, problem))
    }))?;
    let symbol = |index: &usize| {
        Some(&described.kernels[*index]).filter(is_there).map(|kernel| kernel.symbol.clone())
    };
    let types = described.types.values().map(|one| (key(one), one.clone()));
    Ok(View {
        kernels,
        types: types.collect(),
        instances: described.instances.iter().map(symbol).collect(),
        ..View::default()
    })
}

fn key(definition: &Definition) -> TypeKey {
    TypeKey(Digest::of_value(definition).0 as u64)
}

fn ty(name: &str, described: &Described) -> Type {
    rust_names::builtin(name).unwrap_or_else(|| Type::Defined(key(&described.types[name])))
}

fn signature(kernel: &Kernel, described: &Described) -> Result<Signature, String> {
    let mut signature = Signature::new(kernel.symbol.clone(), Vec::new());
    for parameter in &kernel.parameters {
        add_parameter(parameter, &mut signature, described);
    }
    let mut generics = Vec::new();
    for generic in &kernel.generics {
        let argument = generic_argument(generic, described).ok_or_else(|| {
            let Generic { name, ty, .. } = generic;
            format!(
                "{} has the constant `{name}` of type `{ty}`. Use an integer or a `bool`",
                kernel.label()
            )
        })?;
        generics.push((generic.name.clone(), argument));
    }
    Ok(Signature {
        location: kernel.location.clone(),
        docs: kernel.docs.lines().map(str::to_owned).collect(),
        declaration: Some(Declaration {
            syntax: Syntax::Rust,
            path: kernel.path.clone(),
            generics,
            is_safe: kernel.is_safe,
        }),
        ..signature
    })
}

fn generic_argument(generic: &Generic, described: &Described) -> Option<GenericArgument> {
    Some(match generic.value {
        Some(value) => GenericArgument::Value { ty: rust_names::scalar(&generic.ty)?, value },
        None => GenericArgument::Type {
            ty: ty(&generic.ty, described),
            name: rust_names::short(&generic.ty),
        },
    })
}

/// A buffer is its address, and then its sizes.
fn add_parameter(parameter: &rust::Parameter, signature: &mut Signature, described: &Described) {
    let rust::Parameter { name, spelling, .. } = parameter;
    let element = || ty(&parameter.element, described);
    let pointer = |access| Type::Pointer {
        pointee: (!parameter.is_untyped()).then(|| element().into()),
        access,
    };
    let (ty, passing, sizes): (_, _, &[&str]) = match parameter.passing {
        rust::Passing::Value => (element(), None, &[]),
        rust::Passing::ConstPointer => (pointer(Access::Read), None, &[]),
        rust::Passing::MutPointer => (pointer(Access::Write), None, &[]),
        rust::Passing::Slice => (pointer(Access::Read), Some(Passing::Slice), &["len"]),
        rust::Passing::MutSlice => (pointer(Access::Write), Some(Passing::Slice), &["len"]),
        rust::Passing::Matrix => {
            (pointer(Access::Write), Some(Passing::Matrix), &["rows", "columns"])
        }
        rust::Passing::Pitched => {
            (pointer(Access::Read), Some(Passing::Pitched), &["rows", "columns", "pitch"])
        }
        rust::Passing::Counted => (pointer(Access::Write), Some(Passing::Counted), &["len"]),
    };
    let parameters = &mut signature.parameters;
    let is_in_vectors = parameter.lanes.is_some();
    signature.covers.extend(parameter.cover.map(|cover| (parameters.len(), cover)));
    signature
        .divisors
        .extend(is_in_vectors.then_some((parameters.len(), parameter.layout.align as u32)));
    signature.passings.extend(passing.map(|passing| (parameters.len(), passing)));
    parameters.push(Parameter { name: Some(name.clone()), spelling: spelling.clone(), ty });
    for size in sizes {
        signature.divisors.extend(
            parameter
                .lanes
                .filter(|_| *size != "rows")
                .map(|lanes| (parameters.len(), lanes as u32)),
        );
        let name = Some(format!("{name}_{size}"));
        let ty = Type::Scalar(Scalar::Usize);
        parameters.push(Parameter { name, spelling: "usize".into(), ty });
    }
    if let Some((rows, panels)) = parameter.tile {
        let matrix = parameters.len() - Passing::Pitched.width();
        for (part, panels) in [("tile", panels), ("panel", 1)] {
            signature.passings.push((parameters.len(), Passing::Implicit));
            signature.tensor_maps.push((parameters.len(), TensorMap { matrix, rows, panels }));
            parameters.push(Parameter {
                name: Some(format!("{name}_{part}_map")),
                spelling: "CUtensorMap".into(),
                ty: Type::TensorMap,
            });
        }
    }
    if passing == Some(Passing::Counted) {
        let count = rust_names::builtin("u64").map(Box::new);
        let ty = Type::Pointer { pointee: count, access: Access::Write };
        parameters.push(Parameter {
            name: Some(format!("{name}_count")),
            spelling: "*mut u64".into(),
            ty,
        });
    }
}
