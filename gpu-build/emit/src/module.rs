//! The Rust module of one source: its `MODULE`, accessors, types, launchers and globals.

use model::binary::{Binary, Format};
use model::error::{self, Result};
use model::interface::{Global, Interface, Kernel};
use model::target::{Scope as TargetScope, Target};
use model::types::Location;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::images::{self, Style};
use crate::launcher::{self, Place};
use crate::names::{self, Name, Unique};
use crate::scope::{Claim, Scope, up};
use crate::tokens::{self, commas};
use crate::types::Types;
use crate::{derived, docs, kernel_table};

/// Takes the names of the module's kernels and globals, and reports every clash.
pub(crate) fn claim(module: &Binary, root: &mut Scope) -> Result<()> {
    let module_path = names::module_path(&module.path);
    let mut errors = Vec::new();
    let mut claim_item = |path: &[Name], cpp_name: String, location: &Option<Location>| {
        let origin = match location {
            Some(location) => format!("`{cpp_name}` ({location})"),
            None => format!("`{cpp_name}` ({})", module.source),
        };
        errors.extend(root.claim(path, Claim::Item, origin).err());
    };
    // This accessor's name is not reserved, since a module that lacks it may have a kernel of that name.
    if module.formats.contains(&Format::OptixIr) {
        let name = Format::OptixIr.name();
        claim_item(&[&module_path[..], &[Name::new(name)]].concat(), format!("{name}()"), &None);
    }
    for Kernel { launcher, signature, .. } in &module.interface.kernels {
        let Some(parts) = launcher else { continue };
        let path = [&module_path[..], &names::kernel_path(parts)].concat();
        claim_item(&path, formats::symbol::of_kernel(signature), &signature.location);
    }
    for global in &module.interface.globals {
        claim_item(&global_path(&module_path, global), global.path.join("::"), &global.location);
    }
    error::none_of(errors)
}

fn global_path(module: &[Name], global: &Global) -> Vec<Name> {
    let mut path = [module, &[Name::new("globals")]].concat();
    path.extend(global.path.iter().map(|part| Name::new(part)));
    path
}

/// Gives the module the names of its types. It comes before any `fill`, since a namespace of one
/// source may be the Rust module of another.
pub(crate) fn export_types(module: &Binary, types: &Types, root: &mut Scope) {
    let path = names::module_path(&module.path);
    types.export(&module.interface.types, root.at(&path), path.len());
}

pub(crate) fn fill(module: &Binary, types: &Types, style: Style, root: &mut Scope) {
    let path = names::module_path(&module.path);
    let scope = root.at(&path);
    scope.docs = docs::line(&format!("The kernels of {}.", docs::code(&module.source)));
    scope.docs.extend(derived::without_launcher(module, types));
    scope.items.extend(table(module, &path, style));
    scope.items.extend(images::accessors(module, style));
    scope.at(&[Name::new("globals")]).docs =
        docs::line("The module's `__device__` and `__constant__` variables.");
    add_kernels(&module.interface, types, scope, path.len());
    for variable in &module.interface.globals {
        if let Some((name, parent)) = global_path(&path, variable).split_last() {
            let place = Place { module_depth: path.len(), below_module: parent.len() - path.len() };
            root.at(parent).items.extend(global(variable, name, place, types));
        }
    }
}

