//! Places a module's generic launchers and its overloads' launchers, and the types that only they use.
//!
//! Their names are made up, and every name that comes from a source has its place before them. So
//! one that would clash gains a `_`, and never fails a build.

use model::binary::Binary;
use model::contract;
use model::generic::{Omission, SharedName};
use model::text::list;
use proc_macro2::TokenStream;
use quote::quote;

use crate::generic::{self, Context, Launcher};
use crate::launcher::{self, Place};
use crate::module::table_paths;
use crate::names::{self, Name, Unique};
use crate::scope::{Scope, up};
use crate::types::Types;
use crate::{checked, docs, tokens};

/// Returns the path of each launcher below its module: first the overloads, then the generics.
pub(crate) fn claim(module: &Binary, types: &Types, root: &mut Scope) -> Vec<Vec<Name>> {
    let launchers = &module.interface.launchers;
    let module_path = names::module_path(&module.path);
    let scope = root.at(&module_path);
    let overloads = launchers.overloads.iter().map(|one| &one.path);
    let wanted = overloads.chain(launchers.generics.iter().map(|one| &one.path));
    let paths = wanted.map(|path| scope.claim_nearest(path)).collect();
    types.export(&launchers.types, scope, module_path.len());
    paths
}

pub(crate) fn fill(module: &Binary, paths: &[Vec<Name>], types: &Types, root: &mut Scope) {
    let interface = &module.interface;
    let module_path = names::module_path(&module.path);
    let tables = table_paths(&interface.kernels);
    let mut add = |path: &[Name], make: &dyn Fn(&Name, Place, Unique) -> TokenStream| {
        let Some((name, namespaces)) = path.split_last() else { return };
        let place = Place { module_depth: module_path.len(), below_module: namespaces.len() };
        let scope = root.at(&module_path).at(namespaces);
        scope.items.extend(make(name, place, Unique::for_bindings(&scope.type_names)));
    };

    let (overload_paths, generic_paths) = paths.split_at(interface.launchers.overloads.len());
    for (overload, path) in interface.launchers.overloads.iter().zip(overload_paths) {
        add(path, &|name, place, bindings| {
            let to_module = up(place.below_module + 1);
            let table = tokens::path(&tables[overload.kernel]);
            let checked = launcher::checked(interface, overload.kernel, place, types);
            let import = checked.is_some().then(|| {
                quote!(
                    use super::__rt;
                )
            });
            let table = quote!(#import pub use #to_module #table::KERNEL; #checked);
            let kernel = &interface.kernels[overload.kernel];
            launcher::launcher(kernel, name, place, table, types, bindings)
        });
    }
    let context = Context { interface, types, tables: &tables };
    for (index, (generic, path)) in
        interface.launchers.generics.iter().zip(generic_paths).enumerate()
    {
        let contract = checked::of(contract::Launcher::Generic(index), interface);
        add(path, &|name, place, bindings| {
            Launcher::new(generic, context, name, place, bindings).tokens(contract)
        });
    }
    for shared in &interface.launchers.shared_names {
        let path = [&module_path[..], &names::kernel_path(&shared.path)].concat();
        let Some((name, parent)) = path.split_last() else { continue };
        let scope = root.at(parent);
        if !scope.names().chain(&scope.type_names).any(|taken| taken == name) {
            scope.items.extend(placeholder(name, shared));
        }
    }
}

/// Declares a name that overloads share. A call of it does not compile, and rustc's warning says what to write.
fn placeholder(name: &Name, shared: &SharedName) -> TokenStream {
    let launchers = list(shared.launchers.iter().map(|launcher| format!("`{launcher}`")));
    let mut note = format!("this kernel has overloads. Call one of these: {launchers}");
    if let Some(example) = &shared.example {
        note += &format!(
            ". To name one yourself, state it in build.rs, as in `instantiate({example:?}, \"{name}\")`"
        );
    }
    quote! {
        #[doc(hidden)]
        #[deprecated(note = #note)]
        pub fn #name(_: ::core::convert::Infallible) {}
    }
}

/// The kernels that their template's or family's launcher cannot reach.
pub(crate) fn omissions(module: &Binary, types: &Types) -> Vec<Omission> {
    let launchers = &module.interface.launchers;
    let mut omissions = launchers.omissions.clone();
    for (index, kernel) in module.interface.kernels.iter().enumerate() {
        if module.interface.hints.is_none() && kernel.launcher.is_none() {
            let reason = "its bundle has format 1. Export that again".to_owned();
            omissions.push(Omission { kernel: index, reason });
        }
    }
    for one in &launchers.generics {
        for member in generic::groups(one, types).1 {
            let reason = "another kernel of its launcher has the same Rust types".to_owned();
            omissions.push(Omission { kernel: member.kernel, reason });
        }
    }
    omissions
}

/// Checks whether the kernel with this index has a launcher of its own, plain or as an overload.
pub(crate) fn has_own_launcher(Binary { interface, .. }: &Binary, kernel: usize) -> bool {
    interface.kernels[kernel].launcher.is_some()
        || interface.launchers.overloads.iter().any(|one| one.kernel == kernel)
}

/// Writes the part of a module's documentation that lists the kernels without any launcher.
pub(crate) fn without_launcher(module: &Binary, types: &Types) -> TokenStream {
    let mut items = TokenStream::new();
    for Omission { kernel, reason } in omissions(module, types) {
        if !has_own_launcher(module, kernel) {
            let name = docs::code(&module.interface.kernels[kernel].name);
            items.extend(docs::line(&format!("- {name}: {}", docs::escape(&reason))));
        }
    }
    let note = "These have no launcher of their own. Use `instantiate`, or `MODULE.kernel(name)`:";
    let heading = (!items.is_empty()).then(|| docs::lines(&["", note]));
    quote!(#heading #items)
}
