//! Tokens become text that reads as if written by hand.

use model::error::{self, Error, Result};
use proc_macro2::TokenStream;

/// Tokens cannot carry comments. In each pair, the second string is the `SAFETY` comment for an
/// `unsafe` whose code has the first. The first pair that fits is used.
const SAFETY: [(&str, &str); 17] = [
    ("__private::module(", "the images are whole, and hold these objects."),
    ("__private::kernel", "the table is the compiler's description of this symbol."),
    ("__private::global(", "the type mirrors the variable's."),
    ("__private::memref(", "the two pointers are passed one after the other."),
    (
        "::launch_safe(",
        "the kernel is safe in any launch, and each buffer comes with its true size.",
    ),
    ("::launch_checked(", "the arguments meet the contract, for which the build script vouches."),
    ("::KERNEL", "the caller's promise, and the signature gives each parameter its argument."),
    ("__private::launch(", "the caller's promise, and the types have chosen a kernel that fits."),
    ("impl Types for", "each of these kernels takes the launcher's arguments for these types."),
    (
        "__private::cast::<",
        "the enum has its integer's size, and `map_type` vouches for its values.",
    ),
    ("extern \"C\" {", "these are the host compiler's own declarations."),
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

/// The generated tokens do not parse. No input may cause that.
#[derive(Debug)]
pub struct NotRust(syn::Error);

impl From<NotRust> for Error {
    fn from(NotRust(cause): NotRust) -> Self {
        let problem = format!("it is not Rust ({cause}). This is a bug in gpu-build");
        error::setting("the generated code", problem)
    }
}

pub(crate) fn format(tokens: TokenStream) -> Result<String, NotRust> {
    let file = syn::parse2(tokens).map_err(NotRust)?;
    let formatted = prettyplease::unparse(&file);
    let mut text = String::new();
    let mut after_item = false;
    let mut lines = formatted.lines();
    while let Some(line) = lines.next() {
        let code = line.trim_start();
        // prettyplease puts no empty line between items.
        let is_doc = code.starts_with("///");
        if after_item && is_doc {
            text.push('\n');
        }
        after_item = line.ends_with(['}', ';']) && !is_doc;
        if needs_safety_comment(code) {
            // The content of a block that is too long for a line is on those below.
            let mut subject = line.to_owned();
            if code.ends_with("unsafe {") {
                subject
                    .extend(lines.clone().take_while(|inner| indent_of(inner) > indent_of(line)));
            }
            let indent = &line[..indent_of(line)];
            let pair = SAFETY.iter().find(|(sign, _)| subject.contains(sign));
            text += &format!("{indent}// SAFETY: {}\n", pair.map_or("", |(_, reason)| reason));
        }
        text.push_str(line);
        text.push('\n');
    }
    Ok(text)
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn needs_safety_comment(code: &str) -> bool {
    let is_binding = ["pub static ", "const ", "let "].iter().any(|word| code.starts_with(word));
    let is_function_type = code.starts_with("unsafe extern \"C\" fn");
    (code.starts_with("unsafe ") && !is_function_type) || (is_binding && code.contains(" unsafe {"))
}
