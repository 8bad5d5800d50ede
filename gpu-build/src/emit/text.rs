//! Tokens become text that reads as if written by hand.

use proc_macro2::TokenStream;

use crate::error::{Error, Result};

/// Tokens cannot carry comments. Each of these goes above the `unsafe` that has the first string.
const SAFETY: [(&str, &str); 11] = [
    ("__rt::Module::new(", "the images are whole, and hold these objects."),
    ("__rt::Kernel::new(", "the table is the compiler's description of this symbol."),
    ("__rt::Global::new(", "the type mirrors the variable's."),
    ("__private::memref(", "the two pointers are passed one after the other."),
    ("::KERNEL", "the caller's promise, and the signature gives each parameter its argument."),
    ("mem::zeroed()", "every member is valid when zeroed."),
    ("::DeviceRepr for", "the assertions below show that it has the device's layout."),
    ("::ValidAsZeroBits for", "every member is valid when zeroed."),
    (
        "_bits(",
        "the caller vouches for a union's bytes, and an enum's type holds whatever these bits can.",
    ),
    ("::transmute::<", "an enum's type is an integer, and holds whatever these bits can."),
    ("", "the caller's promise."),
];

pub(super) fn format(tokens: TokenStream) -> Result<String> {
    let file = syn::parse2(tokens).map_err(|error| {
        Error::setting(
            "the generated code",
            format!("it is not Rust ({error}). This is a bug in gpu-build"),
        )
    })?;
    let mut text = String::new();
    let mut after_item = false;
    let formatted = prettyplease::unparse(&file);
    let lines: Vec<_> = formatted.lines().collect();
    for (index, line) in lines.iter().enumerate() {
        let code = line.trim_start();
        if after_item && code.starts_with("///") {
            text.push('\n');
        }
        after_item = line.ends_with(['}', ';']) && !code.starts_with("///");
        let binds_unsafe = (code.starts_with("pub static ") || code.starts_with("let "))
            && code.contains(" = unsafe {");
        if code.starts_with("unsafe ") || binds_unsafe {
            // A block that is too long for a line starts on the next.
            let subject = if code.ends_with("unsafe {") {
                lines.get(index + 1).unwrap_or(line)
            } else {
                line
            };
            let reason = SAFETY
                .iter()
                .find(|(sign, _)| subject.contains(sign))
                .map_or("", |(_, reason)| reason);
            text.extend([&line[..line.len() - code.len()], "// SAFETY: ", reason, "\n"]);
        }
        text.extend([line, "\n"]);
    }
    Ok(text)
}
