//! Joins lists of tokens. Each repetition in a `quote!` expands to a loop of its own, so these
//! functions save compile time as well as words.

use model::types::Layout;
use proc_macro2::{Punct, Spacing, TokenStream};
use quote::{ToTokens, TokenStreamExt, quote};

use crate::docs;
use crate::names::Name;

pub(crate) fn commas(items: impl IntoIterator<Item: ToTokens>) -> TokenStream {
    let mut tokens = TokenStream::new();
    tokens.append_separated(items, Punct::new(',', Spacing::Alone));
    tokens
}

pub(crate) fn tuple(items: &[TokenStream]) -> TokenStream {
    let list = commas(items);
    if items.len() == 1 { quote!((#list,)) } else { quote!((#list)) }
}

/// Writes `<T, U>`, or nothing if there are no names.
pub(crate) fn angle_brackets(names: &[Name]) -> TokenStream {
    let list = commas(names);
    if names.is_empty() { list } else { quote!(<#list>) }
}

pub(crate) fn numbers(values: &[u32]) -> TokenStream {
    commas(values.iter().map(|value| docs::number(*value)))
}

/// Writes the condition that a Rust type has this size and alignment.
pub(crate) fn has_layout(ty: &TokenStream, layout: Layout) -> TokenStream {
    let (size, align) = (docs::number(layout.size), docs::number(layout.align));
    quote!(::core::mem::size_of::<#ty>() == #size && ::core::mem::align_of::<#ty>() == #align)
}

pub(crate) fn path(names: &[Name]) -> TokenStream {
    quote!(#(#names)::*)
}
