//! The Rust type for each interface type: a primitive, one of the runtime's, a mirrored one, or the
//! user's own from `map_type`.

use std::collections::BTreeMap;

use model::binary::Binary;
use model::digest::Digest;
use model::error::Result;
use model::library::Declarations;
use model::target::Release;
use model::types::{
    Access, Definition, Definitions, RustType, Scalar, Shape, Type, TypeKey, Vector, add_definition,
};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use crate::mapping::Mapping;
use crate::names::{self, Name, Unique};
use crate::scope::{Scope, up};
use crate::type_names::{TypeNames, Unnamed};
use crate::{docs, rust_types};

/// The depth that stands for the `types` module in [`Types::tokens`]. No other generated module is
/// zero deep.
pub(crate) const IN_TYPES: usize = 0;

#[derive(Default)]
pub(crate) struct Types {
    pub definitions: Definitions,
    /// The names in the `types` module.
    pub names: TypeNames,
    pub mappings: Vec<Mapping>,
    /// The name of the first module that uses each definition.
    modules: BTreeMap<TypeKey, String>,
    /// Whether they are a library's, whose pointers are the host's.
    is_for_host: bool,
    /// Whether a bit-field of an enum with no negative enumerator is unsigned, whatever its underlying type.
    /// nvcc has that rule before CUDA 13.1. Later ones, gcc, clang and MSVC go by the underlying type.
    pub has_unsigned_enum_fields: bool,
}

impl Types {
    pub fn new(modules: &[Binary], mappings: &[(String, String)]) -> Result<Self> {
        let mut this = Self { mappings: Mapping::parse_all(mappings)?, ..Self::default() };
        this.has_unsigned_enum_fields = modules.iter().any(|module| {
            module.toolkit.is_some_and(|cuda| cuda < Release { major: 13, minor: 1 })
        });
        for module in modules {
            for (key, definition) in &module.interface.types {
                add_definition(&mut this.definitions, *key, definition);
                this.modules.entry(*key).or_insert_with(|| module.name());
            }
        }
        this.mappings.iter_mut().try_for_each(|mapping| mapping.find(&this.definitions))?;
        // Give each mapping the layouts of the types that it matches.
        for Binary { interface, .. } in modules {
            let parameters = interface.kernels.iter().flat_map(|one| &one.signature.parameters);
            parameters.for_each(|parameter| this.note_use(&parameter.ty));
            this.note_members(&interface.types);
            interface.globals.iter().for_each(|global| this.note_use(&global.ty));
        }
        this.names = this.name_mirrored(&this.definitions);
        this.add_template_arguments(modules)?;
        Ok(this)
    }

    pub fn for_library(declarations: &Declarations, mappings: &[(String, String)]) -> Result<Self> {
        let mappings = Mapping::parse_all(mappings)?;
        let mut this = Self { mappings, is_for_host: true, ..Self::default() };
        this.definitions = declarations.types.clone();
        this.mappings.iter_mut().try_for_each(|mapping| mapping.find(&this.definitions))?;
        let mut functions = Vec::new();
        for function in &declarations.functions {
            function.prototype.clone().for_each_type(&mut |ty| this.note_use(ty));
            functions.push(Name::new(&function.name));
        }
        this.note_members(&declarations.types);
        // A mirrored enum is a tuple struct, which cannot share its name with a function.
        let names = this.name_mirrored(&this.definitions);
        this.names.add(names, &functions);
        Ok(this)
    }

    /// The tags and enums that only templates' arguments use are named last, and rename no other type.
    fn add_template_arguments(&mut self, modules: &[Binary]) -> Result<()> {
        let mut added = Definitions::new();
        for (key, definition) in modules.iter().flat_map(|one| &one.interface.launchers.types) {
            if !self.definitions.contains_key(key) {
                self.definitions.insert(*key, definition.clone());
                added.insert(*key, definition.clone());
            }
        }
        self.mappings.iter_mut().try_for_each(|mapping| mapping.find(&added))?;
        for key in added.keys() {
            self.note_use(&Type::Defined(*key));
        }
        let names = self.name_mirrored(&added);
        self.names.add(names, &[]);
        Ok(())
    }

    fn note_members(&mut self, definitions: &Definitions) {
        for member in definitions.values().flat_map(Definition::members) {
            self.note_use(&member.ty);
        }
    }

    fn note_use(&mut self, ty: &Type) {
        let ty = ty.innermost();
        if let Some(index) = self.mapping(ty)
            && let Some(layout) = ty.layout(&self.definitions)
            && !self.mappings[index].layouts.contains(&layout)
        {
            self.mappings[index].layouts.push(layout);
        }
    }

    /// Names the definitions that need a mirror: all but the user's own types and the mapped ones.
    fn name_mirrored(&self, definitions: &Definitions) -> TypeNames {
        let mut mirrored = Vec::new();
        for (key, definition) in definitions {
            if !self.is_mapped(&Type::Defined(*key)) && definition.in_rust().is_none() {
                let module = self.modules.get(key).map(String::as_str);
                mirrored.push(Unnamed { key: *key, definition, module });
            }
        }
        TypeNames::assign(&mirrored)
    }

