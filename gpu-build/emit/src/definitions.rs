//! The generated `types` module, which defines the mirrored types and asserts their layouts.

use model::types::{Layout, Scalar, Shape, TypeKey};
use proc_macro2::TokenStream;
use quote::quote;

use crate::layout::Mirrors;
use crate::mapping::{Mapping, squeeze};
use crate::names::{Name, Unique};
use crate::tokens::has_layout;
use crate::types::{Types, scalar_tokens};
use crate::{docs, record, rust_types};

/// The content of the `types` module.
pub(crate) fn module(types: &Types) -> TokenStream {
    let mut mirrors = Mirrors::new(types);
    let bindings = Unique::for_bindings(types.names.all());
    let mut tokens = quote!(
        use super::__rt;
    );
    for (name, key) in types.names.in_order() {
        tokens.extend(definition(name, key, types, &mut mirrors, &bindings));
    }
    for (alias, key) in &types.names.aliases {
        let name = types.names.of(*key);
        tokens.extend(quote!(pub use self::#name as #alias;));
    }
    tokens.extend(types.names.contested.keys().map(|name| types.names.placeholder(name)));
    for definition in types.definitions.values() {
        tokens.extend(definition.in_rust().map(|ty| rust_types::checks(definition, ty)));
    }
    for mapping in &types.mappings {
        for layout in &mapping.layouts {
            tokens.extend(mapping_check(mapping, *layout));
        }
    }
    tokens
}

fn definition(
    name: &Name,
    key: TypeKey,
    types: &Types,
    mirrors: &mut Mirrors,
    bindings: &Unique,
) -> TokenStream {
    let definition = &types.definitions[&key];
    let cpp_name = docs::code(&docs::shortened(definition.cpp_name()));
    let mut offset_checks = TokenStream::new();
    let item = match &definition.shape {
        Shape::Enum { underlying, values } => enumeration(name, *underlying, values),
        Shape::Tag => return tag(name, &cpp_name),
        Shape::Incomplete => return incomplete(name, &cpp_name),
        Shape::Rust(_) => return TokenStream::new(),
        Shape::Opaque => opaque(name, definition.layout),
        Shape::Struct(_) | Shape::Union(_) => {
            let mirror = mirrors.of(key);
            offset_checks = record::offset_checks(name, &mirror);
            record::item(name, &mirror, types, bindings)
        }
    };
    let place = docs::defined_at(&definition.location);
    let doc = docs::line(&format!("{cpp_name}{place}."));
    let size = docs::number(definition.layout.size);
    let align = docs::number(definition.layout.align);
    quote! {
        #doc
        #item
        impl ::core::default::Default for #name {
            fn default() -> Self { unsafe { ::core::mem::zeroed() } }
        }
        unsafe impl __rt::__private::DeviceRepr for #name {}
        unsafe impl __rt::__private::ValidAsZeroBits for #name {}
        const _: () = {
            assert!(::core::mem::size_of::<#name>() == #size);
            assert!(::core::mem::align_of::<#name>() == #align);
            #offset_checks
        };
    }
}

/// An enum becomes a newtype, since the device may hold a value that no enumerator has.
fn enumeration(name: &Name, underlying: Scalar, values: &[(String, i128)]) -> TokenStream {
    let underlying = scalar_tokens(underlying);
    let mut constants = TokenStream::new();
    for (constant, value) in enumerators(values) {
        let doc = docs::line(&format!("The value {value}."));
        let value = docs::number(value);
        constants.extend(quote!(#doc pub const #constant: Self = Self(#value);));
    }
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct #name(pub #underlying);
        impl #name { #constants }
    }
}

/// The name of each constant, and its value.
pub(crate) fn enumerators(values: &[(String, i128)]) -> Vec<(Name, i128)> {
    let mut taken = Unique::default();
    values.iter().map(|(name, value)| (taken.name(name), *value)).collect()
}

fn tag(name: &Name, cpp_name: &str) -> TokenStream {
    let doc = docs::line(&format!("Stands for {cpp_name} in the choice of a kernel."));
    quote! {
        #doc
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct #name;
    }
}

fn incomplete(name: &Name, cpp_name: &str) -> TokenStream {
    let doc = docs::line(&format!("{cpp_name}, which is not defined and can only be pointed to."));
    quote! {
        #doc
        #[derive(Debug)]
        #[repr(C)]
        pub struct #name { _private: [u8; 0] }
    }
}

fn opaque(name: &Name, layout: Layout) -> TokenStream {
    let size = docs::number(layout.size);
    let align = docs::number(layout.align);
    quote! {
        #[doc = " Only its size and alignment are known."]
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(C, align(#align))]
        pub struct #name(pub [u8; #size]);
    }
}

/// Asserts that the user's Rust type has the layout of a C++ type that it stands for.
fn mapping_check(mapping: &Mapping, layout: Layout) -> TokenStream {
    let rust = mapping.tokens();
    let condition = has_layout(&rust, layout);
    let message = format!(
        "`{}` cannot stand for `{}`, which has {layout} on the device",
        squeeze(&rust.to_string()),
        mapping.cpp_name
    );
    // `assert!` reads its message as a format string.
    let message = message.replace('{', "{{").replace('}', "}}");
    quote!(
        const _: () = assert!(#condition, #message);
    )
}
