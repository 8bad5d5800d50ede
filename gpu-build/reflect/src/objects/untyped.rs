//! Makes a view from code that has no debug info, with the few types that the code itself shows.

use std::path::Path;

use formats::ptx::{self, Declaration, Ptx};
use formats::{cubin, symbol};
use model::interface::{Global, Parameter, Signature};
use model::types::{Definitions, Layout, Location, Scalar, Type};

use crate::{View, comments, identity};

/// The view of a source that is PTX itself. `text` is its content, as [`ptx::clean`] gives it.
pub fn ptx_view(path: &Path, text: &[u8]) -> Result<View, String> {
    let ptx = ptx::parse(text)?;
    let mut view = untyped_view(&ptx);
    let text = String::from_utf8_lossy(text);
    let lines = Vec::from_iter(text.lines());
    // The entries are in the order of the text, so each line break is counted only once.
    let mut line = 1;
    let mut counted = 0;
    for (entry, kernel) in ptx.entries.iter().zip(&mut view.kernels) {
        line += text[counted..entry.position].matches('\n').count();
        counted = entry.position;
        kernel.location = Some(Location { file: model::paths::shown(path), line: line as u32 });
        kernel.docs = comments::above(&lines, line);
    }
    Ok(view)
}

/// The view that the declarations of some PTX give. It has a kernel for each entry, in order.
pub fn untyped_view(ptx: &Ptx) -> View {
    let mut view = View::default();
    for entry in &ptx.entries {
        let parameters = entry.parameters.iter().map(|declaration| Parameter {
            name: Some(parameter_name(&declaration.name, &entry.symbol).to_owned()),
            spelling: spelling(declaration),
            ty: parameter_type(declaration, &mut view.types),
        });
        view.kernels.push(Signature::new(entry.symbol.clone(), parameters.collect()));
    }
    for ptx::Variable { declaration, .. } in &ptx.variables {
        let Some(path) = symbol::variable_path(&declaration.name) else { continue };
        view.globals.push(Global {
            symbol: declaration.name.clone(),
            path,
            spelling: spelling(declaration),
            ty: declared_type(declaration),
            location: None,
        });
    }
    view
}

/// Compilers name a parameter `<kernel>_param_0`, of which the kernel's name is dropped.
fn parameter_name<'a>(name: &'a str, kernel: &str) -> &'a str {
    name.strip_prefix(kernel).and_then(|rest| rest.strip_prefix('_')).unwrap_or(name)
}

fn parameter_type(declaration: &Declaration, types: &mut Definitions) -> Type {
    match (declaration.element, declaration.len) {
        // PTX declares pointers and 64-bit integers alike.
        (Scalar::Uint(8), None) => Type::Word,
        // An array of bytes is how it declares a struct.
        (Scalar::Uint(1), Some(_)) => identity::add_opaque(declaration.layout, types),
        _ => declared_type(declaration),
    }
}

fn declared_type(declaration: &Declaration) -> Type {
    let element = Type::Scalar(declaration.element);
    match declaration.len {
        Some(len) => Type::Array { element: Box::new(element), len },
        None => element,
    }
}

fn spelling(declaration: &Declaration) -> String {
    match declaration.len {
        Some(len) => format!(".{}[{len}]", declaration.type_name),
        None => format!(".{}", declaration.type_name),
    }
}

/// The signature of a kernel in a cubin, which gives only the size of each parameter.
pub(super) fn sized_signature(kernel: &cubin::Kernel, types: &mut Definitions) -> Signature {
    let mut parameters = Vec::new();
    for &size in &kernel.parameter_sizes {
        let ty = match size {
            1 | 2 | 4 => Type::Scalar(Scalar::Uint(size as u8)),
            8 => Type::Word,
            // The driver copies the bytes to their place, so the alignment here does not matter.
            _ => identity::add_opaque(Layout { size, align: 1 }, types),
        };
        parameters.push(Parameter { name: None, spelling: format!(".b8[{size}]"), ty });
    }
    let mut signature = Signature::new(kernel.symbol.clone(), parameters);
    if let Some(demangled) = symbol::signature(&kernel.symbol) {
        signature.docs.push(format!("Compiled from `{demangled}`."));
    }
    signature
}
