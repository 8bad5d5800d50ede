//! The crate's own types that kernels take: how the host names them, and that both lay them out alike.
//!
//! rustc describes a type in the debug info of a function that takes a pointer to it. That is done
//! for the crate as the GPU has it, and for the crate as the host has it.

use std::collections::BTreeMap;

use formats::rust_layout::{self, Layouts, Part, Pointer};
use formats::rust_names;
use model::error::{Error, Result, gather};
use model::types::{Definition, Layout, RustType, Shape};
use services::jobs::Stage;
use services::process;

use super::artifacts::Artifacts;
use super::compiler::{self, Compiler, Side};
use super::public_paths;
use crate::backend::llvm::rust::{Kernel, Parameter, Passing};

/// What the driver aligns its allocations to.
const MAX_BUFFER_ALIGN: u64 = 256;

/// The kernels that have a type, each with the parameter, unless it is a generic argument.
type Uses<'a> = Vec<(&'a Kernel, Option<&'a Parameter>)>;

/// Describes the kernels' types, by their names in `type_name`.
pub(super) fn describe(
    kernels: &[Kernel],
    compiler: &Compiler,
    artifacts: &Artifacts,
) -> Result<BTreeMap<String, Definition>> {
    let all = uses(kernels);
    if all.is_empty() {
        return Ok(BTreeMap::new());
    }
    let found = public_paths::find(all.keys().copied(), compiler, artifacts)?;
    let paths = gather(all.iter().map(|(name, uses)| {
        let mut paths = rust_names::paths(name).into_iter().map(|range| &name[range]);
        match paths.find(|path| !found.contains_key(path)) {
            Some(path) => Err(unnameable(path, uses, compiler)),
            None => Ok(rust_names::replace_paths(name, &|path| found[path].clone())),
        }
    }))?;

    let ir = probe(&paths, Side::Device, compiler, artifacts)?;
    let names = rust_layout::strings(&ir);
    let layouts = Layouts::read(&ir);
    let definitions =
        gather(all.iter().zip(paths).enumerate().map(|(index, ((name, uses), path))| {
            // A path that exists may still be another type's.
            if !names.contains(&format!("probe::Named<{name}>")) {
                return Err(unnameable(name, uses, compiler));
            }
            let passed = uses.iter().find_map(|(_, parameter)| *parameter);
            let parts = match passed {
                Some(_) => parts(&layouts, index, name, compiler)?,
                None => Vec::new(),
            };
            check(name, &parts, uses).map_err(|problem| compiler.layout_error(problem))?;
            let layout = passed.map_or(Layout { size: 0, align: 1 }, |parameter| parameter.layout);
            Ok(((*name).to_owned(), definition(name, path, layout, parts)))
        }))?;
    Ok(definitions.into_iter().collect())
}

fn uses(kernels: &[Kernel]) -> BTreeMap<&str, Uses<'_>> {
    let mut all = BTreeMap::<_, Uses>::new();
    for kernel in kernels {
        for parameter in kernel.parameters.iter().filter(|parameter| !parameter.is_untyped()) {
            all.entry(parameter.element.as_str()).or_default().push((kernel, Some(parameter)));
        }
        for generic in kernel.generics.iter().filter(|generic| generic.value.is_none()) {
            all.entry(generic.ty.as_str()).or_default().push((kernel, None));
        }
    }
    all.retain(|name, _| rust_names::builtin(name).is_none());
    all
}

fn unnameable(path: &str, uses: &Uses, compiler: &Compiler) -> Error {
    let rust_crate = compiler.rust_crate;
    let own = &rust_crate.own().name;
    let cure = if rust_crate.in_host.iter().any(|dependency| dependency.package == 0) {
        format!("Export it from the root of `{own}`, with `pub use`")
    } else {
        format!("Add `{own}` to this crate's `[dependencies]`")
    };
    compiler.layout_error(format!(
        "{} has the type `{path}`, which the host cannot name. {cure}",
        uses[0].0.label()
    ))
}

/// The IR of a crate with the function `probe_<index>` for each of these types.
fn probe(
    paths: &[String],
    side: Side,
    compiler: &Compiler,
    artifacts: &Artifacts,
) -> Result<String> {
    // Without a type of this crate's around it, rustc would take the name from where it has it already.
    let mut source = format!("{}struct Named<T: ?Sized>(T);\n", public_paths::PRELUDE);
    for (index, path) in paths.iter().enumerate() {
        source += &format!(
            "#[unsafe(no_mangle)] fn probe_{index}(_: *const {path}) -> &'static str {{ ::core::any::type_name::<Named<{path}>>() }}\n"
        );
    }
    compiler.job(Stage::Reflect, |scratch| {
        let file = scratch.write("probe.rs", &source)?;
        let mut command =
            compiler.rustc(side, &file, artifacts, &public_paths::externs(compiler.rust_crate));
        command.args(["-Cdebuginfo=2", "-Copt-level=0", "-Ccodegen-units=1", "--emit=llvm-ir"]);
        let finished = process::run(command.arg("--out-dir").arg(scratch.path()))?;
        if !finished.status.success() {
            let output = format!(
                "the host cannot use a type that a kernel takes:\n{}",
                compiler::rendered(&finished)
            );
            return Err(compiler.failure("rustc", &finished, output));
        }
        Ok(String::from_utf8_lossy(&scratch.read("probe.ll")?).into_owned())
    })
}

