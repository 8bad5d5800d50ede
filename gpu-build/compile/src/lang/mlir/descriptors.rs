//! Lets a kernel take a TMA descriptor as a parameter.
//!
//! The nvgpu conversion turns each use of one into a pointer, but leaves the kernel's signature,
//! which the GPU's conversion then refuses. So the parameter is made a pointer, and cast back.

use formats::mlir;

const DESCRIPTOR: &str = "!nvgpu.tensormap.descriptor<";

pub(super) fn as_pointers(text: &str) -> String {
    let edit = |line: &str| edit_signature(line).unwrap_or_else(|| line.to_owned());
    let edited: String = text.split_inclusive('\n').map(edit).collect();
    if edited == text { edited } else { super::launches::without_calls(&edited) }
}

/// `None` unless the line starts a `gpu.func` that takes a descriptor.
fn edit_signature(line: &str) -> Option<String> {
    let (_, after_name) = mlir::symbol_of(line, "gpu.func")?;
    let start = line.strip_suffix(after_name)?;
    let (arguments, rest) = mlir::list_and_rest(after_name.strip_prefix('(')?)?;
    let mut edited = Vec::new();
    let mut casts = String::new();
    for argument in arguments {
        let (name, ty) = mlir::name_and_type(argument);
        if ty.starts_with(DESCRIPTOR) {
            let pointer = format!("{name}_pointer: !llvm.ptr");
            edited.push(argument.replacen(&format!("{name}: {ty}"), &pointer, 1));
            casts += &format!(
                "      {name} = builtin.unrealized_conversion_cast {name}_pointer : !llvm.ptr to {ty}\n"
            );
        } else {
            edited.push(argument.to_owned());
        }
    }
    (!casts.is_empty()).then(|| format!("{start}({}){rest}{casts}", edited.join(", ")))
}
