//! One parameter of a kernel.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, Pat, Result, Type};

/// The expression that makes the argument from the entry's `frame`.
pub fn take(input: &FnArg, index: u32, is_safe: bool, frame: &Ident) -> Result<TokenStream> {
    let FnArg::Typed(parameter) = input else {
        return Err(Error::new_spanned(input, "a kernel cannot be a method"));
    };
    if let Some(cfg) = parameter.attrs.iter().find(|attribute| attribute.path().is_ident("cfg")) {
        return Err(Error::new_spanned(cfg, "put `cfg` on the whole kernel, not on a parameter"));
    }
    let name = match &*parameter.pat {
        Pat::Ident(binding) => binding.ident.unraw().to_string(),
        _ => format!("arg{index}"),
    };
    let ty = &*parameter.ty;
    let spelling = spell(ty);
    // With the type's place, rustc's errors about it point there.
    let place = Span::mixed_site().located_at(ty.span());
    let method = Ident::new(method(ty, is_safe)?, place);
    let call = quote_spanned!(place=> #frame.#method(#index, (#name, #spelling)));
    Ok(quote!(unsafe { #call }))
}

/// The method of `Frame` for this kind of type.
fn method(ty: &Type, is_safe: bool) -> Result<&'static str> {
    let refuse = |message: &str| Err(Error::new_spanned(ty, message));
    match bare(ty) {
        Type::Reference(reference) if reference.mutability.is_some() => refuse(
            "every thread would have this exclusive reference. Take a `Disjoint`, or a slice of atomics",
        ),
        Type::Reference(reference) if matches!(bare(&reference.elem), Type::Slice(_)) => {
            Ok("slice")
        }
        Type::Reference(_) => refuse(
            "a reference would point into the host's memory. Take the value itself, or a slice",
        ),
        Type::Ptr(_) if is_safe => {
            refuse("a safe launcher cannot vouch for a raw pointer. Make the kernel an `unsafe fn`")
        }
        Type::Ptr(pointer) if pointer.mutability.is_some() => Ok("mut_pointer"),
        Type::Ptr(_) => Ok("const_pointer"),
        Type::ImplTrait(_) => refuse("`instances` cannot name this type. Use a type parameter"),
        _ => Ok("parameter"),
    }
}

/// Without parentheses, and without the invisible ones that `macro_rules!` adds.
fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(parenthesised) => bare(&parenthesised.elem),
        _ => ty,
    }
}

/// The type with spaces only where a person would put them.
fn spell(ty: &Type) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut spelling = String::new();
    for piece in ty.to_token_stream().to_string().split_whitespace() {
        let follows_word = spelling.ends_with(is_in_word) && piece.starts_with(is_in_word);
        if follows_word || spelling.ends_with([',', ';']) {
            spelling.push(' ');
        }
        spelling += piece;
    }
    spelling
}
