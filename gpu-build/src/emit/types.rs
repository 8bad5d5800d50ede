//! The Rust type for each interface type, and the `types` module that defines the mirrored ones.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::layout::Mirrors;
use super::names::{self, Name, Unique};
use super::scope::{Scope, up};
use super::{docs, record, type_names};
use crate::binary::Binary;
use crate::cache::{Digest, Key};
use crate::error::{Error, Result, gather};
use crate::interface::{
    Definition, Definitions, Interface, Layout, Scalar, Shape, Type, TypeKey, Vector,
};

pub(super) struct Types {
    pub definitions: Definitions,
    names: BTreeMap<TypeKey, Name>,
    mappings: Vec<Mapping>,
}

/// A `map_type`, and the layouts of the C++ types that it matched.
struct Mapping {
    cpp_name: String,
    /// Text, since tokens cannot be shared between threads. It has been checked to be a type.
    rust: String,
    layouts: Vec<Layout>,
}

impl Mapping {
    fn tokens(&self) -> TokenStream {
        self.rust.parse().unwrap_or_default()
    }
}

impl Types {
    pub fn new(modules: &[Binary], mappings: &[(String, String)]) -> Result<Self> {
        let mut definitions = Definitions::new();
        for (key, definition) in modules.iter().flat_map(|module| &module.interface.types) {
            definitions.entry(*key).or_insert_with(|| definition.clone());
        }
        let mappings = gather(mappings.iter().rev().map(|(cpp_name, rust)| {
            let parsed = syn::parse_str::<syn::Type>(rust).map_err(|error| {
                Error::setting(
                    format!("map_type({cpp_name:?}, {rust:?})"),
                    format!("the second argument is not a Rust type ({error})"),
                )
            })?;
            Ok(Mapping {
                cpp_name: squeeze(cpp_name),
                rust: parsed.into_token_stream().to_string(),
                layouts: Vec::new(),
            })
        }))?;
        let mut this = Self { definitions, names: BTreeMap::new(), mappings };
        let interfaces = modules.iter().map(|module| &module.interface);
        let used = interfaces.flat_map(|interface| {
            let parameters = interface
                .kernels
                .iter()
                .flat_map(|kernel| &kernel.signature.parameters)
                .map(|p| &p.ty);
            let members =
                interface.types.values().flat_map(Definition::members).map(|member| &member.ty);
            parameters.chain(members).chain(interface.globals.iter().map(|global| &global.ty))
        });
        for ty in used.map(Type::innermost) {
            if let (Some(index), Some(layout)) = (this.mapping(ty), ty.layout(&this.definitions))
                && !this.mappings[index].layouts.contains(&layout)
            {
                this.mappings[index].layouts.push(layout);
            }
        }
        this.names = type_names::assign(this.mirrored(&this.definitions));
        Ok(this)
    }

    /// What a module's code depends on, beyond its own interface.
    pub fn naming(&self) -> Digest {
        let names: Vec<_> = self.names.iter().map(|(key, name)| (key, name.as_str())).collect();
        let mapped: Vec<_> =
            self.mappings.iter().map(|mapping| (&mapping.cpp_name, &mapping.rust)).collect();
        Key::new("types").with(&(names, mapped)).digest()
    }

    pub fn warnings(&self) -> Vec<String> {
        let unused = self.mappings.iter().filter(|mapping| mapping.layouts.is_empty());
        unused.map(|mapping| format!("map_type({:?}, …) matches no struct, enum or vector type that a kernel or global uses", mapping.cpp_name)).collect()
    }

    fn mapping(&self, ty: &Type) -> Option<usize> {
        self.mappings.iter().position(|mapping| match ty {
            Type::Vector(vector) => vector.name == mapping.cpp_name,
            Type::Defined(key) => {
                let definition = &self.definitions[key];
                [definition.cpp_name(), &definition.name]
                    .iter()
                    .any(|name| squeeze(name) == mapping.cpp_name)
            }
            _ => false,
        })
    }

