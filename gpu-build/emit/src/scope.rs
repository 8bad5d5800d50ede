//! The tree of Rust modules that folders, sources and namespaces make, and who has each name in it.

use std::collections::BTreeMap;

use model::error::{self, Result};
use proc_macro2::TokenStream;
use quote::quote;

use crate::docs;
use crate::names::{self, Name};

const MAX_NESTING: usize = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Claim {
    /// A folder or a namespace. It can share its name with others, and with a module.
    #[default]
    Group,
    Module,
    /// A kernel or a variable, whose tokens its parent holds.
    Item,
}

#[derive(Default)]
pub(crate) struct Scope {
    claim: Claim,
    /// What first gave it its name, for messages.
    origin: String,
    children: BTreeMap<Name, Scope>,
    /// The mirrored types that it names.
    pub type_names: Vec<Name>,
    pub docs: TokenStream,
    pub items: TokenStream,
}

impl Scope {
    /// Takes a path for `origin`, and the names above it as groups.
    pub fn claim(&mut self, path: &[Name], claim: Claim, origin: String) -> Result<()> {
        if path.len() > MAX_NESTING {
            let problem = format!(
                "it is inside more than {MAX_NESTING} folders and namespaces, each of which is a \
                 Rust module. Move it up"
            );
            return Err(error::setting(origin, problem));
        }
        let mut scope = self;
        for (depth, name) in path.iter().enumerate() {
            let wanted = if depth + 1 == path.len() { claim } else { Claim::Group };
            let is_new = !scope.children.contains_key(name);
            scope = scope.at(std::slice::from_ref(name));
            if is_new || (scope.claim == Claim::Group && wanted == Claim::Module) {
                scope.claim = wanted;
                scope.origin = origin.clone();
            } else if wanted != Claim::Group || scope.claim == Claim::Item {
                let name = names::join(&path[..=depth], "::");
                return Err(error::name_clash(name, [scope.origin.clone(), origin]));
            }
        }
        Ok(())
    }

    /// Takes this path below a module for a launcher, with a `_` after each name that is not free.
    pub fn claim_nearest(&mut self, wanted: &[String]) -> Vec<Name> {
        let wanted = &wanted[wanted.len().saturating_sub(MAX_NESTING)..];
        let mut path = Vec::new();
        let mut scope = self;
        for (depth, part) in wanted.iter().enumerate() {
            let is_launcher = depth + 1 == wanted.len();
            let mut name = Name::avoiding(part, names::IN_MODULE);
            // A namespace can share its name with another, or with a module.
            let is_taken = |child: &Scope| is_launcher || child.claim == Claim::Item;
            while scope.children.get(&name).is_some_and(is_taken)
                || scope.type_names.contains(&name)
            {
                name = Name::new(&format!("{name}_"));
            }
            scope = scope.at(std::slice::from_ref(&name));
            if is_launcher {
                scope.claim = Claim::Item;
            }
            path.push(name);
        }
        path
    }

    /// The scope at a path below this one, which is made if it is not there.
    pub fn at(&mut self, path: &[Name]) -> &mut Self {
        path.iter().fold(self, |scope, name| scope.children.entry(name.clone()).or_default())
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.children.keys()
    }

    /// Writes the Rust modules below this scope. Only the outermost ones get the attributes.
    pub fn modules(&self, attributes: &TokenStream) -> TokenStream {
        let mut modules = TokenStream::new();
        for (name, scope) in self.children.iter().filter(|(_, scope)| scope.claim != Claim::Item) {
            let mut docs = scope.docs.clone();
            if docs.is_empty() {
                docs = docs::line(&format!("What is in `{name}`."));
            }
            let items = &scope.items;
            let children = scope.modules(&TokenStream::new());
            modules.extend(quote! {
                #docs
                #attributes
                pub mod #name {
                    use super::__rt;
                    #items
                    #children
                }
            });
        }
        modules
    }
}

/// Lints are off in generated code, since its names and shapes come from C++ and a program need
/// not use all of them.
pub(crate) fn allowed_lints() -> TokenStream {
    quote! {
        #[allow(dead_code, unused_imports, nonstandard_style, rustdoc::bare_urls)]
        #[allow(clippy::style, clippy::complexity, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// The path from this many modules deep to the top.
pub(crate) fn up(depth: usize) -> TokenStream {
    std::iter::repeat_n(quote!(super::), depth).collect()
}
