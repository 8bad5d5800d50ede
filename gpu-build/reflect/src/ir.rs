//! Refines the view of a source that goes through LLVM. The signatures in its IR are made precise
//! by its debug info or by its MLIR types, where it has them.

use std::collections::HashMap;
use std::path::Path;

use formats::dwarf::{Graph, Id, Node};
use formats::{ir_metadata, mlir};
use model::interface::{Global, Parameter, Passing, Signature};
use model::paths;
use model::types::{Access, Location, Scalar, Type};

use crate::mirror::Mirror;
use crate::{Files, View, comments, identity, spelling};

/// What an MLIR source says of a kernel, and its IR cannot.
pub struct MlirKernel {
    pub name: String,
    /// The types before lowering, which spreads each memref over several parameters.
    pub argument_types: Vec<String>,
    /// If it was a `gpu.launch`, that line of the source and then the line of the function around it.
    pub launch_lines: Vec<u32>,
}

/// Finishes the view that LLVM gave of some IR. `with_debug_info` is the IR's text, if it has any.
pub fn refine(view: &mut View, with_debug_info: Option<&str>, files: Files) {
    if let Some(text) = with_debug_info {
        apply_debug_info(view, text, files);
    }
    identity::rekey(view);
}

/// Adds what only the source says: MLIR's types, and the kernels' places and comments.
pub fn annotate(view: &mut View, source: &Path, in_mlir: &[MlirKernel], files: Files) {
    for kernel in &mut view.kernels {
        if let Some(in_mlir) = mlir_kernel(in_mlir, kernel) {
            apply_mlir_types(kernel, &in_mlir.argument_types);
        }
    }
    add_comments(view, source, in_mlir, files);
}

fn mlir_kernel<'a>(all: &'a [MlirKernel], kernel: &Signature) -> Option<&'a MlirKernel> {
    all.iter().find(|in_mlir| in_mlir.name == kernel.symbol)
}

/// A parameter or a variable of the view, whose type debug info may replace.
struct Described<'a> {
    spelling: &'a mut String,
    ty: &'a mut Type,
    debug_type: Option<Id>,
    is_parameter: bool,
}

fn apply_debug_info(view: &mut View, text: &str, files: Files) {
    let (mut graph, paths) = ir_metadata::parse(text);
    files.mark_foreign(&paths, &mut graph);
    let locate = |node: &Node| files.locate(node, &paths);

    let mut values = Vec::new();
    for kernel in &mut view.kernels {
        if let Some(function) = graph.by_symbol(&kernel.symbol) {
            kernel.location = locate(function);
            values.append(&mut describe_parameters(kernel, function, &graph));
        }
    }
    for Global { symbol, spelling, ty, .. } in &mut view.globals {
        if let Some(variable) = graph.by_symbol(symbol) {
            values.push(Described { spelling, ty, debug_type: variable.ty, is_parameter: false });
        }
    }

    let mut mirror = Mirror::new(&graph, HashMap::new(), &locate);
    for value in &values {
        if matches!(value.ty, Type::Defined(_))
            && let Some(layout) = value.ty.layout(&view.types)
        {
            mirror.note_alignment(value.debug_type, layout.align);
        }
    }
    for value in values {
        let Some(layout) = value.ty.layout(&view.types) else { continue };
        let precise = if value.is_parameter {
            mirror.parameter(value.debug_type, layout)
        } else {
            mirror.value(value.debug_type, layout)
        };
        // An ABI may pass a value as another type, such as a pointer to it. The IR's type then stays.
        if precise.layout(mirror.types()).is_some_and(|own| own.size == layout.size) {
            *value.spelling = spelling::spell(&graph, value.debug_type);
            *value.ty = precise;
        }
    }
    view.types.extend(mirror.finish());
}

/// Gives the parameters their names from debug info, and pairs each with its debug type. If an ABI
/// has split or dropped a parameter, the counts differ and none is paired.
fn describe_parameters<'a>(
    kernel: &'a mut Signature,
    function: &Node,
    graph: &Graph,
) -> Vec<Described<'a>> {
    let nodes = crate::view::parameters(graph, function);
    let mut values = Vec::new();
    if nodes.len() != kernel.parameters.len() {
        return values;
    }
    for (Parameter { name, spelling, ty }, node) in kernel.parameters.iter_mut().zip(nodes) {
        *name = node.name.clone().or(name.take());
        values.push(Described { spelling, ty, debug_type: node.ty, is_parameter: true });
    }
    values
}

