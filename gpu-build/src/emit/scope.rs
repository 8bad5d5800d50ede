//! The tree of Rust modules that folders, sources and namespaces make, and who has each name in it.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::docs;
use super::names::Name;
use crate::error::{Error, Result};

const MAX_NESTING: usize = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Claim {
    /// A folder or a namespace. It can share its name with others, and with a module.
    #[default]
    Group,
    Module,
    /// A kernel or a variable, whose tokens its parent holds.
    Item,
}

#[derive(Default)]
pub(super) struct Scope {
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
    pub fn claim(&mut self, path: &[Name], claim: Claim, origin: String) -> Result<()> {
        if path.len() > MAX_NESTING {
            let problem = format!(
                "it is inside more than {MAX_NESTING} folders and namespaces, each of which is a Rust module. Move it up"
            );
            return Err(Error::setting(origin, problem));
        }
        let mut scope = self;
        for (depth, name) in path.iter().enumerate() {
            let wanted = if depth + 1 == path.len() { claim } else { Claim::Group };
            let is_new = !scope.children.contains_key(name);
            scope = scope.at(std::slice::from_ref(name));
            match (scope.claim, wanted) {
                (Claim::Group | Claim::Module, Claim::Group) if !is_new => {}
                (Claim::Group, _) if is_new || wanted == Claim::Module => {
                    (scope.claim, scope.origin) = (wanted, origin.clone())
                }
                _ => {
                    let name =
                        path[..=depth].iter().map(Name::as_str).collect::<Vec<_>>().join("::");
                    return Err(Error::NameClash { name, sources: [scope.origin.clone(), origin] });
                }
            }
        }
        Ok(())
    }

    pub fn at(&mut self, path: &[Name]) -> &mut Self {
        path.iter().fold(self, |scope, name| scope.children.entry(name.clone()).or_default())
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.children.keys()
    }

    /// The modules below the top of the generated file.
    pub fn children(&self) -> TokenStream {
        self.modules(&allowed_lints())
    }

    fn modules(&self, attributes: &TokenStream) -> TokenStream {
        let modules = self.children.iter().filter(|(_, scope)| scope.claim != Claim::Item).map(
            |(name, scope)| {
                let docs = if scope.docs.is_empty() {
                    docs::line(&format!("What is in `{name}`."))
                } else {
                    scope.docs.clone()
                };
                let (items, children) = (&scope.items, scope.modules(&TokenStream::new()));
                quote! {
                    #docs
                    #attributes
                    pub mod #name {
                        use super::__rt;
                        #items
                        #children
                    }
                }
            },
        );
        modules.collect()
    }
}

/// Names and shapes come from C++, and a program need not use all of them.
pub(super) fn allowed_lints() -> TokenStream {
    quote! {
        #[allow(dead_code, unused_imports, nonstandard_style, rustdoc::bare_urls)]
        #[allow(clippy::style, clippy::complexity, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// The path from this many modules deep to the top.
pub(super) fn up(depth: usize) -> TokenStream {
    std::iter::repeat_n(quote!(super::), depth).collect()
}
