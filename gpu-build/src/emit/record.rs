//! A mirrored struct or union: its fields, constructor, bit-field accessors and traits.

use proc_macro2::TokenStream;
use quote::quote;

use super::docs;
use super::layout::{BitField, Content, Field, Mirror, Repr};
use super::names::{Name, Unique};
use super::types::{IN_TYPES, Types, scalar_tokens};
use crate::interface::{Scalar, Shape, Type};

/// A member as C++ sees it, whichever way it is stored.
struct Visible<'a> {
    name: &'a Name,
    ty: &'a Type,
    /// What follows a value of the record, to read the member.
    read: TokenStream,
}

pub(super) fn item(name: &Name, mirror: &Mirror, types: &Types, bindings: &Unique) -> TokenStream {
    let mut methods = Unique::default();
    methods.name("new");
    let mut visible = Vec::new();
    let mut accessors = TokenStream::new();
    let mut setters = Vec::new();
    for Field { name: field, content, .. } in &mirror.fields {
        match content {
            Content::Member(ty) => visible.push(Visible { name: field, ty, read: quote!(#field) }),
            Content::Unaligned(ty) => {
                visible.push(Visible { name: field, ty, read: quote!(#field.get()) })
            }
            Content::Bits(run) => {
                for bits in run {
                    let [get, set] = [bits.name.to_string(), format!("set_{}", bits.name)]
                        .map(|name| methods.name(&name));
                    accessors.extend(bit_accessors(
                        bits,
                        field,
                        [&get, &set],
                        mirror,
                        types,
                        bindings,
                    ));
                    visible.push(Visible { name: &bits.name, ty: &bits.ty, read: quote!(#get()) });
                    setters.push((&bits.name, set));
                }
            }
            Content::Padding => {}
        }
    }
    let repr = match mirror.repr {
        Repr::Natural => quote!(C),
        Repr::Aligned(bytes) | Repr::Packed(bytes) => {
            let bytes = docs::number(bytes);
            if matches!(mirror.repr, Repr::Packed(_)) {
                quote!(C, packed(#bytes))
            } else {
                quote!(C, align(#bytes))
            }
        }
    };
    let fields = mirror.fields.iter().map(|field| declaration(field, types));
    let holds_users_type = |member: &Visible| holds_mapped(member.ty, types);
    let can_derive =
        !mirror.is_union && setters.is_empty() && !visible.iter().any(holds_users_type);
    let (derives, impls) = match (can_derive, mirror.traits.can_be_compared) {
        (true, true) => (quote!(, Debug, PartialEq), quote!()),
        (true, false) => (quote!(, Debug), quote!()),
        (false, _) => {
            let shown =
                visible.iter().filter(|member| !mirror.is_union && !holds_users_type(member));
            (quote!(), by_member(name, &shown.collect::<Vec<_>>(), mirror, bindings))
        }
    };
    let (keyword, constructor) = if mirror.is_union {
        (quote!(union), quote!())
    } else {
        (quote!(struct), constructor(mirror, &visible, &setters, types, bindings.clone()))
    };
    let methods = (!constructor.is_empty() || !accessors.is_empty())
        .then(|| quote!(impl #name { #constructor #accessors }));
    quote! {
        #[derive(Clone, Copy #derives)]
        #[repr(#repr)]
        pub #keyword #name { #(#fields),* }
        #methods
        #impls
    }
}

fn holds_mapped(ty: &Type, types: &Types) -> bool {
    match ty {
        Type::Array { element, .. } => holds_mapped(element, types),
        _ => types.is_mapped(ty),
    }
}

fn declaration(Field { name, offset, size, content }: &Field, types: &Types) -> TokenStream {
    let (doc, size) = (docs::line(&format!("At byte {offset}.")), docs::number(*size));
    match content {
        Content::Member(ty) => {
            let ty = types.tokens(ty, IN_TYPES);
            quote!(#doc pub #name: #ty)
        }
        Content::Unaligned(ty) => {
            let ty = types.tokens(ty, IN_TYPES);
            quote!(#doc pub #name: __rt::types::Unaligned<#ty, #size>)
        }
        // Public, so that `..Default::default()` works.
        Content::Bits(_) => quote!(#[doc(hidden)] pub #name: [u8; #size]),
        Content::Padding => quote!(#[doc(hidden)] pub #name: __rt::types::Padding<#size>),
    }
}

fn constructor(
    mirror: &Mirror,
    visible: &[Visible],
    setters: &[(&Name, Name)],
    types: &Types,
    mut bindings: Unique,
) -> TokenStream {
    let parameters: Vec<_> = visible
        .iter()
        .map(|member| {
            (member.name, bindings.name(member.name.as_str()), types.tokens(member.ty, IN_TYPES))
        })
        .collect();
    let binding = |member: &Name| {
        parameters.iter().find(|(name, ..)| *name == member).map(|(_, binding, _)| binding)
    };
    let fields = mirror.fields.iter().map(|Field { name, size, content, .. }| {
        let (value, size) = (binding(name), docs::number(*size));
        match content {
            Content::Member(_) if value == Some(name) => quote!(#name),
            Content::Member(_) => quote!(#name: #value),
            Content::Unaligned(_) => quote!(#name: ::core::convert::From::from(#value)),
            Content::Bits(_) => quote!(#name: [0; #size]),
            Content::Padding => quote!(#name: ::core::default::Default::default()),
        }
    });
    let mut body = quote!(Self { #(#fields),* });
    if !setters.is_empty() {
        let this = bindings.name("this");
        let calls = setters
            .iter()
            .map(|(member, set)| (set, binding(member)))
            .map(|(set, value)| quote!(#this.#set(#value);));
        body = quote!(let mut #this = #body; #(#calls)* #this);
    }
    let parameters = parameters.iter().map(|(_, binding, ty)| quote!(#binding: #ty));
    quote! {
        #[doc = " From its members, in order."]
        pub fn new(#(#parameters),*) -> Self { #body }
    }
}

fn bit_accessors(
    bits: &BitField,
    field: &Name,
    [get, set]: [&Name; 2],
    mirror: &Mirror,
    types: &Types,
    bindings: &Unique,
) -> TokenStream {
    let start = docs::number(bits.start);
    let width = docs::number(bits.width);
    let ty = types.tokens(&bits.ty, IN_TYPES);
    let value = bindings.free("value");
    let (scalar, is_signed) = match &bits.ty {
        Type::Scalar(scalar) => (*scalar, scalar.is_signed()),
        other => match other.key().map(|key| &types.definitions[&key].shape) {
            // nvcc extends the sign of an enum's bit-field only if an enumerator is negative.
            Some(Shape::Enum { underlying, values }) => {
                (*underlying, values.iter().any(|(_, value)| *value < 0))
            }
            _ => (Scalar::Uint(16), false),
        },
    };
    let (reader, integer) =
        (if is_signed { quote!(get_signed_bits) } else { quote!(get_bits) }, scalar_tokens(scalar));
    let raw = quote!(__rt::__private::#reader(&self.#field, #start, #width));
    let (read, write) = match &bits.ty {
        Type::Scalar(Scalar::Bool) => (quote!(#raw != 0), quote!(#value as u128)),
        Type::Scalar(_) => (quote!(#raw as #ty), quote!(#value as u128)),
        // An enum's newtype, or the user's type for it.
        _ => (
            quote!(unsafe { ::core::mem::transmute::<#integer, #ty>(#raw as #integer) }),
            quote!(unsafe { ::core::mem::transmute::<#ty, #integer>(#value) } as u128),
        ),
    };
    let write = quote!(__rt::__private::set_bits(&mut self.#field, #start, #width, #write));
    let name = docs::code(bits.name.as_str());
    let [get_doc, set_doc] = [
        format!("The {}-bit field {name}.", bits.width),
        format!("Sets {name} to the low {} bits of `{value}`.", bits.width),
    ]
    .map(|text| docs::line(&text));
    if mirror.is_union {
        let safety =
            docs::lines(["", "# Safety", "The bytes of the union that hold it are initialised."]);
        let read = if matches!(bits.ty, Type::Scalar(_)) { quote!(unsafe { #read }) } else { read };
        return quote! {
            #get_doc #safety pub unsafe fn #get(&self) -> #ty { #read }
            #set_doc #safety #[allow(unused_unsafe)] pub unsafe fn #set(&mut self, #value: #ty) { unsafe { #write } }
        };
    }
    quote! {
        #get_doc pub fn #get(&self) -> #ty { #read }
        #set_doc pub fn #set(&mut self, #value: #ty) { #write }
    }
}

/// `Debug`, and `PartialEq` if it can be had, over members and not storage. Braces copy a member,
/// which may not be borrowed from a packed struct.
fn by_member(name: &Name, shown: &[&Visible], mirror: &Mirror, bindings: &Unique) -> TokenStream {
    let label = name.as_str();
    let other = bindings.free("other");
    let same = bindings.free("same");
    let formatter = bindings.free("formatter");
    let (labels, reads): (Vec<_>, Vec<_>) =
        shown.iter().map(|member| (member.name.as_str(), &member.read)).unzip();
    let finish =
        if mirror.traits.can_be_compared { quote!(finish) } else { quote!(finish_non_exhaustive) };
    let equality = mirror.traits.can_be_compared.then(|| {
        quote! {
            impl ::core::cmp::PartialEq for #name {
                fn eq(&self, #other: &Self) -> bool {
                    [#(::core::cmp::PartialEq::eq(&{ self.#reads }, &{ #other.#reads })),*].iter().all(|#same| *#same)
                }
            }
        }
    });
    quote! {
        impl ::core::fmt::Debug for #name {
            fn fmt(&self, #formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                #formatter.debug_struct(#label) #(.field(#labels, &{ self.#reads }))* .#finish()
            }
        }
        #equality
    }
}

pub(super) fn offset_checks(name: &Name, mirror: &Mirror) -> TokenStream {
    let members = mirror
        .fields
        .iter()
        .filter(|field| !mirror.is_union && !matches!(field.content, Content::Padding));
    let checks = members.map(|Field { name: field, offset, .. }| {
        let offset = docs::number(*offset);
        quote!(assert!(::core::mem::offset_of!(#name, #field) == #offset);)
    });
    checks.collect()
}
