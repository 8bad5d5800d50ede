//! The Rust that `include_library!` includes: a library's `extern "C"` functions, and their types.

use model::error::Result;
use model::library::{Declarations, Function, HostType, Prototype};
use model::types::Access;
use proc_macro2::TokenStream;
use quote::quote;

use crate::names::{Name, Unique};
use crate::tokens::commas;
use crate::types::{IN_TYPES, Types};
use crate::{GENERATED_CODE_VERSION, NotRust, definitions, docs, scope, text};
use model::text::GENERATED_HEADER;

const SAFETY: [&str; 4] = [
    "",
    "# Safety",
    "It is a C function. Only its types are checked, so the arguments must meet all else that it",
    "expects of them.",
];

/// Writes one library's code.
pub struct LibraryGenerator<'a> {
    name: &'a str,
    declarations: &'a Declarations,
    types: Types,
}

impl<'a> LibraryGenerator<'a> {
    /// `mappings` are those of `map_type`.
    pub fn new(
        name: &'a str,
        declarations: &'a Declarations,
        mappings: &[(String, String)],
    ) -> Result<Self> {
        Ok(Self { name, declarations, types: Types::for_library(declarations, mappings)? })
    }

    /// The C++ name of each `map_type` that matches none of its types.
    pub fn unused_mappings(&self) -> Vec<String> {
        self.types.unused_mappings()
    }

    /// Its items are in a private module, so that one Rust module can include several libraries.
    pub fn text(&self) -> Result<String, NotRust> {
        let module = Name::new(&format!("__library_{}", self.name.replace('-', "__")));
        let version = docs::number(GENERATED_CODE_VERSION);
        let lints = scope::allowed_lints();
        let types = definitions::module(&self.types);
        let mut functions = TokenStream::new();
        let mut names = Unique::default();
        for function in &self.declarations.functions {
            functions.extend(self.function(function, &mut names));
        }
        let failure = self.declarations.failure.as_ref().map(|reason| {
            let message =
                format!("the functions of library `{}` are not known: {reason}", self.name);
            quote!(::core::compile_error!(#message);)
        });
        let text = text::format(quote! {
            #failure
            #[allow(unused_imports, clippy::wildcard_imports)]
            pub use #module::*;
            #lints
            #[allow(improper_ctypes, clashing_extern_declarations)]
            mod #module {
                #types
                const _: () = __rt::__private::check_version(#version);
                unsafe extern "C" { #functions }
            }
        })?;
        Ok(format!("{GENERATED_HEADER}\n\n{text}"))
    }

    fn function(&self, function: &Function, names: &mut Unique) -> TokenStream {
        let Function { name: symbol, location, docs: comment, spelling, prototype } = function;
        let name = names.name(symbol);
        let link_name = (name.as_str() != symbol).then(|| quote!(#[link_name = #symbol]));
        let summary = format!("Calls {}.", docs::code(symbol));
        let docs = docs::of_declaration(
            comment,
            &summary,
            ("cpp", std::slice::from_ref(spelling)),
            location,
        );
        let safety = docs::lines(&SAFETY);
        let signature = self.signature(prototype);
        quote! {
            #docs
            #safety
            #link_name
            pub fn #name #signature;
        }
    }

    /// The parameter list and the result.
    fn signature(&self, prototype: &Prototype) -> TokenStream {
        let mut names = Unique::default();
        let mut parameters = Vec::new();
        for (index, (name, ty)) in prototype.parameters.iter().enumerate() {
            let name = names.name(name.as_deref().unwrap_or(&format!("arg{index}")));
            let ty = self.ty(ty);
            parameters.push(quote!(#name: #ty));
        }
        parameters.extend(prototype.is_variadic.then(|| quote!(...)));
        let parameters = commas(&parameters);
        if let HostType::Void = prototype.result {
            return quote!((#parameters));
        }
        let result = self.ty(&prototype.result);
        quote!((#parameters) -> #result)
    }

    fn ty(&self, ty: &HostType) -> TokenStream {
        match ty {
            HostType::Void => quote!(::core::ffi::c_void),
            HostType::Data(data) => self.types.tokens(data, IN_TYPES),
            HostType::Pointer { pointee, access } => {
                let pointee = self.ty(pointee);
                if *access == Access::Read {
                    quote!(*const #pointee)
                } else {
                    quote!(*mut #pointee)
                }
            }
            HostType::FunctionPointer(prototype) => {
                let signature = self.signature(prototype);
                quote!(::core::option::Option<unsafe extern "C" fn #signature>)
            }
        }
    }
}
