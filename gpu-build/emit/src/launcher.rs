//! The typed function that launches one kernel.

use model::generic::Form;
use model::interface::{Kernel, Parameter, Passing, Signature};
use model::types::{Access, Type};
use proc_macro2::TokenStream;
use quote::quote;

use crate::call::Call;
use crate::docs;
use crate::names::{Name, Unique};
use crate::tokens::commas;
use crate::types::Types;

pub(crate) const SAFETY: [&str; 5] = [
    "",
    "# Safety",
    "With this launch and these arguments, the kernel stays inside the memory that it is given",
    "and has no data race. What it writes to buffers and variables is valid for their Rust",
    "types: a `bool` is 0 or 1, and a Rust enum from `map_type` is one of its variants.",
];

/// Where a launcher is in the tree of Rust modules.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub module_depth: usize,
    /// How many namespaces it is in.
    pub below_module: usize,
}

impl Place {
    pub fn depth(self) -> usize {
        self.module_depth + self.below_module
    }
}

pub(crate) fn source_name(parameter: &Parameter, index: usize) -> String {
    parameter.name.clone().unwrap_or_else(|| format!("arg{index}"))
}

/// `table` is the content of the Rust module that has its `KERNEL`.
pub(crate) fn launcher(
    kernel: &Kernel,
    name: &Name,
    place: Place,
    table: TokenStream,
    types: &Types,
    mut bindings: Unique,
) -> TokenStream {
    let stream = bindings.name("stream");
    let launch = bindings.name("launch");
    let args = bindings.free("args");
    let call = call(&kernel.signature, types, place.depth(), bindings);
    let generics = call.generics();
    let parameters = commas(&call.parameters);
    let values = commas(&call.values);
    let preamble = call.preamble;
    let Signature { docs: comment, location, .. } = &kernel.signature;
    let summary = format!("Launches {}.", docs::code(&kernel.name));
    let docs = docs::of_declaration(comment, &summary, &[cpp_declaration(kernel)], location);
    let safety = docs::lines(&SAFETY);
    let table_doc = docs::line(&format!("The description of the kernel that `{name}` launches."));
    quote! {
        #docs
        #safety
        pub unsafe fn #name #generics(
            #stream: &impl __rt::Stream,
            #launch: __rt::Launch,
            #parameters
        ) -> ::core::result::Result<(), __rt::Error> {
            #preamble
            let #args = [#values];
            unsafe { self::#name::KERNEL.__launch_exact(#stream, #launch, #args) }
        }
        #table_doc
        pub mod #name { #table }
    }
}

fn call(signature: &Signature, types: &Types, depth: usize, mut bindings: Unique) -> Call {
    let parameters = &signature.parameters;
    let arguments = signature.arguments();
    let mut names = Vec::new();
    for argument in &arguments {
        names.push(bindings.name(&source_name(&parameters[argument.first], argument.first)));
    }
    let mut call = Call::new(bindings, &[]);
    for (argument, name) in arguments.iter().zip(&names) {
        let ty = &parameters[argument.first].ty;
        let (form, element) = match (argument.passing, ty) {
            (Passing::Implicit, _) => (Form::Implicit, None),
            (passing, Type::Pointer { pointee, access }) => {
                let form = match (passing, access) {
                    (Passing::MemRef { rank }, _) => Form::MemRef { rank },
                    (_, Access::Read) => Form::Input,
                    (_, Access::Write) => Form::Output,
                };
                (form, pointee.as_deref())
            }
            (_, Type::Word) => (Form::Word, None),
            _ => (Form::Value, Some(ty)),
        };
        call.add(name, form, element.map(|ty| types.tokens(ty, depth)));
    }
    call
}

pub(crate) fn cpp_declaration(kernel: &Kernel) -> String {
    let signature = &kernel.signature;
    let name = formats::symbol::name(&signature.symbol);
    let mut parameters = Vec::new();
    for argument in &signature.arguments() {
        let Parameter { name, spelling, .. } = &signature.parameters[argument.first];
        let text = format!("{spelling} {}", name.as_deref().unwrap_or_default());
        parameters.push(text.trim_end().to_owned());
    }
    format!("__global__ void {name}({})", parameters.join(", "))
}
