//! A mirrored struct or union: its fields, constructor, bit-field accessors and traits.

use model::types::Type;
use proc_macro2::TokenStream;
use quote::quote;

use crate::bit_fields::Accessors;
use crate::docs;
use crate::layout::{Content, Field, Mirror, Repr};
use crate::names::{Name, Unique};
use crate::tokens::commas;
use crate::types::{IN_TYPES, Types};

/// A member as C++ sees it, whichever way it is stored.
struct Visible<'a> {
    name: &'a Name,
    ty: &'a Type,
    /// What follows `value.` to read the member.
    read: TokenStream,
    /// The method that sets it, if it is a bit-field.
    setter: Option<Name>,
}

pub(crate) fn item(name: &Name, mirror: &Mirror, types: &Types, bindings: &Unique) -> TokenStream {
    let (members, accessors) = members_and_accessors(mirror, types, bindings);
    // A derive would work on the storage of bit-fields, and would need traits of the user's types.
    let is_plain = |member: &Visible| member.setter.is_none() && !holds_mapped(member.ty, types);
    let can_derive = !mirror.is_union && members.iter().all(is_plain);
    let debug = can_derive.then(|| quote!(, Debug));
    let partial_eq = (can_derive && mirror.traits.can_be_compared).then(|| quote!(, PartialEq));
    let impls = (!can_derive).then(|| trait_impls(name, &members, mirror, types, bindings));

    let new = (!mirror.is_union).then(|| constructor(mirror, &members, types, bindings.clone()));
    let has_methods = new.is_some() || !accessors.is_empty();
    let methods = has_methods.then(|| quote!(impl #name { #new #accessors }));

    let fields = commas(mirror.fields.iter().map(|field| declaration(field, types)));
    let repr = repr(mirror.repr);
    let keyword = if mirror.is_union { quote!(union) } else { quote!(struct) };
    quote! {
        #[derive(Clone, Copy #debug #partial_eq)]
        #[repr(#repr)]
        pub #keyword #name { #fields }
        #methods
        #impls
    }
}

/// The record's members, and the methods that get and set those which are bit-fields.
fn members_and_accessors<'a>(
    mirror: &'a Mirror,
    types: &Types,
    bindings: &Unique,
) -> (Vec<Visible<'a>>, TokenStream) {
    let mut method_names = Unique::default();
    method_names.name("new");
    let mut members = Vec::new();
    let mut methods = TokenStream::new();
    for Field { name, content, .. } in &mirror.fields {
        match content {
            Content::Member(ty) => {
                members.push(Visible { name, ty, read: quote!(#name), setter: None });
            }
            Content::Unaligned(ty) => {
                members.push(Visible { name, ty, read: quote!(#name.get()), setter: None });
            }
            Content::Bits(run) => {
                for bits in run {
                    let get = method_names.name(bits.name.as_str());
                    let set = method_names.name(&format!("set_{}", bits.name));
                    let read = quote!(#get());
                    let accessors = Accessors { bits, storage: name, get, set };
                    methods.extend(accessors.methods(mirror, types, bindings));
                    let setter = Some(accessors.set);
                    members.push(Visible { name: &bits.name, ty: &bits.ty, read, setter });
                }
            }
            Content::Padding => {}
        }
    }
    (members, methods)
}

fn repr(repr: Repr) -> TokenStream {
    let (modifier, bytes) = match repr {
        Repr::Natural => return quote!(C),
        Repr::Aligned(bytes) => (quote!(align), docs::number(bytes)),
        Repr::Packed(bytes) => (quote!(packed), docs::number(bytes)),
    };
    quote!(C, #modifier(#bytes))
}

fn holds_mapped(ty: &Type, types: &Types) -> bool {
    match ty {
        Type::Array { element, .. } => holds_mapped(element, types),
        _ => types.is_mapped(ty),
    }
}

fn declaration(Field { name, offset, size, content }: &Field, types: &Types) -> TokenStream {
    let doc = docs::line(&format!("At byte {offset}."));
    let size = docs::number(*size);
    match content {
        Content::Member(ty) => {
            let ty = types.tokens(ty, IN_TYPES);
            quote!(#doc pub #name: #ty)
        }
        Content::Unaligned(ty) => {
            let ty = types.tokens(ty, IN_TYPES);
            quote!(#doc pub #name: __rt::types::Unaligned<#ty, #size>)
        }
        // These fields are public so that `..Default::default()` works.
        Content::Bits(_) => quote!(#[doc(hidden)] pub #name: [u8; #size]),
        Content::Padding => quote!(#[doc(hidden)] pub #name: __rt::types::Padding<#size>),
    }
}

fn constructor(
    mirror: &Mirror,
    members: &[Visible],
    types: &Types,
    mut bindings: Unique,
) -> TokenStream {
    let mut values = Vec::new();
    let mut parameters = Vec::new();
    for member in members {
        let value = bindings.name(member.name.as_str());
        let ty = types.tokens(member.ty, IN_TYPES);
        parameters.push(quote!(#value: #ty));
        values.push(value);
    }
    let fields = commas(mirror.fields.iter().map(|field| {
        let member = members.iter().position(|member| *member.name == field.name);
        initialiser(field, member.map(|index| &values[index]))
    }));
    let mut body = quote!(Self { #fields });

    // Bit-fields start as zeros, and are then given their values through their setters.
    let this = bindings.name("this");
    let mut setter_calls = TokenStream::new();
    for (member, value) in members.iter().zip(&values) {
        setter_calls.extend(member.setter.as_ref().map(|set| quote!(#this.#set(#value);)));
    }
    if !setter_calls.is_empty() {
        body = quote!(let mut #this = #body; #setter_calls #this);
    }
    let parameters = commas(&parameters);
    quote! {
        #[doc = " From its members, in order."]
        pub fn new(#parameters) -> Self { #body }
    }
}

/// `value` is the constructor's parameter for the field, if the field is a member.
fn initialiser(Field { name, size, content, .. }: &Field, value: Option<&Name>) -> TokenStream {
    let size = docs::number(*size);
    match content {
        Content::Member(_) if value == Some(name) => quote!(#name),
        Content::Member(_) => quote!(#name: #value),
        Content::Unaligned(_) => quote!(#name: ::core::convert::From::from(#value)),
        Content::Bits(_) => quote!(#name: [0; #size]),
        Content::Padding => quote!(#name: ::core::default::Default::default()),
    }
}

/// Implements `Debug`, and `PartialEq` if it can be had, over members and not over storage.
fn trait_impls(
    name: &Name,
    members: &[Visible],
    mirror: &Mirror,
    types: &Types,
    bindings: &Unique,
) -> TokenStream {
    let other = bindings.free("other");
    let same = bindings.free("same");
    let formatter = bindings.free("formatter");
    let mut shown = TokenStream::new();
    let mut comparisons = Vec::new();
    for Visible { name, ty, read, .. } in members {
        // A union's member may be uninitialised, and a user's type may lack the traits.
        if mirror.is_union || holds_mapped(ty, types) {
            continue;
        }
        // The braces copy the member, which may not be borrowed from a packed struct.
        let label = name.as_str();
        shown.extend(quote!(.field(#label, &{ self.#read })));
        comparisons.push(quote!(::core::cmp::PartialEq::eq(&{ self.#read }, &{ #other.#read })));
    }
    let label = name.as_str();
    let finish =
        if mirror.traits.can_be_compared { quote!(finish) } else { quote!(finish_non_exhaustive) };
    let mut impls = quote! {
        impl ::core::fmt::Debug for #name {
            fn fmt(&self, #formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                #formatter.debug_struct(#label) #shown .#finish()
            }
        }
    };
    if mirror.traits.can_be_compared {
        let comparisons = commas(&comparisons);
        impls.extend(quote! {
            impl ::core::cmp::PartialEq for #name {
                fn eq(&self, #other: &Self) -> bool {
                    [#comparisons].iter().all(|#same| *#same)
                }
            }
        });
    }
    impls
}

pub(crate) fn offset_checks(name: &Name, mirror: &Mirror) -> TokenStream {
    let mut checks = TokenStream::new();
    for Field { name: field, offset, content, .. } in &mirror.fields {
        if !mirror.is_union && !matches!(content, Content::Padding) {
            let offset = docs::number(*offset);
            checks.extend(quote!(assert!(::core::mem::offset_of!(#name, #field) == #offset);));
        }
    }
    checks
}
