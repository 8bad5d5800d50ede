//! Makes the kernels that mlir-opt outlines from `gpu.launch` fit to be launched from Rust.
//!
//! The outliner serves one call, which it writes itself. So it gives all of a function's kernels
//! one name, orders parameters by their first use, and assumes the call's grid and block.

use std::collections::HashSet;

use formats::mlir::{self, Container};
use model::target::Vendor;

/// One `gpu.launch` of the source.
pub(super) struct Launch {
    /// The outliner's names for its `gpu.module` and its `gpu.func`.
    module: String,
    function: String,
    /// The kernel's name, which nothing else in the file has.
    pub name: String,
    /// For each parameter, its position among the outliner's.
    order: Vec<usize>,
    /// Its line in the source, and then the line of the function around it.
    pub lines: Vec<u32>,
}

/// `written` and `outlined` are what mlir-opt prints before and after outlining `file`.
pub(super) fn find(written: &str, outlined: &str, file: &str) -> Vec<Launch> {
    let own_kernels = mlir::functions(written);
    let mut taken = defined_symbols(written);
    let mut launches = Vec::new();
    for host in Container::split(outlined).operations {
        for line in host.lines() {
            let Some((module, rest)) = mlir::symbol_of(line, "gpu.launch_func") else { continue };
            let Some((function, rest)) = mlir::symbol(rest) else { continue };
            if own_kernels.iter().any(|own| own.module == module && own.name == function) {
                continue;
            }
            let arguments = mlir::split_list(rest.split_once(" args(").unwrap_or_default().1);
            // A function's location is printed after its closing brace.
            let places = [line, host.lines().next_back().unwrap_or_default()];
            launches.push(Launch {
                module: module.to_owned(),
                function: function.to_owned(),
                name: claim_name(function, &mut taken),
                order: order_of_definition(&arguments, &host),
                lines: places.into_iter().filter_map(|place| mlir::line_in(place, file)).collect(),
            });
        }
    }
    launches
}

/// What an operation at the top of a module defines, such as a function or a variable.
fn symbol_defined_by(operation: &str) -> Option<&str> {
    Some(mlir::symbol(operation.lines().next()?)?.0)
}

fn is_gpu_module(operation: &str) -> bool {
    mlir::operation(operation) == "gpu.module"
}

/// The functions and variables of the file and of its `gpu.module`s.
fn defined_symbols(text: &str) -> HashSet<String> {
    let mut operations = Vec::new();
    for operation in Container::split(text).operations {
        if is_gpu_module(&operation) {
            operations.extend(Container::split(&operation).operations);
        } else {
            operations.push(operation);
        }
    }
    let symbols = operations.iter().filter_map(|operation| symbol_defined_by(operation));
    symbols.map(str::to_owned).collect()
}

/// The first that is free of `wanted`, `wanted_0`, `wanted_1` and so on.
fn claim_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let mut name = wanted.to_owned();
    let mut number = 0;
    while !taken.insert(name.clone()) {
        name = format!("{wanted}_{number}");
        number += 1;
    }
    name
}

/// The positions of a call's arguments, sorted by where the function `host` first has each value.
/// That puts the function's own arguments first, in their order.
fn order_of_definition(arguments: &[&str], host: &str) -> Vec<usize> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "%_$.-".contains(c);
    let mut order: Vec<_> = (0..arguments.len()).collect();
    order.sort_by_cached_key(|index| {
        let (value, _) = mlir::name_and_type(arguments[*index]);
        // `%3#1` is the second result of the operation `%3`.
        let (name, result) = value.split_once('#').unwrap_or((value, "0"));
        let defined_at = host.split(|c| !is_in_name(c)).position(|word| word == name);
        (defined_at, result.parse::<u32>().ok())
    });
    order
}