fn parts(layouts: &Layouts, index: usize, name: &str, compiler: &Compiler) -> Result<Vec<Part>> {
    let parts = layouts.of_pointee(&format!("probe_{index}"));
    parts.map_err(|problem| {
        compiler.layout_error(format!("a kernel cannot take `{name}`: {problem}"))
    })
}

/// Refuses what would bring a kernel one of the host's addresses.
fn check(name: &str, parts: &[Part], uses: &Uses) -> Result<(), String> {
    let name = rust_names::short(name);
    for (kernel, parameter) in uses {
        let Some(parameter) = parameter else { continue };
        let fail = |problem: String| {
            Err(format!("{} cannot take `{}`: {problem}", kernel.label(), parameter.name))
        };
        if parameter.passing != Passing::Value && parameter.layout.align > MAX_BUFFER_ALIGN {
            return fail(format!(
                "`{name}` is aligned to more than a buffer's {MAX_BUFFER_ALIGN} bytes"
            ));
        }
        for Part { path, pointer, .. } in parts {
            match pointer {
                Some(Pointer::Reference) => {
                    return fail(format!(
                        "`{name}{path}` is a reference or a function, which would point into the host's \
                         memory. Hold the value itself, or an index into a slice"
                    ));
                }
                Some(Pointer::Raw) if kernel.is_safe => {
                    return fail(format!(
                        "`{name}{path}` is a raw pointer, which a safe launcher cannot vouch for. Make \
                         the kernel an `unsafe fn`"
                    ));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn definition(name: &str, path: String, layout: Layout, parts: Vec<Part>) -> Definition {
    let mut ty = RustType { path, parts: Vec::new(), public_offsets: Vec::new() };
    for part in parts {
        let field = part.path.trim_start_matches('.').to_owned();
        ty.public_offsets.extend(part.public_offset.map(|offset| (field, offset)));
        ty.parts.push((part.path, part.layout));
    }
    Definition {
        name: rust_names::short(name),
        qualified_name: Some(name.to_owned()),
        aliases: Default::default(),
        location: None,
        layout,
        shape: Shape::Rust(ty),
    }
}

/// Fails unless each type that is passed has the same parts in the host's program.
pub(super) fn compare_with_host(definitions: &[&Definition], compiler: &Compiler) -> Result<()> {
    let types = definitions.iter().filter_map(|one| Some((&one.name, one.in_rust()?)));
    let passed = Vec::from_iter(types.filter(|(_, ty)| !ty.parts.is_empty()));
    if passed.is_empty() {
        return Ok(());
    }
    let paths = Vec::from_iter(passed.iter().map(|(_, ty)| ty.path.clone()));
    let ir = probe(&paths, Side::Host, compiler, &compiler.build(Side::Host, &mut Vec::new())?)?;
    let layouts = Layouts::read(&ir);
    gather(passed.iter().enumerate().map(|(index, (name, ty))| {
        let parts = parts(&layouts, index, name, compiler)?;
        let in_host = Vec::from_iter(parts.into_iter().map(|part| (part.path, part.layout)));
        difference(name, &ty.parts, &in_host)
            .map_or(Ok(()), |problem| Err(compiler.layout_error(problem)))
    }))?;
    Ok(())
}

/// The whole type comes first among its parts, and differs whenever one does. So the last is the cause.
fn difference(
    name: &str,
    on_gpu: &[(String, String)],
    in_host: &[(String, String)],
) -> Option<String> {
    let describe = |parts: &[(String, String)], path: &str| {
        let part = parts.iter().find(|(own, _)| own == path);
        part.map_or("not there".to_owned(), |(_, layout)| layout.clone())
    };
    if on_gpu == in_host {
        return None;
    }
    let paths = on_gpu.iter().chain(in_host).map(|(path, _)| path);
    let path = paths.rev().find(|path| describe(on_gpu, path) != describe(in_host, path))?;
    Some(format!(
        "the GPU and the host disagree on `{name}`: `{name}{path}` is {} for the GPU, and {} in the host. \
         Give both the same features, and let no `cfg` change the type",
        describe(on_gpu, path),
        describe(in_host, path)
    ))
}
