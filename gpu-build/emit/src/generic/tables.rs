//! The Rust module beside a generic launcher: `Types`, `kernel`, `values`, and their tables.

use model::generic::Member;
use proc_macro2::TokenStream;
use quote::quote;

use super::docs::plain;
use super::{Group, Launcher, all_choices, one_or_tuple, where_clause};
use crate::docs;
use crate::scope::up;
use crate::tokens::{self, commas};

impl Launcher<'_> {
    /// How many Rust modules deep the tables are.
    fn depth(&self) -> usize {
        self.place.depth() + 1
    }

    pub(super) fn module(&self, groups: &[Group]) -> TokenStream {
        let mut tokens = quote!(
            use super::__rt;
        );
        if self.values.ty(self.depth()).is_some() {
            let kinds = self.values.kinds();
            tokens.extend(quote! {
                use __rt::__private::{Instances, ValueKind};
                const KINDS: &[ValueKind] = &[#kinds];
            });
        }
        if self.type_parameters.is_empty() {
            tokens.extend(self.public_functions(quote!(table())));
            tokens.extend(self.table(&groups[0]));
            return tokens;
        }
        let all = self.all_types();
        tokens.extend(self.the_trait());
        tokens.extend(self.public_functions(quote!(<#all as self::Types>::table())));
        for group in groups {
            tokens.extend(self.implementation(group));
        }
        tokens
    }

    /// A table is one kernel if there are no values to choose by.
    fn table_type(&self) -> TokenStream {
        match self.values.ty(self.depth()) {
            Some(ty) => quote!(Instances<#ty>),
            None => quote!(__rt::Kernel),
        }
    }

    fn the_trait(&self) -> TokenStream {
        let name = self.name;
        let all = plain(&self.all_types());
        let docs = docs::lines(&[
            &format!("The types that `{name}` was built for."),
            &format!("With the bound `{all}: {name}::Types`, a function of yours stays generic."),
            "",
            "# Safety",
            "Only generated code implements it.",
        ]);
        let mut associated = TokenStream::new();
        for name in &self.associated_types {
            let doc =
                docs::line("The type of the argument with this name, or of what it points to.");
            associated.extend(quote!(#doc type #name: ::core::marker::Copy + 'static;));
        }
        // The attribute reads its texts as format strings, and a name has no braces.
        let message = format!("`{name}` was not built for `{{Self}}`");
        let table = self.table_type();
        quote! {
            #docs
            #[diagnostic::on_unimplemented(message = #message)]
            pub unsafe trait Types: ::core::marker::Copy + 'static {
                #associated
                #[doc(hidden)]
                fn table() -> &'static #table;
            }
        }
    }

    /// `table` is the expression for the table.
    fn public_functions(&self, table: TokenStream) -> TokenStream {
        let names = &self.type_parameters;
        let generics = if names.is_empty() { quote!() } else { quote!(<#(#names),*>) };
        let bounds = where_clause(&self.bounds(&quote!(self::Types)));
        let kernel_doc = docs::line(
            "The kernel that the launcher would choose, for its resources and occupancy.",
        );
        let Some(ty) = self.values.ty(self.depth()) else {
            return quote! {
                #kernel_doc
                #[inline]
                pub fn kernel #generics() -> &'static __rt::Kernel #bounds { #table }
            };
        };
        let mut bindings = self.bindings.clone();
        let values = bindings.name("values");
        let mut key = self.values.key_of(&values, &bindings.name("item"), self.depth());
        if self.values.has_mapped_enum() {
            key = quote!(unsafe { #key });
        }
        quote! {
            #[doc = " The values that were built, in ascending order."]
            pub fn values #generics() -> &'static [#ty] #bounds { #table.values }
            #kernel_doc
            #[doc = ""]
            #[doc = " # Errors"]
            #[doc = " `NotBuilt`, which lists the values that were."]
            #[inline]
            pub fn kernel #generics(
                #values: #ty
            ) -> ::core::result::Result<&'static __rt::Kernel, __rt::Error> #bounds {
                let key = #key;
                #table.find(key)
            }
        }
    }

    fn implementation(&self, group: &Group) -> TokenStream {
        let types = self.context.types;
        let all = one_or_tuple(all_choices(&group[0].types, types, self.depth()));
        let choices = all_choices(&group[0].associated, types, self.depth());
        let names = &self.associated_types;
        let table = self.table(group);
        quote! {
            unsafe impl Types for #all {
                #(type #names = #choices;)*
                #table
            }
        }
    }

    fn table(&self, group: &Group) -> TokenStream {
        let ty = self.table_type();
        if self.values.ty(self.depth()).is_none() {
            let kernel = self.kernel(group[0]);
            return quote!(#[inline] fn table() -> &'static #ty { #kernel });
        }
        let mut values = Vec::new();
        let mut rows = Vec::new();
        for member in group {
            values.push(self.values.literal(member, self.depth()));
            let key = self.values.key(member);
            let kernel = self.kernel(member);
            rows.push(quote!((&[#key], #kernel)));
        }
        let values = commas(&values);
        let rows = commas(&rows);
        let name = self.with_types(group[0]);
        let mut table =
            quote!(Instances { name: #name, kinds: KINDS, values: &[#values], rows: &[#rows] });
        if self.values.has_mapped_enum() {
            table = quote!(unsafe { #table });
        }
        quote! {
            #[inline]
            fn table() -> &'static #ty {
                static TABLE: #ty = #table;
                &TABLE
            }
        }
    }

    fn kernel(&self, member: &Member) -> TokenStream {
        let to_module = up(self.place.below_module + 1);
        let path = tokens::path(&self.context.tables[member.kernel]);
        quote!(&#to_module #path::KERNEL)
    }

    /// Such as `shift::<f32>`.
    fn with_types(&self, member: &Member) -> String {
        if member.types.is_empty() {
            return self.name.to_string();
        }
        let types = commas(&all_choices(&member.types, self.context.types, self.depth()));
        format!("{}::<{}>", self.name, plain(&types))
    }
}
