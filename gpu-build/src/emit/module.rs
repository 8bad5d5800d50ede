//! The Rust module of one source: its `MODULE`, accessors, types, launchers and globals.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::images::{self, Files};
use super::names::{self, Name, Unique};
use super::scope::{Claim, Scope, up};
use super::types::Types;
use super::{docs, launcher};
use crate::binary::Binary;
use crate::error::{Result, gather};
use crate::interface::{Global, Location};
use crate::settings::Format;
use crate::target::{Scope as TargetScope, Target};

fn global_path(module: &[Name], global: &Global) -> Vec<Name> {
    module
        .iter()
        .cloned()
        .chain([Name::new("globals")])
        .chain(global.path.iter().map(|part| Name::new(part)))
        .collect()
}

/// Takes the names of the module's kernels and globals.
pub(super) fn claim(module: &Binary, root: &mut Scope) -> Result<()> {
    let path = names::module_path(&module.path);
    let origin = |name: &str, location: &Option<Location>| {
        format!(
            "`{name}` ({})",
            location.as_ref().map_or_else(|| module.source.clone(), Location::to_string)
        )
    };
    let kernels = module.interface.kernels.iter().filter_map(|kernel| {
        let below = names::kernel_path(kernel.launcher.as_ref()?);
        Some((
            [path.clone(), below].concat(),
            origin(
                &crate::formats::symbol::name(&kernel.signature.symbol),
                &kernel.signature.location,
            ),
        ))
    });
    let globals = module.interface.globals.iter().map(|global| {
        (global_path(&path, global), origin(&global.path.join("::"), &global.location))
    });
    gather(kernels.chain(globals).map(|(path, origin)| root.claim(&path, Claim::Item, origin)))
        .map(drop)
}

/// Gives the module the names of its types. It comes before any `fill`, since a namespace of one
/// source may be the Rust module of another.
pub(super) fn export_types(module: &Binary, types: &Types, root: &mut Scope) {
    let path = names::module_path(&module.path);
    let scope = root.at(&path);
    let (exports, type_names) = types.exports(&module.interface, scope, path.len());
    scope.items.extend(exports);
    scope.type_names = type_names;
}

