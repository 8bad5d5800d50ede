//! The view of a source that goes through LLVM: its IR's signatures, made precise by its debug
//! info or by its MLIR types where it has them.

use std::collections::HashMap;
use std::path::Path;

use super::mirror::Mirror;
use super::{View, builtin, comments, identity, spelling, view};
use crate::compile::{Lowered, MlirKernel};
use crate::error::Result;
use crate::formats::dwarf::Node;
use crate::formats::{ir_metadata, mlir};
use crate::interface::{Access, Location, MemRef, Parameter, Scalar, Signature, Type};
use crate::llvm;
use crate::plan::ModulePlan;
use crate::report::Stage;
use crate::session::Session;

pub(crate) fn ir_view(plan: &ModulePlan, lowered: &Lowered, session: &Session) -> Result<View> {
    let llvm = llvm::get(&session.env)?;
    let target = Some(&lowered.program.target);
    let mut view = session.cache.derived(
        llvm.identity().key("ir view").with(&(&lowered.program, &session.env.root)),
        || {
            let describe = |_: &_| {
                llvm.describe(&lowered.program)
                    .map_err(|message| plan.failure(target, message, None))
            };
            let described =
                session.job(plan.label(target), Stage::Reflect, plan.cost(), describe)?;
            let instances = described.instances;
            let mut view = View {
                kernels: described.kernels,
                globals: described.globals,
                types: described.types,
                instances,
            };
            if let Some(text) = &described.with_debug_info {
                apply_debug_info(&mut view, text, lowered, session);
            }
            identity::rekey(&mut view);
            Ok(view)
        },
    )?;
    for kernel in &mut view.kernels {
        if let Some(in_mlir) = mlir_kernel(lowered, kernel) {
            apply_mlir_types(kernel, &in_mlir.argument_types);
        }
    }
    add_comments(&mut view, plan, lowered);
    Ok(view)
}

fn mlir_kernel<'a>(lowered: &'a Lowered, kernel: &Signature) -> Option<&'a MlirKernel> {
    lowered.mlir_kernels.iter().find(|in_mlir| in_mlir.name == kernel.symbol)
}

/// A debug type replaces the IR's only where both have one size, as they may not after an ABI's lowering.
fn apply_debug_info(view: &mut View, text: &str, lowered: &Lowered, session: &Session) {
    let (mut graph, files) = ir_metadata::parse(text);
    for (number, path) in &files {
        let path = Path::new(path);
        if lowered.sources.contains(&session.env.shorten(path)) || !builtin::is_header(path) {
            graph.foreign_files.insert(*number);
        }
    }
    let locate = |node: &Node| {
        let file = view::shown_path(&session.env.shorten(Path::new(files.get(&node.file?)?)));
        Some(Location { file, line: node.line?.try_into().ok()? })
    };
    let node = |symbol: &str| graph.get(*graph.symbols.get(symbol)?);
    let mut mirror = Mirror::new(&graph, HashMap::new(), &locate);
    let mut slots = Vec::new();
    for kernel in &mut view.kernels {
        let Some(function) = node(&kernel.symbol) else { continue };
        let described: Vec<_> = graph.children(function, gimli::DW_TAG_formal_parameter).collect();
        kernel.location = locate(function);
        if described.len() == kernel.parameters.len() {
            for (Parameter { name, spelling, ty }, described) in
                kernel.parameters.iter_mut().zip(described)
            {
                *name = described.name.clone().or(name.take());
                slots.push((spelling, ty, described.ty, true));
            }
        }
    }
    for global in &mut view.globals {
        slots.extend(
            node(&global.symbol)
                .map(|variable| (&mut global.spelling, &mut global.ty, variable.ty, false)),
        );
    }
    for (_, ty, described, _) in &slots {
        if let (Type::Defined(_), Some(layout)) = (&**ty, ty.layout(&view.types)) {
            mirror.note_alignment(*described, layout.align);
        }
    }
    for (text, ty, described, is_parameter) in slots {
        let Some(layout) = ty.layout(&view.types) else { continue };
        let precise = if is_parameter {
            mirror.parameter(described, layout)
        } else {
            mirror.value(described, layout)
        };
        if mirror.size_of(&precise) == Some(layout.size) {
            *text = spelling::spell(&graph, described);
            *ty = precise;
        }
    }
    view.types.extend(mirror.finish());
}

