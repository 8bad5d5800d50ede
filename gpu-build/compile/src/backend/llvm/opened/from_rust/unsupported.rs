//! Reports code that a GPU cannot run, with the calls that lead to it from each kernel.

use std::collections::{BTreeMap, HashSet};

use formats::rust_names;
use inkwell::module::Module;
use model::target::Vendor;

use super::super::flow::reachable;
use super::super::parse;
use super::super::target_module::TargetModule;
use super::super::value::Value;
use super::call_graph::Paths;
use super::names::{HOST_ASSEMBLY, INLINE_PTX, kernel_name};
use crate::backend::llvm::rust::Request;

/// The prefixes of the symbols that the vendors' libraries and the driver define.
const FROM_VENDORS: [&str; 6] =
    ["__nv_", "__nvvm_", "__ocml_", "__ockl_", "__gpu_dynamic_shared", "vprintf"];
/// The most kernels to report, so that the first error stays visible.
const MAX_REPORTED: usize = 20;

/// What a GPU lacks, with the likeliest cause first. For example, starting a thread also allocates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Threads,
    InputOrOutput,
    OperatingSystem,
    Allocation,
    HostProcessor,
    Nvidia,
    Foreign,
    CircleOfStatics,
}

impl Need {
    /// Classifies an undefined symbol.
    fn of(symbol: &str) -> Self {
        let name = rust_names::demangle(symbol);
        let name = name.trim_start_matches(['<', '&']);
        let is_in = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if is_in(&["alloc::", "__rustc::__rust_", "__rust_", "std::alloc", "std::hash::random"]) {
            Self::Allocation
        } else if is_in(&[
            "std::thread",
            "std::sync",
            "std::sys::sync",
            "std::sys::thread",
            "pthread_",
        ]) {
            Self::Threads
        } else if is_in(&["std::io", "std::fs", "std::net", "std::sys::fs", "std::sys::stdio"]) {
            Self::InputOrOutput
        } else if is_in(&["llvm.", "std_detect::", HOST_ASSEMBLY]) {
            Self::HostProcessor
        } else if is_in(&["std::"]) {
            Self::OperatingSystem
        } else if is_in(&[INLINE_PTX]) {
            Self::Nvidia
        } else {
            Self::Foreign
        }
    }

    /// Returns the two parts of the error message.
    fn problem_and_help(self) -> (&'static str, &'static str) {
        match self {
            Self::Threads => (
                "uses the host's threads, locks or thread-local variables, which a GPU does not have",
                "use `gpu_device`'s barriers and atomics",
            ),
            Self::InputOrOutput => (
                "does input or output, which a GPU cannot",
                "print with `gpu_device::println!`, and pass data in buffers",
            ),
            Self::OperatingSystem => (
                "needs the operating system, which a GPU does not have",
                "do that on the host, and pass the result",
            ),
            Self::Allocation => (
                "allocates memory, which a GPU cannot",
                "use an array, or a buffer that the host passes",
            ),
            Self::HostProcessor => (
                "uses instructions of the host's processor, which a GPU does not have",
                "turn off the SIMD or assembly of the crate that has them, as with glam's feature `scalar-math`, sha2's `force-soft`, or \
                 for rand_chacha, ppv-lite86's `no_simd`",
            ),
            Self::Nvidia => (
                "has inline PTX, which only NVIDIA's GPUs run",
                "take another way where `gpu_device::nvidia_arch()` is `None`",
            ),
            Self::Foreign => (
                "needs a symbol that nothing defines for a GPU",
                "write it in Rust, or add bitcode that defines it with `link_bitcode`",
            ),
            Self::CircleOfStatics => (
                "uses statics that refer to each other in a circle, which PTX cannot express",
                "put them in one array, and refer to each by its index",
            ),
        }
    }
}