fn add_kernels(interface: &Interface, types: &Types, module: &mut Scope, module_depth: usize) {
    let kernels = &interface.kernels;
    for (index, (kernel, path)) in kernels.iter().zip(table_paths(kernels)).enumerate() {
        let Some((name, namespaces)) = path.split_last() else { continue };
        let place = Place { module_depth, below_module: namespaces.len() };
        let scope = module.at(namespaces);
        let mut table = kernel_table::table(kernel, place, types);
        if kernel.launcher.is_some() {
            table.extend(launcher::checked(interface, index, place, types));
            let bindings = Unique::for_bindings(&scope.type_names);
            scope.items.extend(launcher::launcher(kernel, name, place, table, types, bindings));
        } else {
            scope.items.extend(quote!(mod #name { #table }));
        }
    }
}

/// For each kernel, the path below the module of the Rust module that holds its `KERNEL`. A kernel
/// without a launcher of its own gets a numbered one.
pub(crate) fn table_paths(kernels: &[Kernel]) -> Vec<Vec<Name>> {
    let mut paths = Vec::new();
    let mut numbered = 0;
    for kernel in kernels {
        if let Some(parts) = &kernel.launcher {
            paths.push(names::kernel_path(parts));
        } else {
            paths.push(vec![Name::new(&format!("__kernel_{numbered}"))]);
            numbered += 1;
        }
    }
    paths
}

fn table(module: &Binary, path: &[Name], style: Style) -> TokenStream {
    let name = names::join(path, "::");
    let toolkit = optional(module.toolkit.map(|release| {
        let major = docs::number(release.major);
        let minor = docs::number(release.minor);
        quote!((#major, #minor))
    }));
    let requirement = optional(module.requirement.as_ref().map(|text| quote!(#text)));
    let images = image_rows(module, style);
    let objects = object_rows(module);
    let tables = table_paths(&module.interface.kernels);
    let tables = tables.iter().filter(|path| !path.is_empty()).map(|path| tokens::path(path));
    let kernels = commas(tables.map(|path| quote!(&#path::KERNEL)));
    quote! {
        #[doc = " The module itself: what it embeds, and its kernels by name."]
        pub static MODULE: __rt::Module = unsafe { __rt::__private::module(__rt::__private::ModuleTable {
            name: #name,
            toolkit: #toolkit,
            requirement: #requirement,
            images: &[#images],
            objects: &[#objects],
            kernels: &[#kernels],
        }) };
    }
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

fn image_rows(module: &Binary, style: Style) -> TokenStream {
    let mut rows = Vec::new();
    for image in module.package.loaded_images() {
        rows.push(image_row(images::call(image), &image.objects));
    }
    // Each custom image holds one object, and those come after all the others.
    let first_custom = module.package.objects.len();
    for (index, (target, bytes)) in module.package.custom.iter().enumerate() {
        let file = images::custom_file_name(module, target);
        let body = style.bytes(&file, bytes.len(), module.section.as_deref());
        rows.push(image_row(quote!({ #body }), &[first_custom + index]));
    }
    commas(&rows)
}

fn image_row(bytes: TokenStream, objects: &[usize]) -> TokenStream {
    let indices = commas(objects.iter().map(|index| docs::number(*index as u64)));
    quote!(__rt::__private::Image { bytes: #bytes, objects: &[#indices] })
}

fn object_rows(module: &Binary) -> TokenStream {
    let mut rows = Vec::new();
    for object in &module.package.objects {
        let target = target(&object.target);
        let options = &object.options;
        let format = match object.format {
            Format::Ptx => quote!(Ptx),
            Format::Bitcode => quote!(Bitcode),
            Format::Hsaco => quote!(Hsaco),
            Format::OptixIr => quote!(OptixIr),
            Format::Cubin | Format::Fatbin => quote!(Cubin),
        };
        rows.push(quote!(__rt::__private::object(__rt::__private::#target, __rt::Format::#format, #options)));
    }
    for (name, _) in &module.package.custom {
        let target = quote!(__rt::__private::Target::other(#name));
        rows.push(quote!(__rt::__private::object(#target, __rt::Format::Custom, "")));
    }
    commas(&rows)
}

pub(crate) fn target(target: &Target) -> TokenStream {
    match target {
        Target::Nvidia(arch) => {
            let number = docs::number(arch.capability.0);
            match arch.scope {
                TargetScope::Plain => quote!(Target::sm(#number)),
                TargetScope::Family => quote!(Target::sm_f(#number)),
                TargetScope::Exact => quote!(Target::sm_a(#number)),
            }
        }
        Target::Amd(name) => quote!(Target::other(#name)),
    }
}

/// A C string literal. Readers end a symbol at a NUL, so none has one.
pub(crate) fn symbol(text: &str) -> Literal {
    Literal::c_string(&std::ffi::CString::new(text).unwrap_or_default())
}

fn global(global: &Global, name: &Name, place: Place, types: &Types) -> TokenStream {
    let ty = types.tokens(&global.ty, place.depth());
    let to_module = up(place.below_module);
    let cpp_name = global.path.join("::");
    let symbol = symbol(&global.symbol);
    let doc = docs::line(&format!(
        "{}, of type {}{}.",
        docs::code(&cpp_name),
        docs::code(&global.spelling),
        docs::defined_at(&global.location)
    ));
    quote! {
        #doc
        pub static #name: __rt::Global<#ty> =
            unsafe { __rt::__private::global(&#to_module MODULE, #cpp_name, #symbol) };
    }
}