/// A memref is lowered to two pointers, an offset, its sizes and its strides, or else to one bare pointer.
fn apply_mlir_types(kernel: &mut Signature, types: &[String]) {
    let width = |ty: &String| mlir::memref(ty).map_or(1, |(rank, _)| 3 + 2 * rank);
    let has_descriptors = types.iter().map(width).sum::<usize>() == kernel.parameters.len();
    if !has_descriptors && types.len() != kernel.parameters.len() {
        return;
    }
    let mut first = 0;
    for (index, spelling) in types.iter().enumerate() {
        let parts = &mut kernel.parameters
            [first..first + if has_descriptors { width(spelling) } else { 1 }];
        let name = format!("arg{index}");
        let count = parts.len();
        let pointer = |element, access| Type::Pointer {
            pointee: mlir::scalar(element).map(|scalar| Type::Scalar(scalar).into()),
            access,
        };
        match (mlir::memref(spelling), &mut *parts) {
            (Some((_, element)), [bare]) => bare.ty = pointer(element, Access::Write),
            (Some((rank, element)), [allocated, aligned, shape @ ..])
                if shape.iter().all(|part| part.ty == Type::Scalar(Scalar::Int(8))) =>
            {
                allocated.ty = pointer(element, Access::Read);
                aligned.ty = pointer(element, Access::Read);
                kernel.memrefs.push(MemRef { first, rank });
            }
            (None, [Parameter { ty: Type::Scalar(lowered), .. }]) => {
                *lowered = mlir::scalar(spelling)
                    .filter(|scalar| scalar.size() == lowered.size())
                    .unwrap_or(*lowered);
            }
            _ => {}
        }
        parts[0].name = Some(name);
        parts[0].spelling = spelling.clone();
        first += count;
    }
}

/// From the source that debug info names, or from the line of IR or MLIR that defines or
/// launches the kernel.
fn add_comments(view: &mut View, plan: &ModulePlan, lowered: &Lowered) {
    let texts = lowered
        .sources
        .iter()
        .chain([&plan.source.path])
        .filter_map(|path| Some((view::shown_path(path), std::fs::read(path).ok()?)));
    let texts: HashMap<_, _> = texts
        .map(|(path, text)| (path, String::from_utf8_lossy(&text).replace("\n;", "\n//")))
        .collect();
    let own = view::shown_path(&plan.source.path);
    let lines: HashMap<_, Vec<_>> =
        texts.iter().map(|(path, text)| (path, text.lines().collect())).collect();
    let definitions = lines.get(&own).into_iter().flatten().zip(1..).filter_map(|(text, line)| {
        let rest = ["define ", "gpu.func "]
            .iter()
            .find_map(|start| text.trim_start().strip_prefix(start))?;
        Some((rest.split_once('@')?.1.split('(').next()?.trim_matches('"'), line))
    });
    let definitions: HashMap<_, _> = definitions.collect();
    for kernel in &mut view.kernels {
        // A launch that has no comment of its own takes that of the function around it.
        let launch_lines =
            mlir_kernel(lowered, kernel).map_or(&[][..], |found| &found.launch_lines);
        let has_comment = |line: &&u32| {
            lines.get(&own).is_some_and(|lines| !comments::above(lines, **line as usize).is_empty())
        };
        let launch_line = launch_lines.iter().find(has_comment).or(launch_lines.first());
        let line = launch_line.or(definitions.get(kernel.symbol.as_str()));
        let in_source = line.map(|&line| Location { file: own.clone(), line });
        kernel.location = kernel.location.take().or(in_source);
        if let Some((location, lines)) = kernel
            .location
            .as_ref()
            .and_then(|location| Some((location, lines.get(&location.file)?)))
        {
            kernel.docs = comments::above(lines, location.line as usize);
        }
    }
}