/// Fails if a kernel reaches something unsupported. `module` must be optimised, so that it has no
/// dead code. `before` is the module from before inlining.
pub(super) fn check(
    module: &TargetModule,
    before: &Module,
    request: &Request,
) -> Result<(), String> {
    let mut symbols = BTreeMap::<Need, Vec<Value>>::new();
    for (symbol, need) in missing(module, request)? {
        symbols.entry(need).or_default().push(symbol);
    }
    let needs =
        Vec::from_iter(symbols.iter().map(|(need, all)| (need, all, Paths::to(all.clone()))));
    let mut problems = Vec::new();
    for (index, kernel) in request.kernels.iter().enumerate() {
        let Some(launched) = Value::function(module, &kernel_name(index)) else { continue };
        let first = needs.iter().find(|(_, _, paths)| paths.exists_from(launched));
        let Some((need, symbols, paths)) = first else { continue };
        // Show a path to a symbol that this kernel still reaches, not one through dead code.
        let reached = symbols.iter().filter(|symbol| Paths::to([**symbol]).exists_from(launched));
        let names: HashSet<_> = reached.map(|symbol| symbol.name()).collect();
        let originals =
            Value::symbols_of(before).into_iter().filter(|symbol| names.contains(&symbol.name()));
        let start = Value::function(before, &kernel.function);
        let mut path = start.map_or(Vec::new(), |start| Paths::to(originals).from(start));
        if path.is_empty() {
            path = paths.from(launched).split_off(1);
        }
        let (problem, help) = need.problem_and_help();
        problems.push(format!("{} {problem}:\n{}help: {help}", kernel.label(), chain(&path)));
        if problems.len() == MAX_REPORTED {
            break;
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n\n")) }
}

fn missing<'m>(
    module: &'m TargetModule,
    request: &Request,
) -> Result<Vec<(Value<'m>, Need)>, String> {
    let mut from_libraries = HashSet::new();
    for library in &request.libraries {
        let library = parse::parse(module.context, library)?;
        let defined =
            Value::symbols_of(&library).into_iter().filter(|symbol| !symbol.is_declaration());
        from_libraries.extend(defined.map(Value::name));
    }
    let mut missing = Vec::new();
    for symbol in Value::symbols_of(module) {
        let name = symbol.name();
        let is_for_a_gpu = match name.strip_prefix("llvm.") {
            Some(intrinsic) => !intrinsic.starts_with("x86.") && !intrinsic.starts_with("aarch64."),
            None => {
                from_libraries.contains(&name)
                    || FROM_VENDORS.iter().any(|start| name.starts_with(start))
            }
        };
        if symbol.is_thread_local() {
            missing.push((symbol, Need::Threads));
        } else if symbol.is_declaration() && !is_for_a_gpu {
            missing.push((symbol, Need::of(&name)));
        } else if request.vendor == Vendor::Nvidia && refers_to_itself(symbol) {
            missing.push((symbol, Need::CircleOfStatics));
        }
    }
    Ok(missing)
}

fn refers_to_itself(symbol: Value) -> bool {
    fn holders(value: Value) -> Vec<Value> {
        value.users().into_iter().filter(|user| user.is_constant() && !user.is_function()).collect()
    }
    symbol.is_variable() && reachable(holders(symbol), holders).contains(&symbol)
}

/// Formats a path with one line per function. Function tables have no names, and are skipped.
fn chain(path: &[Value]) -> String {
    let mut lines = String::new();
    for (index, symbol) in path.iter().enumerate() {
        let name = match rust_names::demangle(&symbol.name()) {
            name if name.starts_with(HOST_ASSEMBLY) => "`asm!`".to_owned(),
            name if name.starts_with(INLINE_PTX) => "`ptx!`".to_owned(),
            name => rust_names::without_arguments(&name),
        };
        if index == 0 {
            lines += &format!("    {name}\n");
        } else if symbol.is_function() {
            lines += &format!("    calls {name}\n");
        } else if index + 1 == path.len() {
            lines += &format!("    uses {name}\n");
        }
    }
    lines
}