    pub fn is_mapped(&self, ty: &Type) -> bool {
        self.mapping(ty).is_some()
    }

    pub fn is_opaque(&self, ty: &Type) -> bool {
        matches!(ty, Type::Defined(key) if self.definitions[key].shape == Shape::Opaque)
            && !self.is_mapped(ty)
    }

    fn mirrored<'a>(
        &self,
        among: &'a Definitions,
    ) -> impl Iterator<Item = (TypeKey, &'a Definition)> {
        among
            .iter()
            .filter(|(key, _)| !self.is_mapped(&Type::Defined(**key)))
            .map(|(key, definition)| (*key, definition))
    }

    /// The type as written this many modules below the top; `IN_TYPES` for the `types` module.
    pub fn tokens(&self, ty: &Type, depth: usize) -> TokenStream {
        if let Some(index) = self.mapping(ty) {
            return self.mappings[index].tokens();
        }
        match ty {
            Type::Scalar(scalar) => scalar_tokens(*scalar),
            Type::Vector(vector) => vector_tokens(vector),
            Type::TensorMap => quote!(__rt::types::TensorMap),
            Type::Pointer { pointee, .. } => {
                let pointee = pointee
                    .as_ref()
                    .map_or(quote!(::core::ffi::c_void), |ty| self.tokens(ty, depth));
                quote!(__rt::Ptr<#pointee>)
            }
            Type::Array { element, len } => {
                let (element, len) = (self.tokens(element, depth), docs::number(*len));
                quote!([#element; #len])
            }
            Type::Defined(key) if depth == IN_TYPES => self.names[key].to_token_stream(),
            Type::Defined(key) => {
                let (top, name) = (up(depth), &self.names[key]);
                quote!(#top types::#name)
            }
            Type::Empty => quote!(()),
            Type::Word => quote!(u64),
        }
    }

    /// The `pub use` lines that give a module its types, and the names that they bring in.
    pub fn exports(
        &self,
        interface: &Interface,
        scope: &Scope,
        depth: usize,
    ) -> (TokenStream, Vec<Name>) {
        let mut taken = Unique::for_bindings(
            scope.names().cloned().chain(names::IN_MODULE.iter().map(|name| Name::new(name))),
        );
        let local: BTreeSet<_> = type_names::assign(self.mirrored(&interface.types))
            .into_iter()
            .map(|(key, name)| (name, key))
            .collect();
        let exports = local.into_iter().map(|(name, key)| {
            let (name, path) = (taken.name(name.as_str()), self.tokens(&Type::Defined(key), depth));
            (
                if name == self.names[&key] {
                    quote!(pub use #path;)
                } else {
                    quote!(pub use #path as #name;)
                },
                name,
            )
        });
        exports.unzip()
    }

    /// The content of the `types` module.
    pub fn module(&self) -> TokenStream {
        let mut mirrors = Mirrors::new(self);
        let bindings = Unique::for_bindings(self.names.values().cloned());
        let by_name: BTreeMap<_, _> = self.names.iter().map(|(key, name)| (name, *key)).collect();
        let definitions = by_name.into_iter().map(|(name, key)| {
            let definition = &self.definitions[&key];
            let (item, checks) = match &definition.shape {
                Shape::Enum { underlying, values } => {
                    (enumeration(name, *underlying, values), quote!())
                }
                Shape::Opaque => (opaque(name, definition.layout), quote!()),
                Shape::Struct(_) | Shape::Union(_) => {
                    let mirror = mirrors.of(key);
                    (
                        record::item(name, &mirror, self, &bindings),
                        record::offset_checks(name, &mirror),
                    )
                }
            };
            let place = definition
                .location
                .as_ref()
                .map(|location| format!(", defined at {}", docs::code(&location.to_string())));
            let doc = docs::line(&format!(
                "{}{}.",
                docs::code(definition.cpp_name()),
                place.unwrap_or_default()
            ));
            let (size, align) =
                (docs::number(definition.layout.size), docs::number(definition.layout.align));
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
                    #checks
                };
            }
        });
        let definitions: TokenStream = definitions.collect();
        let mapped = self.mappings.iter().flat_map(|mapping @ Mapping { cpp_name, layouts, .. }| {
            let rust = mapping.tokens();
            layouts.iter().map(move |layout| {
                let (size, align) = (docs::number(layout.size), docs::number(layout.align));
                let message = format!("`{}` cannot stand for `{cpp_name}`, which has {layout} on the device", squeeze(&rust.to_string()));
                let message = message.replace('{', "{{").replace('}', "}}");
                quote!(const _: () = assert!(::core::mem::size_of::<#rust>() == #size && ::core::mem::align_of::<#rust>() == #align, #message);)
            })
        });
        quote! {
            use super::__rt;
            #definitions
            #(#mapped)*
        }
    }
}

/// For `Types::tokens`: no other generated module is zero deep.
pub(super) const IN_TYPES: usize = 0;

fn squeeze(name: &str) -> String {
    name.trim_start_matches("::").split_whitespace().collect()
}

/// A newtype, since the device may hold a value that no enumerator has.
fn enumeration(name: &Name, underlying: Scalar, values: &[(String, i128)]) -> TokenStream {
    let (underlying, mut taken) = (scalar_tokens(underlying), Unique::default());
    let constants = values.iter().map(|(constant, value)| {
        let (doc, constant, value) = (
            docs::line(&format!("The value {value}.")),
            taken.name(constant),
            docs::number(*value),
        );
        quote!(#doc pub const #constant: Self = Self(#value);)
    });
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct #name(pub #underlying);
        impl #name { #(#constants)* }
    }
}

fn opaque(name: &Name, layout: Layout) -> TokenStream {
    let (size, align) = (docs::number(layout.size), docs::number(layout.align));
    quote! {
        #[doc = " Only its size and alignment are known."]
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(C, align(#align))]
        pub struct #name(pub [u8; #size]);
    }
}

pub(super) fn scalar_tokens(scalar: Scalar) -> TokenStream {
    match scalar {
        Scalar::Bool => quote!(bool),
        Scalar::Int(bytes) => format_ident!("i{}", u32::from(bytes) * 8).into_token_stream(),
        Scalar::Uint(bytes) => format_ident!("u{}", u32::from(bytes) * 8).into_token_stream(),
        Scalar::Isize => quote!(isize),
        Scalar::Usize => quote!(usize),
        Scalar::F16 => quote!(__rt::half::f16),
        Scalar::Bf16 => quote!(__rt::half::bf16),
        Scalar::F32 => quote!(f32),
        Scalar::F64 => quote!(f64),
        Scalar::F8E4M3 => quote!(__rt::float8::F8E4M3),
        Scalar::F8E5M2 => quote!(__rt::float8::F8E5M2),
        Scalar::Texture => quote!(__rt::types::TextureObject),
        Scalar::Surface => quote!(__rt::types::SurfaceObject),
    }
}

fn vector_tokens(vector: &Vector) -> TokenStream {
    let family = match vector.element {
        _ if vector.name == "dim3" => "Dim",
        Scalar::Int(1) => "Char",
        Scalar::Uint(1) => "UChar",
        Scalar::Int(2) => "Short",
        Scalar::Uint(2) => "UShort",
        Scalar::Int(4) => "Int",
        Scalar::Uint(4) => "UInt",
        Scalar::Int(_) => "LongLong",
        Scalar::F16 => "Half",
        Scalar::Bf16 => "BFloat16",
        Scalar::F32 => "Float",
        Scalar::F64 => "Double",
        _ => "ULongLong",
    };
    let name =
        format_ident!("{family}{}{}", vector.len, if vector.align == 32 { "Align32" } else { "" });
    quote!(__rt::types::#name)
}