pub(super) fn fill(module: &Binary, types: &Types, files: Files, root: &mut Scope) {
    let path = names::module_path(&module.path);
    let mut statics = Vec::new();
    let mut items = Vec::new();
    let mut unnamed = Vec::new();
    for kernel in &module.interface.kernels {
        if let Some(parts) = &kernel.launcher {
            let below = names::kernel_path(parts);
            let Some((name, namespaces)) = below.split_last() else { continue };
            let place =
                launcher::Place { module_depth: path.len(), below_module: namespaces.len() };
            let parent = [&path, namespaces].concat();
            let bindings = Unique::for_bindings(root.at(&parent).type_names.iter().cloned());
            items.push((parent, launcher::launcher(kernel, name, place, types, bindings)));
            statics.push(quote!(&#(#below)::*::KERNEL));
        } else {
            let name = format_ident!("__kernel_{}", unnamed.len());
            let table = launcher::table(
                kernel,
                launcher::Place { module_depth: path.len(), below_module: 0 },
                types,
            );
            items.push((path.clone(), quote!(mod #name { #table })));
            statics.push(quote!(&#name::KERNEL));
            unnamed.push(format!("- {}", docs::code(&kernel.name)));
        }
    }
    let scope = root.at(&path);
    scope.docs = docs::line(&format!("The kernels of {}.", docs::code(&module.source)));
    if !unnamed.is_empty() {
        let note = [
            "",
            "These have no launcher of their own. Use `instantiate`, or `MODULE.kernel(name)`:",
        ];
        scope.docs.extend([docs::lines(note), docs::lines(unnamed)]);
    }
    scope.items.extend([table(module, &path, &statics, files), images::accessors(module, files)]);
    scope.at(&[Name::new("globals")]).docs =
        docs::line("The module's `__device__` and `__constant__` variables.");
    for (path, tokens) in items {
        root.at(&path).items.extend(tokens);
    }
    for global in &module.interface.globals {
        if let Some((name, parent)) = global_path(&path, global).split_last() {
            root.at(parent).items.extend(self::global(
                global,
                name,
                parent.len(),
                path.len(),
                types,
            ));
        }
    }
}

fn table(module: &Binary, path: &[Name], kernels: &[TokenStream], files: Files) -> TokenStream {
    let name = path.iter().map(Name::as_str).collect::<Vec<_>>().join("::");
    let optional = |value: Option<TokenStream>| {
        value.map_or(
            quote!(::core::option::Option::None),
            |value| quote!(::core::option::Option::Some(#value)),
        )
    };
    let toolkit = optional(module.toolkit.map(|release| {
        let (major, minor) = (docs::number(release.major), docs::number(release.minor));
        quote!((#major, #minor))
    }));
    let requirement = optional(module.requirement.as_ref().map(|text| quote!(#text)));
    let images = module.package.loaded_images().map(|image| {
        let (bytes, objects) =
            (images::call(image), image.objects.iter().map(|index| docs::number(*index as u64)));
        quote!(__rt::__private::Image { bytes: #bytes, objects: &[#(#objects),*] })
    });
    let objects = module.package.objects.iter().map(|object| {
        let (target, options) = (target(&object.target), &object.options);
        let format = match object.format {
            Format::Ptx => quote!(Ptx),
            Format::Bitcode => quote!(Bitcode),
            Format::Hsaco => quote!(Hsaco),
            Format::Cubin | Format::Fatbin => quote!(Cubin),
        };
        quote!(__rt::Object::new(__rt::#target, __rt::Format::#format, #options))
    });
    let custom = module.package.custom.iter().zip(module.package.objects.len() as u64..).map(
        |((target, bytes), index)| {
            let file = images::custom_file_name(module, target);
            let (bytes, index) =
                (files.bytes(&file, bytes.len(), module.section.as_deref()), docs::number(index));
            let image = quote!(__rt::__private::Image { bytes: { #bytes }, objects: &[#index] });
            (
                image,
                quote!(__rt::Object::new(__rt::Target::other(#target), __rt::Format::Custom, "")),
            )
        },
    );
    let (custom_images, custom_objects): (Vec<_>, Vec<_>) = custom.unzip();
    let (images, objects) = (images.chain(custom_images), objects.chain(custom_objects));
    quote! {
        #[doc = " The module itself: what it embeds, and its kernels by name."]
        pub static MODULE: __rt::Module = unsafe { __rt::Module::new(__rt::__private::ModuleTable {
            name: #name,
            toolkit: #toolkit,
            requirement: #requirement,
            images: &[#(#images),*],
            objects: &[#(#objects),*],
            kernels: &[#(#kernels),*],
        }) };
    }
}

pub(super) fn target(target: &Target) -> TokenStream {
    match target {
        Target::Nvidia(arch) => {
            let number = docs::number(arch.capability.0);
            match arch.scope {
                TargetScope::Plain => quote!(Target::sm(#number)),
                TargetScope::Family => quote!(Target::sm_f(#number)),
                TargetScope::Exact => quote!(Target::sm_a(#number)),
            }
        }
        other => {
            let name = other.to_string();
            quote!(Target::other(#name))
        }
    }
}

/// A C string literal. Readers end a symbol at a NUL, so none has one.
pub(super) fn symbol(text: &str) -> Literal {
    Literal::c_string(&std::ffi::CString::new(text).unwrap_or_default())
}

fn global(
    global: &Global,
    name: &Name,
    depth: usize,
    module_depth: usize,
    types: &Types,
) -> TokenStream {
    let (ty, to_module, cpp_name, symbol) = (
        types.tokens(&global.ty, depth),
        up(depth - module_depth),
        global.path.join("::"),
        symbol(&global.symbol),
    );
    let place = global
        .location
        .as_ref()
        .map(|location| format!(", defined at {}", docs::code(&location.to_string())));
    let doc = docs::line(&format!(
        "{}, of type {}{}.",
        docs::code(&cpp_name),
        docs::code(&global.spelling),
        place.unwrap_or_default()
    ));
    quote! {
        #doc
        pub static #name: __rt::Global<#ty> = unsafe { __rt::Global::new(&#to_module MODULE, #cpp_name, #symbol) };
    }
}
