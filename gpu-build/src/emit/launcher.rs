//! One kernel: its typed launcher, and the table that describes it to the runtime.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::docs;
use super::module::{symbol, target};
use super::names::{Name, Unique};
use super::scope::up;
use super::types::Types;
use crate::formats::symbol as mangled;
use crate::interface::{Access, Kernel, Parameter, Resources, Type};
use crate::target::{Target, list};

/// Where a launcher is in the tree of Rust modules.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub module_depth: usize,
    /// How many namespaces it is in.
    pub below_module: usize,
}

fn source_name(parameter: &Parameter, index: usize) -> String {
    parameter.name.clone().unwrap_or_else(|| format!("arg{index}"))
}

pub(super) fn launcher(
    kernel: &Kernel,
    name: &Name,
    place: Place,
    types: &Types,
    mut bindings: Unique,
) -> TokenStream {
    let depth = place.module_depth + place.below_module;
    let [stream, launch] = ["stream", "launch"].map(|name| bindings.name(name));
    let args = bindings.free("args");
    let mut generics = Vec::new();
    let mut parameters = Vec::new();
    let mut arguments = Vec::new();
    let mut preamble = TokenStream::new();
    let name_of = |(index, rank)| {
        (index, rank, bindings.name(&source_name(&kernel.signature.parameters[index], index)))
    };
    for (index, memref_rank, binding) in
        kernel.signature.arguments().map(name_of).collect::<Vec<_>>()
    {
        let parameter = &kernel.signature.parameters[index];
        let mut element = |pointee: Option<&Type>| {
            pointee.map(|ty| types.tokens(ty, depth)).unwrap_or_else(|| {
                let any = format_ident!("T{}", generics.len());
                generics.push(any.clone());
                quote!(#any)
            })
        };
        let (bound, make, element) = match &parameter.ty {
            // The driver still copies its one byte.
            Type::Empty => {
                arguments.push(quote!(__rt::Arg::value(&0u8)));
                continue;
            }
            Type::Pointer { pointee, .. } if memref_rank.is_some() => {
                let (element, rank) =
                    (element(pointee.as_deref()), memref_rank.unwrap_or(0) as u64);
                let [aligned, shape] =
                    ["aligned", "shape"].map(|part| bindings.name(&format!("{binding}_{part}")));
                preamble.extend(
                    quote!(let (#binding, #aligned, #shape) = unsafe { __rt::__private::memref(#binding) };),
                );
                let axes =
                    |field| (0..rank).map(docs::number).map(move |axis| quote!(#field[#axis]));
                let values = [quote!(offset)]
                    .into_iter()
                    .chain(axes(quote!(sizes)))
                    .chain(axes(quote!(strides)));
                arguments.extend(
                    [quote!(#binding), quote!(#aligned)]
                        .into_iter()
                        .chain(values.map(|value| quote!(__rt::Arg::value(&#shape.#value)))),
                );
                let rank = docs::number(rank);
                parameters.push(quote!(#binding: impl __rt::AsMemRef<#element, #rank>));
                continue;
            }
            Type::Pointer { pointee, access: Access::Read } => {
                (quote!(Input), quote!(input), element(pointee.as_deref()))
            }
            Type::Pointer { pointee, access: Access::Write } => {
                (quote!(Output), quote!(output), element(pointee.as_deref()))
            }
            Type::Word => (quote!(Word), quote!(word), element(None)),
            ty => {
                let ty = types.tokens(ty, depth);
                parameters.push(quote!(#binding: #ty));
                arguments.push(quote!(__rt::Arg::value(&#binding)));
                continue;
            }
        };
        parameters.push(quote!(#binding: impl __rt::#bound<#element>));
        arguments.push(quote!(__rt::Arg::#make(#binding)));
    }
    let generics = (!generics.is_empty()).then(|| quote!(<#(#generics),*>));
    let (docs, table) = (documentation(kernel), table(kernel, place, types));
    let table_doc = docs::line(&format!("The description of the kernel that `{name}` launches."));
    quote! {
        #docs
        pub unsafe fn #name #generics(
            #stream: &impl __rt::Stream,
            #launch: __rt::Launch,
            #(#parameters),*
        ) -> ::core::result::Result<(), __rt::Error> {
            #preamble
            let #args = [#(#arguments),*];
            unsafe { self::#name::KERNEL.__launch_exact(#stream, #launch, #args) }
        }
        #table_doc
        pub mod #name { #table }
    }
}

fn documentation(kernel: &Kernel) -> TokenStream {
    let signature = &kernel.signature;
    let cpp_name = mangled::name(&signature.symbol).replace('`', "'");
    let mut lines: Vec<_> = signature.docs.iter().map(|line| docs::escape(line)).collect();
    if lines.is_empty() {
        lines.push(format!("Launches {}.", docs::code(&kernel.name)));
    }
    let parameters =
        signature.arguments().map(|(index, _)| &signature.parameters[index]).map(|p| {
            format!("{} {}", p.spelling, p.name.as_deref().unwrap_or_default())
                .trim_end()
                .to_owned()
        });
    lines.extend([
        "".into(),
        "```cpp".into(),
        format!("__global__ void {cpp_name}({})", list(parameters)),
        "```".into(),
    ]);
    lines.extend(
        signature
            .location
            .iter()
            .map(|location| format!("Defined at {}.", docs::code(&location.to_string()))),
    );
    let safety = [
        "",
        "# Safety",
        "With this launch and these arguments, the kernel stays inside the memory that it is given",
        "and has no data race. What it writes to buffers and variables is valid for their Rust",
        "types: a `bool` is 0 or 1, and a Rust enum from `map_type` is one of its variants.",
    ];
    docs::lines(lines.iter().map(String::as_str).chain(safety))
}

/// The content of the Rust module that holds the kernel's `KERNEL`.
pub(super) fn table(kernel: &Kernel, place: Place, types: &Types) -> TokenStream {
    let depth = place.module_depth + place.below_module + 1;
    let parameters = kernel.signature.parameters.iter().enumerate().map(|(index, parameter)| {
        let element = |pointee: &Option<Box<Type>>| {
            pointee.as_ref().map_or(quote!(::core::ffi::c_void), |ty| types.tokens(ty, depth))
        };
        let (kind, ty) = match &parameter.ty {
            Type::Pointer { pointee, access: Access::Read } => {
                (quote!(input), Some(element(pointee)))
            }
            Type::Pointer { pointee, access: Access::Write } => {
                (quote!(output), Some(element(pointee)))
            }
            Type::Word => (quote!(word), None),
            Type::Empty => (quote!(empty), None),
            ty if types.is_opaque(ty) => (quote!(opaque), Some(types.tokens(ty, depth))),
            ty => (quote!(value), Some(types.tokens(ty, depth))),
        };
        let (name, spelling, ty) =
            (source_name(parameter, index), &parameter.spelling, ty.into_iter());
        quote!(Parameter::#kind #(::<#ty>)* (#name, #spelling))
    });
    let (to_module, name, symbol) =
        (up(place.below_module + 1), &kernel.name, symbol(&kernel.signature.symbol));
    let demangled = mangled::signature(&kernel.signature.symbol).unwrap_or_default();
    let (targets, resources) = (
        kernel.targets.iter().map(target),
        kernel.resources.iter().map(|(target, row)| resources(target, row)),
    );
    quote! {
        use super::__rt::{self, Parameter, Resources, Target};
        #[doc = " Its parameters, resources and occupancy."]
        pub static KERNEL: __rt::Kernel = unsafe { __rt::Kernel::new(__rt::__private::KernelTable {
            module: &#to_module MODULE,
            name: #name,
            symbol: #symbol,
            demangled: #demangled,
            parameters: &[#(#parameters),*],
            targets: &[#(#targets),*],
            resources: &[#(#resources),*],
        }) };
    }
}

fn resources(on: &Target, Resources { bounds, usage, spills }: &Resources) -> TokenStream {
    let numbers = |values: &[u32]| {
        let values = values.iter().map(|value| docs::number(*value));
        quote!(#(#values),*)
    };
    let on = target(on);
    let mut row = quote!(Resources::new(#on));
    if let Some(usage) = usage {
        let (figures, offsets) = (
            numbers(&[usage.registers, usage.shared_bytes, usage.local_bytes]),
            numbers(&usage.parameter_offsets),
        );
        row.extend(quote!(.uses(#figures, &[#offsets])));
    }
    row.extend(
        spills
            .map(|spills| numbers(&[spills.stores, spills.loads]))
            .map(|bytes| quote!(.spills(#bytes))),
    );
    row.extend(
        bounds.max_threads.map(docs::number).map(|threads| quote!(.with_max_threads(#threads))),
    );
    row.extend(bounds.min_blocks.map(docs::number).map(|blocks| quote!(.with_min_blocks(#blocks))));
    row.extend(
        bounds.block.map(|sizes| numbers(&sizes)).map(|sizes| quote!(.with_block([#sizes]))),
    );
    row.extend(
        bounds.cluster.map(|sizes| numbers(&sizes)).map(|sizes| quote!(.with_cluster([#sizes]))),
    );
    if bounds.grid_counts_clusters {
        row.extend(quote!(.with_grid_of_clusters()));
    }
    row
}
