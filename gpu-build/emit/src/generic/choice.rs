//! The Rust module beside a generic launcher: `Types`, `kernel` and `values`.

use model::generic::{Choice, Member};
use proc_macro2::TokenStream;
use quote::quote;

use super::docs::plain;
use super::{Group, Launcher, all_choices, one_or_tuple, where_clause};
use crate::docs;
use crate::scope::up;
use crate::tokens::{self, commas};

impl Launcher<'_> {
    /// How many Rust modules deep it is.
    fn depth(&self) -> usize {
        self.place.depth() + 1
    }

    pub(super) fn module(&self, groups: &[Group]) -> TokenStream {
        let mut tokens = quote!(
            use super::__rt;
        );
        if self.type_parameters.is_empty() {
            tokens.extend(self.public_functions(quote!()));
            tokens.extend(self.hidden_items(&groups[0]));
            return tokens;
        }
        let all = self.all_types();
        tokens.extend(self.types_trait());
        tokens.extend(self.public_functions(quote!(<#all as self::Types>::)));
        for group in groups {
            tokens.extend(self.implementation(group));
        }
        tokens
    }

    fn types_trait(&self) -> TokenStream {
        let name = self.name;
        let all = plain(&self.all_types());
        let docs = docs::lines(&[
            &format!("The types that `{name}` was built for."),
            &format!("With the bound `{all}: {name}::Types`, a function of yours stays generic."),
            "",
            "# Safety",
            "Only generated code implements it.",
        ]);
        let doc = docs::line("The type of the argument with this name, or of what it points to.");
        let names = &self.associated_types;
        // The attribute reads its texts as format strings, and a name has no braces.
        let message = format!("`{name}` was not built for `{{Self}}`");
        let hidden = match self.values.ty(self.depth()) {
            Some(ty) => quote! {
                #[doc(hidden)]
                const __NAME: &'static str;
                #[doc(hidden)]
                const __VALUES: &'static [#ty];
                #[doc(hidden)]
                fn __choose(values: #ty) -> Option<&'static __rt::Kernel>;
            },
            None => quote!(
                #[doc(hidden)]
                fn __choose() -> &'static __rt::Kernel;
            ),
        };
        // A Rust type that is never passed need not be `Copy`.
        let is_only_named = |choice: &Choice| matches!(choice, Choice::One(ty) if self.context.types.in_rust(ty).is_some_and(|ty| ty.parts.is_empty()));
        let is_copy =
            !self.generic.members.iter().flat_map(|member| &member.types).any(is_only_named);
        let copy = is_copy.then(|| quote!(::core::marker::Copy+));
        quote! {
            #docs
            #[diagnostic::on_unimplemented(message = #message)]
            pub unsafe trait Types: #copy 'static {
                #(#doc type #names: ::core::marker::Copy + 'static;)*
                #hidden
            }
        }
    }

    /// `owner` is the start of the path of the hidden items.
    fn public_functions(&self, owner: TokenStream) -> TokenStream {
        let generics = tokens::angle_brackets(&self.type_parameters);
        let bounds = where_clause(&self.bounds(&quote!(self::Types)));
        let kernel_doc = docs::line(
            "The kernel that the launcher would choose, for its resources and occupancy.",
        );
        let Some(ty) = self.values.ty(self.depth()) else {
            return quote! {
                #kernel_doc
                #[inline]
                pub fn kernel #generics() -> &'static __rt::Kernel #bounds { #owner __choose() }
            };
        };
        let kinds = self.values.kinds();
        let integers = self.unsafe_if_mapped(self.values.integers(self.depth()));
        quote! {
            #[doc = " The values that were built, in ascending order."]
            pub fn values #generics() -> &'static [#ty] #bounds { #owner __VALUES }
            #kernel_doc
            #[doc = ""]
            #[doc = " # Errors"]
            #[doc = " `NotBuilt`, which lists the values that were."]
            #[inline]
            pub fn kernel #generics(
                values: #ty
            ) -> ::core::result::Result<&'static __rt::Kernel, __rt::Error> #bounds {
                #owner __choose(values).ok_or_else(|| {
                    use __rt::__private::{ValueKind, not_built};
                    let integers = |values: #ty| #integers;
                    not_built(#owner __NAME, &[#kinds], values, #owner __VALUES, integers)
                })
            }
        }
    }

    /// An enum of the user's is turned into its integer and back by an unsafe cast.
    fn unsafe_if_mapped(&self, expression: TokenStream) -> TokenStream {
        if self.values.has_mapped_enum() { quote!(unsafe { #expression }) } else { expression }
    }

    fn implementation(&self, group: &Group) -> TokenStream {
        let types = self.context.types;
        let all = one_or_tuple(all_choices(&group[0].types, types, self.depth()));
        let choices = all_choices(&group[0].associated, types, self.depth());
        let names = &self.associated_types;
        let hidden = self.hidden_items(group);
        quote! {
            unsafe impl Types for #all {
                #(type #names = #choices;)*
                #hidden
            }
        }
    }

    /// Writes the hidden items that the public functions call, for one set of types.
    fn hidden_items(&self, group: &Group) -> TokenStream {
        let depth = self.depth();
        let Some(ty) = self.values.ty(depth) else {
            let kernel = self.kernel(group[0]);
            return quote!(#[inline] fn __choose() -> &'static __rt::Kernel { #kernel });
        };
        let mut arms = TokenStream::new();
        for member in group {
            let pattern = self.values.pattern(member, depth);
            let kernel = self.kernel(member);
            arms.extend(quote!(#pattern => Some(#kernel),));
        }
        let literals = commas(group.iter().map(|member| self.values.literal(member, depth)));
        let literals = self.unsafe_if_mapped(quote!(&[#literals]));
        let cast = self.values.has_mapped_enum().then(|| {
            let integers = self.values.with_mapped_enums_as_integers(depth);
            quote!(let values = unsafe { #integers };)
        });
        let name = self.with_types(group[0]);
        quote! {
            const __NAME: &'static str = #name;
            const __VALUES: &'static [#ty] = #literals;
            #[inline]
            #[allow(unreachable_patterns)]
            fn __choose(values: #ty) -> Option<&'static __rt::Kernel> {
                #cast
                match values { #arms _ => None }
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
        let types = commas(all_choices(&member.types, self.context.types, self.depth()));
        format!("{}::<{}>", self.name, plain(&types))
    }
}
