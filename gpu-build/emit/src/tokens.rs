//! Joins lists of tokens. Each repetition in a `quote!` expands to a loop of its own, so these
//! functions save compile time as well as words.

use proc_macro2::TokenStream;
use quote::quote;

use crate::docs;
use crate::names::Name;

pub(crate) fn commas(items: &[TokenStream]) -> TokenStream {
    quote!(#(#items),*)
}

pub(crate) fn tuple(items: &[TokenStream]) -> TokenStream {
    let list = commas(items);
    if items.len() == 1 { quote!((#list,)) } else { quote!((#list)) }
}

pub(crate) fn numbers(values: &[u32]) -> TokenStream {
    let mut literals = Vec::new();
    for value in values {
        let literal = docs::number(*value);
        literals.push(quote!(#literal));
    }
    commas(&literals)
}

pub(crate) fn path(names: &[Name]) -> TokenStream {
    quote!(#(#names)::*)
}
