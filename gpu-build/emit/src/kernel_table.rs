//! The table that describes one kernel to the runtime.

use model::interface::{Kernel, Parameter, Resources, Syntax};
use model::target::Target;
use model::types::{Access, Type};
use proc_macro2::TokenStream;
use quote::quote;

use crate::docs;
use crate::launcher::{Place, source_name};
use crate::module::{symbol, target};
use crate::scope::up;
use crate::tokens::{commas, numbers};
use crate::types::Types;

/// The content of the Rust module that holds the kernel's `KERNEL`.
pub(crate) fn table(kernel: &Kernel, place: Place, types: &Types) -> TokenStream {
    // The table is in a module of its own, one deeper than the launcher.
    let depth = place.depth() + 1;
    let to_module = up(place.below_module + 1);
    let name = &kernel.name;
    let symbol = symbol(&kernel.signature.symbol);
    let demangled = formats::symbol::signature(&kernel.signature.symbol).unwrap_or_default();
    let mut parameters = Vec::new();
    for (index, parameter) in kernel.signature.parameters.iter().enumerate() {
        if kernel.signature.is_scratch(index) {
            parameters.push(quote!(Parameter::scratch().0));
            continue;
        }
        if let Some(map) = kernel.signature.tensor_map(index) {
            let (name, figures) = (
                source_name(parameter, index),
                numbers(&[map.matrix as u32, map.rows, map.panels]),
            );
            parameters.push(quote!(Parameter::tensor_map(#name, #figures).0));
            continue;
        }
        let mut row = parameter_row(parameter, index, types, depth);
        for (_, divisor) in kernel.signature.divisors.iter().filter(|(own, _)| *own == index) {
            let divisor = docs::number(*divisor);
            row.extend(quote!(.multiple_of(#divisor)));
        }
        for (_, cover) in kernel.signature.covers.iter().filter(|(own, _)| *own == index) {
            let unit = quote::format_ident!("{}", format!("{:?}", cover.unit));
            let [rows, columns] = [cover.rows, cover.columns].map(docs::number);
            row.extend(quote!(.covered_by(__rt::__private::Unit::#unit, #rows, #columns)));
        }
        parameters.push(quote!(#row.0));
    }
    let parameters = commas(&parameters);
    let targets = commas(kernel.targets.iter().map(target));
    let resources = commas(kernel.resources.iter().map(|(built, used)| resources_row(built, used)));
    let is_rust = kernel.signature.syntax() == Some(Syntax::Rust);
    let new = if is_rust { quote!(kernel_in_rust) } else { quote!(kernel) };
    quote! {
        use super::__rt::{self, __private::{Parameter, Resources, Target}};
        #[doc = " Its parameters, resources and occupancy."]
        pub static KERNEL: __rt::Kernel = unsafe { __rt::__private::#new(__rt::__private::KernelTable {
            module: &#to_module MODULE,
            name: #name,
            symbol: #symbol,
            demangled: #demangled,
            parameters: &[#parameters],
            targets: &[#targets],
            resources: &[#resources],
        }) };
    }
}

fn parameter_row(parameter: &Parameter, index: usize, types: &Types, depth: usize) -> TokenStream {
    let constructor = match &parameter.ty {
        Type::Pointer { pointee, access } => {
            let element = types.pointee_tokens(pointee.as_deref(), depth);
            let kind = if *access == Access::Read { quote!(input) } else { quote!(output) };
            quote!(#kind::<#element>)
        }
        Type::Word => quote!(word),
        Type::Empty => quote!(empty),
        ty if types.is_empty(ty) => quote!(empty),
        ty => {
            let kind = if types.is_opaque(ty) { quote!(opaque) } else { quote!(value) };
            let ty = types.tokens(ty, depth);
            quote!(#kind::<#ty>)
        }
    };
    let name = source_name(parameter, index);
    let spelling = &parameter.spelling;
    quote!(Parameter::#constructor(#name, #spelling))
}

fn resources_row(built: &Target, Resources { bounds, usage, spills }: &Resources) -> TokenStream {
    let built = target(built);
    let mut row = quote!(Resources::new(#built));
    if let Some(usage) = usage {
        let figures = numbers(&[usage.registers, usage.shared_bytes, usage.local_bytes]);
        let offsets = numbers(&usage.parameter_offsets);
        row.extend(quote!(.uses(#figures, &[#offsets])));
    }
    if let Some(spills) = spills {
        let bytes = numbers(&[spills.stores, spills.loads]);
        row.extend(quote!(.spills(#bytes)));
    }
    let number = |value: Option<u32>| value.map(docs::number);
    let sizes = |value: Option<[u32; 3]>| value.map(|sizes| numbers(&sizes));
    row.extend(number(bounds.max_threads).map(|threads| quote!(.with_max_threads(#threads))));
    row.extend(number(bounds.min_blocks).map(|blocks| quote!(.with_min_blocks(#blocks))));
    row.extend(sizes(bounds.block).map(|sizes| quote!(.with_block([#sizes]))));
    row.extend(sizes(bounds.cluster).map(|sizes| quote!(.with_cluster([#sizes]))));
    row.extend(number(bounds.dynamic_shared_bytes).map(|size| quote!(.with_dynamic_shared(#size))));
    row.extend(number(bounds.scratch_bytes).map(|size| quote!(.with_scratch(#size))));
    row.extend(bounds.grid_counts_clusters.then(|| quote!(.with_grid_of_clusters())));
    quote!(#row.0)
}
