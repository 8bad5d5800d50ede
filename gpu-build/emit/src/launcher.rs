//! The typed function that launches one kernel.

use model::interface::{Kernel, Parameter, Passing};
use model::types::{Access, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::names::{Name, Unique};
use crate::tokens::commas;
use crate::types::Types;
use crate::{docs, kernel_table};

const SAFETY: [&str; 5] = [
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

pub(crate) fn launcher(
    kernel: &Kernel,
    name: &Name,
    place: Place,
    types: &Types,
    mut bindings: Unique,
) -> TokenStream {
    let stream = bindings.name("stream");
    let launch = bindings.name("launch");
    let args = bindings.free("args");
    let call = Call::of(kernel, types, place.depth(), bindings);
    let mut generics = commas(&call.generics);
    if !generics.is_empty() {
        generics = quote!(<#generics>);
    }
    let parameters = commas(&call.parameters);
    let values = commas(&call.values);
    let preamble = call.preamble;
    let docs = documentation(kernel);
    let table = kernel_table::table(kernel, place, types);
    let table_doc = docs::line(&format!("The description of the kernel that `{name}` launches."));
    quote! {
        #docs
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

/// The parts of a launcher that come from the kernel's arguments.
struct Call<'a> {
    types: &'a Types,
    depth: usize,
    bindings: Unique,
    /// A type parameter for each pointer whose element is not known.
    generics: Vec<TokenStream>,
    /// The parameters of the Rust function.
    parameters: Vec<TokenStream>,
    /// Statements that take arguments apart before the launch.
    preamble: TokenStream,
    /// An `Arg` for each of the kernel's parameters.
    values: Vec<TokenStream>,
}

impl<'a> Call<'a> {
    fn of(kernel: &Kernel, types: &'a Types, depth: usize, mut bindings: Unique) -> Self {
        let parameters = &kernel.signature.parameters;
        let arguments = kernel.signature.arguments();
        // The source's own names are taken first, so that no name which is made up displaces one.
        let mut names = Vec::new();
        for argument in &arguments {
            names.push(bindings.name(&source_name(&parameters[argument.first], argument.first)));
        }
        let mut call = Self {
            types,
            depth,
            bindings,
            generics: Vec::new(),
            parameters: Vec::new(),
            preamble: TokenStream::new(),
            values: Vec::new(),
        };
        for (index, argument) in arguments.iter().enumerate() {
            call.add(&names[index], argument.passing, &parameters[argument.first].ty);
        }
        call
    }

    fn add(&mut self, name: &Name, passing: Passing, ty: &Type) {
        match (passing, ty) {
            // The driver still copies the one byte of an empty struct.
            (Passing::Implicit, _) => self.values.push(quote!(__rt::Arg::value(&0u8))),
            (Passing::MemRef { rank }, Type::Pointer { pointee, .. }) => {
                self.add_memref(name, pointee.as_deref(), rank);
            }
            (_, Type::Pointer { pointee, access: Access::Read }) => {
                self.add_buffer(name, pointee.as_deref(), quote!(Input), quote!(input));
            }
            (_, Type::Pointer { pointee, access: Access::Write }) => {
                self.add_buffer(name, pointee.as_deref(), quote!(Output), quote!(output));
            }
            (_, Type::Word) => self.add_buffer(name, None, quote!(Word), quote!(word)),
            _ => {
                let ty = self.types.tokens(ty, self.depth);
                self.parameters.push(quote!(#name: #ty));
                self.values.push(quote!(__rt::Arg::value(&#name)));
            }
        }
    }

    /// `bound` is the runtime's trait for the argument, and `constructor` makes an `Arg` of it.
    fn add_buffer(
        &mut self,
        name: &Name,
        pointee: Option<&Type>,
        bound: TokenStream,
        constructor: TokenStream,
    ) {
        let element = self.element(pointee);
        self.parameters.push(quote!(#name: impl __rt::#bound<#element>));
        self.values.push(quote!(__rt::Arg::#constructor(#name)));
    }

    /// One argument fills two pointers, an offset, and a size and a stride for each dimension.
    fn add_memref(&mut self, name: &Name, pointee: Option<&Type>, rank: usize) {
        let element = self.element(pointee);
        let aligned = self.bindings.name(&format!("{name}_aligned"));
        let shape = self.bindings.name(&format!("{name}_shape"));
        self.preamble.extend(quote! {
            let (#name, #aligned, #shape) = unsafe { __rt::__private::memref(#name) };
        });
        self.values.push(quote!(#name));
        self.values.push(quote!(#aligned));
        self.values.push(quote!(__rt::Arg::value(&#shape.offset)));
        for field in &[quote!(sizes), quote!(strides)] {
            for axis in 0..rank {
                let axis = docs::number(axis as u64);
                self.values.push(quote!(__rt::Arg::value(&#shape.#field[#axis])));
            }
        }
        let rank = docs::number(rank as u64);
        self.parameters.push(quote!(#name: impl __rt::AsMemRef<#element, #rank>));
    }

    /// The type that is pointed to, or a new type parameter if that is not known.
    fn element(&mut self, pointee: Option<&Type>) -> TokenStream {
        if let Some(ty) = pointee {
            return self.types.tokens(ty, self.depth);
        }
        let generic = format_ident!("T{}", self.generics.len());
        self.generics.push(quote!(#generic));
        quote!(#generic)
    }
}

fn documentation(kernel: &Kernel) -> TokenStream {
    let signature = &kernel.signature;
    let mut tokens = TokenStream::new();
    for line in &signature.docs {
        tokens.extend(docs::line(&docs::escape(line)));
    }
    if signature.docs.is_empty() {
        tokens.extend(docs::line(&format!("Launches {}.", docs::code(&kernel.name))));
    }
    tokens.extend(docs::lines(&["", "```cpp", &cpp_declaration(kernel), "```"]));
    if let Some(location) = &signature.location {
        tokens.extend(docs::line(&format!("Defined at {}.", docs::code(&location.to_string()))));
    }
    tokens.extend(docs::lines(&SAFETY));
    tokens
}

fn cpp_declaration(kernel: &Kernel) -> String {
    let signature = &kernel.signature;
    let name = formats::symbol::name(&signature.symbol).replace('`', "'");
    let mut parameters = Vec::new();
    for argument in &signature.arguments() {
        let Parameter { name, spelling, .. } = &signature.parameters[argument.first];
        let text = format!("{spelling} {}", name.as_deref().unwrap_or_default());
        parameters.push(text.trim_end().to_owned());
    }
    format!("__global__ void {name}({})", parameters.join(", "))
}
