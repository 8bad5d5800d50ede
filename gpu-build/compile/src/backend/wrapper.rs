//! The text that is compiled around a user's source, which is itself never changed or copied.

use std::collections::BTreeSet;
use std::fmt::Write;

use formats::appended::{CHAR_SIGN, INSTANCE_PREFIX, PROBE_FILE, kernel_pointer};
use formats::cpp::{Tokens, attribute};
use model::options::Link;
use model::plan::Instance;

use crate::unit::Unit;

/// CUB and Thrust put their types in a namespace named after the target, which would give a kernel
/// that takes one another symbol on each. That guards against linking code for different
/// targets, which is not done here.
const SAME_NAMES_ON_EVERY_TARGET: [&str; 4] = [
    "CUB_DISABLE_NAMESPACE_MAGIC",
    "CUB_IGNORE_NAMESPACE_MAGIC_ERROR",
    "THRUST_DISABLE_ABI_NAMESPACE",
    "THRUST_IGNORE_ABI_NAMESPACE_ERROR",
];

/// Writes what follows the head in a compile for debug info, which would leave out an unused parameter
/// that is `__grid_constant__`.
pub(crate) fn after_head_for_debug_info() -> String {
    format!("#undef __grid_constant__\n#define __grid_constant__\n{}", char_sign("__device__"))
}

/// Defines [`CHAR_SIGN`], where `device` is CUDA's keyword.
pub(crate) fn char_sign(device: &str) -> String {
    format!("{device} char {CHAR_SIGN}[2 + (char)-1];\n")
}

/// Writes the text that comes before a module's source.
pub(crate) fn head(unit: Unit) -> String {
    // Symbols with internal linkage are named after the file's first external definition, which
    // must not depend on the target or on what is appended. Files that are linked each need their own.
    let suffix =
        if unit.options.link == Link::None { String::new() } else { unit.seed.to_string() };
    let mut head = format!("__device__ void __gpu_build{suffix}() {{}}\n");
    for name in SAME_NAMES_ON_EVERY_TARGET {
        let _ = writeln!(head, "#ifndef {name}\n#define {name}\n#endif");
    }
    head
}

/// The words of the [`tail`] that stand for the form of an instance's declaration. They outlast the
/// preprocessor, so that one text serves for every form.
const DECLARES: &str = "__gpu_build_declares";
const GIVES: &str = "__gpu_build_gives";
const ENDS: &str = "__gpu_build_ends";

/// How the address of an instance is taken, which makes the compiler instantiate it.
#[derive(Clone, Copy)]
pub(crate) enum Holder {
    /// It leaves nothing in the device code.
    HostVariable,
    /// It shows the instance's symbol in PTX.
    DeviceVariable,
    /// It shows the symbol in lowered C. Nothing calls it, so it is dropped unless the code is linked.
    DeviceFunction,
}

/// Writes the text after the source: a declaration for each instance, whose form [`with_holders`]
/// gives.
pub(crate) fn tail(instances: &[Instance]) -> String {
    declarations(instances, [DECLARES, GIVES, ENDS])
}

/// Writes the tail for a compiler that is given the source itself.
pub(crate) fn tail_with_holders(instances: &[Instance], holder: Holder) -> String {
    let (declares, gives, ends) = holder.words("__device__");
    declarations(instances, [&declares, gives, ends])
}

impl Holder {
    /// What stands for `DECLARES`, `GIVES` and `ENDS`, where `device` is CUDA's keyword.
    fn words(self, device: &str) -> (String, &'static str, &'static str) {
        match self {
            Self::HostVariable => ("void*".to_owned(), "=", ""),
            Self::DeviceVariable => (format!("{device} void*"), "=", ""),
            Self::DeviceFunction => (format!("extern \"C\" {device} void*"), "() { return", " }"),
        }
    }
}

fn declarations(instances: &[Instance], [declares, gives, ends]: [&str; 3]) -> String {
    let mut tail = String::new();
    for (index, instance) in instances.iter().enumerate() {
        let pointer = kernel_pointer(&instance.expression);
        // An error in the expression is then reported under the name of its setter.
        let setter = match &instance.rust_name {
            Some(name) => format!("instantiate({name})"),
            None => format!("instances({})", instance.expression.replace(['"', '\\'], "")),
        };
        let _ = writeln!(tail, "#line 1 \"{setter}\"");
        let _ =
            writeln!(tail, "{declares} {INSTANCE_PREFIX}{index} {gives} (void*){pointer};{ends}");
    }
    tail
}

/// Gives the declarations their form, in a preprocessed text that has the [`tail`].
pub(crate) fn with_holders(text: &[u8], holder: Holder) -> Vec<u8> {
    let (declares, gives, ends) = holder.words(&attribute("device"));
    let text = formats::replace(text, DECLARES, &declares);
    formats::replace(&formats::replace(&text, GIVES, gives), ENDS, ends)
}

/// Writes a probe for a compiler that is given the source itself. A probe names things as the preprocessor left them, so none
/// of the source's macros may apply to it, as `#define N 256` would.
pub(crate) fn probe_after_source(probe: &str) -> String {
    let is_name = |word: &&str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let is_reserved = |word: &&str| word.starts_with("__") || *word == "defined";
    let names = BTreeSet::from_iter(
        Tokens::new(probe, 0).filter(|word| is_name(word) && !is_reserved(word)),
    );
    let undefined = String::from_iter(names.into_iter().map(|name| format!("#undef {name}\n")));
    format!("\n{undefined}#line 1 \"{PROBE_FILE}\"\n{probe}")
}

/// The expression for each instance's address. In a text that has the [`tail`], the preprocessor has
/// expanded its macros. Otherwise it is as the script gave it.
pub(crate) fn instance_pointers(instances: &[Instance], text: &str) -> Vec<String> {
    let mut pointers: Vec<_> =
        instances.iter().map(|one| kernel_pointer(&one.expression)).collect();
    let separator = format!(" {GIVES} (void*)");
    for piece in text.split(INSTANCE_PREFIX).skip(1) {
        if let Some((index, rest)) = piece.split_once(&separator)
            && let Some(pointer) =
                index.parse().ok().and_then(|index: usize| pointers.get_mut(index))
            && let Some((expanded, _)) = rest.split_once(';')
        {
            let lines = expanded.lines().filter(|line| !line.starts_with('#'));
            *pointer = lines.collect::<Vec<_>>().join(" ");
        }
    }
    pointers
}