    /// Hashes the type names and mappings, on which a module's code depends beyond its own interface.
    pub fn naming(&self) -> Digest {
        let names: Vec<_> = self.names.own.iter().map(|(key, name)| (key, name.as_str())).collect();
        let mapped: Vec<_> =
            self.mappings.iter().map(|one| (&one.cpp_name, &one.rust, &one.keys)).collect();
        Digest::of_value(&(names, mapped))
    }

    /// The C++ name of each `map_type` that matches nothing.
    pub fn unused_mappings(&self) -> Vec<String> {
        let unused = self.mappings.iter().filter(|mapping| mapping.layouts.is_empty());
        unused.map(|mapping| mapping.cpp_name.clone()).collect()
    }

    /// The index of the mapping that applies to the type.
    fn mapping(&self, ty: &Type) -> Option<usize> {
        self.mappings.iter().position(|mapping| mapping.matches(ty))
    }

    pub fn is_mapped(&self, ty: &Type) -> bool {
        self.mapping(ty).is_some()
    }

    pub fn in_rust(&self, ty: &Type) -> Option<&RustType> {
        let Type::Defined(key) = ty else { return None };
        self.definitions[key].in_rust()
    }

    /// Whether it is a Rust type without a size, for which the driver is still given a byte.
    pub fn is_empty(&self, ty: &Type) -> bool {
        self.in_rust(ty).is_some()
            && ty.layout(&self.definitions).is_some_and(|layout| layout.size == 0)
    }

    pub fn is_opaque(&self, ty: &Type) -> bool {
        let Type::Defined(key) = ty else { return false };
        matches!(self.definitions[key].shape, Shape::Opaque) && !self.is_mapped(ty)
    }

    /// The type as it is written this many modules below the top, or at [`IN_TYPES`].
    pub fn tokens(&self, ty: &Type, depth: usize) -> TokenStream {
        if let Some(index) = self.mapping(ty) {
            return self.mappings[index].tokens();
        }
        if let Some(ty) = self.in_rust(ty) {
            return rust_types::path(ty);
        }
        match ty {
            Type::Scalar(scalar) => scalar_tokens(*scalar),
            Type::Vector(vector) => vector_tokens(vector),
            Type::TensorMap => quote!(__rt::types::TensorMap),
            Type::Pointer { pointee, access } => {
                let pointee = self.pointee_tokens(pointee.as_deref(), depth);
                match (self.is_for_host, access) {
                    (false, _) => quote!(__rt::Ptr<#pointee>),
                    (true, Access::Read) => quote!(*const #pointee),
                    (true, Access::Write) => quote!(*mut #pointee),
                }
            }
            Type::Array { element, len } => {
                let element = self.tokens(element, depth);
                let len = docs::number(*len);
                quote!([#element; #len])
            }
            Type::Defined(key) if depth == IN_TYPES => self.names.of(*key).to_token_stream(),
            Type::Defined(key) => {
                let top = up(depth);
                let name = self.names.of(*key);
                quote!(#top types::#name)
            }
            Type::Empty => quote!(()),
            Type::Word => quote!(u64),
        }
    }

    pub fn pointee_tokens(&self, pointee: Option<&Type>, depth: usize) -> TokenStream {
        match pointee {
            Some(ty) => self.tokens(ty, depth),
            None => quote!(::core::ffi::c_void),
        }
    }

    /// Adds a `pub use` to a module's scope for each of these types of its own. The names are chosen
    /// among them alone, so another module's `Params` does not rename this one's.
    pub fn export(&self, definitions: &Definitions, scope: &mut Scope, depth: usize) {
        let generated: Vec<_> = names::IN_MODULE.iter().map(|name| Name::new(name)).collect();
        let mut taken =
            Unique::for_bindings(scope.type_names.iter().chain(scope.names()).chain(&generated));
        let mut names = self.name_mirrored(definitions);
        let mut others = std::mem::take(&mut names.aliases);
        let own = Vec::from_iter(
            names.in_order().into_iter().map(|(name, key)| (taken.name(name.as_str()), key)),
        );
        others.retain(|alias, _| taken.is_free(alias));
        for (name, key) in own.into_iter().chain(others) {
            let path = self.tokens(&Type::Defined(key), depth);
            let rename = (name != *self.names.of(key)).then(|| quote!(as #name));
            scope.items.extend(quote!(pub use #path #rename;));
            scope.type_names.push(name);
        }
        for name in names.contested.keys().filter(|name| taken.is_free(name)) {
            scope.items.extend(names.placeholder(name));
            scope.type_names.push(name.clone());
        }
    }
}

pub(crate) fn scalar_tokens(scalar: Scalar) -> TokenStream {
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
        Scalar::Stream => quote!(__rt::cudarc::driver::sys::CUstream),
        Scalar::Event => quote!(__rt::cudarc::driver::sys::CUevent),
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
    let suffix = if vector.align == 32 { "Align32" } else { "" };
    let name = format_ident!("{family}{}{suffix}", vector.len);
    quote!(__rt::types::#name)
}