/// Lowering turns every memref either into a descriptor, which fills several parameters, or into
/// one bare pointer. The number of parameters shows which.
fn apply_mlir_types(kernel: &mut Signature, types: &[String]) {
    let count_with_descriptors: usize = types.iter().map(|ty| width_with_descriptor(ty)).sum();
    let has_descriptors = count_with_descriptors == kernel.parameters.len();
    if !has_descriptors && types.len() != kernel.parameters.len() {
        return;
    }
    let mut first = 0;
    for (index, ty) in types.iter().enumerate() {
        let width = if has_descriptors { width_with_descriptor(ty) } else { 1 };
        let parts = &mut kernel.parameters[first..first + width];
        if let Some(passing) = apply_mlir_type(parts, ty) {
            kernel.passings.push((first, passing));
        }
        parts[0].name = Some(format!("arg{index}"));
        parts[0].spelling = ty.clone();
        first += width;
    }
}

fn width_with_descriptor(ty: &str) -> usize {
    mlir::memref(ty).map_or(1, |(rank, _)| Passing::MemRef { rank }.width())
}

/// Refines the parameters that one argument was lowered to, and says how it is passed if they are
/// a descriptor.
fn apply_mlir_type(parts: &mut [Parameter], ty: &str) -> Option<Passing> {
    let Some((rank, element)) = mlir::memref(ty) else {
        // MLIR knows more than the IR does, such as an integer's sign.
        if let [Parameter { ty: Type::Scalar(lowered), .. }] = parts
            && let Some(scalar) = formats::scalar::named(ty)
            && scalar.size() == lowered.size()
        {
            *lowered = scalar;
        }
        return None;
    };
    let is_index = |part: &Parameter| part.ty == Type::Scalar(Scalar::Int(8));
    match parts {
        [bare] => {
            bare.ty = pointer_to(element, Access::Write);
            None
        }
        [allocated, aligned, shape @ ..] if shape.iter().all(is_index) => {
            allocated.ty = pointer_to(element, Access::Read);
            aligned.ty = pointer_to(element, Access::Read);
            Some(Passing::MemRef { rank })
        }
        _ => None,
    }
}

fn pointer_to(element: &str, access: Access) -> Type {
    let pointee = formats::scalar::named(element).map(|scalar| Box::new(Type::Scalar(scalar)));
    Type::Pointer { pointee, access }
}

/// Gives each kernel the comment above it. That is in the file that debug info names, or else above
/// the line of IR or MLIR that launches or defines the kernel.
fn add_comments(view: &mut View, source: &Path, in_mlir: &[MlirKernel], files: Files) {
    let texts = read_sources(source, files);
    let lines_by_file: HashMap<_, _> =
        texts.iter().map(|(file, text)| (file, Vec::from_iter(text.lines()))).collect();
    let source = paths::shown(source);
    let source_lines = lines_by_file.get(&source).map_or(&[][..], Vec::as_slice);
    let numbered = source_lines.iter().zip(1u32..);
    let definitions: HashMap<_, _> =
        numbered.filter_map(|(text, line)| Some((defined_symbol(text)?, line))).collect();
    for kernel in &mut view.kernels {
        if kernel.location.is_none() {
            let launch =
                mlir_kernel(in_mlir, kernel).and_then(|found| launch_line(found, source_lines));
            let line = launch.or(definitions.get(kernel.symbol.as_str()).copied());
            kernel.location = line.map(|line| Location { file: source.clone(), line });
        }
        if let Some(location) = &kernel.location
            && let Some(lines) = lines_by_file.get(&location.file)
        {
            kernel.docs = comments::above(lines, location.line as usize);
        }
    }
}

/// Reads the name and text of the source and of the user's other files. IR starts a comment with
/// `;`, which becomes the `//` that [`comments`] looks for.
fn read_sources(source: &Path, files: Files) -> Vec<(String, String)> {
    let read = |path: &Path| {
        let text = String::from_utf8_lossy(&(files.read)(path)?).replace("\n;", "\n//");
        Some((paths::shown(path), text))
    };
    files.inputs.own.iter().map(|path| &**path).chain([source]).filter_map(read).collect()
}

fn defined_symbol(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let rest = line.strip_prefix("define ").or(line.strip_prefix("gpu.func "))?;
    let (_, after_sign) = rest.split_once('@')?;
    Some(after_sign.split('(').next()?.trim_matches('"'))
}

/// A launch that has no comment of its own takes the line of the function around it, if that has one.
fn launch_line(kernel: &MlirKernel, source_lines: &[&str]) -> Option<u32> {
    let has_comment = |line: &&u32| !comments::above(source_lines, **line as usize).is_empty();
    kernel.launch_lines.iter().find(has_comment).or(kernel.launch_lines.first()).copied()
}
