//! The Rust that `include_library!` includes: a library's `extern "C"` functions, and their types.

use model::error::Result;
use model::library::{Declarations, Function, HostType, Prototype};
use model::types::Access;
use proc_macro2::TokenStream;
use quote::quote;

use crate::names::{Name, Unique};
use crate::tokens::commas;
use crate::types::{IN_TYPES, Types};
use crate::{GENERATED_CODE_VERSION, definitions, docs, scope, text};
use model::text::GENERATED_HEADER;

const SAFETY: [&str; 4] = [
    "",
    "# Safety",
    "It is a C function. Only its types are checked, so the arguments must meet all else that it",
    "expects of them.",
];

/// Writes one library's code. Also returns the C++ name of each `map_type` that it does not use.
///
/// The items are in a private module, so that one Rust module can include several libraries.
pub fn generate_library(
    name: &str,
    declarations: &Declarations,
    mappings: &[(String, String)],
) -> Result<(String, Vec<String>)> {
    let types = Types::for_library(declarations, mappings)?;
    let module = Name::new(&format!("__library_{}", name.replace('-', "__")));
    let version = docs::number(GENERATED_CODE_VERSION);
    let lints = scope::allowed_lints();
    let definitions = definitions::module(&types);
    let mut names = Unique::default();
    let functions = declarations.functions.iter().map(|one| function(one, &mut names, &types));
    let failure = declarations.failure.as_ref().map(|reason| {
        let message = format!("the functions of library `{name}` are not known: {reason}");
        quote!(::core::compile_error!(#message);)
    });
    let text = text::format(quote! {
        #failure
        #[allow(unused_imports, clippy::wildcard_imports)]
        pub use #module::*;
        #lints
        #[allow(improper_ctypes, clashing_extern_declarations)]
        mod #module {
            #definitions
            const _: () = __rt::__private::check_version(#version);
            unsafe extern "C" { #(#functions)* }
        }
    })?;
    Ok((format!("{GENERATED_HEADER}\n\n{text}"), types.unused_mappings()))
}

fn function(function: &Function, names: &mut Unique, types: &Types) -> TokenStream {
    let Function { name: symbol, location, docs: comment, spelling, prototype } = function;
    let name = names.name(symbol);
    let link_name = (name.as_str() != symbol).then(|| quote!(#[link_name = #symbol]));
    let summary = format!("Calls {}.", docs::code(symbol));
    let source = ("cpp", std::slice::from_ref(spelling));
    let docs = docs::of_declaration(comment, &summary, source, location);
    let safety = docs::lines(&SAFETY);
    let signature = signature(prototype, types);
    quote! {
        #docs
        #safety
        #link_name
        pub fn #name #signature;
    }
}

/// The parameter list and the result.
fn signature(prototype: &Prototype, types: &Types) -> TokenStream {
    let mut names = Unique::default();
    let mut parameters = Vec::new();
    for (index, (name, ty)) in prototype.parameters.iter().enumerate() {
        let name = names.name(name.as_deref().unwrap_or(&format!("arg{index}")));
        let ty = host_type(ty, types);
        parameters.push(quote!(#name: #ty));
    }
    parameters.extend(prototype.is_variadic.then(|| quote!(...)));
    let parameters = commas(&parameters);
    if let HostType::Void = prototype.result {
        return quote!((#parameters));
    }
    let result = host_type(&prototype.result, types);
    quote!((#parameters) -> #result)
}

fn host_type(ty: &HostType, types: &Types) -> TokenStream {
    match ty {
        HostType::Void => quote!(::core::ffi::c_void),
        HostType::Data(data) => types.tokens(data, IN_TYPES),
        HostType::Pointer { pointee, access } => {
            let pointee = host_type(pointee, types);
            let mutability = if *access == Access::Read { quote!(const) } else { quote!(mut) };
            quote!(*#mutability #pointee)
        }
        HostType::FunctionPointer(prototype) => {
            let signature = signature(prototype, types);
            quote!(::core::option::Option<unsafe extern "C" fn #signature>)
        }
    }
}