/// The outlined text, where each launch's kernel has its own name, order and attributes.
pub(super) fn apply(outlined: &str, launches: &[Launch], vendor: Vendor) -> String {
    let mut module = "";
    let mut text = String::new();
    for line in outlined.split_inclusive('\n') {
        if let Some((name, _)) = mlir::symbol_of(line, "gpu.module") {
            module = name;
        }
        let edited = mlir::symbol_of(line, "gpu.func").and_then(|(function, signature)| {
            let launch = launches
                .iter()
                .find(|launch| launch.module == module && launch.function == function)?;
            kernel_header(launch, signature, vendor)
        });
        text += edited.as_deref().unwrap_or(line);
    }
    without_calls(&text)
}

/// `signature` is what follows the name in the outliner's line.
fn kernel_header(launch: &Launch, signature: &str, vendor: Vendor) -> Option<String> {
    let (parameters, rest) = mlir::list_and_rest(signature.strip_prefix('(')?)?;
    let ordered = launch.order.iter().map(|index| parameters.get(*index).copied());
    let ordered: Vec<_> = ordered.collect::<Option<_>>()?;
    let start = format!("    gpu.func @\"{}\"({})", launch.name, ordered.join(", "));
    let Some((buffers, attributes)) = rest.split_once(" kernel attributes {") else {
        return Some(start + rest);
    };
    let (attributes, end) = mlir::list_and_rest(attributes)?;
    let attributes: Vec<_> =
        attributes.into_iter().filter_map(|attribute| edit_attribute(attribute, vendor)).collect();
    Some(format!("{start}{buffers} kernel attributes {{{}}}{end}", attributes.join(", ")))
}

/// Removes or replaces the sizes that the outliner took from the call. The compiler would rely on
/// them, and nothing would hold a caller in Rust to them.
fn edit_attribute(attribute: &str, vendor: Vendor) -> Option<String> {
    match attribute.split_once(" = ") {
        // The grid is the caller's to choose.
        Some(("known_grid_size", _)) => None,
        // This makes the block a requirement, which launchers check. For AMD it is one already.
        Some(("known_block_size", size)) if vendor == Vendor::Nvidia => {
            Some(format!("nvvm.reqntid = {size}"))
        }
        _ => Some(attribute.to_owned()),
    }
}

/// Deals with the `gpu.module`s that the outliner made. `chosen` is the one module to build, if the
/// user named one.
pub(super) fn arrange_modules(outlined: &str, written: &str, chosen: Option<&str>) -> String {
    let own_modules = written.lines().filter_map(|line| mlir::symbol_of(line, "gpu.module"));
    let own: HashSet<_> = own_modules.map(|(name, _)| name).collect();
    let is_new = |operation: &mut String| {
        is_gpu_module(operation)
            && symbol_defined_by(operation).is_some_and(|name| !own.contains(name))
    };
    let mut file = Container::split(outlined);
    let new: Vec<_> = file.operations.extract_if(.., is_new).collect();
    match chosen {
        None => file.operations.extend(joined(&new)),
        // The launches are not wanted, so they need not compile.
        Some(name) if own.contains(name) => {}
        Some(_) => file.operations.extend(new),
    }
    file.join()
}

/// Merges the modules into one. The outliner copies a variable into each module that
/// uses it, and kernels that share one in the source must share it on the GPU.
fn joined(modules: &[String]) -> Option<String> {
    let mut whole = Container::split(modules.first()?);
    let mut seen = HashSet::new();
    whole.operations = modules.iter().flat_map(|one| Container::split(one).operations).collect();
    whole
        .operations
        .retain(|one| symbol_defined_by(one).is_none_or(|name| seen.insert(name.to_owned())));
    Some(whole.join())
}

/// The text without its `gpu.launch_func` operations. Host code is never compiled, but it must
/// stay valid when a kernel's name or parameters change.
pub(super) fn without_calls(text: &str) -> String {
    let replace = |line: &str| match line.split_once("gpu.launch_func") {
        Some((results, _)) if mlir::operation(line) == "gpu.launch_func" => {
            // An asynchronous one gives a token, which later operations use.
            if results.contains('=') { format!("{results}gpu.wait async\n") } else { String::new() }
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(replace).collect()
}
